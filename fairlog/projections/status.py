"""How each service and topic is doing, as far as the log and this machine can tell."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fairlog.errors import LogDamaged
from fairlog.events.log import Log, Stream
from fairlog.events.records import Cycle, CycleAssembler
from fairlog.projections import projector
from fairlog.projections.manifest import Manifest
from fairlog.projections.states import followed

if TYPE_CHECKING:
    from fairlog.events.kafka.cluster import Cluster


class Report(NamedTuple):
    part: str
    name: str
    state: str
    lag: int | None = None
    problem: str = ""


class Status:
    def __init__(self, log: Log, *, expects_projector: bool = False) -> None:
        self._log, self._expects_projector = log, expects_projector
        self._cluster: Cluster | None = getattr(log, "cluster", None)

    def of(self, part: str) -> list[Report]:
        parts: dict[str, Callable[[], Iterator[Report]]] = {
            "ingester": self._ingester,
            "scheduler": self._scheduler,
            "projector": self._projector,
            "executor": self._executors,
            "topics": lambda: topic_reports(self._cluster) if self._cluster else iter(()),
        }
        try:
            return list(parts[part]())
        except LogDamaged as error:
            return [Report(part, "", "unknown", None, str(error))]

    @cached_property
    def _last_cycle(self) -> Cycle:
        """Read from near the end, so that a health check costs the same on any log."""
        end, span = self._log.end(Stream.DECISIONS), 1
        while True:
            span *= 4
            assembler = CycleAssembler()
            with closing(self._log.reader(Stream.DECISIONS, max(0, end - span))) as reader:
                for records in iter(reader.read, []):
                    if cycles := list(assembler.feed(records)):
                        return cycles[-1].cycle
            if span >= end:
                return Cycle(0, 0, 0, 0, (), (), ())

    def _ingester(self) -> Iterator[Report]:
        if self._cluster:
            from fairlog.events.kafka import groups

            group = groups.ingester_group(self._cluster, groups.source_ids(self._cluster))
            count = len(groups.members(self._cluster, group))
            problem = "" if count else "none runs, so no request is read; start `fairlog run ingester`"
            yield Report("ingester", "", f"{count} running", groups.ingester_lag(self._cluster, group), problem)

    def _scheduler(self) -> Iterator[Report]:
        cycle = self._last_cycle
        lag = self._log.end(Stream.EVENTS) - cycle.events_end
        standing = self._log.schedulers()
        for name, leads in sorted(standing, key=lambda each: not each[1]):
            state = f"leading, at cycle {cycle.number}" if leads else "standing by"
            yield Report("scheduler", name, state, lag if leads else None)
        if not standing:
            problem = "none runs, so nothing is decided; start `fairlog up` or `fairlog run scheduler`"
            yield Report("scheduler", "", f"stopped at cycle {cycle.number}", lag, problem)

    def _projector(self) -> Iterator[Report]:
        """Queries catch up by themselves, so a projector is missed only where one is expected."""
        cycle, running = Manifest.load(self._log).cycle, projector.is_running(self._log)
        problem = "none runs on this machine; start `fairlog run projector`" if self._expects_projector else ""
        state = f"{'running' if running else 'stopped'} on this machine, at cycle {cycle}"
        yield Report("projector", "", state, max(0, self._last_cycle.number - cycle), "" if running else problem)

    def _executors(self) -> Iterator[Report]:
        with followed(self._log) as follower:
            state = follower.state
        heard = "alive" if self._log.schedulers() else "unknown"  # only a scheduler notices silence
        for name, nodes in sorted(state.executor_nodes.items()):
            known = state.executors.get(name)
            health = known.status if known else heard if name else "not watched"
            problem = "no heartbeat comes, so its nodes take no jobs; check `fairlog run executor`" if known else ""
            yield Report("executor", name, f"{health}, {len(nodes)} node{'s' * (len(nodes) > 1)}", None, problem)
        if not state.nodes:
            yield Report("executor", "", "none", None, "there is no node; start `fairlog up` or `fairlog run executor`")


def topic_reports(cluster: "Cluster") -> Iterator[Report]:
    """It needs no open log, so it also explains one that is refused."""
    from fairlog.events.kafka import topics

    held = topics.Topics(cluster)
    for part in topics.PARTS:
        problems = held.faults_of(part)
        state = "missing"
        if topic := held.found.get(part):
            kept = int(held.settings[part]["retention.ms"])
            state = (
                f"partitions={topic.partitions} replicas={topic.replicas} "
                f"kept={'for-ever' if kept < 0 else f'{round(kept / 3_600_000, 2):g}h'}"
            )
            problems += held.risks_of(part)
        yield Report("topics", cluster.name(part), state, None, "; ".join(problems))
