"""Changes to settings and queues. A key that is left out keeps the value that it has."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairlog.errors import BadInput
from fairlog.events.inputs import Configured
from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault, Request, suggestion
from fairlog.events.requests.fields import (
    ONE_OR_MANY,
    Duration,
    Fractions,
    Int32,
    Limits,
    Name,
    NameOrEmpty,
    Natural,
    Number,
    PositiveNumber,
    Resources,
    Timeout,
    Word,
    stored_as,
)
from fairlog.events.requests.placement import Few
from fairlog.events.settings import ACTIONS, PRIVILEGES, SERVICE_ACCOUNT, Config, PriorityClass, QueueSpec, Settings
from fairlog.events.specs import DEFAULT, Amounts


def _given(request: Request, stored: tuple[str, ...]) -> dict[str, Any]:
    """The keys that were written, under their stored names: a duration's ends in `_ms`."""
    written = {name: name.removesuffix("_ms") for name in stored}
    return {name: getattr(request, key) for name, key in written.items() if key in request.model_fields_set}


def _actions(names: tuple[str, ...]) -> tuple[str, ...]:
    for number, name in enumerate(names):
        if name not in ACTIONS:
            raise Fault(f"unknown action; {suggestion(name, ACTIONS)}", number)
    if "allocate" not in names:
        raise Fault("the list must hold allocate, or no job could start")
    return tuple(dict.fromkeys(names))


def _split_commas(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


Actions = Annotated[
    tuple[str, ...], stored_as(Annotated[Few[Name], BeforeValidator(_split_commas, str | list[str])], _actions)
]
ByPool = Annotated[
    tuple[tuple[str, Amounts], ...], stored_as(dict[Name, Resources], lambda pools: tuple(sorted(pools.items())))
]


class PriorityClassRequest(Request):
    priority: Int32 | None = Field(None, description="A higher class preempts a lower.")
    preemptible: bool | None = Field(None, description="Whether its pods may be evicted.")
    preempts: bool | None = Field(None, description="Whether its jobs may evict.")
    min_runtime: Duration | None = Field(None, description="Its pods are not evicted younger.")
    max_fraction_per_queue: Fractions | None = Field(
        None, description="How much of the pool one queue may use in this class: `{gpu: 0.25}`."
    )
    deleted: bool = Field(False, description="Removes the class.")

    def to_change(self) -> dict[str, Any] | None:
        return None if self.deleted else _given(self, PriorityClass._fields)


class ConfigRequest(Request):
    actions: Actions | None = Field(None, description="The actions that are on, in any order. `allocate` is required.")
    protected_fraction_of_fair_share: Number | None = Field(
        None, description="Nothing is reclaimed for fairness from a queue at or under this much of its fair share."
    )
    placement: Literal["binpack", "spread"] | None = Field(
        None, description="Whether a pod takes the node with least free, or with most."
    )
    priority_classes: Annotated[dict[Name, PriorityClassRequest], Field(max_length=limits.ENTRIES)] | None = Field(
        None, description="By name. `default` always exists."
    )
    max_leases_per_cycle: Natural | None = Field(None, description="In pods. 0 is no cap.")
    max_leases_per_queue_per_cycle: Natural | None = Field(None, description="In pods. 0 is no cap.")
    floating_resources: ByPool | None = Field(
        None, description="Resources of a pool and not of a node: `{default: {licence: 10}}`."
    )
    reserve_after: Duration | None = Field(
        None,
        description="How long a blocked job waits for a reservation when time limits do not say when it can start.",
    )
    reclaim_backoff: Duration | None = Field(
        None, description="How long a job that reclaimed and was then evicted does not reclaim. It doubles each time."
    )
    lease_timeout: Timeout | None = Field(None, description="After this much silence an executor's leases expire.")
    start_timeout: Timeout | None = Field(None, description="A pod that has not started by then is tried again.")
    foreign_hold_timeout: Duration | None = Field(
        None, description="How long room held for a pending foreign pod may stand free."
    )
    resize_interval: Timeout | None = Field(None, description="The least time between two runs of `resize`.")
    restart_cost: Duration | None = Field(None, description="The work that `resize` takes a restart to lose.")
    short_jobs_first: bool | None = Field(
        None,
        description="Inside a queue, serve the shortest `time_limit` first: across namespaces, and after `priority` "
        "within one. Jobs with no limit go last. A blocked job's wait for a reservation begins only "
        "after twice its time limit (two days if it has none), so long jobs wait longer but do not "
        "starve.",
    )

    @model_validator(mode="after")
    def _check_config(self) -> Self:
        if (default := (self.priority_classes or {}).get(DEFAULT)) and default.deleted:
            raise Fault("the default class cannot be deleted", "priority_classes", DEFAULT)
        return self

    def to_change(self) -> dict[str, Any]:
        change = _given(self, Config._fields)
        if self.priority_classes:
            change["priority_classes"] = {name: each.to_change() for name, each in self.priority_classes.items()}
        return change


class AllowRequest(Request):
    privileged: bool = Field(False, description="Privileged containers, and whatever else weakens their isolation.")
    host_path: bool = Field(False, description="Volumes that can reach the node's files.")
    host_namespaces: bool = Field(False, description="The node's network, processes and ports.")
    service_accounts: Annotated[Few[Word], ONE_OR_MANY] = Field((), description="Those named, besides `default`.")

    def granted(self) -> tuple[str, ...]:
        accounts = sorted({SERVICE_ACCOUNT + name for name in self.service_accounts})
        return *(name for name in PRIVILEGES if getattr(self, name)), *accounts


class QueueRequest(Request):
    name: Word = Field(description="`default` always exists.")
    parent: NameOrEmpty | None = Field(None, description='Jobs go in leaves. `""` moves a queue to the top.')
    weight: PositiveNumber | None = Field(None, description="Its share against its siblings.")
    priorityFactor: PositiveNumber | None = Field(None, description="As in Armada: 1 / `weight`. Give one of the two.")
    guarantee: Resources | None = Field(
        None, description="Resources that are lent while idle and taken back on demand."
    )
    limit: Limits | None = Field(
        None, description="A hard cap, on the queues below it too. 0 forbids a resource, and `{}` lifts the cap."
    )
    reclaimable: bool | None = Field(None, description="Whether others may reclaim its pods.")
    namespaces: Annotated[tuple[Word, ...], Field(max_length=limits.LONG_LIST), ONE_OR_MANY] | None = Field(
        None, description="The namespaces that it accepts. By default, any."
    )
    state: Literal["open", "closed", "cordoned"] | None = Field(
        None, description="`closed` refuses new jobs. `cordoned` accepts them and starts none."
    )
    allow: Annotated[tuple[str, ...], stored_as(AllowRequest, AllowRequest.granted)] | None = Field(
        None, description="What its Kubernetes pods may have. Not inherited."
    )
    deleted: bool = Field(False, description="Removes a queue that has no jobs or children.")

    @model_validator(mode="after")
    def _check_queue(self) -> Self:
        if self.weight and self.priorityFactor:
            raise Fault("give this or weight, not both", "priorityFactor")
        if self.deleted and self.name == DEFAULT:
            raise Fault("the default queue cannot be deleted", "deleted")
        return self

    def to_change(self) -> dict[str, Any]:
        if self.deleted:
            return {"name": self.name, "deleted": True}
        change = _given(self, QueueSpec._fields)
        if self.priorityFactor:
            change["weight"] = self.priorityFactor[::-1]
        return change

    def to_event(self) -> Configured:
        return Configured({}, (self.to_change(),))


class ConfigFile(Request):
    config: ConfigRequest | None = Field(None, description="The scheduler's settings.")
    queues: Annotated[tuple[QueueRequest, ...], Field(max_length=limits.LONG_LIST, fail_fast=True)] = Field(
        (), description="Queues to create, change or delete."
    )

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        seen = set()
        for number, queue in enumerate(self.queues):
            if queue.name in seen:
                raise Fault(f"queue {queue.name} is listed twice", "queues", number, "name")
            seen.add(queue.name)
        # A parent that is not listed may exist already. Taking it as unbounded leaves the faults that no log can mend.
        unlisted = {queue.parent: QueueSpec(queue.parent) for queue in self.queues if queue.parent}
        initial = Settings.initial()
        self.check_against(initial._replace(queues=initial.queues | unlisted))
        return self

    def check_against(self, settings: Settings) -> None:
        """Raises Fault if these changes cannot work on top of `settings`."""
        event = self.to_event()
        try:
            settings.changed(event.config, event.queues)
        except BadInput as error:
            named = [n for n, queue in enumerate(self.queues) if str(error).startswith(f"queue {queue.name}: ")]
            raise Fault(str(error), "queues", *named) from None

    def to_event(self) -> Configured:
        config = self.config.to_change() if self.config else {}
        return Configured(config, tuple(queue.to_change() for queue in self.queues))
