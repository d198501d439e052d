"""The world around the scheduler in a scenario: its users, nodes and executors, as the steps direct them."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice, repeat
from typing import TypeVar

from fairlog.events.catalog import Row
from fairlog.events.inputs import (
    Configured,
    ExecutorObserved,
    ForeignPodGone,
    JobsCancelled,
    JobSubmitted,
    NodeRemoved,
    NodeReported,
    PodsAdopted,
)
from fairlog.events.log import Stream
from fairlog.events.records import Heartbeat
from fairlog.events.requests import ConfigRequest, QueueRequest, Request
from fairlog.events.settings import Settings
from fairlog.events.specs import Selector, member_id, pack_payload
from fairlog.executors.simulated import stated_work
from fairlog.replay.scenario.format import (
    ExecutorStep,
    ForeignPodStep,
    JobsStep,
    NodeStep,
    Scenario,
    SubmitStep,
)
from fairlog.replay.scenario.groups import Groups
from fairlog.replay.scenario.handover import hand_over
from fairlog.replay.scenario.published import with_ids
from fairlog.replay.scenario.spelling import START_MS
from fairlog.replay.scenario.starting import StartingState
from fairlog.replay.simulation.cluster import VirtualCluster, job_id_for
from fairlog.replay.simulation.node_groups import NodeGroup, numbered
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.state import State

EXECUTOR = "simulated"
R = TypeVar("R", bound=Request)


def _changed(earlier: R | None, change: R) -> R:
    given = {key: getattr(change, key) for key in change.model_fields_set}
    return earlier.model_copy(update=given) if earlier else change


class Stage:
    """Each kind of step that changes the world is the method of that name."""

    def __init__(self, cluster: VirtualCluster, keeps_names: bool) -> None:
        self._cluster = cluster
        self._executor = cluster.executor
        self.step = 0  # from 1
        self.last_cycle = 0
        self.groups = Groups()
        self.job_ids: list[str] = []
        self.configuring: dict[int, int] = {}  # the origin of each `Configured` -> its step
        self._cancelled: set[str] = set()
        self._nodes: dict[str, NodeGroup] = {}
        self._foreign_pods: dict[str, ForeignPodStep] = {}
        self._beating = {EXECUTOR: True}  # by executor
        self._named: set[str] = set()  # jobs whose id is their name
        self._keeps_names = keeps_names
        self._ids: dict[str, str] = {}  # of the other jobs, by name
        self._names: dict[str, str] = {}

    def set_up(self, scenario: Scenario) -> None:
        if scenario.state:
            self._open(scenario, scenario.state)
        else:
            self._configure(scenario.to_event())
            for group in scenario.nodes:
                self._report_nodes(group)

    def submit(self, step: SubmitStep) -> None:
        depends_on = tuple(job_id for name in step.depends_on for job_id in self._dependencies(name))
        job_ids = [job_id_for(number) for number in self.groups.add(step.name, step.size)]
        self.job_ids += job_ids
        spec, payload = step.spec(), step.payload()
        packed, command = spec.pack(), step.command or ("simulated",)
        placed = step.running_on or []
        nodes: Iterator[str] = repeat(placed) if isinstance(placed, str) else iter(placed)
        tasks = [number for number, task in enumerate(spec.tasks) for _ in range(task.replicas)] if placed else []
        for index, (job_id, name) in enumerate(zip(job_ids, numbered(step.name, step.count), strict=True)):
            if self._keeps_names:
                self._ids[name], self._names[job_id] = job_id, name
            payload["command"] = (*command, name)
            client_id = member_id(step.client_id, index) if step.client_id and name != step.name else step.client_id
            self._cluster.publish(
                JobSubmitted(
                    job_id,
                    name,
                    packed,
                    pack_payload(payload),
                    step.priority,
                    client_id,
                    depends_on,
                    step.job_set,
                    step.labels,
                )
            )
            if step.duration is not None or step.time_limit:
                self._executor.work[job_id] = stated_work(spec, step.duration)
            if tasks and (pods := tuple(zip(tasks, nodes, strict=False))):
                self._cluster.publish(PodsAdopted(job_id, pods, self._cluster.now))
                self._executor.adopt(job_id, len(pods), self._cluster.now)

    def publish(self, event: Row, time_ms: int | None = None) -> None:
        event = with_ids(event, self._ids)
        if isinstance(event, JobSubmitted):
            self._name_job(event.job_id)
        elif isinstance(event, NodeReported):
            event = event._replace(executor=event.executor or EXECUTOR)
            self._beating.setdefault(event.executor, self._beating[EXECUTOR])
        elif isinstance(event, ExecutorObserved):
            self._beating[event.executor] = event.status == "alive"
        hand_over(self._executor, event, self._cluster.now)
        self._cluster.publish(event, time_ms)

    def finish(self, step: JobsStep) -> None:
        for job_id in self._oldest_running(step):
            self._executor.finish(job_id, self._cluster.now)
        self._cluster.publish_reports()

    def fail(self, step: JobsStep) -> None:
        for job_id in self._oldest_running(step):
            self._executor.fail_one_pod(job_id, self._cluster.now)
        self._cluster.publish_reports()

    def cancel(self, step: JobsStep) -> None:
        chosen = self._oldest_running(step)
        if len(chosen) != step.count:
            state = self.state()
            waiting = (job_id for job_id in self._uncancelled(step) if state.job_state(job_id) in ("pending", "queued"))
            chosen += islice(waiting, None if step.count is None else step.count - len(chosen))
        for job_id in chosen:
            self._cluster.publish(JobsCancelled(Selector((job_id,))))
        self._cancelled.update(chosen)

    def advance(self, span_ms: int) -> None:
        self.let_pass(span_ms)
        self.beat()
        self._cluster.scheduler.heartbeats.listen()

    def restart(self, downtime_ms: int) -> None:
        if downtime_ms:
            self.advance(downtime_ms)
        self._cluster.restart_scheduler()

    def config(self, step: ConfigRequest) -> None:
        self._configure(Configured(step.to_change()))

    def queue(self, step: QueueRequest) -> None:
        self._configure(step.to_event())

    def node(self, step: NodeStep) -> None:
        if not step.removed:
            self._report_nodes(step)
            return
        for name in numbered(step.name, step.count):
            self._cluster.publish(NodeRemoved(name))

    def foreign_pod(self, step: ForeignPodStep) -> None:
        pod = self._foreign_pods[step.name] = _changed(self._foreign_pods.get(step.name), step)
        self._cluster.publish(ForeignPodGone(pod.name) if step.gone else pod.to_event())

    def executor(self, step: ExecutorStep) -> None:
        if step.start_pods is not None:
            self._executor.start_pods = step.start_pods
        if step.stop_pods is not None:
            self._executor.stop_pods = step.stop_pods
        if step.heartbeats is not None:
            self._beating = dict.fromkeys(self._beating, step.heartbeats)

    def name_of(self, kind: str, name: str) -> str:
        return self._names.get(name, name)

    def let_pass(self, span_ms: int) -> None:
        self._cluster.move_to(self._cluster.now + span_ms)

    def beat(self) -> None:
        if beats := [Heartbeat(name, self.last_cycle).pack() for name, beating in self._beating.items() if beating]:
            self._cluster.log.append(Stream.CONTROL, beats)

    def state(self) -> State:
        if not self._cluster.has_unread:
            return self._cluster.scheduler.state
        self._cluster.write()
        with closing(Follower(self._cluster.log)) as follower:
            return follower.preview(self._cluster.now)

    def _open(self, scenario: Scenario, state: StartingState) -> None:
        self._nodes = {node.name: node for group in scenario.nodes for node in group.nodes()}
        for pod in state.foreign_pods:
            self._foreign_pods[pod.name] = ForeignPodStep.model_construct(**vars(pod))
        nodes = [node.to_event() for node in self._nodes.values()]
        opening = state.opening(Settings.initial().changed(*scenario.to_event()[:2]), nodes)
        earliest = min((pod.leased_at for job in state.jobs for pod in job.pods), default=START_MS)
        for event in opening.events():
            self.configuring[self._cluster.published] = 0
            self.publish(event, earliest)
        for job in state.finished:
            self._name_job(job.name)

    def _name_job(self, name: str) -> None:
        if name not in self._named:
            self._named.add(name)
            self.groups.add(name, 1)
            self.job_ids.append(name)

    def _configure(self, change: Configured) -> None:
        self.configuring[self._cluster.published] = self.step
        self._cluster.publish(change)

    def _report_nodes(self, group: NodeGroup) -> None:
        for change in group.nodes():
            node = self._nodes[change.name] = _changed(self._nodes.get(change.name), change)
            self.publish(node.to_event())

    def _dependencies(self, name: str) -> list[str]:
        """A name that no earlier step submits is left for the scheduler, as a client id."""
        return [self.job_ids[number] for numbers in self.groups.find(name) for number in numbers] or [name]

    def _uncancelled(self, step: JobsStep) -> Iterator[str]:
        job_ids = (self.job_ids[number] for number in self.groups.numbers(step.job))
        return (job_id for job_id in job_ids if job_id not in self._cancelled)

    def _oldest_running(self, step: JobsStep) -> list[str]:
        """By the time of their lease, then by submission."""
        self.let_pass(0)
        attempts = self._executor.attempts
        running = [job_id for job_id in self._uncancelled(step) if job_id in attempts]
        return sorted(running, key=lambda job_id: attempts[job_id].leased_at)[: step.count]
