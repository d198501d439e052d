"""The names that an export uses. Masks sort as the names do, because the scheduler breaks ties by name."""

import re
from collections import Counter, defaultdict
from typing import Self

from fairlog.events.inputs import ForeignPodReported
from fairlog.events.specs import (
    CLUSTER,
    CPU,
    DEFAULT,
    GPU,
    MEMORY,
    NODE_NAME,
    RUNS_IMAGES,
    JobSpec,
    Task,
    array_of,
    is_in_bytes,
)
from fairlog.replay.export.case import Case

_HAS_DEFAULT = ("queue", "namespace", "priority", "pool")  # all four words sort after "default"
_STANDARD_RESOURCES = (CPU, MEMORY, GPU, "storage", "ephemeral-storage")
_SCHEDULERS_LABELS = (NODE_NAME, CLUSTER, RUNS_IMAGES[0])
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
MESSAGE = "message"  # a pod's last words, which may quote its command, so they are masked in any export


def label_value(key: str) -> str:
    """The kind of name that this node label's values are."""
    return "node" if key == NODE_NAME else f"value\0{key}"


class Mask:
    """Collects the names that it is called with until `give`, and from then on answers with their masks."""

    def __init__(self, case: Case) -> None:
        self._masks: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by kind
        foreign = [*case.opening.foreign_pods, *(each for each in case.inputs if isinstance(each, ForeignPodReported))]
        tasks = [task for packed in {job.spec for job in case.jobs()} for task in JobSpec.unpack(packed).tasks]
        tasks += [Task(*task) for task, _ in case.opening.restored.mix]
        affinities = [pod.affinity for pod in foreign] + [task.affinity for task in tasks]
        requirements = (requirement for affinity in affinities for term in affinity for requirement in term)
        self._compared = {label_value(key) for key, operator, _ in requirements if operator in ("Gt", "Lt")}

    def __call__(self, kind: str, name: str) -> str:
        if kind == "job" and (array := array_of(name)) and (index := name[len(array) :])[1:-1].isdecimal():
            return self(kind, array) + index
        return name if self._is_kept(kind, name) else self._masks[kind].setdefault(name, "")

    def seen(self, kind: str) -> set[str]:
        return set(self._masks[kind])

    def give(self) -> Self:
        for kind, masks in self._masks.items():
            # Jobs are never ordered by name, so theirs count up in the order of submission.
            names = list(masks) if kind == "job" else sorted(masks)
            for number, name in enumerate(names, 1):
                masks[name] = f"{_stem(kind, name)}-{number:0{len(str(len(names)))}}"
        return self

    def _is_kept(self, kind: str, name: str) -> bool:
        return (
            not name
            or (name == DEFAULT and kind in _HAS_DEFAULT)
            or (kind == "resource" and name in _STANDARD_RESOURCES)
            or (kind == "label" and name in _SCHEDULERS_LABELS)
            or (kind == label_value(RUNS_IMAGES[0]) and name == RUNS_IMAGES[1])
            or (kind in self._compared and _INTEGER.fullmatch(name) is not None)
        )


def _stem(kind: str, name: str) -> str:
    if kind == "resource" and is_in_bytes(name):
        return "hugepages"
    if kind in _HAS_DEFAULT and name < DEFAULT:
        return f"a-{kind}"
    return kind.partition("\0")[0]


class Unmasked:
    """Real names. A job goes by its id unless its name is its alone."""

    def __init__(self, case: Case, job_words: set[str]) -> None:
        names = {job.job_id: job.name for job in case.jobs()}
        uses = Counter([*names.values(), *job_words])
        self._jobs = {job_id: name for job_id, name in names.items() if name and uses[name] == 1}
        self._messages: dict[str, str] = {}

    def __call__(self, kind: str, name: str) -> str:
        if kind == MESSAGE and name:
            return self._messages.setdefault(name, f"{MESSAGE}-{len(self._messages) + 1}")
        return self._jobs.get(name, name) if kind == "job" else name
