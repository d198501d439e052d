"""Nodes, and the pods on them that this log did not lease."""

from pydantic import Field

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.requests.base import Request
from fairlog.events.requests.fields import LabelKey, LabelMap, Name, NameOrEmpty, Resources
from fairlog.events.requests.placement import Placed, Taints
from fairlog.events.specs import DEFAULT


class NodeRequest(Request):
    name: Name = Field(description="Unique in the log.")
    resources: Resources = Field(description="What it offers.")
    executor: NameOrEmpty = Field("", description="Whose heartbeats keep it in use. Left out, none are awaited.")
    pool: Name = Field(DEFAULT, description="Shares, limits and guarantees apply in each pool separately.")
    labels: LabelMap = Field((), description="For selectors, affinities and `topology_key`.")
    taints: Taints = Field((), description="As in Kubernetes.")
    cordoned: bool = Field(False, description="By its own cluster. An operator's cordon is separate.")

    def to_event(self) -> NodeReported:
        return NodeReported(
            self.name, self.resources, self.executor, self.pool, self.labels, self.taints, self.cordoned
        )


class ForeignPodRequest(Placed):
    name: LabelKey = Field(description="Unique among foreign pods.")
    resources: Resources = Field(description="What it takes.")
    node: NameOrEmpty = Field("", description="Left out, the pod is pending and room is held for it.")

    def to_event(self) -> ForeignPodReported:
        return ForeignPodReported(
            self.name, self.resources, self.node, self.node_selector, self.tolerations, self.affinity
        )
