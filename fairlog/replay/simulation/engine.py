"""Drives a virtual cluster from one moment at which something happens to the next."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from fairlog.errors import FairlogError
from fairlog.events.catalog import Row
from fairlog.events.records import Cycle
from fairlog.executors.simulated import Work
from fairlog.replay.simulation.cluster import VirtualCluster

CYCLES_IN_A_COMMIT = 500
MAX_CYCLES_AT_ONE_MOMENT = 100_000  # and one more for each job, as a cap on leases may start them one by one
NEVER = 2**63


class Arrival(NamedTuple):
    """Any input, and when it is published. A `JobSubmitted` whose job ends by itself brings its work."""

    time_ms: int
    event: Row
    work: Work | None = None
    sender: str = ""  # if not the cluster's own


def run(
    cluster: VirtualCluster,
    arrivals: Iterable[Arrival],
    until_ms: int = NEVER,
    cycles_in_a_commit: int = CYCLES_IN_A_COMMIT,
    tick_ms: int = 0,
) -> Iterator[list[Cycle]]:
    """Yields the cycles of each commit, until nothing more can happen before `until_ms`. Arrivals are in time order.

    With `tick_ms`, the scheduler runs only at multiples of that, and inputs keep their own times.
    """
    cycles = _cycles(cluster, iter(arrivals), until_ms, tick_ms)
    while True:
        with cluster.log.transaction():
            committed = list(islice(cycles, cycles_in_a_commit))
        if not committed:
            return
        yield committed


def _cycles(cluster: VirtualCluster, arrivals: Iterator[Arrival], until_ms: int, tick_ms: int) -> Iterator[Cycle]:
    """A pod's start costs no cycle of its own: it is reported, with its true time, along with whatever comes next."""
    executor, scheduler = cluster.executor, cluster.scheduler
    no_more = Arrival(NEVER, ())
    arrival = next(arrivals, no_more)
    idle, restless = False, 0
    while True:
        if executor.act(cluster.now) or cluster.has_unread:
            due = cluster.now
        else:
            end = executor.next_end()
            due = min(arrival.time_ms, NEVER if end is None else end)
        deadline = scheduler.deadline
        if deadline is None or (idle and deadline <= cluster.now):
            deadline = NEVER
        now = max(cluster.now, min(due, deadline))
        if tick_ms:
            now += -now % tick_ms
        if now >= until_ms:
            return
        restless = restless + 1 if now == cluster.now else 0
        if restless > MAX_CYCLES_AT_ONE_MOMENT + len(executor.work):
            raise FairlogError(f"the scheduler does not come to rest; the log ends near cycle {scheduler.state.cycle}")
        if due <= now or now > cluster.now:
            cluster.move_to(now)
            while arrival.time_ms <= now:
                cluster.publish(arrival.event, arrival.time_ms if tick_ms else None, arrival.sender)
                if arrival.work:
                    executor.work[arrival.event[0]] = arrival.work
                arrival = next(arrivals, no_more)
            cluster.write()
        cycle = scheduler.run_cycle()
        idle = cycle is None
        if cycle:
            cluster.observe(cycle)
            yield cycle
