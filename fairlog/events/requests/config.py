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
    priority: Int32 | None = None
    preemptible: bool | None = None
    preempts: bool | None = None
    min_runtime: Duration | None = None
    max_fraction_per_queue: Fractions | None = None
    deleted: bool = False

    def to_change(self) -> dict[str, Any] | None:
        return None if self.deleted else _given(self, PriorityClass._fields)


class ConfigRequest(Request):
    actions: Actions | None = None
    protected_fraction_of_fair_share: Number | None = None
    placement: Literal["binpack", "spread"] | None = None
    priority_classes: Annotated[dict[Name, PriorityClassRequest], Field(max_length=limits.ENTRIES)] | None = None
    max_leases_per_cycle: Natural | None = None
    max_leases_per_queue_per_cycle: Natural | None = None
    floating_resources: ByPool | None = None
    reserve_after: Duration | None = None
    reclaim_backoff: Duration | None = None
    lease_timeout: Timeout | None = None
    start_timeout: Timeout | None = None
    foreign_hold_timeout: Duration | None = None
    resize_interval: Timeout | None = None
    restart_cost: Duration | None = None
    short_jobs_first: bool | None = None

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
    privileged: bool = False
    host_path: bool = False
    host_namespaces: bool = False
    service_accounts: Annotated[Few[Word], ONE_OR_MANY] = ()

    def granted(self) -> tuple[str, ...]:
        accounts = sorted({SERVICE_ACCOUNT + name for name in self.service_accounts})
        return *(name for name in PRIVILEGES if getattr(self, name)), *accounts


class QueueRequest(Request):
    name: Word
    parent: NameOrEmpty | None = None
    weight: PositiveNumber | None = None
    priorityFactor: PositiveNumber | None = Field(None, description="As in Armada: 1 / weight.")
    guarantee: Resources | None = None
    limit: Limits | None = None
    reclaimable: bool | None = None
    namespaces: Annotated[tuple[Word, ...], Field(max_length=limits.LONG_LIST), ONE_OR_MANY] | None = None
    state: Literal["open", "closed", "cordoned"] | None = None
    allow: Annotated[tuple[str, ...], stored_as(AllowRequest, AllowRequest.granted)] | None = None
    deleted: bool = False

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
    config: ConfigRequest | None = None
    queues: Annotated[tuple[QueueRequest, ...], Field(max_length=limits.LONG_LIST, fail_fast=True)] = ()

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
