"""The books on what can be leased: nodes, floating resources, and the foreign pods that take from them."""

from collections import defaultdict

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.replay.check.model import (
    ForeignPod,
    Node,
    Tally,
)


class Site:
    def __init__(self) -> None:
        self.floating: defaultdict[str, Tally] = defaultdict(Tally)  # by pool
        self.nodes: dict[str, Node] = {}  # removed ones too, since their leases outlive them
        self.silent: set[str] = set()  # executors
        self.foreign: dict[str, ForeignPod] = {}
        self.changes = 0
        self.changed: dict[Node, int] = {}  # each node's latest change, oldest first
        self._open_capacity: dict[str, tuple[Tally, list[Node]]] = {}

    def closed_because(self, node: Node) -> str | None:
        if node.removed:
            return "is gone"
        if node.cordoned:
            return "is cordoned"
        return "has a silent executor" if node.report.executor in self.silent else None

    def capacity(self, pool: str, *, emptied: bool = False) -> Tally:
        if pool not in self._open_capacity:
            capacity, closed = Tally(), []
            for node in self.nodes.values():
                if node.pool != pool or node.removed:
                    continue
                if self.closed_because(node):
                    closed.append(node)
                else:
                    capacity.add((r, max(0, amount - node.foreign[r])) for r, amount in node.allocatable.items())
            self._open_capacity[pool] = capacity, closed
        capacity, closed = self._open_capacity[pool]
        capacity = Tally(capacity)
        for node in () if emptied else closed:
            capacity.add(node.live.items())
            capacity.add(node.stopping.items())
        capacity.update(self.floating[pool])
        return capacity

    def report_node(self, report: NodeReported) -> None:
        node = self.nodes.get(report.name)
        if node is None:
            node = self.nodes[report.name] = Node(report)
            for pod in self.foreign.values():
                if pod.report.node == node.name:
                    node.foreign.add(pod.report.resources)
        elif node.report == report and not node.removed:
            return
        executor = node.report.executor
        node.describe(report)
        self.forget_if_idle(executor)
        self.reshaped(node)

    def forget_if_idle(self, executor: str) -> None:
        """An executor that has lost its last node is a new one when it next reports a node."""
        if executor in self.silent and all(n.removed or n.report.executor != executor for n in self.nodes.values()):
            self.silent.remove(executor)

    def reshaped(self, *nodes: Node) -> None:
        """To be called when anything but the leases and holds of these nodes has changed."""
        self._open_capacity.clear()
        for node in nodes:
            self._touch(node)

    def report_foreign(self, name: str, report: ForeignPodReported | None) -> None:
        if old := self.foreign.get(name):
            if old.report == report:
                return
            self.hold_for_foreign(old, None)
            self._bind(self.foreign.pop(name).report, -1)
        if report:
            self.foreign[name] = ForeignPod(report)
            self._bind(report, 1)

    def hold_for_foreign(self, pod: ForeignPod, node: Node | None) -> None:
        for each, sign in ((pod.held_on, -1), (node, 1)):
            if each:
                each.held.add(pod.report.resources, sign)
        pod.held_on = node

    def _bind(self, report: ForeignPodReported, sign: int) -> None:
        if node := self.nodes.get(report.node):
            node.foreign.add(report.resources, sign)
            self.reshaped(node)

    def _touch(self, node: Node) -> None:
        self.changes += 1
        self.changed.pop(node, None)
        self.changed[node] = self.changes
