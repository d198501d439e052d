"""One cycle's decisions so far, and what it may still do."""

from collections import Counter
from collections.abc import Callable

from fairlog.events.catalog import Row
from fairlog.scheduler.apply import DECISION_HANDLERS
from fairlog.scheduler.model.jobs import Job, Template
from fairlog.scheduler.model.pools import Seat
from fairlog.scheduler.state import State

MAX_DECISIONS = 50_000  # then the cycle stops, so that new events are read, and the next one carries on

# Hears of each try, just before its decisions: the job, the pool, and leased, claimed or passed_over.
Recorder = Callable[[Job, str, str], None]


class Agenda:
    def __init__(self, state: State, recorder: Recorder | None = None) -> None:
        self.state = state
        self.recorder = recorder
        self.config = config = state.settings.config
        self.rows: list[Row] = []
        self.most = MAX_DECISIONS  # less what its searches for victims have cost
        self.to_explain: dict[Template, None] = {}
        self.capped = bool(config.max_leases_per_cycle or config.max_leases_per_queue_per_cycle)
        self.deferred_scopes: set[str] = set()  # one gang is deferred for each cap
        self._spent: Counter[str] | None = None  # pods by queue, and in all under ""

    def decide(self, row: Row) -> None:
        self.rows.append(row)
        DECISION_HANDLERS[row[-1]](self.state, row)

    def is_full(self) -> bool:
        return len(self.rows) >= self.most

    def cap_in_the_way(self, seat: Seat, pods: int, may_go_alone: bool = False) -> str | None:
        """The queue whose cap on leases these pods would pass, "" for the cycle's own, or None."""
        caps = (("", self.config.max_leases_per_cycle), (seat.queue.name, self.config.max_leases_per_queue_per_cycle))
        for scope, cap in caps:
            spent = self._spent[scope] if self._spent else 0
            if cap and spent + pods > cap and (spent or not may_go_alone):
                return scope
        return None

    def spend(self, seat: Seat, pods: int) -> None:
        self._spent = self._spent or Counter()
        self._spent[""] += pods
        self._spent[seat.queue.name] += pods
