"""How a job's pods find each other and are reached: frameworks, services and ingress. Only executors read these."""

import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault, Request
from fairlog.events.requests.fields import AS_TEXT, NOT_BOOL, ONE_OR_MANY, LabelKey, NameOrEmpty, Text, Word, stored_as
from fairlog.events.requests.placement import Few

Port = Annotated[int, Field(ge=1, le=65_535), NOT_BOOL]
Ports = Annotated[
    tuple[int, ...], stored_as(Annotated[Few[Port], ONE_OR_MANY], lambda ports: tuple(dict.fromkeys(ports)))
]


class ServiceRequest(Request):
    name: Annotated[str, Field(max_length=63), AS_TEXT] = Field("", description="By default, `JOB_ID-service-N`.")
    type: Literal["ClusterIP", "NodePort"] = Field("ClusterIP", description="As in Kubernetes.")
    ports: Ports = Field((), description="Needed unless it is headless.")
    headless: bool = Field(False, description="It gets no address of its own.")
    task: NameOrEmpty = Field("", description="Reaches only this task's pods. By default, all.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name and not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", self.name):
            raise Fault("expected lower-case letters, digits and hyphens, starting with a letter", "name")
        if self.headless and self.type != "ClusterIP":
            raise Fault("a headless service has no node ports", "type")
        if not self.ports and not self.headless:
            raise Fault("a service that is not headless needs a port", "ports")
        return self


class IngressRequest(Request):
    ports: Ports = Field(description="Each gets a host name.")
    annotations: Annotated[dict[LabelKey, Text], Field(max_length=limits.ENTRIES)] = Field(
        default_factory=dict, description="Put on the Ingress."
    )
    tls_secret: NameOrEmpty = Field("", description="The Secret that holds its certificate.")
    task: NameOrEmpty = Field("", description="Reaches only this task's pods. By default, all.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.ports:
            raise Fault("must not be empty", "ports")
        return self


class PyTorch(Request):
    master: Word = Field("master", description="The task that holds rank 0, if the job has it.")
    worker: Word = Field("worker", description="The workers' task.")
    port: Port | None = Field(None, description="`MASTER_PORT`. By default, the executor's choice.")


class TensorFlow(Request):
    """The task that plays each role."""

    chief: Word = Field("chief", description="The chief's task.")
    ps: Word = Field("ps", description="The parameter servers' task.")
    worker: Word = Field("worker", description="The workers' task.")
    evaluator: Word = Field("evaluator", description="The evaluator's task.")
    port: Port | None = Field(None, description="The port in `TF_CONFIG`. By default, the executor's choice.")


class Volcano(Request):
    hosts: bool = Field(True, description="Also list each task's hosts, as Volcano's svc plugin does.")
    starts_after: Annotated[dict[Word, Few[Word]], Field(max_length=limits.ENTRIES)] | None = Field(
        None, description="`{master: [worker]}` creates a task's Kubernetes pods only once those of the others run."
    )


class Armada(Request):
    gang_id: NameOrEmpty = Field("", description="`ARMADA_GANG_ID`.")


class AdaptDL(Request):
    checkpoint_path: Text = Field("", description="`ADAPTDL_CHECKPOINT_PATH`.")
    share_path: Text = Field("", description="`ADAPTDL_SHARE_PATH`.")


class FrameworksRequest(Request):
    pytorch: PyTorch | None = Field(
        None, description="Sets `MASTER_ADDR`, `RANK` and the like, which any job of several pods gets."
    )
    tensorflow: TensorFlow | None = Field(None, description="Sets `TF_CONFIG`.")
    volcano: Volcano | None = Field(None, description="Sets the `VC_*` variables.")
    adaptdl: AdaptDL | None = Field(None, description="Sets the `ADAPTDL_*` variables.")
    armada: Armada | None = Field(None, description="Sets the `ARMADA_*` variables.")


def waiting_fault(waits: Mapping[str, Sequence[str]], names: Collection[str]) -> tuple[str, str] | None:
    """A task that could never start, and why."""
    for task, awaited in waits.items():
        if unknown := [name for name in (task, *awaited) if name not in names]:
            return task, f"there is no task named {unknown[0]}"
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        return error.args[1][0], "the tasks wait for each other in a cycle"
    return None


def _with_options(given: object) -> object:
    """A name alone means its defaults."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return {name: {} if each is None else each for name, each in given.items()} if isinstance(given, dict) else given


class Distributed(Request):
    frameworks: (
        Annotated[FrameworksRequest, BeforeValidator(_with_options, FrameworksRequest | list[str] | str)] | None
    ) = Field(None, description="Whose variables the pods get: names, or names with options.")
    services: Few[ServiceRequest] = Field((), description="Kubernetes Services for its pods.")
    ingress: Few[IngressRequest] = Field((), description="Kubernetes Ingresses for its pods.")

    def check_task_names(self, names: list[str]) -> None:
        for key in ("services", "ingress"):
            for number, each in enumerate(getattr(self, key)):
                if each.task and each.task not in names:
                    raise Fault("the job has no task of this name", key, number, "task")
        waits = (self.frameworks and self.frameworks.volcano and self.frameworks.volcano.starts_after) or {}
        if cause := waiting_fault(waits, names):
            raise Fault(cause[1], "frameworks", "volcano", "starts_after", cause[0])

    def distribution(self) -> dict[str, Any]:
        if not (self.frameworks or self.services or self.ingress):
            return {}
        given = {
            "frameworks": self.frameworks and self.frameworks.model_dump(exclude_none=True),
            "services": [dict(service) for service in self.services],
            "ingress": [dict(ingress) for ingress in self.ingress],
        }
        return {key: value for key, value in given.items() if value}
