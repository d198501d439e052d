"""Volcano's policies, in terms of what the scheduler does: retry a whole job, fail it, or complete it."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from fairlog.events.requests import limits
from fairlog.events.requests.fields import ONE_OR_MANY, Int32, Natural
from fairlog.ingester.formats.reading import REQUIRED, Part
from fairlog.ingester.formats.volcano.tasks import Task

RUNS = 3  # what maxRetry counts, and its default
EXIT_CODE = "exitCode"
RESTARTS = ("RestartJob", "RestartTask", "RestartPod", "RestartPartition")
ENDINGS = ("AbortJob", "TerminateJob")
FAILURES = ("PodFailed", "TaskFailed", "*")

Event = Literal[
    "*",
    "PodFailed",
    "PodEvicted",
    "PodPending",
    "TaskCompleted",
    "TaskFailed",
    "Unknown",
    "JobUpdated",
    "OutOfSync",
    "CommandIssued",
]
Events = Annotated[tuple[Event, ...], ONE_OR_MANY]
Action = Literal[
    "RestartJob",
    "RestartTask",
    "RestartPod",
    "RestartPartition",
    "AbortJob",
    "TerminateJob",
    "CompleteJob",
    "ResumeJob",
]


class Policy(NamedTuple):
    part: Part
    event: str
    action: str


def apply_policies(spec: Part, tasks: list[Task]) -> int:
    """Marks the tasks that complete the job, and gives its `max_retries`."""
    of_job = list(_policies(spec))
    # A task's own come first, and the first that matches decides.
    by_task = {task: [*_policies(task.part), *of_job] for task in tasks}
    by_task = {task: policies for task, policies in by_task.items() if task.replicas}
    on_failure = [next((each for each in policies if each.event in FAILURES), None) for policies in by_task.values()]
    restarts = [policy for policy in on_failure if policy and policy.action in RESTARTS]
    if restarts and len(restarts) < len(by_task):
        restarts[0].part.note("a failure in any of the job's tasks restarts it", "action")
    is_one_pod = sum(task.replicas for task in tasks) == 1
    for task, policies in by_task.items():
        for policy in {each.event: each for each in reversed(policies)}.values():
            task.completes_job |= _completes(policy, bool(restarts))
            if policy.action in RESTARTS[1:] and not is_one_pod:
                policy.part.note("the whole job restarts, unless it only loses pods above its minimum", "action")
    runs: int = spec.take("maxRetry", Natural, 0) or RUNS
    if not restarts and "maxRetry" in spec.data:
        spec.note("has no effect: no policy restarts on failure, and an eviction uses no retry", "maxRetry")
    return min(runs - 1, limits.RETRIES) if restarts else 0


def _policies(owner: Part) -> Iterator[Policy]:
    for part in owner.parts("policies"):
        events = [*part.take("event", Events, ()), *part.take("events", Events, ())]
        code = part.take(EXIT_CODE, Int32)
        if bool(events) == (code is not None) or code == 0:
            raise part.malformed("a policy has either events, or an exitCode that is not 0")
        action = part.take("action", Action, REQUIRED)
        part.finish({"timeout": "has no effect: the action is not delayed"})
        yield from (Policy(part, event, action) for event in events or [f"{EXIT_CODE} {code}"])


def _completes(policy: Policy, retries: bool) -> bool:
    """Whether it ends the job with its task. One that cannot be honoured is refused."""
    part, event, action = policy
    if event == "TaskCompleted" and action in (*ENDINGS, "CompleteJob"):
        if action in ENDINGS:
            part.note("the job then counts as succeeded", "action")
        return True
    if event == "PodPending":
        part.note("has no effect: config.start_timeout bounds how long a pod may take to start", "action")
    elif event in ("Unknown", "JobUpdated", "OutOfSync", "CommandIssued"):
        part.note(f"has no effect: there is no {event} here", "action")
    elif event == "*" and action in ENDINGS and not retries:
        part.note("a failure ends the job, but an eviction queues it again", "action")
    elif event == "PodEvicted":
        if action not in RESTARTS:
            part.refuse(f"{action} on PodEvicted is not supported: an evicted job is queued again", "action")
    elif event.startswith(EXIT_CODE):
        if action not in (RESTARTS if retries else ENDINGS):
            part.refuse(f"{action} is not supported for one exit code: all failures are treated alike", EXIT_CODE)
    elif event not in FAILURES or action not in (RESTARTS if retries else ENDINGS):
        beside = ", beside a policy that restarts on failure" if event in FAILURES and action in ENDINGS else ""
        part.refuse(f"{action} on {event} is not supported{beside}", "action")
    return False
