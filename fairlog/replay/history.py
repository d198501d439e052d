"""`fairlog.History`: the past of a log, to query, explain and run again. It never writes to the log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from fairlog.events.address import Address, open_log
from fairlog.events.log import Log
from fairlog.replay.timeline import Bound, Time, Timeline
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    import pyarrow

    from fairlog.projections.query import Parameters
    from fairlog.replay.explain.explanation import Explanation
    from fairlog.replay.verify import Verification


class History:
    """Each call sees the log as it is then. A moment is `cycle=N` or `at=TIME`, and by default the present.

    `start` and `end` are each a cycle or a time. Bad input raises BadInput.
    """

    def __init__(self, log: Address | Log = None) -> None:
        self._owns_log = not isinstance(log, Log)
        self.log = log if isinstance(log, Log) else open_log(log)

    def state(self, cycle: int | None = None, at: Time | None = None) -> State:
        """All that the scheduler knew just after that cycle. It is yours to change."""
        timeline = Timeline(self.log)
        if cycle is None and at is None and not timeline.last:
            return State()
        return timeline.after(timeline.locate(cycle, at).cycle)[0]

    def sql(
        self, query: str, parameters: Parameters = None, *, cycle: int | None = None, at: Time | None = None
    ) -> pyarrow.Table:
        """One SELECT over the views, as they were at that moment."""
        from fairlog.projections.query import Session

        until_cycle = None if cycle is None and at is None else Timeline(self.log).locate(cycle, at).cycle
        with Session(self.log) as session:
            return session.run(query, parameters, until_cycle=until_cycle)

    def audit(self, name: str, /, **parameters: Any) -> pyarrow.Table:
        from fairlog.projections.audits import run_audit

        return run_audit(self.log, name, **parameters)

    def explain(
        self, job: str, cycle: int | None = None, at: Time | None = None, *, versus: str | None = None
    ) -> Explanation:
        """`job` is an id, a name or the beginning of an id. `str` of the result is what the command prints."""
        from fairlog.replay.explain.job import explain

        return explain(self.log, job, cycle, at, versus)

    def verify(self, start: Bound | None = None, end: Bound | None = None) -> Verification:
        """The result is true if history is sound. Damage raises nothing."""
        from fairlog.replay.verify import verify

        return verify(self.log, start, end)

    def close(self) -> None:
        if self._owns_log:
            self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
