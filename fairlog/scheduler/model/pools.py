"""Pools, and what each queue and namespace has in one."""

from __future__ import annotations

from collections import deque
from operator import attrgetter
from typing import Any, NamedTuple

from fairlog.events.settings import QueueSpec, Settings
from fairlog.events.specs import Amounts
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job, Pod, Template
from fairlog.scheduler.model.lines import Line
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.model.vectors import LANE_MASK, Ask, Lanes


class Meter:
    """Counts use against a limit: a queue's, a class's in a queue, or a pool's floating resources."""

    __slots__ = ("held", "limit", "limited", "name", "rule", "stopping", "stuck", "use")

    def __init__(self, name: str, rule: str) -> None:
        self.name = name
        self.rule = rule  # as `JobsWaiting` names it
        self.use = 0  # leases and holds, but not pods told to stop
        self.held = 0
        self.stopping = 0
        self.stuck = 0  # pods told to stop that are overdue
        self.limit = 0
        self.limited = 0  # the lanes that the limit names

    def allows(self, ask: Ask, extra_use: int) -> bool:
        binding = ask.asked & self.limited
        return (self.limit - self.use - self.stuck - extra_use + ask.probe) & binding == binding


class Account(Meter):
    """A queue or a namespace in one pool. The pool itself is the root of their tree."""

    __slots__ = (
        "_level", "_level_use", "children", "cordoned", "demand", "divisor", "fair", "fair_for", "guarantee",
        "guaranteed", "parent", "path", "reclaimable", "scales", "seats", "weight",
    )  # fmt: skip

    def __init__(self, name: str, parent: Account | None, spec: QueueSpec, lanes: Lanes) -> None:
        super().__init__(name, "limit" if parent else "floating")
        self.parent = parent
        self.children: dict[str, Account] = {}
        self.path: tuple[Account, ...] = (*parent.path, self) if parent else ()  # from the top, without the root
        self.seats: list[Seat] = []  # of a namespace, the highest class first
        self.weight, self.divisor = spec.weight
        self.reclaimable = spec.reclaimable
        self.cordoned: str = name if spec.state == "cordoned" else parent.cordoned if parent else ""
        self.limit, self.limited = lanes.pack(spec.limit), lanes.signs_of(name for name, _ in spec.limit)
        self.guarantee = lanes.pack(spec.guarantee)
        self.guaranteed = lanes.nonzero(self.guarantee)
        self.demand = 0  # a namespace's; up to date after `State.count_demand`
        self.fair = 1.0  # see fair_share.py, which notes in
        self.fair_for: object = None  # what it last divided among the children
        self.scales: list[tuple[int, int]] = []  # for each resource of the pool: its lane, and capacity times weight
        self._level, self._level_use = 0.0, 0

    def level_at(self, use: int) -> float:
        """Dominant share over weight. One correctly rounded division, so equal fractions give equal floats."""
        level = 0.0
        if self.divisor != 1:
            use *= self.divisor
        for shift, scale in self.scales:
            if (share := (use >> shift & LANE_MASK) / scale) > level:
                level = share
        return level

    def level(self) -> float:
        if self._level_use != self.use:
            self._level, self._level_use = self.level_at(self.use), self.use
        return self._level

    def rescale(self, capacities: list[tuple[int, int]]) -> None:
        self.scales = [(shift, capacity * self.weight) for shift, capacity in capacities]
        self._level_use, self.fair_for = -1, None


class Seat:
    """One priority class of one namespace in one pool: who waits, who can be evicted, and whom pods are charged to."""

    __slots__ = (
        "account", "caps", "class_name", "growing", "grows", "growth", "guarantors", "jobs", "line", "meters",
        "min_runtime", "pool", "preempts", "priority", "queue", "reclaimable_from", "running",
    )  # fmt: skip

    def __init__(self, pool: Pool, account: Account, template: Template, extra_meters: list[Meter]) -> None:
        self.pool = pool
        self.account = account
        self.queue = account.path[-2]
        self.class_name = template.spec.priority_class
        self.priority = template.priority_class.priority
        self.preempts = template.priority_class.preempts
        self.min_runtime = template.priority_class.min_runtime_ms
        self.meters: tuple[Meter, ...] = (*account.path, *extra_meters)
        self.caps = tuple(meter for meter in self.meters if meter.limited)
        self.guarantors = tuple(each for each in account.path if each.guaranteed)
        # The least depth at which a claimant's path may part from this one.
        shields = [depth + 1 for depth, each in enumerate(account.path[:-1]) if not each.reclaimable]
        self.reclaimable_from = max(shields, default=0) if self.queue.reclaimable else len(account.path)
        self.line = Line(self)
        self.growth = Line(self)  # for surplus pods
        self.grows = False  # jobs that may have surplus pods have waited here
        self.jobs = 0  # with pods or a hold here
        self.running: deque[Job] = deque()  # the preemptible ones, by rank
        self.growing: deque[Job] = deque()  # those of them that may have surplus pods

    def allows(self, need: Ask) -> bool:
        """Whether its limits do, once the pods that are stopping are gone."""
        return not self.caps or all(cap.allows(need, 0) for cap in self.caps)

    def allows_now(self, need: Ask) -> bool:
        return all(cap.allows(need, cap.stopping) for cap in self.caps)


class Reservation(NamedTuple):
    job: Job
    spots: tuple[tuple[int, Node], ...]
    start_ms: int | None


class Pool:
    def __init__(self, name: str, lanes: Lanes, settings: Settings) -> None:
        self.name = name
        self.lanes = lanes
        self.node_capacity = 0
        self.holds: dict[Job, None] = {}  # oldest first
        self.reservation: Reservation | None = None
        self.shared: dict[Node, None] = {}  # nodes on which fractions share GPUs
        self.packer: Any = None  # see actions/packing.py

        def is_open(node: Node) -> bool:
            return node.open and node.pool is self

        self.room = RoomIndex(lanes, attrgetter("free"), is_open, Use.ANY, self.shared)
        self.soon = self.room.follower = RoomIndex(
            lanes, lambda node: node.free + node.stopping, is_open, Use.STAYING, self.shared
        )
        self.unleased = RoomIndex(lanes, lambda n: n.allocatable - n.foreign - n.held_for_foreign(), is_open)
        self.unpinned = RoomIndex(
            lanes, lambda n: n.allocatable - n.foreign - n.pinned, is_open, Use.PINNED, self.shared
        )
        self.emptied = RoomIndex(lanes, attrgetter("allocatable"), lambda node: node.uncordoned and node.pool is self)
        self.reset(settings)

    def reset(self, settings: Settings) -> None:
        """Forgets all accounts, for the caller to charge every pod and hold again under these settings."""
        self.settings = settings
        self.shared.clear()
        floating: dict[str, Amounts] = dict(settings.config.floating_resources)
        self.root = Account(self.name, None, QueueSpec(self.name, limit=floating.get(self.name, ())), self.lanes)
        self.root.limited = self.lanes.signs_of(name for amounts in floating.values() for name, _ in amounts)
        self.queues: dict[str, Account] = {}
        self.seats: dict[str, Seat] = {}
        self.class_meters: dict[tuple[str, str], Meter] = {}
        self.capacity = -1
        self.capacities: list[tuple[int, int]] = []  # lane and amount, for the resources that it has
        self.timed: list[tuple[int, int, int, Pod]] = []  # pods by when their time limit ends; submission, lease
        self.elastic: dict[Job, None] = {}  # running and preemptible
        self.stopping: dict[Node, None] = {}  # nodes with pods that are expected to end soon
        self.rescale()

    def has_nodes(self) -> bool:
        if self.emptied.stale:
            self.emptied.refresh()
        return bool(self.emptied.key_of)

    def soon_index(self) -> RoomIndex:
        """Free room, and what stopping pods will free. Refreshed."""
        if self.room.stale:
            self.room.refresh()
        if not self.stopping:
            return self.room
        if self.soon.stale:
            self.soon.refresh()
        return self.soon

    def touch(self, node: Node) -> None:
        for index in (self.room, self.unleased, self.unpinned, self.emptied):
            index.stale[node] = None

    def rescale(self) -> None:
        """Brings shares and fractional limits in line with the capacity."""
        if self.capacity == (capacity := self.node_capacity + self.root.limit):
            return
        self.capacity = capacity
        self.capacities = [(self.lanes.shifts[name], amount) for name, amount in self.lanes.unpack(capacity).items()]
        for account in self.accounts():
            account.rescale(self.capacities)
        for (_, class_name), meter in self.class_meters.items():
            self._limit_class(meter, class_name)

    def accounts(self) -> list[Account]:
        found = [self.root]
        for account in found:
            found.extend(account.children.values())
        return found

    def class_limit(self, class_name: str, capacity: int) -> int:
        fractions, amounts = self.settings.classes[class_name].max_fraction_per_queue, self.lanes.unpack(capacity)
        return self.lanes.pack(tuple((name, amounts.get(name, 0) * n // d) for name, (n, d) in fractions))

    def _limit_class(self, meter: Meter, class_name: str) -> None:
        fractions = self.settings.classes[class_name].max_fraction_per_queue
        meter.limit = self.class_limit(class_name, self.capacity)
        meter.limited = self.lanes.signs_of(name for name, _ in fractions)

    def _child(self, parent: Account, key: str, spec: QueueSpec) -> Account:
        if (account := parent.children.get(key)) is None:
            account = parent.children[key] = Account(spec.name, parent, spec, self.lanes)
            account.rescale(self.capacities)
            parent.fair_for = None
        return account

    def queue(self, name: str) -> Account:
        if (account := self.queues.get(name)) is None:
            spec = self.settings.queues[name]
            account = self.queues[name] = self._child(self.queue(spec.parent) if spec.parent else self.root, name, spec)
        return account

    def seat(self, template: Template) -> Seat:
        if (seat := self.seats.get(template.seat_key)) is None:
            spec, meters = template.spec, list[Meter]([self.root] if self.root.limited else [])
            account = self._child(self.queue(spec.queue), spec.namespace, QueueSpec(f"{spec.queue}/{spec.namespace}"))
            if template.priority_class.max_fraction_per_queue:
                meter = Meter(spec.queue, "class_limit")
                meters.append(self.class_meters.setdefault((spec.queue, spec.priority_class), meter))
                self._limit_class(meters[-1], spec.priority_class)
            seat = self.seats[template.seat_key] = Seat(self, account, template, meters)
            account.seats = sorted([*account.seats, seat], key=lambda each: (-each.priority, each.class_name))
        return seat

    def forget_idle_seats(self) -> None:
        """Namespaces come and go with their jobs."""
        for key, seat in [(key, seat) for key, seat in self.seats.items() if not seat.jobs and not seat.line.groups]:
            del self.seats[key]
            seat.account.seats.remove(seat)
            if not seat.account.seats:
                seat.queue.fair_for = None
                del seat.queue.children[key.split("\0")[1]]
