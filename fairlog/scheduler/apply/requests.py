"""What producers ask for: submit, cancel and reprioritize."""

from itertools import chain

from fairlog.events.catalog import Row
from fairlog.events.specs import GPU, WHOLE_GPU, JobSpec, Selector, Task, array_of, member_id
from fairlog.scheduler.apply.transitions import rerank, start_waiting
from fairlog.scheduler.model.jobs import DEPENDENT, FINAL_PHASES, PRIORITY_SHIFT, RUNNING, SUBMISSION_STEP, Job
from fairlog.scheduler.state import HOUR_MS, State, Trouble, client_key

MAX_RESOURCE_NAMES = 256
MAX_JOBS_IN_QUEUE = 5_000_000  # unfinished
Refusal = tuple[str, str, str]  # outcome, reason, job id


def job_submitted(state: State, row: Row, record: int) -> Refusal | None:
    job_id, name, packed, _, priority, client_id, depends_on, job_set, labels, _ = row
    if job_id in state.jobs or job_id in state.finished:
        return "duplicate", "its id is in use", job_id
    template = state.templates.get(packed)
    spec = template.spec if template else JobSpec.unpack(packed)
    if client_id and (earlier := state.client_ids.get(client_key(spec.queue, client_id))):
        return "duplicate", f"client_id {client_id} was submitted before", earlier
    queue = spec.queue
    size = state.queue_sizes.get(queue, 0) + 1
    if template is None or template.accepted is not state.settings or size > MAX_JOBS_IN_QUEUE:
        if objection := _objection(state, spec, template is None):
            state.remember_finished(job_id, "rejected")
            return "rejected", objection, job_id
        template = template or state.template(packed, spec)
        template.accepted = state.settings
    rank = state.next_submission - (priority << PRIORITY_SHIFT) if priority else state.next_submission
    state.next_submission += SUBMISSION_STEP
    job = Job(job_id, name, rank, template, record)
    if depends_on:
        _depend(state, job, depends_on)
    else:
        start_waiting(state, job)
    state.jobs[job_id] = job
    template.jobs += 1
    state.queue_sizes[queue] = size
    if client_id or job_set or labels:
        notes = job.noted()
        notes.client_id, notes.job_set, notes.labels = client_id, job_set, labels
        if client_id:
            state.client_ids[client_key(queue, client_id)] = job_id
    if state.early_cancels and _was_cancelled_early(state, job_id, queue, client_id):
        state.review(job, Trouble("cancelled"))
    if state.observer:
        state.observer.job_submitted(job, row)
    return None


def _was_cancelled_early(state: State, job_id: str, queue: str, client_id: str) -> bool:
    keys = (job_id, client_key(queue, client_id), client_key("", client_id))
    whole_array = (client_key(each, array_of(client_id)) in state.early_cancels for each in (queue, ""))
    return bool([key for key in keys if state.early_cancels.pop(key, None)]) or any(whole_array)


def _objection(state: State, spec: JobSpec, is_new: bool) -> str:
    """Why such a job can never be valid."""
    name = spec.queue
    if (queue := state.settings.queues.get(name)) is None:
        return f"there is no queue named {name}"
    if name in state.parents:
        return f"queue {name} has children, and jobs go only in leaves"
    while True:
        if queue.state == "closed":
            return f"queue {queue.name} is closed"
        if queue.namespaces and spec.namespace not in queue.namespaces:
            return f"queue {queue.name} does not accept namespace {spec.namespace}"
        if not queue.parent:
            break
        queue = state.settings.queues[queue.parent]
    if state.queue_sizes.get(name, 0) >= MAX_JOBS_IN_QUEUE:
        return f"queue {name} already has {MAX_JOBS_IN_QUEUE:,} unfinished jobs"
    if is_new:
        if sum([task.replicas for task in spec.tasks]) > 1 and any(map(_asks_a_fraction, spec.tasks)):
            return "only a job of one pod may ask for a fraction of a GPU"
        if spec.priority_class not in state.settings.classes:
            return f"there is no priority class named {spec.priority_class}"
        if len(known := state.lanes.shifts) >= MAX_RESOURCE_NAMES:
            for resource, _ in (pair for task in spec.tasks for pair in task.resources):
                if resource not in known:
                    return f"no node offers {resource}, and the log already names {MAX_RESOURCE_NAMES} resources"
    return ""


def _asks_a_fraction(task: Task) -> bool:
    return 0 < dict(task.resources).get(GPU, 0) < WHOLE_GPU


def _depend(state: State, job: Job, names: tuple[str, ...]) -> None:
    job.phase, notes = DEPENDENT, job.noted()
    state.review(job)
    for name in names:
        for job_id in (
            [name] if state.job_state(name) else _with_client_id(state, job.template.spec.queue, name) or [""]
        ):
            outcome = state.job_state(job_id) or "is unknown"
            if outcome in ("pending", "queued", "running"):
                notes.unmet += 1
                state.dependents.setdefault(job_id, []).append(job)
            elif outcome != "succeeded":
                state.review(job, Trouble("dependency", f"dependency {name} {outcome}"))


def _with_client_id(state: State, queue: str, client_id: str) -> list[str]:
    """The id of the job that has it, or the ids of the array."""
    if job_id := state.client_ids.get(client_key(queue, client_id)):
        return [job_id]
    members: list[str] = []
    while job_id := state.client_ids.get(client_key(queue, member_id(client_id, len(members)))):
        members.append(job_id)
    return members


def jobs_cancelled(state: State, row: Row, record: int) -> Refusal | None:
    selector = Selector._make(row[0])
    named = _named(state, selector)
    if named and len(named) > 1:
        return _ambiguous(selector)
    for job in _select(state, selector, named):
        has_succeeded = job.phase == RUNNING and not job.has_live_pod() and not state.reviews.get(job)
        if not has_succeeded:
            state.review(job, Trouble("cancelled"))
    unknown = [job_id for job_id in selector.job_ids if not state.job_state(job_id)]
    if selector.client_id and not named:
        unknown.append(client_key(selector.queue, selector.client_id))
    for key in unknown:
        state.early_cancels.pop(key, None)
        state.early_cancels[key] = state.now + HOUR_MS
    return None


def jobs_reprioritized(state: State, row: Row, record: int) -> Refusal | None:
    selector, priority = Selector._make(row[0]), row[1]
    named = _named(state, selector)
    if named and len(named) > 1:
        return _ambiguous(selector)
    jobs = _select(state, selector, named)
    if named is not None and not jobs:
        return "rejected", "it names no unfinished job", ""
    for job in jobs:
        rerank(state, job, priority)
        if state.observer:
            state.observer.job_reprioritized(job)
    return None


def input_rejected(state: State, row: Row, record: int) -> Refusal | None:
    return "invalid", row[0], ""


def _ambiguous(selector: Selector) -> Refusal:
    return "rejected", f"several queues have a job with client_id {selector.client_id}; name the queue", ""


def _named(state: State, selector: Selector) -> list[list[str]] | None:
    """The ids that the selector gives: directly, or by client id in each queue. None if it only describes jobs."""
    if selector.job_ids:
        return [list(selector.job_ids)]
    if not selector.client_id:
        return None
    found = (_with_client_id(state, queue, selector.client_id) for queue in _queues_under(state, selector.queue))
    return [ids for ids in found if ids]


def _queues_under(state: State, top: str) -> list[str]:
    queues = state.settings.queues

    def is_under(name: str) -> bool:
        return name == top or (name != "" and is_under(queues[name].parent))

    return [top] if top and top not in state.parents else [name for name in queues if is_under(name)]


def _select(state: State, selector: Selector, named: list[list[str]] | None) -> list[Job]:
    jobs = state.jobs.values() if named is None else filter(None, map(state.jobs.get, chain(*named)))
    queues = set(_queues_under(state, selector.queue)) if selector.queue else None
    return [
        job
        for job in jobs
        if job.phase not in FINAL_PHASES
        and (queues is None or job.template.spec.queue in queues)
        and selector.namespace in ("", job.template.spec.namespace)
        and (not selector.client_id or selector.client_id in (job.notes.client_id, array_of(job.notes.client_id)))
        and selector.job_set in ("", job.notes.job_set)
        and (not selector.labels or all(label in job.notes.labels for label in selector.labels))
        and (not selector.state or selector.state == job.state)
    ]
