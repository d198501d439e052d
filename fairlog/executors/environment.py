"""What a pod runs and is told: its place in its job, and what its frameworks expect. The same on every executor."""

import json
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from fairlog.events.inputs import lease_id
from fairlog.events.specs import Task
from fairlog.scheduler.model.jobs import Job, Pod

OWN_PREFIX = "FAIRLOG_"
PORTS = {"pytorch": 29_500, "tensorflow": 2_222, "adaptdl": 47_000}
SHARED_PORTS = range(20_000, 30_000)  # below those that the kernel hands out
TENSORFLOW_ROLES = ("chief", "ps", "worker", "evaluator")

Member = tuple[int, int]  # task number, index in the task


def process_of(pod: Pod, payload: Mapping[str, Any]) -> dict[str, Any]:
    """The job's payload, with that of the pod's task laid over it."""
    task = payload.get("tasks", {}).get(pod.job.template.spec.tasks[pod.task].name, {})
    return {**payload, **task, "env": {**payload.get("env", {}), **task.get("env", {})}}


def is_distributed(job: Job, payload: Mapping[str, Any]) -> bool:
    return bool(payload.get("frameworks", {}).keys() - {"armada"}) or _may_have_peers(job)


def is_in_a_cluster(job: Job) -> bool:
    """A Kubernetes node is named CLUSTER/NODE."""
    return any("/" in pod.node.name for pod in job.pods.values())


def waits_for_others(pod: Pod, payload: Mapping[str, Any]) -> bool:
    """Whether a task that this pod's starts after has a pod that is not running yet."""
    tasks = pod.job.template.spec.tasks
    awaited = payload.get("frameworks", {}).get("volcano", {}).get("starts_after", {}).get(tasks[pod.task].name)
    peers = pod.job.pods.values() if awaited else ()
    return any(tasks[each.task].name in awaited and not (each.started or each.stopping) for each in peers)


def _may_have_peers(job: Job) -> bool:
    return job.template.elastic or sum(job.template.wanted) > 1


@lru_cache(maxsize=16)
def _all_members(tasks: tuple[Task, ...]) -> list[Member]:
    return [(number, index) for number, task in enumerate(tasks) for index in range(task.replicas)]


def members_of(job: Job) -> list[Member]:
    """A job of one size has them all, so a pod that ends early changes nobody's rank."""
    if job.template.grows:
        return sorted((pod.task, pod.index) for pod in job.pods.values() if not pod.stopping)
    return _all_members(job.template.spec.tasks)


class Peers:
    """One pod among its job's. With `shared_hosts`, pods have no ports of their own, so each job gets others."""

    def __init__(
        self, pod: Pod, payload: Mapping[str, Any], host: Callable[[Member], str], *, shared_hosts: bool = False
    ) -> None:
        self._pod, self._job, self._host, self._shared_hosts = pod, pod.job, host, shared_hosts
        self._frameworks: Mapping[str, Mapping[str, Any]] = payload.get("frameworks", {})
        self._tasks = [task.name for task in pod.job.template.spec.tasks]
        self._members = members_of(pod.job)
        self._rank = self._rank_of((pod.task, pod.index))

    def facts(self) -> dict[str, str]:
        """Fairlog's own variables, which a job cannot set."""
        job, pod = self._job, self._pod
        facts = {
            "JOB_ID": job.id,
            "JOB_NAME": job.name,
            "QUEUE": job.template.spec.queue,
            "LEASE_ID": lease_id(job.id, pod.lease),
            "NODE": pod.node.name,
            "TASK": self._tasks[pod.task],
            "TASK_INDEX": pod.index,
            "RANK": self._rank,
            "WORLD_SIZE": len(self._members),
        }
        return {OWN_PREFIX + name: str(value) for name, value in facts.items()}

    def framework_variables(self) -> dict[str, str]:
        """A job's own `env` wins over these."""
        variables: dict[str, object] = {}
        if "pytorch" in self._frameworks or _may_have_peers(self._job):
            variables |= self._pytorch(self._frameworks.get("pytorch", {}))
        makers = {
            "tensorflow": self._tensorflow,
            "volcano": self._volcano,
            "adaptdl": self._adaptdl,
            "armada": self._armada,
        }
        for name, make in makers.items():
            if name in self._frameworks:
                variables |= make(self._frameworks[name])
        return {name: str(value) for name, value in variables.items()}

    def volcano_hosts(self) -> dict[str, list[str]]:
        """By task, if the job asks for them."""
        if not self._frameworks.get("volcano", {}).get("hosts"):
            return {}
        return {name: list(map(self._host, self._of_task(name))) for name in self._tasks if name}

    def _rank_of(self, member: Member) -> int:
        return bisect_left(self._members, member)

    def _of_task(self, name: str) -> Sequence[Member]:
        if name not in self._tasks:
            return ()
        number = self._tasks.index(name)
        return self._members[self._rank_of((number, 0)) : self._rank_of((number + 1, 0))]

    def _port(self, framework: str) -> int:
        default = PORTS[framework]
        if self._shared_hosts:
            default = SHARED_PORTS[zlib.crc32(f"{self._job.id} {framework}".encode()) % len(SHARED_PORTS)]
        port: int = self._frameworks.get(framework, {}).get("port", default)
        return port

    def _pytorch(self, options: Mapping[str, Any]) -> dict[str, object]:
        me, group, rank = (self._pod.task, self._pod.index), self._members, self._rank
        if masters := self._of_task(master := options.get("master", "master")):
            others = [options["worker"]] if options else self._tasks
            group = [*masters, *(member for name in others if name != master for member in self._of_task(name))]
            if me not in group:
                return {}
            rank = group.index(me)
        shared = {"MASTER_ADDR": self._host(group[0]), "MASTER_PORT": self._port("pytorch"), "NODE_RANK": rank}
        for_torchrun = {f"PET_{name}": value for name, value in {**shared, "NNODES": len(group)}.items()}
        return {**shared, "WORLD_SIZE": len(group), "RANK": rank, "LOCAL_RANK": 0, **for_torchrun}

    def _tensorflow(self, options: Mapping[str, Any]) -> dict[str, object]:
        me, port = (self._pod.task, self._pod.index), self._port("tensorflow")
        roles = {role: members for role in TENSORFLOW_ROLES if (members := self._of_task(options[role]))}
        roles = roles or {"worker": self._members}
        role = next((role for role, members in roles.items() if me in members), None)
        if role is None or len(self._members) == 1:
            return {}

        def address(member: Member) -> str:
            return f"{self._host(member)}:{port + (self._rank_of(member) if self._shared_hosts else 0)}"

        cluster = {role: list(map(address, members)) for role, members in roles.items()}
        task = {"type": role, "index": roles[role].index(me)}
        return {"TF_CONFIG": json.dumps({"cluster": cluster, "task": task}, separators=(",", ":"))}

    def _volcano(self, options: Mapping[str, Any]) -> dict[str, object]:
        variables: dict[str, object] = dict.fromkeys(("VC_TASK_INDEX", "VK_TASK_INDEX"), self._pod.index)
        for task, hosts in self.volcano_hosts().items():
            word = volcano_word(task).upper()
            variables |= {f"VC_{word}_HOSTS": ",".join(hosts), f"VC_{word}_NUM": len(hosts)}
        return variables

    def _armada(self, options: Mapping[str, Any]) -> dict[str, object]:
        job, label = self._job, self._job.template.spec.topology_key
        variables = {
            "JOB_ID": job.id,
            "QUEUE": job.template.spec.queue,
            "JOB_SET_ID": job.notes.job_set,
            "GANG_ID": options["gang_id"],
            "GANG_CARDINALITY": options["gang_id"] and len(self._members),
            "GANG_NODE_UNIFORMITY_LABEL_NAME": label,
            "GANG_NODE_UNIFORMITY_LABEL_VALUE": self._pod.node.labels.get(label),
        }
        return {f"ARMADA_{name}": value for name, value in variables.items() if value}

    def _adaptdl(self, options: Mapping[str, Any]) -> dict[str, object]:
        job = self._job
        variables = {
            "JOB_ID": f"{job.template.spec.namespace}/{job.name}",
            "NUM_REPLICAS": len(self._members),
            "REPLICA_RANK": self._rank,
            "NUM_NODES": len({pod.node for pod in job.pods.values() if not pod.stopping}),
            "NUM_RESTARTS": min(job.pods),  # it names checkpoints, so it need only rise with each attempt
            "MASTER_ADDR": self._host(self._members[0]),
            "MASTER_PORT": self._port("adaptdl"),
            "CHECKPOINT_PATH": options["checkpoint_path"],
            "SHARE_PATH": options["share_path"],
            "SUPERVISOR_URL": options.get("supervisor_url", ""),
            "SCHED_VERSION": "0.0.0" if options.get("supervisor_url") else "",  # which goes with any library
        }
        return {f"ADAPTDL_{name}": value for name, value in variables.items() if value != ""}


def volcano_word(task: str) -> str:
    return re.sub(r"\W", "_", task, flags=re.ASCII)
