"""Nodes, and the pods on them that this log did not lease."""

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.requests.base import Request
from fairlog.events.requests.fields import LabelKey, LabelMap, Name, NameOrEmpty, Resources
from fairlog.events.requests.placement import Placed, Taints
from fairlog.events.specs import DEFAULT


class NodeRequest(Request):
    name: Name
    resources: Resources
    executor: NameOrEmpty = ""
    pool: Name = DEFAULT
    labels: LabelMap = ()
    taints: Taints = ()
    cordoned: bool = False

    def to_event(self) -> NodeReported:
        return NodeReported(
            self.name, self.resources, self.executor, self.pool, self.labels, self.taints, self.cordoned
        )


class ForeignPodRequest(Placed):
    name: LabelKey
    resources: Resources
    node: NameOrEmpty = ""

    def to_event(self) -> ForeignPodReported:
        return ForeignPodReported(
            self.name, self.resources, self.node, self.node_selector, self.tolerations, self.affinity
        )
