"""The nodes that a trace runs on, and how its jobs become pods that fit them."""

from collections.abc import Iterable

from fairlog.errors import BadInput
from fairlog.events.inputs import NodeReported
from fairlog.events.requests import Request, limits
from fairlog.events.specs import CPU, GPU, MEMORY, Amounts, JobSpec, Task, is_in_bytes
from fairlog.ingester.files import Document, parse_documents, read_text, with_line_feeds
from fairlog.replay.limits import MAX_NODES
from fairlog.replay.simulation.node_groups import NodeGroup
from fairlog.replay.traces import alibaba, armada, usage
from fairlog.replay.traces.model import Trace
from fairlog.replay.traces.rows import from_header

DEFAULT_LOAD_PERCENT = 70


class NodeFile(Request):
    nodes: tuple[NodeGroup, ...]


def read_node_file(file: str, notes: list[str]) -> list[NodeReported]:
    """`nodes:` as in a scenario, the `clusters:` of Armada's simulator, or Alibaba's node list."""
    place, text = read_text(file)
    if table := from_header(with_line_feeds(text), alibaba.recognises):
        nodes = alibaba.read_nodes(table[0], place)
    else:
        document = parse_documents(place, text)[0]
        place, nodes = document.place, _nodes_of(document, notes)
    if not nodes:
        raise BadInput(f"{place}: this describes no node")
    seen = set()
    for node in nodes:
        if node.name in seen:
            raise BadInput(f"{place}: node {node.name} is listed twice")
        seen.add(node.name)
    return nodes


def _nodes_of(document: Document, notes: list[str]) -> list[NodeReported]:
    if isinstance(document.data, dict) and "clusters" in document.data:
        return armada.read_nodes(document, notes)
    groups = document.parse(NodeFile).nodes
    if sum(group.count or 1 for group in groups) > MAX_NODES:
        raise BadInput(f"{document.place}: there may be at most {MAX_NODES:,} nodes")
    return [node.to_event()._replace(executor="") for group in groups for node in group.nodes()]


def like_nodes(trace: Trace, count: int | None, resources: Amounts | None) -> list[NodeReported]:
    """What the caller leaves open comes from the trace."""
    if not resources:
        if trace.machine and not trace.node_resources:
            resources = tuple((key, _part(key, amount, count or 1)) for key, amount in trace.machine)
            count = count or 1
        else:
            resources = trace.node_resources or _largest(job.spec.tasks[0].resources for job in trace.jobs)
            resources = tuple((key, _part(key, amount, 1) if key == GPU else amount) for key, amount in resources)
    if not count:
        needed = dict(trace.machine or _enough_for(trace))
        count = max([1, *(-(-needed.get(key, 0) // amount) for key, amount in resources)])
        if count > MAX_NODES:
            raise BadInput(f"{trace.file} needs over {MAX_NODES:,} such nodes; give --nodes or larger --node-resources")
    return [NodeReported(f"node-{number}", resources) for number in range(count)]


def _part(resource: str, amount: int, parts: int) -> int:
    """Rounded up to whole bytes, cores or devices."""
    unit = 1 if is_in_bytes(resource) else 1000
    return -(-amount // (parts * unit)) * unit


def _largest(requests: Iterable[Amounts]) -> Amounts:
    return tuple(sorted(dict(sorted({pair for amounts in requests for pair in amounts})).items()))


def _enough_for(trace: Trace) -> Amounts:
    """Room for the widest job, and for all the work at the default load."""
    spans = [(job.submit_ms, job.submit_ms + job.duration_ms, usage.whole_job(job.spec)) for job in trace.jobs]
    length_ms = max(end for _, end, _ in spans) - min(start for start, _, _ in spans) or 1
    loaded = [(key, used * 100 // (length_ms * DEFAULT_LOAD_PERCENT)) for key, used in usage.total(spans).items()]
    return _largest([tuple(loaded), *(amounts for _, _, amounts in spans)])


class Fitter:
    """Turns a trace's request into one that these nodes can hold, where that keeps its meaning."""

    def __init__(self, nodes: list[NodeReported], *, split: bool) -> None:
        self._shapes = [dict(shape) for shape in dict.fromkeys(node.resources for node in nodes)]
        self._not_offered = {key for key in (CPU, MEMORY) if all(key not in shape for shape in self._shapes)}
        self._split = split
        self._one_cluster = not any(armada.CLUSTER_LABEL in dict(node.labels) for node in nodes)

    def fit(self, spec: JobSpec) -> tuple[JobSpec, list[str]]:
        """The spec to submit, and how it was changed."""
        [task] = spec.tasks
        changes = []
        if self._one_cluster and spec.topology_key == armada.CLUSTER_LABEL:
            spec = spec._replace(topology_key="")
        if kept := tuple(pair for pair in task.resources if pair[0] not in self._not_offered):
            changes += [f"{key} ignored, as no node offers it" for key, _ in task.resources if key in self._not_offered]
            task = task._replace(resources=kept)
        ways = [parts for shape in self._shapes if (parts := _fewest_parts(task, shape))] if self._split else []
        if (parts := min(ways, default=1)) > 1:
            changes.append("wider than a node, so split into equal pods")
            pods, resources = task.replicas * parts, tuple((key, -(-each // parts)) for key, each in task.resources)
            task = task._replace(replicas=pods, min_replicas=pods, resources=resources)
        return spec._replace(tasks=(task,)), changes


def _fewest_parts(task: Task, node: dict[str, int]) -> int | None:
    """CPU and memory divide freely, but devices stay whole."""
    if any(key not in node for key, _ in task.resources):
        return None
    least = max((-(-amount // node[key]) for key, amount in task.resources), default=1)
    if least == 1:
        return 1
    devices = [amount for key, amount in task.resources if key != CPU and not is_in_bytes(key)]
    most = min([limits.PODS // task.replicas, *(amount // 1000 for amount in devices)])
    return next((n for n in range(least, most + 1) if all(amount % (n * 1000) == 0 for amount in devices)), None)
