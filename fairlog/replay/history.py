"""`fairlog.History`: the past of a log, to query, explain and run again. It never writes to the log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from fairlog.errors import BadInput
from fairlog.events.address import Address, is_server, open_log
from fairlog.events.log import Log
from fairlog.progress import progress
from fairlog.replay.timeline import Bound, Moment, Time, Timeline
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    import pyarrow

    from fairlog.projections.query import Parameters
    from fairlog.replay.bisect import Bisection
    from fairlog.replay.explain.explanation import Explanation
    from fairlog.replay.show import Comparison, Scene
    from fairlog.replay.verify import Progress, Verification
    from fairlog.replay.whatif.change import Source
    from fairlog.replay.whatif.cycle import CycleWhatIf
    from fairlog.replay.whatif.span import SpanWhatIf

# For a job that has ended: its last preemption, or else its last lease, or else its end.
_DECISIVE_CYCLE = """
SELECT
    coalesce(max(cycle) FILTER (type = 'job_preempted'), max(cycle) FILTER (type = 'job_leased'), max(cycle)) AS cycle
FROM stored.events
WHERE job_id = $id AND EXISTS (FROM jobs WHERE job_id = $id AND finished_at IS NOT NULL)
"""


def _ignore(done: float) -> None:
    pass


class History:
    """Each call sees the log as it is then. A moment is `cycle=N` or `at=TIME`, and by default the present.

    `start` and `end` are each a cycle or a time. Bad input raises BadInput.
    For an http(s):// address it is a `RemoteHistory`, and `token` replaces FAIRLOG_TOKEN.
    """

    def __new__(cls, log: Address | Log = None, **_: Any) -> History:
        if isinstance(log, Log) or not is_server(log):
            return super().__new__(cls)
        from fairlog.replay.remote import RemoteHistory

        return super().__new__(RemoteHistory)

    def __init__(self, log: Address | Log = None, *, token: str | None = None) -> None:
        self._owns_log = not isinstance(log, Log)
        self.log = log if isinstance(log, Log) else open_log(log)

    def locate(self, cycle: int | None = None, at: Time | None = None) -> Moment:
        """The last cycle by that moment, and the moment in milliseconds."""
        return Timeline(self.log).locate(cycle, at)

    def last_cycle(self) -> int:
        """0 while there is none."""
        last = Timeline(self.log).last
        return last.number if last else 0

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

        until_cycle = None if cycle is None and at is None else self.locate(cycle, at).cycle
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

        with progress("Explaining"):
            return explain(self.log, job, cycle, at, versus)

    def verify(
        self, start: Bound | None = None, end: Bound | None = None, *, on_progress: Progress = _ignore
    ) -> Verification:
        """The result is true if history is sound. Damage raises nothing."""
        from fairlog.replay.verify import verify

        return verify(self.log, start, end, on_progress=on_progress)

    def show(self, cycle: int | None = None, at: Time | None = None, *, limit: int | None = None) -> Scene:
        """The cluster after that cycle, and the cycle step by step. Each list has at most `limit` rows."""
        from fairlog.replay.show import show

        timeline = Timeline(self.log)
        number, others = timeline.choose(cycle, at)
        return show(timeline, number, limit)._replace(other_cycles=others)

    def compare(self, start: Bound | None = None, end: Bound | None = None) -> Comparison:
        """What differs between two moments: by default, the first cycle and the present."""
        from fairlog.replay.show import compare

        timeline = Timeline(self.log)
        first, last = timeline.locate_bound(1 if start is None else start), timeline.locate_bound(end)
        if first > last:
            raise BadInput(f"--from (cycle {first.cycle}) must not be after --to (cycle {last.cycle})")
        return compare(timeline, first, last)

    def whatif(
        self, config: Source = None, cycle: int | None = None, at: Time | None = None, **nodes: Any
    ) -> CycleWhatIf:
        """One cycle again, exactly. `config` is a file or a dict. `nodes`: `add_nodes`, `like`, `remove_nodes`."""
        from fairlog.replay.whatif.change import Change
        from fairlog.replay.whatif.cycle import whatif_cycle

        change, timeline = Change(config, **nodes), Timeline(self.log)
        number, others = timeline.choose(cycle, at)
        return whatif_cycle(timeline, number, change)._replace(other_cycles=others)

    def estimate(
        self,
        config: Source = None,
        start: Bound | None = None,
        end: Bound | None = None,
        *,
        lose_work: bool = False,
        on_progress: Progress = _ignore,
        **nodes: Any,
    ) -> SpanWhatIf:
        """A what-if over a span, by simulation."""
        from fairlog.replay.whatif.change import Change
        from fairlog.replay.whatif.span import whatif_span

        change, timeline = Change(config, **nodes), Timeline(self.log)
        return whatif_span(timeline, *timeline.span(start, end), change, lose_work, on_progress)

    def bisect(
        self,
        condition: str | None = None,
        start: Bound | None = None,
        end: Bound | None = None,
        *,
        probes: int | None = None,
        on_progress: Progress = _ignore,
    ) -> Bisection:
        """The first cycle at which the SQL holds or, with none, at which today's code departs from the record."""
        from fairlog.replay.bisect import PROBES, first_departure, first_true

        if condition is None:
            return first_departure(Timeline(self.log), start, end, on_progress)
        return first_true(Timeline(self.log), condition, start, end, PROBES if probes is None else probes, on_progress)

    def export(
        self, cycle: int | None = None, at: Time | None = None, *, job: str | None = None, masked: bool = True
    ) -> str:
        """That cycle as a scenario file. Given a `job`, a small case that still shows its fate."""
        from fairlog.projections.lookup import find_job
        from fairlog.projections.query import Session
        from fairlog.replay.export import export_cycle

        number, _ = Timeline(self.log).choose(cycle, at)
        if job is not None:
            with Session(self.log) as session:
                job = find_job(session.run, job, number).job_id
                if cycle is None and at is None:
                    number = session.run(_DECISIVE_CYCLE, {"id": job})["cycle"][0].as_py() or number
        with progress("Exporting"):
            return export_cycle(self.log, number, job, masked)

    def close(self) -> None:
        if self._owns_log:
            self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
