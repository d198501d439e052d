"""Where a pod may go, and whether pods fit."""

from collections import Counter
from collections.abc import Callable, Iterable

from fairlog.events.inputs import ForeignPodReported
from fairlog.events.specs import GPU, NODE_NAME, RUNS_IMAGES, WHOLE_GPU, Requirement, Taint, Task, Toleration
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.devices import PODS
from fairlog.replay.check.model import Ask, Domain, Job, Node

Room = Callable[[Node, str], int]
Piece = Callable[[Node], int]  # the most that a fraction could take of a GPU that is shared already


def no_piece(_: Node) -> int:
    return 0


def _unleased_piece(node: Node) -> int:
    return WHOLE_GPU - min(node.shared.taken(PODS).values(), default=WHOLE_GPU)


def unsuitable_because(pod: Task | ForeignPodReported, node: Node) -> str | None:
    for label, value in pod.node_selector:
        if node.labels.get(label) != value:
            return f"lacks the label {label}={value}"
    if isinstance(pod, Task) and RUNS_IMAGES in node.report.labels and RUNS_IMAGES not in pod.node_selector:
        return "takes only jobs with an image"
    for taint in node.report.taints:
        if taint[2] != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in pod.tolerations):
            return f"has the taint {taint[0]}"
    if pod.affinity and not any(all(_meets(node, each) for each in term) for term in pod.affinity):
        return "meets no term of the affinity"
    return None


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    key, operator, value, effect = toleration
    return key in ("", taint[0]) and effect in ("", taint[2]) and (operator == "Exists" or value == taint[1])


def _meets(node: Node, requirement: Requirement) -> bool:
    label, operator, values = requirement
    value = node.name if label == NODE_NAME else node.labels.get(label)
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    try:
        difference = int(value or "") - int(values[0])
    except (ValueError, IndexError):
        return False
    return difference > 0 if operator == "Gt" else difference < 0


def slots(cluster: Cluster, ask: Ask, node: Node, room: Room, piece: Piece) -> int:
    """How many of the pods the node could take."""
    count, floating = ask.pods, cluster.floating[node.pool]
    for resource, amount in ask.resources.items():
        if resource == GPU and amount < WHOLE_GPU and resource not in floating:
            if room(node, GPU) < (0 if piece(node) >= amount else WHOLE_GPU):
                return 0
        elif resource not in floating and (count := min(count, room(node, resource) // amount)) <= 0:
            return 0
    return 0 if cluster.closed_because(node) or any(unsuitable_because(task, node) for task in ask.tasks) else count


def vacancies(cluster: Cluster, ask: Ask) -> dict[Node, None]:
    """The nodes with unleased room for one of the pods. Looks only at those that changed since the last call."""
    for node, change in reversed(cluster.changed.items()):
        if change <= ask.vacant_as_of:
            break
        if slots(cluster, ask, node, Node.unleased, _unleased_piece):
            ask.vacant[node] = None
        else:
            ask.vacant.pop(node, None)
    ask.vacant_as_of = cluster.changes
    return ask.vacant


def find_room(
    cluster: Cluster, job: Job, ask: Ask, nodes: Iterable[Node], room: Room, piece: Piece = no_piece
) -> Node | None:
    """One node of a place for all the pods. `nodes` are of one pool. More pods of a running job stay beside it."""
    key = job.kind.spec.topology_key
    found: Counter[Domain] = Counter()
    homes = {job.domain, *(pod.node.domain(key) for pod in job.pods.values())} if job.pool else set()
    for node in nodes:
        domain = node.domain(key)
        if domain[1] is not None and homes <= {domain}:
            found[domain] += slots(cluster, ask, node, room, piece)
            if found[domain] >= ask.pods:
                return node
    return None
