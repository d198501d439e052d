"""How a job moves between waiting, holding room, running and its end, with every index kept in step."""

from collections.abc import Iterable

from fairlog.scheduler.apply.ledger import OVERDUE_AFTER_MS, charge_hold, charge_pod, charge_stopping, release_pod
from fairlog.scheduler.model.jobs import (
    FINAL_PHASES,
    HELD,
    NO_PODS,
    PLAIN,
    RETURNING,
    RUNNING,
    WAITING,
    Job,
    Pod,
    Template,
    insert_ranked,
    remove_ranked,
)
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Domain
from fairlog.scheduler.model.pools import Pool, Seat
from fairlog.scheduler.state import State, Trouble, client_key


def group_of(state: State, job: Job, task: int = 0, pool: str = "", domain: Domain | None = None) -> Group:
    """Where the job waits for its minimum or, given a pool, for one more pod of the task."""
    template, backing_off = job.template, job.notes.backoff_until > 0
    if not pool and not backing_off:
        return template.group
    key = (backing_off, task, pool, domain)
    if key not in template.groups:
        template.groups[key] = Group(template, *key)
        template.groups[key].derive(state.lanes)
    return template.groups[key]


def domain_of(job: Job) -> Domain:
    return next(iter(job.pods.values())).node.domain(job.template.spec.topology_key)


def join_lines(state: State, group: Group) -> None:
    template = group.template
    if group.surplus:
        group.join(state.pool(group.pool).seat(template).growth)
    else:
        for name in template.pools or ():
            group.join(state.pool(name).seat(template).line)
        state.uncounted[group] = None


def enter_group(state: State, job: Job, group: Group) -> None:
    jobs = group.jobs
    state.uncounted[group] = None
    if jobs and jobs[-1].rank < job.rank:
        jobs.append(job)
        return
    insert_ranked(jobs, job)
    if jobs[0] is job:
        group.move()
        if len(jobs) == 1:
            join_lines(state, group)
            state.unchecked[job.template] = state.unexplained[job.template] = None


def start_waiting(state: State, job: Job) -> None:
    job.phase = WAITING
    if not state.enqueues:
        job.template.admitted_through = state.next_submission - 1
    enter_group(state, job, job.template.group if job.notes is PLAIN else group_of(state, job))
    state.at_rest = False


def watch(state: State, template: Template) -> None:
    """A reason other than room may lapse without anything pointing at it, so every cycle looks at those."""
    if template.pools and template.reason and template.reason[0] != "room":
        state.watched[template] = None
    else:
        state.watched.pop(template, None)


def stop_waiting(state: State, job: Job) -> None:
    template = job.template
    group = template.group if job.notes is PLAIN else group_of(state, job)
    group.remove(job)
    state.uncounted[group] = None
    if not group.jobs and not (template.groups and template.waiting_groups()):
        template.reason = None
        state.watched.pop(template, None)
    if job in state.blocked:
        del state.blocked[job]
        for pool in state.pools.values():
            if pool.reservation and pool.reservation.job is job:
                pool.reservation = None


def regroup_growth(state: State, job: Job) -> None:
    """Puts the job in line for each task of which it could now take another pod, and in no other."""
    notes, template = job.notes, job.template
    groups = []
    if template.elastic:
        if job.phase == RUNNING and notes.safe_until > state.now:
            state.wake(job, notes.safe_until)  # it outlasts a resize, which the timer may not
    elif job.phase == RUNNING and job.seat and not notes.hold and not notes.finishing and job.pods:
        domain = domain_of(job)
        for task, wanted in enumerate(template.wanted):
            if len(notes.indexes[task]) < wanted:
                groups.append(group_of(state, job, task, job.seat.pool.name, domain))
    for group in notes.growth:
        if group not in groups:
            group.remove(job)
    for group in groups:
        if group not in notes.growth:
            enter_group(state, job, group)
    if groups or notes.growth:
        notes.growth = tuple(groups)


def take_seat(job: Job, pool: Pool) -> Seat:
    job.seat = seat = pool.seats.get(job.template.seat_key) or pool.seat(job.template)
    seat.jobs += 1
    if job.phase not in FINAL_PHASES:
        seat.account.demand += job.template.full
    return seat


def get_placed(state: State, job: Job, pool: Pool) -> Seat:
    """A waiting job gets pods or a hold."""
    if pool.reservation and pool.reservation.job is job:
        job.noted().reserved_since = state.blocked[job]
    stop_waiting(state, job)
    return take_seat(job, pool)


def leave_seat(job: Job, seat: Seat) -> None:
    seat.jobs -= 1
    if job.phase not in FINAL_PHASES:
        seat.account.demand -= job.template.full
    job.seat, job.pods = None, NO_PODS


def list_running(job: Job, seat: Seat) -> None:
    if job.template.preemptible:
        insert_ranked(seat.running, job)
        if job.template.grows:
            insert_ranked(seat.growing, job)
            if job.template.elastic:
                seat.pool.elastic[job] = None


def unlist_running(job: Job, seat: Seat) -> None:
    if job.template.preemptible:
        remove_ranked(seat.running, job)
        if job.template.grows:
            remove_ranked(seat.growing, job)
            seat.pool.elastic.pop(job, None)


def drop_hold(job: Job, seat: Seat) -> None:
    if hold := job.notes.hold:
        charge_hold(job, hold, seat, -1)
        del seat.pool.holds[job]
        job.notes.hold = None


def lease(
    state: State, job: Job, pods: Iterable[tuple[int, int, int, str]], pool: Pool, cycle: int, time_ms: int
) -> None:
    template, seat, observer = job.template, job.seat, state.observer
    if seat is None:
        seat = get_placed(state, job, pool)
    else:
        drop_hold(job, seat)
    if starting := job.phase != RUNNING:
        job.phase, job.pods = RUNNING, {}
        list_running(job, seat)
        if job.notes is not PLAIN and (since := job.notes.reserved_since):
            job.notes.reserved_since, job.notes.safe_until = 0, 2 * state.now - since
            state.wake(job, job.notes.safe_until)
        if template.grows:
            job.count_pods_afresh()
            state.torn.pop(job, None)
    for number, task, index, node in pods:
        pod = job.pods[number] = Pod(job, number, task, index, state.nodes[node], time_ms, cycle)
        job.leases = number + 1
        state.unstarted[pod] = None
        charge_pod(state, pod, seat)
        if template.grows:
            job.notes.live[task] += 1
            job.notes.indexes[task].add(index)
        if observer:
            observer.pod_leased(pod)
    if template.grows:
        regroup_growth(state, job)
    if observer and starting:
        observer.job_changed(job, "leased")


def tell_to_stop(state: State, pod: Pod, seat: Seat, reason: str) -> None:
    job = pod.job
    pod.stopping, pod.overdue_at = reason, state.now + job.template.spec.grace_ms + OVERDUE_AFTER_MS
    charge_stopping(state, pod, seat)
    if not pod.started:
        del state.unstarted[pod]
    if job.template.grows:
        job.notes.live[pod.task] -= 1
        if job.template.elastic:
            state.torn[job] = None
    if state.observer:
        state.observer.pod_stopping(pod)


def remove_pod(state: State, pod: Pod, outcome: str, exit_code: int | None = None, message: str = "") -> None:
    job, seat = pod.job, pod.job.seat
    assert seat
    release_pod(state, pod, seat)
    del job.pods[pod.lease]
    state.at_rest = False
    if not pod.started and not pod.stopping:
        del state.unstarted[pod]
    if state.observer:
        state.observer.pod_ended(pod, outcome, exit_code, message)
    if job.template.grows:
        job.notes.live[pod.task] -= not pod.stopping
        job.notes.indexes[pod.task].discard(pod.index)
        regroup_growth(state, job)
        if job.template.elastic and not pod.stopping:
            state.torn[job] = None
        if job.phase == RETURNING and job.notes.hold and not job.pods:  # it was resized
            job.phase, job.pods = HELD, NO_PODS
            return
    if not job.pods and job.phase != RUNNING:
        _settle(state, job)


def withdraw(state: State, job: Job, phase: str, reason: str, detail: str | None = None) -> None:
    """Takes the job out of wherever it is, to return to its queue or for good."""
    seat, was = job.seat, job.phase
    if was == WAITING:
        stop_waiting(state, job)
    job.phase = phase
    if seat:
        if job.notes is not PLAIN:
            drop_hold(job, seat)
            job.notes.finishing, job.notes.reserved_since, job.notes.safe_until = (), 0, 0
            if job.notes.growth:
                regroup_growth(state, job)
        if was == RUNNING:
            unlist_running(job, seat)
        for pod in job.pods.values():
            if not pod.stopping:
                tell_to_stop(state, pod, seat, reason)
    if phase != RETURNING:
        _finish(state, job)
    if not job.pods:
        _settle(state, job)
    if state.observer and (was != HELD or phase != RETURNING):
        state.observer.job_changed(job, reason if detail is None else detail)


def _finish(state: State, job: Job) -> None:
    if job.seat:
        job.seat.account.demand -= job.template.full
    client_id = job.notes.client_id
    state.remember_finished(job.id, job.phase, client_id and client_key(job.template.spec.queue, client_id))
    for dependent in state.dependents.pop(job.id, ()):
        if job.phase == "succeeded":
            dependent.notes.unmet -= 1
            state.review(dependent)
        else:
            state.review(dependent, Trouble("dependency", f"dependency {job.id} {job.phase}"))


def _settle(state: State, job: Job) -> None:
    """Its last pod is gone."""
    if job.seat:
        leave_seat(job, job.seat)
    if job.phase not in FINAL_PHASES:
        start_waiting(state, job)
        return
    del state.jobs[job.id]
    template = job.template
    template.jobs -= 1
    state.queue_sizes[template.spec.queue] -= 1
    if not template.jobs:
        del state.templates[template.packed]
        state.fraction_templates -= template.shapes[0].fraction > 0
        for group in (template.group, *template.groups.values()):
            state.uncounted.pop(group, None)
            del group.template  # or the two would wait for the collector


def rerank(state: State, job: Job, priority: int = 0, backoff_until: int | None = None) -> None:
    """Changes the job's priority or, if given, its back-off: both decide where it stands."""
    seat, notes = job.seat, job.notes
    if job.phase == WAITING:
        group_of(state, job).remove(job)
        state.uncounted[group_of(state, job)] = None
    elif job.phase == RUNNING and seat:
        unlist_running(job, seat)
        if notes.growth:
            for group in notes.growth:
                group.remove(job)
            notes.growth = ()
    if backoff_until is None:
        job.priority = priority
    else:
        job.noted().backoff_until = backoff_until
    if job.phase == WAITING:
        enter_group(state, job, group_of(state, job))
    elif job.phase == RUNNING and seat:
        list_running(job, seat)
        if job.template.grows:
            regroup_growth(state, job)
    state.at_rest = False
