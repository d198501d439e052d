"""One writer's progress through a log: its state, the rows not yet stored, and the manifest of those that are."""

import time
from collections.abc import Iterator

from fairlog.events.history import Cursor
from fairlog.events.log import Log
from fairlog.projections import store
from fairlog.projections.manifest import Manifest
from fairlog.projections.recording.recorder import Recorder
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.state import State

SEGMENT_EVENTS = 200_000  # held in memory at most, unless one cycle has more
SWEEP_S = 60.0


class Projection:
    def __init__(self, log: Log, manifest: Manifest) -> None:
        """Goes on from the manifest, which must be of this log's history."""
        self.manifest, self._log = manifest, log
        self._follower = Follower(log, start=snapshot.load(log, manifest.cycle) or (State(), Cursor()))
        self._recorder: Recorder | None = None  # until the state has reached the manifest's cycle
        self._snapshot_cycle = self._follower.cursor.cycle
        self._sweep_at = 0.0

    @property
    def is_behind(self) -> bool:
        """Whether readers have yet to get some of what it has read."""
        return self._follower.cursor.cycle > self.manifest.cycle or not self.manifest.is_published

    def advance(self, wait_s: float = 0.0) -> Iterator[Cursor]:
        """Projects each further cycle, waiting up to `wait_s` for the first."""
        state = self._follower.state
        self._start_recording()
        for step in self._follower.steps(wait_s):
            if recorder := self._recorder:
                recorder.end_cycle(step)
                if recorder.position - self.manifest.position >= SEGMENT_EVENTS:
                    self._store()
            else:
                self._start_recording()
            if snapshot.is_due(state, self._follower.unsaved):
                self._save_snapshot()
            yield step.cursor

    def publish(self) -> Manifest:
        self._store()
        self.manifest = store.publish(self.manifest)
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + SWEEP_S
            store.sweep(self.manifest)
        return self.manifest

    def close(self) -> None:
        self._follower.close()

    def _start_recording(self) -> None:
        state = self._follower.state
        if not self._recorder and state.cycle == self.manifest.cycle:
            self._recorder = state.observer = Recorder(state, self.manifest.position)

    def _store(self) -> None:
        cursor = self._follower.cursor
        if self._recorder and cursor.cycle > self.manifest.cycle:
            reached = self.manifest._replace(
                cycle=cursor.cycle,
                hash=cursor.hash.hex(),
                decisions_offset=cursor.decisions_offset,
                time_ms=self._follower.state.now,
                position=self._recorder.position,
            )
            self.manifest = store.append(reached, self._recorder.rows.take())

    def _save_snapshot(self) -> None:
        """Unless the stretch since the last one has one already."""
        cursor = self._follower.cursor
        if not any(self._snapshot_cycle < cycle <= cursor.cycle for cycle in snapshot.saved_cycles(self._log)):
            snapshot.save(self._log, self._follower.state, cursor)
        self._snapshot_cycle, self._follower.unsaved = cursor.cycle, 0
