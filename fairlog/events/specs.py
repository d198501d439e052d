"""The values inside events: what a job asks for, and what a node offers.

Amounts are integers: bytes for memory and storage, thousandths for all else (1000 is one core or one GPU).
Times are milliseconds, since 1970 in UTC where they name a moment. Maps are stored as pairs sorted by key,
so that equal requests are equal bytes.
"""

from typing import Any, NamedTuple, Self, cast

import msgpack

CPU = "cpu"
MEMORY = "memory"
GPU = "nvidia.com/gpu"
WHOLE_GPU = 1000  # a job of one pod may ask for less, which is a fraction of one device
DEFAULT = "default"  # the queue, namespace, priority class and pool that always exist
RUNS_IMAGES = ("fairlog/runs-images", "true")  # a node with this label takes the jobs that select it, and no others
CLUSTER = "fairlog/cluster"  # a node label; all of a job's pods stay within one value of it
GPU_MODEL = "nvidia.com/gpu.product"  # a node label, as NVIDIA's feature discovery sets it
ARRAY_INDEX = "FAIRLOG_ARRAY_INDEX"  # the variable that holds a job's number in its array
MAX_AMOUNT = 2**63 - 1  # anything larger is stored as this, which no cluster reaches

Amounts = tuple[tuple[str, int], ...]
Labels = tuple[tuple[str, str], ...]
Taint = tuple[str, str, str]  # key, value, effect
Toleration = tuple[str, str, str, str]  # key, operator, value, effect; an empty key or effect matches any
Requirement = tuple[str, str, tuple[str, ...]]  # label, operator (In, NotIn, Exists, DoesNotExist, Gt, Lt), values
Affinity = tuple[tuple[Requirement, ...], ...]  # a node must meet every requirement of at least one term
NODE_NAME = "metadata.name"  # in a requirement, stands for the node's name instead of a label


def is_in_bytes(resource: str) -> bool:
    return resource in (MEMORY, "storage", "ephemeral-storage") or resource.startswith("hugepages-")


def in_user_units(resource: str, amount: int) -> int | float:
    """Bytes, cores or devices."""
    if is_in_bytes(resource):
        return amount
    return amount / 1000 if amount % 1000 else amount // 1000


def as_quantity(resource: str, amount: int) -> str:
    """As requests and Kubernetes write it."""
    if not is_in_bytes(resource):
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    return next(
        (f"{amount >> bits}{unit}" for bits, unit in ((30, "Gi"), (20, "Mi")) if amount % 2**bits == 0), str(amount)
    )


def gpu_fraction(resources: Amounts) -> int:
    """The part of one GPU that a pod asks for; 0 if it asks for whole ones or none."""
    amount = dict(resources).get(GPU, 0)
    return amount if amount < WHOLE_GPU else 0


class Task(NamedTuple):
    """Like pods of one job. `resources` is for each pod and holds no zeros."""

    name: str = ""
    replicas: int = 1
    min_replicas: int = 1
    resources: Amounts = ()
    node_selector: Labels = ()
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity = ()
    completes_job: bool = False  # the job succeeds once all of this task's pods have


class JobSpec(NamedTuple):
    """All that scheduling needs of a job. Jobs whose packed specs are equal are *like jobs*."""

    tasks: tuple[Task, ...]  # their minimums add up to at least one pod
    queue: str = DEFAULT
    namespace: str = DEFAULT
    priority_class: str = DEFAULT
    preemptible: bool | None = None  # None: as the class says
    topology_key: str = ""
    time_limit_ms: int = 0  # 0: none. Counts from each attempt's lease
    max_retries: int = 0
    grace_ms: int = 30_000
    speedup: tuple[int, ...] = ()  # thousandths, at 1, 2, 3... replicas
    min_success: int = 0  # if not 0, the job succeeds once this many pods have
    speedup_multi_node: tuple[int, ...] = ()  # like `speedup`, on several nodes; empty: the same

    def is_elastic(self) -> bool:
        return bool(self.speedup) and len(self.tasks) == 1 and self.tasks[0].min_replicas < self.tasks[0].replicas

    def useful_replicas(self) -> int:
        """Where its curves peak. An elastic job whose curves end early has more to report, and may want them all."""
        curves = self.speedup, self.speedup_multi_node or self.speedup
        if self.is_elastic() and max(map(len, curves)) < self.tasks[0].replicas:
            return self.tasks[0].replicas
        return max(curve.index(max(curve)) + 1 for curve in curves)

    def pack(self) -> bytes:
        return cast(bytes, msgpack.packb(self))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        tasks, *rest = msgpack.unpackb(packed, use_list=False)
        return cls(tuple([Task(*task) for task in tasks]), *rest)


class Selector(NamedTuple):
    """Unfinished jobs that match every field given. At least one is."""

    job_ids: tuple[str, ...] = ()
    client_id: str = ""
    queue: str = ""  # includes the queues below it
    namespace: str = ""
    job_set: str = ""
    labels: Labels = ()
    state: str = ""


def member_id(client_id: str, index: int) -> str:
    """The client id of one job of an array."""
    return f"{client_id}[{index}]"


def array_of(client_id: str) -> str:
    """The client id of the array that a job with this one is part of. Empty if there is none."""
    return client_id.rpartition("[")[0] if client_id.endswith("]") else ""


def pack_payload(payload: dict[str, Any]) -> bytes:
    """What only executors read: `command`, `env`, `workdir`, `image`, `pod`, and `tasks`, which maps a task's name to
    its own values of these; `duration_ms`, `frameworks`, `services` and `ingress`. Empty keys are left out."""
    return cast(bytes, msgpack.packb(payload))


def unpack_payload(packed: bytes) -> dict[str, Any]:
    return cast(dict[str, Any], msgpack.unpackb(packed))


def array_name(job_name: str, payload: dict[str, Any]) -> str | None:
    """The name of the array that the job is one of."""
    name, _, number = job_name.rpartition("-")
    return name if name and payload.get("env", {}).get(ARRAY_INDEX) == number else None


def size(count: int, digits: int = 1) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 6)
    return f"{round(count / 1024**power, digits):g}{['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'][power]}"
