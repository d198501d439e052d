"""How a simulated elastic job progresses: phase by phase, at the speed that its replicas and nodes give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairlog.events.inputs import WHOLE_PROGRESS, CurveReported
from fairlog.events.specs import JobSpec


class Phase(NamedTuple):
    epochs: int
    work_ms: int  # on one replica
    speed: Callable[[int, int], int]  # thousandths, by replicas and nodes
    # What the job would measure, at 1, 2, 3... replicas. With none, it reports none.
    speedup: tuple[int, ...] = ()
    speedup_multi_node: tuple[int, ...] = ()


@dataclass(slots=True)
class Training:
    phases: Sequence[Phase]
    restart_ms: int = 0  # each start does no work for so long
    reports_progress: bool = False
    sizes: list[int] = field(default_factory=list)  # the replicas of each attempt
    _done: int = 0  # thousandths of a millisecond on one replica, before this attempt
    _nodes: int = 1
    _working_from: int = 0
    _told: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def by_spec(cls, spec: JobSpec, work_ms: int) -> "Training":
        """A job that runs just as fast as its spec says."""

        def speed(replicas: int, nodes: int) -> int:
            curve = (nodes > 1 and spec.speedup_multi_node) or spec.speedup
            return curve[min(replicas, len(curve)) - 1]

        return cls([Phase(1, work_ms, speed)])

    def start(self, now: int, replicas: int, nodes: int) -> int:
        """When it will end, if it is left alone."""
        self.sizes.append(replicas)
        self._nodes, self._working_from = nodes, now + self.restart_ms
        return self._working_from + sum(spent_ms for spent_ms, _, _ in self._ahead())

    def stop(self, now: int) -> None:
        """It checkpoints."""
        self._done = self._done_by(now)

    def report(self, job_id: str, now: int) -> CurveReported | None:
        """What is new. A job knows its curves only up to twice the most replicas that it has run with."""
        if now <= self._working_from:
            return None
        done, epochs, known = self._done_by(now), 0, 2 * max(self.sizes)
        for phase in self.phases:
            if done < 1000 * phase.work_ms:
                break
            done, epochs = done - 1000 * phase.work_ms, epochs + phase.epochs
        else:
            return None
        curves = phase.speedup[:known], phase.speedup_multi_node[:known]
        news = curves if curves != self._told else ((), ())
        self._told, progress = curves, 0
        if self.reports_progress:
            so_far = WHOLE_PROGRESS * epochs + WHOLE_PROGRESS * phase.epochs * done // (1000 * phase.work_ms)
            progress = so_far // sum(each.epochs for each in self.phases)
        return CurveReported(job_id, *news, progress) if news[0] or progress else None

    def _ahead(self) -> list[tuple[int, int, int]]:
        """For each phase that was unfinished when this attempt began: the time that it takes, its work, its speed."""
        ahead, end = [], 0
        for phase in self.phases:
            end += 1000 * phase.work_ms
            if (left := min(end - self._done, 1000 * phase.work_ms)) > 0:
                speed = phase.speed(self.sizes[-1], self._nodes)
                ahead.append((-(-left // speed), left, speed))
        return ahead

    def _done_by(self, now: int) -> int:
        done, time_ms = self._done, max(0, now - self._working_from)
        for spent_ms, left, speed in self._ahead():
            if time_ms < spent_ms:
                return done + time_ms * speed
            done, time_ms = done + left, time_ms - spent_ms
        return done
