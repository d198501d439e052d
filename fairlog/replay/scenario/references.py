"""Checks, before anything is written, that all a scenario names exists by the step that names it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fairlog.errors import BadInput
from fairlog.events.inputs import Configured, ForeignPodReported, JobSubmitted, NodeReported
from fairlog.events.requests.base import Fault, shown
from fairlog.events.settings import Settings
from fairlog.replay.limits import MAX_JOBS, MAX_NODES
from fairlog.replay.scenario.format import (
    ExpectStep,
    ForeignPodStep,
    NodeStep,
    Scenario,
    Step,
    SubmitStep,
)
from fairlog.replay.scenario.groups import Groups
from fairlog.replay.scenario.starting_checks import check_state
from fairlog.replay.simulation.node_groups import numbered


def check_references(scenario: Scenario) -> None:
    """Raises Fault."""
    known = _Known()
    known.configure(scenario.to_event())
    for number, group in enumerate(scenario.nodes):
        with _at("nodes", number, "name"):
            for name in numbered(group.name, group.count):
                if name in known.nodes:
                    raise Fault(f"node {name} is listed twice")
                known.add_node(name)
    if state := scenario.state:
        with _at("state"):
            check_state(state, known.settings, known.nodes)
        known.foreign_pods.update(pod.name for pod in state.foreign_pods)
        for job in state.jobs + state.finished:
            known.groups.add(job.name, 1)
    for number, step in enumerate(scenario.steps):
        try:
            known.take(step)
        except Fault as fault:
            raise fault.under("steps", number, step.action[0]) from None


@contextmanager
def _at(*location: str | int) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise fault.under(*location) from None


class _Known:
    def __init__(self) -> None:
        self.settings = Settings.initial()
        self.groups = Groups()
        self.nodes: set[str] = set()  # removed ones too
        self.foreign_pods: set[str] = set()

    def take(self, step: Step) -> None:
        if step.submit:
            self._submit(step.submit)
        elif step.expect:
            self._expect(step.expect)
        elif jobs := step.finish or step.fail or step.cancel:
            with _at("job"):
                self.groups.resolve(jobs.job)
        elif step.config:
            self.configure(Configured(step.config.to_change()))
        elif step.queue:
            self.configure(step.queue.to_event())
        elif step.node:
            self._node(step.node)
        elif step.foreign_pod:
            self._foreign_pod(step.foreign_pod)
        elif isinstance(step.publish, JobSubmitted):
            self.groups.add(step.publish.name, 1)
        elif isinstance(step.publish, NodeReported):
            self.add_node(step.publish.name)
        elif isinstance(step.publish, ForeignPodReported):
            self.foreign_pods.add(step.publish.name)
        elif isinstance(step.publish, Configured):
            with suppress(Fault):  # its refusal may be what is expected
                self.configure(step.publish)

    def configure(self, change: Configured) -> None:
        try:
            self.settings = self.settings.changed(change.config, change.queues)
        except BadInput as error:
            raise Fault(str(error)) from None

    def add_node(self, name: str) -> None:
        self.nodes.add(name)
        if len(self.nodes) > MAX_NODES:
            raise Fault(f"a scenario may have at most {MAX_NODES:,} nodes")

    def _need_node(self, name: str, *location: str) -> None:
        if name not in self.nodes:
            raise Fault(f"there is no node named {shown(name)}", *location)

    def _submit(self, submit: SubmitStep) -> None:
        self.groups.add(submit.name, submit.size)
        if self.groups.total > MAX_JOBS:
            raise Fault(f"a scenario may have at most {MAX_JOBS:,} jobs", "count")
        if isinstance(submit.running_on, str):
            self._need_node(submit.running_on, "running_on")
        elif submit.running_on:
            pods = submit.size * sum(task.replicas for task in submit.spec().tasks)
            if len(submit.running_on) > pods:
                raise Fault(f"this lists {len(submit.running_on)} nodes for {pods} pods", "running_on")
            for name in submit.running_on:
                self._need_node(name, "running_on")

    def _expect(self, expect: ExpectStep) -> None:
        for kind, wanted in expect:
            for key in wanted if isinstance(wanted, dict) else ():
                with _at(kind, key):
                    self.groups.resolve(key)
        for key, by_node in expect.nodes.items():
            for name in by_node:
                self._need_node(name, "nodes", key, name)

    def _node(self, step: NodeStep) -> None:
        for name in numbered(step.name, step.count):
            if step.removed:
                self._need_node(name, "name")
            elif name not in self.nodes and "resources" not in step.model_fields_set:
                raise Fault(f"there is no node named {name}; a new one needs resources", "name")
            self.add_node(name)

    def _foreign_pod(self, step: ForeignPodStep) -> None:
        if step.name not in self.foreign_pods and (step.gone or "resources" not in step.model_fields_set):
            raise Fault(f"there is no foreign pod named {step.name}; a new one needs resources", "name")
        if step.node:
            self._need_node(step.node, "node")
        self.foreign_pods.add(step.name)
