"""Nodes, the foreign pods on them, and which nodes a pod may use."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.specs import CLUSTER, NODE_NAME, RUNS_IMAGES, Affinity, Labels, Requirement, Taint, Toleration
from fairlog.scheduler.model.devices import Devices
from fairlog.scheduler.model.vectors import Ask

if TYPE_CHECKING:
    from fairlog.scheduler.model.jobs import Pod
    from fairlog.scheduler.model.pools import Pool

Domain = tuple[str | None, str | None]  # what all pods of a job share: the cluster, and the topology key's value
_INTEGER = re.compile(r"-?[0-9]{1,18}")


class Node:
    __slots__ = (
        "allocatable", "capacity", "cordoned", "devices", "executor", "foreign", "foreign_holds", "free", "held",
        "labels", "name", "number", "open", "pinned", "pods", "pool", "report", "stopping", "uncordoned",
    )  # fmt: skip

    def __init__(self, report: NodeReported, number: int, pool: Pool) -> None:
        self.name = report.name
        self.number = number  # the order of joining, which breaks ties
        self.report = report
        self.pool = pool
        self.executor = report.executor
        self.labels: dict[str, str] = {}
        self.cordoned = False  # by an operator
        self.uncordoned = False  # it is there, and cordoned neither by an operator nor by its cluster
        self.open = False  # it takes new pods: uncordoned, and its executor is heard from
        self.pods: dict[Pod, None] = {}
        self.devices: Devices | None = None  # while fractions share any
        self.foreign_holds: list[ForeignPod] = []  # oldest first
        # The ledger. A hold counts at once, so `free` is negative while the victims it waits for are still there.
        self.allocatable = 0
        self.foreign = 0  # bound foreign pods
        self.free = 0  # allocatable less leases, foreign pods and all holds
        self.pinned = 0  # leases that cannot be preempted
        self.held = 0  # for claimants
        self.stopping = 0  # leases that are expected to end soon
        self.capacity = 0  # what it adds to its pool's

    def domain(self, topology_key: str) -> Domain:
        return self.labels.get(CLUSTER), self.labels.get(topology_key) if topology_key else ""

    def held_for_foreign(self, after: int = -1) -> int:
        return sum(pod.ask.amount for pod in self.foreign_holds if pod.serial > after)


class ForeignPod:
    __slots__ = ("ask", "constraint", "free_since", "holds_on", "lapsed", "report", "serial")

    def __init__(self, report: ForeignPodReported, ask: Ask, constraint: Constraint | None) -> None:
        self.report = report
        self.ask = ask
        self.constraint = constraint  # None once it is bound
        self.holds_on: Node | None = None
        self.serial = 0  # orders its hold among all holds
        self.free_since: int | None = None
        self.lapsed = False


class Constraint:
    """A selector, tolerations and affinity, with the nodes that meet them."""

    __slots__ = ("__weakref__", "affinity", "has_image", "nodes", "selector", "tolerations")

    def __init__(
        self, selector: Labels, tolerations: tuple[Toleration, ...], affinity: Affinity, foreign: bool
    ) -> None:
        self.selector, self.tolerations, self.affinity = selector, tolerations, affinity
        self.has_image = foreign or RUNS_IMAGES in selector
        self.nodes: set[Node] = set()

    def objection(self, node: Node) -> str:
        """What rules the node out: selector, image, affinity or taint. Empty if it suits."""
        if not self.has_image and RUNS_IMAGES[0] in node.labels:
            return "image"
        if any(node.labels.get(key) != value for key, value in self.selector):
            return "selector"
        if self.affinity and not any(all(_meets(node, each) for each in term) for term in self.affinity):
            return "affinity"
        if not all(map(self._tolerates, node.report.taints)):
            return "taint"
        return ""

    def _tolerates(self, taint: Taint) -> bool:
        key, value, effect = taint
        return effect == "PreferNoSchedule" or any(
            own_key in ("", key) and own_effect in ("", effect) and (operator == "Exists" or own_value == value)
            for own_key, operator, own_value, own_effect in self.tolerations
        )


def _meets(node: Node, requirement: Requirement) -> bool:
    key, operator, values = requirement
    value = node.labels.get(key)
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if value is None or len(values) != 1 or not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(values[0])):
        return False
    return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])


class Matcher:
    """Keeps each constraint's nodes up to date, for as long as a job or a foreign pod uses it."""

    def __init__(self) -> None:
        self.by_label: dict[str, dict[str, set[Node]]] = {}
        self._nodes: set[Node] = set()
        self._domains: dict[str, dict[Domain, set[Node]]] = {}
        self._constraints: WeakValueDictionary[tuple[object, ...], Constraint] = WeakValueDictionary()
        self._plain = Constraint((), (), (), False)

    def constraint(
        self, selector: Labels, tolerations: tuple[Toleration, ...], affinity: Affinity, foreign: bool = False
    ) -> Constraint:
        if not (selector or tolerations or affinity or foreign):
            return self._plain
        if (found := self._constraints.get(key := (selector, tolerations, affinity, foreign))) is None:
            found = self._constraints[key] = Constraint(*key)
            found.nodes = self._matching(found, foreign)
        return found

    def _matching(self, constraint: Constraint, foreign: bool) -> set[Node]:
        """Only nodes that the label index points at are looked at, where it points at any."""
        term = constraint.affinity[0] if len(constraint.affinity) == 1 else ()
        if not (refused := [(key, values) for key, operator, values in term if operator == "NotIn"]):
            return {node for node in self._candidates(constraint) if not constraint.objection(node)}
        rest = tuple(each for each in term if each[1] != "NotIn")
        wider = self.constraint(constraint.selector, constraint.tolerations, (rest,) if rest else (), foreign)
        return wider.nodes.difference(*(self.by_label.get(k, {}).get(v, ()) for k, values in refused for v in values))

    def _candidates(self, constraint: Constraint) -> Iterable[Node]:
        """The shortest list of nodes that the label index can give."""
        wanted: list[tuple[str, tuple[str, ...]]] = [(key, (value,)) for key, value in constraint.selector]
        if len(constraint.affinity) == 1:
            wanted += [(key, values) for key, operator, values in constraint.affinity[0] if operator == "In"]
        choices = [[self.by_label.get(key, {}).get(value, set()) for value in values] for key, values in wanted]
        shortest = min(choices, key=lambda sets: sum(map(len, sets)), default=[self._nodes])
        return (node for nodes in shortest for node in nodes)

    def domains(self, topology_key: str) -> dict[Domain, set[Node]]:
        """Empty if the job is free to use any nodes together."""
        if topology_key not in self._domains:
            found: dict[Domain, set[Node]] = {}
            for node in self._nodes:
                found.setdefault(node.domain(topology_key), set()).add(node)
            keep = topology_key or len(found) > 1
            self._domains[topology_key] = {key: nodes for key, nodes in found.items() if keep and key[1] is not None}
        return self._domains[topology_key]

    def add(self, node: Node) -> None:
        self._domains.clear()
        node.labels = {**dict(node.report.labels), NODE_NAME: node.name}
        self._nodes.add(node)
        for key, value in node.labels.items():
            self.by_label.setdefault(key, {}).setdefault(value, set()).add(node)
        if not ((node.report.taints or node.report.labels) and self._plain.objection(node)):
            self._plain.nodes.add(node)
        for constraint in self._constraints.values() if self._constraints else ():
            if not constraint.objection(node):
                constraint.nodes.add(node)

    def remove(self, node: Node) -> None:
        self._domains.clear()
        self._nodes.remove(node)
        for key, value in node.labels.items():
            self.by_label[key][value].remove(node)
            if not self.by_label[key][value]:
                del self.by_label[key][value]
        for constraint in (self._plain, *self._constraints.values()):
            constraint.nodes.discard(node)
