"""A job as a file, a scenario or a producer writes it."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from fairlog.events.inputs import JobSubmitted
from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault
from fairlog.events.requests.distributed import Distributed
from fairlog.events.requests.fields import (
    NOT_BOOL,
    Duration,
    Int32,
    LabelMap,
    Line,
    Name,
    NameOrEmpty,
    Names,
    PodResources,
    PositiveNumber,
    Timeout,
    Word,
    stored_as,
)
from fairlog.events.requests.placement import Few, Placed
from fairlog.events.requests.pods import GRACE, GRACE_TOO_LONG
from fairlog.events.requests.process import Process
from fairlog.events.specs import (
    ARRAY_INDEX,
    CPU,
    DEFAULT,
    GPU_MODEL,
    RUNS_IMAGES,
    Amounts,
    JobSpec,
    Task,
    gpu_fraction,
    in_user_units,
    member_id,
    pack_payload,
)

ONE_CPU: Amounts = ((CPU, 1000),)
_DEFAULT_GRACE_MS: int = JobSpec._field_defaults["grace_ms"]

UNKNOWN_CURVE = (1000,)  # until the job reports one, it gains nothing from more replicas
Speedup = Annotated[
    tuple[int, ...],
    stored_as(
        Annotated[tuple[PositiveNumber, ...], Field(max_length=limits.LONG_LIST)],
        lambda ratios: tuple(max(1, (2000 * above + below) // (2 * below)) for above, below in ratios),
    ),
]


def _within_grace_limit(ms: int) -> int:
    if ms > limits.GRACE_MS:
        raise ValueError(GRACE_TOO_LONG)
    return ms


Grace = Annotated[Duration, AfterValidator(_within_grace_limit)]


class Pods(Process, Placed):
    """The keys that a job and its tasks share."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("cpu", "cpus", "memory", "gpu", "gpus"), "amounts go under resources"),
        "args": "arguments go in the command list",
        "user": "a job's user is whoever submits it",
        "timeout": "did you mean time_limit?",
    }

    replicas: Annotated[int, Field(ge=1, le=limits.PODS), NOT_BOOL] = Field(1, description="Pods.")
    min_replicas: Annotated[int, Field(ge=0), NOT_BOOL] | None = Field(
        None, description="The gang's minimum, which starts whole or not at all. By default, all."
    )
    resources: PodResources | None = Field(None, description="For each pod. By default one CPU; `{}` asks for nothing.")
    gpu_models: Names = Field((), description="The GPU models that it accepts. By default, any.")

    def task(self, name: str, job: "Pods") -> Task:
        selector, tolerations = self.node_selector, self.tolerations
        if job is not self:
            selector = tuple(sorted(dict(job.node_selector + selector).items()))
            tolerations = tuple(sorted({*job.tolerations, *tolerations}))
        resources = job.resources if self.resources is None else self.resources
        affinity = self.affinity or job.affinity
        if pod := self.pod or job.pod:
            selector += pod.placed.node_selector
            tolerations = tuple(sorted({*tolerations, *pod.placed.tolerations}))
            affinity = pod.placed.affinity or affinity
            resources = pod.request if resources is None else resources
        if models := self.gpu_models or job.gpu_models:
            accepted = GPU_MODEL, "In", tuple(sorted(set(models)))
            affinity = tuple(sorted({tuple(sorted({*term, accepted})) for term in affinity or ((),)}))
        if pod or self.image or job.image:
            selector = tuple(sorted(dict([*selector, RUNS_IMAGES]).items()))
        return Task(
            name,
            self.replicas,
            self.replicas if self.min_replicas is None else self.min_replicas,
            ONE_CPU if resources is None else resources,
            selector,
            tolerations,
            affinity,
            isinstance(self, TaskRequest) and self.completes_job,
        )

    def check_pod(self, job: "Pods", *location: str | int) -> None:
        if not (pod := self.pod or job.pod):
            return
        if pod.placed.affinity and (self.affinity or job.affinity):
            raise Fault("the pod has a node affinity too; give only one", *location, "affinity")
        counted = dict(self.task("", job).resources)
        for resource, amount in pod.request:
            if amount > counted.get(resource, 0):
                cause = (
                    f"the pod asks for {in_user_units(resource, amount)}, which is more; raise this or omit resources"
                )
                raise Fault(cause, *location, "resources", resource)

    def check_minimum(self) -> None:
        if self.min_replicas and self.min_replicas > self.replicas:
            raise Fault(f"{self.min_replicas} is above replicas, {self.replicas}", "min_replicas")


class TaskRequest(Pods):
    name: Word = Field(description="Unique in the job.")
    completes_job: bool = Field(
        False, description="The job succeeds, and its other pods are stopped, once all this task's pods have succeeded."
    )

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        self.check_minimum()
        return self


class JobRequest(Pods, Distributed):
    """One job, or with `count` an array of them. It need not name a command, as a simulated job does not."""

    name: NameOrEmpty = Field("", description="Need not be unique. By default, the job's id.")
    queue: Word = Field(DEFAULT, description="The queue to wait in, which has no children. No space or slash.")
    namespace: Word = Field(DEFAULT, description="Namespaces share their queue equally. No space or slash.")
    count: Annotated[int, Field(ge=1, le=limits.ARRAY_SIZE), NOT_BOOL] | None = Field(
        None, description="Makes an array of this many independent jobs."
    )
    tasks: Few[TaskRequest] = Field((), description="Unlike pods in one job.")
    priority_class: Name = Field(DEFAULT, description="Decides who may preempt whom.")
    priority: Int32 = Field(0, description="Higher goes first within its namespace and class. 32 bits, signed.")
    preemptible: bool | None = Field(None, description="Overrides its class.")
    max_retries: Annotated[int, Field(ge=0, le=limits.RETRIES), NOT_BOOL] = Field(
        0, description="Further attempts after a failure."
    )
    min_success: Annotated[int, Field(ge=1), NOT_BOOL] | None = Field(
        None, description="The job succeeds, and its other pods are stopped, once this many have succeeded."
    )
    topology_key: Line = Field("", description="A node label. All the pods get nodes with one value of it.")
    duration: Duration | None = Field(None, description="How long a simulated job runs. Real executors ignore it.")
    time_limit: Timeout | None = Field(
        None, description="Each attempt fails after this long. A job with one may use reserved room if it ends in time."
    )
    grace_period: Grace | None = Field(
        None,
        description="Between SIGTERM and SIGKILL. At most `1h`.",
    )
    drop_root: bool = Field(
        False,
        description="A local executor that is root runs it as `nobody` if its sender has no account there. "
        "Always so for a token with the role `submit`.",
    )
    speedup: Speedup = Field(
        (), description="For an elastic job, its relative speed at 1, 2, 3... replicas on one node."
    )
    speedup_multi_node: Speedup = Field((), description="The same on several nodes. By default, as `speedup`.")
    depends_on: Names = Field((), description="Jobs that must succeed first.")
    client_id: NameOrEmpty = Field(
        "", description="Unique in its queue. A repeat is a duplicate: it succeeds and gives the earlier job's id."
    )
    job_set: NameOrEmpty = Field("", description="A name for selecting jobs to list, cancel or reprioritize.")
    labels: LabelMap = Field((), description="Keys and values for selecting jobs, and for audits.")

    @model_validator(mode="after")
    def _check_job(self) -> Self:
        if self.min_success and self.min_success > (pods := sum(each.replicas for each in self.tasks or (self,))):
            raise Fault(f"{self.min_success} is above the job's number of pods, {pods}", "min_success")
        self._check_fractions()
        if self.frameworks or self.services or self.ingress:
            self.check_task_names([task.name for task in self.tasks])
        if self.speedup_multi_node and not self.speedup:
            raise Fault("this needs speedup beside it", "speedup_multi_node")
        if self.tasks:
            self._check_tasks()
            return self
        self.check_pod(self)
        if self.min_replicas is not None:
            self.check_minimum()
            if not self.min_replicas:
                raise Fault("a job's minimum is at least one pod", "min_replicas")
        return self

    def _check_fractions(self) -> None:
        for number, each in enumerate(self.tasks or (self,)):
            if not (each.resources or self.resources or each.pod or self.pod):
                continue
            if (each.replicas > 1 or len(self.tasks) > 1 or each.pod or self.pod or each.image or self.image) and (
                gpu_fraction(each.task("", self).resources)
            ):
                place = ("tasks", number) if self.tasks and (each.resources or each.pod) else ()
                if each.replicas > 1 or len(self.tasks) > 1:
                    cause = "only a job of one pod may ask for a fraction of a GPU; ask for whole GPUs, or use count"
                else:
                    cause = "a job with an image runs on Kubernetes, which gives only whole GPUs; ask for 1"
                raise Fault(cause, *place, "resources", "gpu")

    def _check_tasks(self) -> None:
        for key in ("replicas", "min_replicas"):
            if key in self.model_fields_set:
                raise Fault("a job with tasks gives this in each task", key)
        names = [task.name for task in self.tasks]
        for number, name in enumerate(names):
            if name in names[:number]:
                raise Fault("another task has this name", "tasks", number, "name")
            self.tasks[number].check_pod(self, "tasks", number)
        if sum(task.replicas for task in self.tasks) > limits.PODS:
            raise Fault(f"a job may have at most {limits.PODS} pods", "tasks")
        if all(task.min_replicas == 0 for task in self.tasks):
            raise Fault("a job's minimum is at least one pod, but every min_replicas is 0", "tasks")

    def spec(self) -> JobSpec:
        return JobSpec(
            tuple([task.task(task.name, self) for task in self.tasks]) if self.tasks else (self.task("", self),),
            self.queue,
            self.namespace,
            self.priority_class,
            self.preemptible,
            self.topology_key,
            self.time_limit or 0,
            self.max_retries,
            self._pods_grace_ms() if self.grace_period is None else self.grace_period,
            self.speedup or (UNKNOWN_CURVE if self._learns_its_curve() else ()),
            self.min_success or 0,
            self.speedup_multi_node,
        )

    def _learns_its_curve(self) -> bool:
        return bool(self.frameworks and self.frameworks.adaptdl and 0 < (self.min_replicas or 0) < self.replicas)

    def _pods_grace_ms(self) -> int:
        specs = [each.pod.manifest["spec"] for each in (self, *self.tasks) if each.pod]
        given = [1000 * spec[GRACE] for spec in specs if GRACE in spec]
        return max(0, *given) if given else _DEFAULT_GRACE_MS

    def payload(self) -> dict[str, Any]:
        """A task's `env` holds only its own variables, which executors lay over the job's."""
        payload = self.process() | self.distribution()
        if self.duration is not None:
            payload["duration_ms"] = self.duration
        if self.drop_root:
            payload["drop_root"] = True
        if self.tasks and (tasks := {task.name: own for task in self.tasks if (own := task.process())}):
            payload["tasks"] = tasks
        return payload

    def to_event(self, job_id: str) -> JobSubmitted:
        """The job without its `count`. One with no name is called by its id."""
        return JobSubmitted(
            job_id,
            self.name or job_id,
            self.spec().pack(),
            pack_payload(self.payload()),
            self.priority,
            self.client_id,
            self.depends_on,
            self.job_set,
            self.labels,
        )

    def to_events(self, job_ids: Iterable[str]) -> Iterator[JobSubmitted]:
        """The job, or each job of the array. Takes only as many ids as it needs."""
        ids = iter(job_ids)
        if self.count is None:
            yield self.to_event(next(ids))
            return
        shared, payload = self.to_event(""), self.payload()
        env = payload["env"] = dict(self.env or {})
        for index, job_id in zip(range(self.count), ids, strict=False):
            env[ARRAY_INDEX] = str(index)
            name = f"{self.name}-{index}" if self.name else job_id
            client_id = self.client_id and member_id(self.client_id, index)
            yield JobSubmitted(job_id, name, shared.spec, pack_payload(payload), self.priority, client_id, *shared[6:])
