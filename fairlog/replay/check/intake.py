"""Enters the inputs of a cycle in the books. They are facts, so nothing is judged here."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from fairlog.errors import BadInput
from fairlog.events import inputs
from fairlog.events.catalog import Row, tag_of, typed
from fairlog.events.decisions import RequestRefused
from fairlog.events.history import Step
from fairlog.events.specs import array_of
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.model import Job, Pod
from fairlog.replay.check.restored import enter_state

POD_STARTED, REQUEST_REFUSED = tag_of(inputs.PodStarted), tag_of(RequestRefused)


class Intake:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._marks: dict[str, int] = {}
        self._outcomes: dict[str, str] = {}  # of finished jobs
        self._client_ids: dict[tuple[str, str], str] = {}
        self._arrays: dict[tuple[str, str], list[str]] = {}  # likewise by queue and client id
        self._dependents: defaultdict[str, list[Job]] = defaultdict(list)

    def enter(self, step: Step) -> bool:
        """Returns whether anything happened besides pods starting and stopping as they were told."""
        news = False
        for row in self._accepted(step):
            if row[-1] != POD_STARTED:
                news |= self._enter(typed(row))
        return news

    def job_ended(self, job: Job, state: str) -> None:
        self._outcomes[job.id] = state
        for dependent in self._dependents.pop(job.id, ()):
            if state == "succeeded":
                dependent.awaits.discard(job.id)
                if not dependent.awaits and not dependent.ended and dependent.pool is None:
                    self._cluster.line_up(dependent)

    def _accepted(self, step: Step) -> Iterator[Row]:
        yield from step.cycle.observed
        refused = {row[:2] for row in step.cycle.decisions if row[-1] == REQUEST_REFUSED}
        for _, batch in step.inputs:
            for origin, row in zip(batch.origins, batch.events, strict=True):
                if batch.source:
                    if origin <= self._marks.get(batch.source, -1):
                        continue
                    self._marks[batch.source] = origin
                if (batch.source, origin) not in refused:
                    yield row

    def _enter(self, event: object) -> bool:
        cluster = self._cluster
        match event:
            case inputs.PodEnded():
                return self._end_pod(event)
            case inputs.JobSubmitted():
                self._submit(event)
            case inputs.PodsAdopted():
                self._adopt(event)
            case inputs.StateRestored():
                self._restore(event)
            case inputs.ElasticRestored():
                cluster.resized_ms = event.resized_at
            case inputs.Configured():
                with suppress(BadInput):
                    cluster.configure(cluster.settings.changed(event.config, event.queues))
            case inputs.NodeReported():
                cluster.report_node(event)
            case inputs.NodeCordoned() if node := cluster.nodes.get(event.name):
                node.cordoned_by_operator = event.cordoned
                cluster.reshaped(node)
            case inputs.NodeRemoved() if node := cluster.nodes.get(event.name):
                node.removed, node.cordoned_by_operator = True, False
                cluster.forget_if_idle(node.report.executor)
                cluster.reshaped(node)
            case inputs.ForeignPodReported():
                cluster.report_foreign(event.name, event)
            case inputs.ForeignPodGone():
                cluster.report_foreign(event.name, None)
            case inputs.ExecutorObserved() if (event.status != "alive") != (event.executor in cluster.silent):
                cluster.silent ^= {event.executor}
                cluster.reshaped(*(node for node in cluster.nodes.values() if node.report.executor == event.executor))
        return True

    def _submit(self, event: inputs.JobSubmitted) -> None:
        cluster = self._cluster
        if event.job_id in cluster.jobs:
            return
        job = cluster.add_job(event.job_id, event.spec, set())
        queue = job.kind.spec.queue
        for name in event.depends_on:
            known = name in cluster.jobs or name in self._outcomes
            other = name if known else self._client_ids.get((queue, name))
            for each in [other] if other else self._arrays.get((queue, name), [name]):
                if self._outcomes.get(each) != "succeeded":
                    job.awaits.add(each)
                    self._dependents[each].append(job)
        self._note_client_id(queue, event.client_id, job.id)
        if not job.awaits:
            cluster.line_up(job)

    def _note_client_id(self, queue: str, client_id: str, job_id: str) -> None:
        if client_id:
            self._client_ids[queue, client_id] = job_id
        if array := array_of(client_id):
            self._arrays.setdefault((queue, array), []).append(job_id)

    def _restore(self, event: inputs.StateRestored) -> None:
        enter_state(self._cluster, event)
        self._outcomes |= {job.job_id: job.ended for job in event.each_job() if job.ended}
        for job_id, state, queue, client_id in event.finished:
            self._outcomes[job_id] = state
            self._note_client_id(queue, client_id, job_id)

    def _adopt(self, event: inputs.PodsAdopted) -> None:
        cluster, job = self._cluster, self._cluster.jobs.get(event.job_id)
        if job is None or job.next_lease or any(name not in cluster.nodes for _, name in event.pods):
            return
        indexes: Counter[int] = Counter()
        leased_at = cluster.now_ms if event.leased_at is None else min(event.leased_at, cluster.now_ms)
        for lease, (number, name) in enumerate(event.pods):
            cluster.start(Pod(job, lease, number, indexes[number], cluster.nodes[name], leased_at, 0))
            indexes[number] += 1

    def _end_pod(self, event: inputs.PodEnded) -> bool:
        job = self._cluster.jobs.get(event.job_id)
        if job is None or (pod := job.pods.get(event.lease)) is None:
            return False
        if event.outcome == "succeeded" and not pod.stopping:
            job.succeeded[pod.number] += 1
        self._cluster.remove(pod)
        return not pod.stopping
