"""Tells the log of a cluster's nodes and foreign pods, and only of what it does not know."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from fairlog.events.requests import Fault, ForeignPodRequest, NodeRequest
from fairlog.executors.kubernetes.cluster import Cluster
from fairlog.executors.kubernetes.reports import FULL, NodeView, Report
from fairlog.executors.link import Link
from fairlog.scheduler.model.nodes import ForeignPod, Node

logger = logging.getLogger(__name__)


class _Ledger:
    """Things of one kind, by their names in the log."""

    def __init__(self, link: Link, model: type[NodeRequest | ForeignPodRequest], changed: str, gone: str) -> None:
        self._link, self._model, self._changed, self._gone = link, model, changed, gone
        self.actual: dict[str, Report] = {}
        self.to_check: dict[str, None] = {}
        self.told: dict[str, object] = {}  # events that the scheduler may not have read yet

    def set(self, name: str, report: Report | None) -> None:
        if self.actual.get(name) != report:
            self.to_check[name] = None
            if report:
                self.actual[name] = report
            else:
                del self.actual[name]

    def tell(self, recorded: Mapping[str, Node] | Mapping[str, ForeignPod]) -> bool:
        names, self.to_check, told_any = self.to_check, {}, False
        for name in names:
            try:
                event = self._model.parse(self.actual[name]).to_event() if name in self.actual else None
            except Fault as fault:
                logger.warning("cannot report this", extra={"subject": name, "error": str(fault)})
                continue
            if event != self.told.get(name, recorded[name].report if name in recorded else None):
                self.told[name], told_any = event, True
                if event:
                    self._link.report(self._changed, **self.actual[name])
                else:
                    self._link.report(self._gone, name=name)
        return told_any


class Inventory:
    """It also counts each node's pods, since the scheduler does not: a node at its limit is reported as tainted."""

    def __init__(self, link: Link, cluster: Cluster) -> None:
        self._link, self._cluster = link, cluster
        self._nodes = _Ledger(link, NodeRequest, "node_reported", "node_removed")
        self._foreign = _Ledger(link, ForeignPodRequest, "foreign_pod_reported", "foreign_pod_gone")
        self._views: dict[str, NodeView] = {}
        self._occupants: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        self._touched: set[str] = set()
        self._told_at_cycle = 0

    def set_node(self, view: NodeView, gone: bool) -> None:
        self._touched.add(view.name)
        if gone:
            self._views.pop(view.name, None)
        else:
            self._views[view.name] = view

    def set_foreign(self, namespace: str, name: str, report: Report | None) -> None:
        self._foreign.set(self._cluster.named(f"{namespace}/{name}"), report)

    def occupy(self, node: str, namespace: str, name: str, present: bool) -> None:
        if node:
            self._touched.add(node)
            (set.add if present else set.discard)(self._occupants[node], (namespace, name))
            if not self._occupants[node]:
                del self._occupants[node]

    def is_full(self, node: str) -> bool:
        view = self._views.get(node)
        return bool(view and view.max_pods is not None and len(self._occupants.get(node, ())) >= view.max_pods)

    def check_all(self) -> None:
        """Also finds what went while no executor ran, and what someone else has told the log."""
        state = self._link.state
        for ledger, recorded in ((self._nodes, state.nodes), (self._foreign, state.foreign)):
            ledger.to_check |= dict.fromkeys([*ledger.actual, *filter(self._cluster.has, recorded)])
            if state.cycle > self._told_at_cycle:
                ledger.told.clear()

    def tell(self) -> None:
        for name in sorted(self._touched):
            report = self._views[name].report if name in self._views else None
            if report and self.is_full(name):
                report = report | {"taints": [*report["taints"], FULL]}
            self._nodes.set(self._cluster.named(name), report)
        self._touched.clear()
        state = self._link.state
        # Foreign pods go first, so that a new node never looks emptier than it is.
        if self._foreign.tell(state.foreign) | self._nodes.tell(state.nodes):
            self._told_at_cycle = state.cycle
