"""Compares an `expect` step with the scheduler's state."""

from collections import Counter
from collections.abc import Iterator

from fairlog.replay.scenario.format import ExpectStep
from fairlog.replay.scenario.groups import Groups
from fairlog.scheduler.state import State

Mismatch = tuple[str, str, str]  # subject, expected, actual


def mismatches(
    expect: ExpectStep, state: State, groups: Groups, job_ids: list[str], preempted: Counter[str]
) -> Iterator[Mismatch]:
    """`job_ids` is by job number, and `preempted` counts pods by job id."""

    def ids(key: str) -> list[str]:
        return [job_ids[number] for number in groups.numbers(key)]

    def running_pods(key: str) -> Counter[str]:
        jobs = (state.jobs[job_id] for job_id in ids(key) if job_id in state.jobs)
        return Counter(pod.node.name for job in jobs for pod in job.pods.values() if not pod.stopping)

    for key, bounds in expect.running.items():
        yield from _compare(f"running.{key}", bounds, running_pods(key).total())

    if expect.preempted is not None:
        for key, bounds in expect.preempted.items():
            yield from _compare(f"preempted.{key}", bounds, sum(preempted[job_id] for job_id in ids(key)))
        unnamed = preempted.keys() - {job_id for key in expect.preempted for job_id in ids(key)}
        others: Counter[str] = Counter()
        for number, job_id in enumerate(job_ids if unnamed else ()):
            if job_id in unnamed:
                others[groups.group_of(number)] += preempted[job_id]
        for group, pods in others.items():
            yield f"preempted.{group}", "0 (not named)", str(pods)

    for key, wanted in expect.nodes.items():
        actual = running_pods(key)
        for node in sorted({*wanted, *actual}):
            yield from _compare(f"nodes.{key}.{node}", wanted.get(node, (0, 0)), actual[node])

    for key, wanted_state in expect.state.items():
        states = Counter(state.job_state(job_id) or "unknown" for job_id in ids(key))
        if states.keys() - {wanted_state}:
            found = [name if states.total() == 1 else f"{jobs} {name}" for name, jobs in states.items()]
            yield f"state.{key}", wanted_state, ", ".join(found)


def _compare(subject: str, bounds: tuple[int, int], actual: int) -> Iterator[Mismatch]:
    low, high = bounds
    if not low <= actual <= high:
        yield subject, str(low) if low == high else f"{low} to {high}", str(actual)
