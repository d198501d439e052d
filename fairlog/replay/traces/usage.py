"""How much a set of runs uses: in all, and at most at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from fairlog.events.specs import Amounts, JobSpec

Span = tuple[int, int, Amounts]  # start, end, what is held between them


def whole_job(spec: JobSpec) -> Amounts:
    [task] = spec.tasks
    return task.resources if task.replicas == 1 else tuple((key, each * task.replicas) for key, each in task.resources)


def total(spans: Iterable[Span]) -> Counter[str]:
    """Amount times milliseconds, by resource."""
    used: Counter[str] = Counter()
    for start, end, amounts in spans:
        for resource, amount in amounts:
            used[resource] += amount * (end - start)
    return used


def peak(spans: Iterable[Span]) -> dict[str, int]:
    changes: defaultdict[str, defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))
    for start, end, amounts in spans:
        for resource, amount in amounts:
            changes[resource][start] += amount
            changes[resource][end] -= amount
    return {resource: max(accumulate(at[time] for time in sorted(at))) for resource, at in changes.items()}
