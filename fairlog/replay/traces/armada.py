"""The three files of Armada's simulator: a workload, a cluster and a scheduling configuration."""

import random
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field

from fairlog.events.inputs import Configured, NodeReported
from fairlog.events.requests import Duration, Fault, LabelMap, Name, Request, Resources, limits
from fairlog.events.requests.fields import Line, NameOrEmpty, Natural, PodResources, PositiveNumber, Word
from fairlog.events.requests.placement import AffinityRequest, Taints, Tolerations
from fairlog.events.specs import DEFAULT, JobSpec, Task
from fairlog.ingester.files import Document
from fairlog.replay.limits import MAX_NODES
from fairlog.replay.traces.model import Trace, TraceJob

CLUSTER_LABEL = "armadaproject.io/clusterName"
PREEMPTIBLE_CLASS = "armada-preemptible"


class Distribution(Request):
    """A least time, plus an exponential tail."""

    minimum: Duration = 0
    tailMean: Duration = 0

    def draw(self, rng: random.Random) -> int:
        return self.minimum + (round(rng.expovariate(1 / self.tailMean)) if self.tailMean else 0)


class ResourceRequirements(Request):
    requests: PodResources = ()
    limits: PodResources = ()


class Requirements(Request):
    resourceRequirements: ResourceRequirements
    nodeSelector: LabelMap = ()
    tolerations: Tolerations = ()
    affinity: AffinityRequest | None = None
    annotations: LabelMap = ()


class Repeat(Request):
    numTimes: Annotated[int, Field(ge=1, le=1_000_000)]
    period: Duration


class JobTemplate(Request):
    id: NameOrEmpty = ""
    number: Natural
    queue: NameOrEmpty = ""
    jobSet: NameOrEmpty = ""
    queuePriority: Natural = 0
    priorityClassName: NameOrEmpty = ""
    requirements: Requirements
    dependencies: tuple[Name, ...] = ()
    earliestSubmitTime: Duration = 0
    earliestSubmitTimeFromDependencyCompletion: Duration = 0
    runtimeDistribution: Distribution
    gangCardinality: Annotated[int, Field(ge=0, le=limits.PODS)] = 0
    gangNodeUniformityLabel: Line = ""
    repeat: Repeat | None = None

    def spec(self, queue: str) -> JobSpec:
        wants, pods = self.requirements, self.gangCardinality or 1
        amounts = dict(wants.resourceRequirements.limits + wants.resourceRequirements.requests)
        affinity = wants.affinity.terms() if wants.affinity else ()
        task = Task("", pods, pods, tuple(sorted(amounts.items())), wants.nodeSelector, wants.tolerations, affinity)
        topology_key = (self.gangNodeUniformityLabel or CLUSTER_LABEL) if pods > 1 else ""
        return JobSpec((task,), queue, priority_class=self.priorityClassName or DEFAULT, topology_key=topology_key)


class Queue(Request):
    name: Word
    weight: PositiveNumber = (1, 1)
    jobTemplates: tuple[JobTemplate, ...] = ()


class Workload(Request):
    name: Line = ""
    randomSeed: int = 0
    queues: tuple[Queue, ...]


class TotalResources(Request):
    resources: Resources


class NodeTemplate(Request):
    number: Natural
    labels: LabelMap = ()
    taints: Taints = ()
    totalResources: TotalResources


class Cluster(Request):
    name: Name
    pool: Name = DEFAULT
    nodeTemplates: tuple[NodeTemplate, ...]


class Clusters(Request):
    name: Line = ""
    clusters: tuple[Cluster, ...]
    workflowManagerDelayDistribution: Distribution | None = None
    pendingDelayDistribution: Distribution | None = None


def read_workload(document: Document, trace: Trace) -> None:
    trace.format, trace.splits_wide_jobs = "Armada workload", False
    workload = document.parse(Workload)
    try:
        _add_jobs(workload, trace)
    except Fault as fault:
        raise document.bad_input(fault) from None
    named = {job.spec.priority_class for job in trace.jobs} - {DEFAULT}
    classes = {name: {"preemptible": name == PREEMPTIBLE_CLASS} for name in sorted(named)}
    queues = tuple({"name": queue.name, "weight": queue.weight} for queue in workload.queues)
    trace.settings = Configured({"priority_classes": classes}, queues)


def _add_jobs(workload: Workload, trace: Trace) -> None:
    """A template's jobs come after those that they depend on, and are submitted no earlier."""
    templates: dict[str, tuple[str, JobTemplate, tuple[str, int, str, int]]] = {}
    for queue_number, queue in enumerate(workload.queues):
        for number, template in enumerate(queue.jobTemplates):
            name, place = template.id or f"{queue.name}-{number}", ("queues", queue_number, "jobTemplates", number)
            if name in templates:
                raise Fault("another template has this id", *place, "id")
            templates[name] = queue.name, template, place
    try:
        order = list(TopologicalSorter({name: each[1].dependencies for name, each in templates.items()}).static_order())
    except CycleError as error:
        raise Fault("the dependencies form a cycle", *templates[error.args[1][0]][2], "dependencies") from None
    rng = random.Random(workload.randomSeed)
    places: dict[str, range] = {}
    for name in filter(templates.__contains__, order):
        queue_name, template, place = templates[name]
        if unknown := [each for each in template.dependencies if each not in templates]:
            raise Fault(f"no template has the id {unknown[0]}", *place, "dependencies")
        jobs, rest = divmod(template.number, template.gangCardinality or 1)
        if rest:
            raise Fault("must be a multiple of gangCardinality", *place, "number")
        needs = tuple(job for each in template.dependencies for job in places[each])
        if len(needs) > limits.LONG_LIST:
            raise Fault(f"a job may depend on at most {limits.LONG_LIST:,} others", *place, "dependencies")
        rounds, period = (template.repeat.numTimes, template.repeat.period) if template.repeat else (1, 0)
        if rounds * period > limits.DURATION_MS:
            raise Fault("the repeats must end within 100 years", *place, "repeat")
        trace.check_size(jobs * rounds)
        if template.earliestSubmitTimeFromDependencyCompletion:
            trace.adjusted["earliestSubmitTimeFromDependencyCompletion ignored"] += jobs * rounds
        ready_ms = max((trace.jobs[job].submit_ms for job in needs), default=0)
        spec, first = template.spec(queue_name), len(trace.jobs)
        for index in range(jobs * rounds):
            submit_ms = max(ready_ms, template.earliestSubmitTime + index // jobs * period)
            duration_ms = template.runtimeDistribution.draw(rng)
            priority = -template.queuePriority  # in Armada the lower number goes first
            trace.jobs.append(
                TraceJob(f"{name}-{index}", submit_ms, duration_ms, spec, priority, template.jobSet, needs)
            )
        places[name] = range(first, len(trace.jobs))


def read_nodes(document: Document, notes: list[str]) -> list[NodeReported]:
    given = document.parse(Clusters)
    if given.workflowManagerDelayDistribution or given.pendingDelayDistribution:
        notes.append(f"{document.place}: delays are ignored; a pod starts as soon as it is leased")
    if sum(template.number for cluster in given.clusters for template in cluster.nodeTemplates) > MAX_NODES:
        raise document.bad_input(Fault(f"there may be at most {MAX_NODES:,} nodes", "clusters"))
    return [
        NodeReported(
            f"{cluster.name}-{number}-{index}",
            template.totalResources.resources,
            pool=cluster.pool,
            labels=tuple(sorted({CLUSTER_LABEL: cluster.name, **dict(template.labels)}.items())),
            taints=template.taints,
        )
        for cluster in given.clusters
        for number, template in enumerate(cluster.nodeTemplates)
        for index in range(template.number)
    ]
