"""Rebuilds the scheduler's state from the log and keeps up with it. It applies decisions and never decides."""

from collections.abc import Iterator

from fairlog.collector import rare_collections
from fairlog.errors import FairlogError
from fairlog.events.history import Cursor, HistoryReader, Step, open_records
from fairlog.events.log import Log
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_batches, apply_step, begin_cycle
from fairlog.scheduler.observer import Observer
from fairlog.scheduler.state import State


class Follower:
    def __init__(
        self,
        log: Log,
        observer: Observer | None = None,
        until_cycle: int | None = None,
        start: tuple[State, Cursor] | None = None,
    ) -> None:
        """Begins at `start`, or else at the newest snapshot not past `until_cycle`, and never goes past that cycle.

        Nothing is applied until `steps` or `catch_up` is called. Pass `(State(), Cursor())` to see all history.
        """
        self.state, self.cursor = start or snapshot.load(log, until_cycle) or (State(), Cursor())
        self.state.observer = observer
        self.history = HistoryReader(log, self.cursor)
        self._until_cycle = until_cycle
        self.unsaved = 0  # the effort of what it has applied, for whoever saves snapshots to reset

    def steps(self, wait_s: float = 0.0) -> Iterator[Step]:
        """Applies and yields each further cycle, waiting up to `wait_s` for the first."""
        if self.cursor.cycle == self._until_cycle:
            return
        for step in self.history.steps(wait_s):
            apply_step(self.state, step)
            self.cursor = step.cursor
            self.unsaved += snapshot.effort(step.cycle, step.inputs)
            yield step
            if step.cursor.cycle == self._until_cycle:
                return

    @rare_collections()
    def catch_up(self, wait_s: float = 0.0) -> State:
        for _ in self.steps(wait_s):
            pass
        return self.state

    def preview(self, now_ms: int = 0) -> State:
        """The state at the start of the next cycle, with the inputs that no cycle has read yet. Follow no further."""
        state = self.catch_up()
        begin_cycle(state, state.cycle + 1, max(state.now, now_ms), ())
        inputs = open_records([record for records in iter(self.history.unread, []) for record in records])
        try:
            apply_batches(state, inputs)
        except FairlogError:
            raise
        except Exception as error:
            words = "an input that no cycle has read yet cannot be applied; the scheduler's last message names it"
            raise FairlogError(words) from error
        return state

    def close(self) -> None:
        self.history.close()
