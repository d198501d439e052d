"""Learns which GPU pods are common, for `packing.py`. Only while some job asks for a fraction."""

from collections import Counter
from math import isqrt

from fairlog.events.decisions import MixLearned
from fairlog.events.specs import GPU, WHOLE_GPU, Task, gpu_fraction
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.model.jobs import SUBMISSION_STEP
from fairlog.scheduler.model.nodes import Constraint
from fairlog.scheduler.state import State

KINDS = 128
MOST_SUBMISSIONS_BETWEEN = 2048
MAX_SCARCITY = 4096
MAX_WEIGHT = 2**32


def learn_mix(agenda: Agenda) -> None:
    state = agenda.state
    if state.fraction_templates and (not state.mix or state.next_submission >= state.next_lesson):
        if mix := _weigh(state):
            wait = min(len(state.jobs), MOST_SUBMISSIONS_BETWEEN)
            agenda.decide(MixLearned(mix, wait))
    elif (
        state.mix
        and not state.fraction_templates
        and state.next_submission >= state.next_lesson + SUBMISSION_STEP * MOST_SUBMISSIONS_BETWEEN
    ):
        agenda.decide(MixLearned((), 0))


def _weigh(state: State) -> tuple[tuple[Task, int], ...]:
    """A kind counts by the square root of its pods, so that rare ones still matter. It counts the more the smaller its
    fraction, as those fill what others leave, and the fewer of the GPUs it accepts, so that others leave those alone.
    """
    pods: Counter[Task] = Counter()
    constraints: dict[Task, Constraint] = {}
    for template in state.templates.values():
        for task, shape in zip(template.spec.tasks, template.shapes, strict=True):
            if GPU in dict(task.resources):
                kind = Task("", 1, 1, task.resources, task.node_selector, task.tolerations, task.affinity)
                pods[kind] += template.jobs * task.replicas
                constraints[kind] = shape.constraint
    gpus = {node: dict(node.report.resources).get(GPU, 0) for node in state.nodes.values()}
    total = sum(gpus.values())
    accepted = {each: sum([gpus[node] for node in each.nodes]) for each in set(constraints.values())}
    mix = []
    for kind in sorted(pods, key=lambda kind: (-pods[kind], kind))[:KINDS]:
        own = accepted[constraints[kind]] or total or 1
        scarcity = min(16 * total * total // (own * own), 16 * MAX_SCARCITY)
        size = gpu_fraction(kind.resources) or WHOLE_GPU
        weight = isqrt(64 * pods[kind]) * max(scarcity, 16) * WHOLE_GPU // size
        mix.append((kind, min(weight, MAX_WEIGHT)))
    return tuple(mix)
