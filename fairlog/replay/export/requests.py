"""Stored settings, nodes, jobs and inputs, written back as the requests that give them.

Every key is named here, so a stored value that this file does not know cannot get into an export unmasked.
"""

from typing import Any

from fairlog.errors import FairlogError
from fairlog.events import inputs
from fairlog.events.catalog import EVENT_TYPES, Row
from fairlog.events.settings import PRIVILEGES, SERVICE_ACCOUNT, Ratio
from fairlog.events.specs import DEFAULT, Affinity, JobSpec, Labels, Selector, Task
from fairlog.replay.export.masking import MESSAGE, label_value
from fairlog.replay.scenario.decisions import written_spots
from fairlog.replay.scenario.spelling import Rename, amounts, duration, given, moment, resource

Keys = dict[str, Any]
_NAMELESS_SETTINGS = (
    *("placement", "max_leases_per_cycle", "max_leases_per_queue_per_cycle", "short_jobs_first"),
    *("priority", "preemptible", "preempts", "reclaimable", "state", "deleted"),
)


def _ratio(ratio: Ratio) -> int | str:
    return ratio[0] if ratio[1] == 1 else f"{ratio[0]}/{ratio[1]}"


class Requests:
    def __init__(self, rename: Rename, now_ms: int) -> None:
        self._rename, self._now_ms = rename, now_ms
        self._specs: dict[bytes, Keys] = {}

    def settings(self, change: Keys) -> Keys:
        """Any keys of the config, of a priority class or of a queue."""
        return {key.removesuffix("_ms"): self._setting(key, value) for key, value in change.items()}

    def _setting(self, key: str, value: Any) -> object:
        rename = self._rename
        match key:
            case _ if key in _NAMELESS_SETTINGS:
                return value
            case _ if key.endswith("_ms"):
                return duration(value)
            case "actions":
                return list(value)
            case "name" | "parent":
                return rename("queue", value)
            case "namespaces":
                return [rename("namespace", name) for name in value]
            case "allow":
                accounts = [each.removeprefix(SERVICE_ACCOUNT) for each in value if each not in PRIVILEGES]
                privileges = {each: True for each in value if each in PRIVILEGES}
                return privileges | given(service_accounts=[rename("account", name) for name in accounts])
            case "guarantee" | "limit":
                return amounts(value, rename)
            case "weight" | "protected_fraction_of_fair_share":
                return _ratio(value)
            case "max_fraction_per_queue":
                return {resource(name, rename): _ratio(each) for name, each in value}
            case "floating_resources":
                return {rename("pool", pool): amounts(each, rename) for pool, each in value}
            case "priority_classes":
                changes = {name: {"deleted": True} if each is None else each for name, each in value.items()}
                return {rename("priority", name): self.settings(each) for name, each in changes.items()}
        raise FairlogError(f"the setting {key} cannot be exported")

    def node(self, node: inputs.NodeReported) -> Keys:
        rename = self._rename
        return {"name": rename("node", node.name), "resources": amounts(node.resources, rename)} | given(
            executor=rename("executor", node.executor),
            pool=self._unless_default("pool", node.pool),
            labels=self._node_labels(node.labels),
            taints=[self._taint(key, value) | {"effect": effect} for key, value, effect in node.taints],
            cordoned=node.cordoned,
        )

    def foreign_pod(self, pod: inputs.ForeignPodReported) -> Keys:
        keys = {"name": self._rename("foreign-pod", pod.name), "resources": amounts(pod.resources, self._rename)}
        return keys | given(node=self._rename("node", pod.node)) | self._placement(pod)

    def job(self, job: inputs.JobSubmitted) -> Keys:
        """Never its payload, which has the command and the environment."""
        rename = self._rename
        if job.spec not in self._specs:
            self._specs[job.spec] = self._spec(JobSpec.unpack(job.spec))
        own = {"name": rename("job", job.job_id), **self._specs[job.spec]}
        return own | given(
            priority=job.priority,
            client_id=rename("job", job.client_id),  # of one kind with ids, since a dependency may be either
            depends_on=[rename("job", name) for name in job.depends_on],
            job_set=rename("job-set", job.job_set),
            labels=self._job_labels(job.labels),
        )

    def event(self, event: Row) -> Keys:
        rename, name = self._rename, EVENT_TYPES[event[-1]].name
        match event:
            case inputs.JobSubmitted():
                keys = self.job(event)
            case inputs.JobsCancelled():
                name, keys = "job_cancelled", self._selector(event.selector)
            case inputs.JobsReprioritized():
                name, keys = "job_reprioritized", self._selector(event.selector) | {"priority": event.priority}
            case inputs.Configured():
                keys = given(config=self.settings(event.config), queues=list(map(self.settings, event.queues)))
            case inputs.NodeReported():
                keys = self.node(event)
            case inputs.NodeCordoned():
                keys = {"name": rename("node", event.name), "cordoned": event.cordoned, **given(drain=event.drain)}
            case inputs.NodeRemoved():
                keys = {"name": rename("node", event.name)}
            case inputs.ForeignPodReported():
                keys = self.foreign_pod(event)
            case inputs.ForeignPodGone():
                keys = {"name": rename("foreign-pod", event.name)}
            case inputs.PodStarted():
                keys = {"job_id": rename("job", event.job_id), "lease": event.lease}
            case inputs.PodEnded():
                keys = {"job_id": rename("job", event.job_id), "lease": event.lease, "outcome": event.outcome}
                keys |= {} if event.exit_code is None else {"exit_code": event.exit_code}
                keys |= given(message=rename(MESSAGE, event.message))
            case inputs.CurveReported():
                keys = {"job_id": rename("job", event.job_id), **curves(event.speedup, event.speedup_multi_node)}
                keys["progress"] = event.progress / inputs.WHOLE_PROGRESS
            case inputs.PodsAdopted():
                keys = {"job_id": rename("job", event.job_id), "pods": written_spots(event.pods, rename)}
                keys |= given(leased_at=moment(event.leased_at, self._now_ms))
            case inputs.ExecutorObserved():
                keys = {"executor": rename("executor", event.executor), "status": event.status}
                keys |= given(silent=event.silent_ms and duration(event.silent_ms))
            case inputs.InputRejected():
                keys = {}
            case inputs.InputWithheld():
                keys = given(job_id=rename("job", event.job_id))
            case _:
                raise FairlogError(f"a cycle that read {name} cannot be exported")
        return {"type": name, **keys}

    def _selector(self, stored: Selector) -> Keys:
        selector, rename = Selector._make(stored), self._rename
        return given(
            job_ids=[rename("job", job_id) for job_id in selector.job_ids],
            client_id=rename("job", selector.client_id),
            queue=rename("queue", selector.queue),
            namespace=rename("namespace", selector.namespace),
            job_set=rename("job-set", selector.job_set),
            labels=self._job_labels(selector.labels),
            state=selector.state,
        )

    def _spec(self, spec: JobSpec) -> Keys:
        keys = given(
            queue=self._unless_default("queue", spec.queue),
            namespace=self._unless_default("namespace", spec.namespace),
            priority_class=self._unless_default("priority", spec.priority_class),
        )
        keys |= {"tasks": list(map(self.task, spec.tasks))} if spec.tasks[0].name else self.task(spec.tasks[0])
        keys |= {} if spec.preemptible is None else {"preemptible": spec.preemptible}
        return keys | given(
            topology_key=self._rename("label", spec.topology_key),
            time_limit=spec.time_limit_ms and duration(spec.time_limit_ms),
            max_retries=spec.max_retries,
            min_success=spec.min_success,
            grace_period=spec.grace_ms != JobSpec._field_defaults["grace_ms"] and duration(spec.grace_ms),
            **curves(spec.speedup, spec.speedup_multi_node),
        )

    def task(self, task: Task) -> Keys:
        keys = given(name=self._rename("task", task.name), replicas=task.replicas > 1 and task.replicas)
        keys |= {} if task.min_replicas == task.replicas else {"min_replicas": task.min_replicas}
        keys |= given(completes_job=task.completes_job)
        return keys | {"resources": amounts(task.resources, self._rename)} | self._placement(task)

    def _placement(self, pod: Task | inputs.ForeignPodReported) -> Keys:
        return given(
            node_selector=self._node_labels(pod.node_selector),
            tolerations=[
                self._taint(key, value) | given(operator=operator, effect=effect)
                for key, operator, value, effect in pod.tolerations
            ],
            affinity=pod.affinity and self._affinity(pod.affinity),
        )

    def _affinity(self, affinity: Affinity) -> Keys:
        def expression(key: str, operator: str, values: tuple[str, ...]) -> Keys:
            names = [self._rename(label_value(key), value) for value in values]
            return given(key=self._rename("label", key), operator=operator, values=names)

        terms = [{"matchExpressions": [expression(*each) for each in term]} for term in affinity]
        return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}

    def _node_labels(self, labels: Labels) -> Keys:
        return {self._rename("label", key): self._rename(label_value(key), value) for key, value in labels}

    def _job_labels(self, labels: Labels) -> Keys:
        return {self._rename("job-label", key): self._rename("value", value) for key, value in labels}

    def _taint(self, key: str, value: str) -> Keys:
        return given(key=self._rename("taint", key), value=self._rename("taint-value", value))

    def _unless_default(self, kind: str, name: str) -> str:
        return "" if name == DEFAULT else self._rename(kind, name)


def curves(one_node: tuple[int, ...], several: tuple[int, ...]) -> Keys:
    return given(speedup=[each / 1000 for each in one_node], speedup_multi_node=[each / 1000 for each in several])
