"""Taints, tolerations and node affinity, written as in Kubernetes."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from fairlog.events import specs
from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault, Request
from fairlog.events.requests.fields import LabelKey, LabelMap, Line, stored_as

T = TypeVar("T")
Few = Annotated[tuple[T, ...], Field(max_length=limits.ENTRIES, fail_fast=True)]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class TaintRequest(Request):
    key: LabelKey = Field(description="What a toleration must name.")
    value: Line = Field("", description="What an `Equal` toleration must match.")
    effect: Effect = Field("NoSchedule", description="What it does to pods that do not tolerate it. None evicts a pod.")


class TolerationRequest(Request):
    key: Line = Field("", description="The taint's key. With `Exists`, leaving it out matches every taint.")
    operator: Literal["Equal", "Exists"] = Field("Equal", description="Whether the taint's value must match.")
    value: Line = Field("", description="The taint's value, for `Equal`.")
    effect: Literal[Effect, ""] = Field("", description="The taint's effect. Left out, any.")
    tolerationSeconds: int | None = Field(None, description="No effect: a taint never evicts a pod.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise Fault("must be left out when the operator is Exists", "value")
        if self.operator == "Equal" and not self.key:
            raise Fault("this key is required unless the operator is Exists", "key")
        return self


class Expression(Request):
    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: Annotated[tuple[Line, ...], Field(max_length=limits.LONG_LIST)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.operator in ("Gt", "Lt"):
            if len(self.values) != 1 or not re.fullmatch(r"[-+]?[0-9]{1,18}", self.values[0]):
                raise Fault(f"{self.operator} takes one whole number", "values")
        elif self.operator in ("In", "NotIn"):
            if not self.values:
                raise Fault(f"{self.operator} takes at least one value", "values")
        elif self.values:
            raise Fault(f"{self.operator} takes no values", "values")
        return self


class FieldExpression(Expression):
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]


class Term(Request):
    matchExpressions: Few[Expression] = ()
    matchFields: Few[FieldExpression] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.matchExpressions and not self.matchFields:
            raise Fault("an empty term matches no node; give matchExpressions or matchFields")
        return self

    def requirements(self) -> tuple[specs.Requirement, ...]:
        given = (*self.matchExpressions, *self.matchFields)
        return tuple(sorted({(each.key, each.operator, tuple(sorted(set(each.values)))) for each in given}))


class NodeSelector(Request):
    nodeSelectorTerms: Annotated[Few[Term], Field(min_length=1)]


class NodeAffinity(Request):
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector | None = None
    preferredDuringSchedulingIgnoredDuringExecution: tuple[Any, ...] = Field((), description="No effect.")


class AffinityRequest(Request):
    nodeAffinity: NodeAffinity | None = None

    def terms(self) -> specs.Affinity:
        required = self.nodeAffinity and self.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
        return tuple(sorted({term.requirements() for term in required.nodeSelectorTerms})) if required else ()


Taints = Annotated[
    tuple[specs.Taint, ...],
    stored_as(Few[TaintRequest], lambda given: tuple(sorted({(t.key, t.value, t.effect) for t in given}))),
]
Tolerations = Annotated[
    tuple[specs.Toleration, ...],
    stored_as(
        Few[TolerationRequest], lambda given: tuple(sorted({(t.key, t.operator, t.value, t.effect) for t in given}))
    ),
]


class Placed(Request):
    """The keys that choose a pod's node."""

    node_selector: LabelMap = Field((), description="Labels that the node must have.")
    tolerations: Tolerations = Field((), description="The taints that it accepts, as in Kubernetes.")
    affinity: Annotated[specs.Affinity, stored_as(AffinityRequest, AffinityRequest.terms)] = Field(
        (), description="A node affinity, as in Kubernetes."
    )
