"""`decide`: one cycle's decisions, each applied as it is made. It reads no clock and nothing outside the state."""

from operator import itemgetter

from fairlog.events.catalog import Row, tag_of
from fairlog.events.decisions import (
    DeviceChosen,
    JobBlocked,
    JobEnded,
    JobLeased,
    JobsAdmitted,
    JobsWaiting,
    RoomReserved,
)
from fairlog.scheduler.actions import backfill, foreign, lifecycle
from fairlog.scheduler.actions.agenda import Agenda, Recorder
from fairlog.scheduler.actions.allocate import Round
from fairlog.scheduler.actions.enqueue import enqueue
from fairlog.scheduler.actions.holds import serve_holds
from fairlog.scheduler.actions.mix import learn_mix
from fairlog.scheduler.actions.resize.run import next_run, resize
from fairlog.scheduler.actions.waits import explain_waits
from fairlog.scheduler.apply.transitions import group_of
from fairlog.scheduler.model.jobs import WAITING
from fairlog.scheduler.state import State

POLICY_VERSION = 1  # raise it with any change that makes the same history give other decisions
SELF_CONTAINED = frozenset(
    map(tag_of, (DeviceChosen, JobBlocked, JobEnded, JobLeased, JobsAdmitted, JobsWaiting, RoomReserved))
)


def decide(state: State, recorder: Recorder | None = None) -> list[Row]:
    """Ends the cycle whose inputs have just been applied."""
    agenda = Agenda(state, recorder)
    lifecycle.review_jobs(agenda)
    learn_mix(agenda)
    time_has_come = state.rest_until is not None and state.rest_until <= state.now
    if agenda.rows or not state.at_rest or time_has_come:
        _schedule(agenda)
        state.at_rest = not agenda.rows and not state.deferred
        state.unfinished = not state.at_rest and _may_go_on(agenda)
        state.rest_until = _earliest(backfill.next_due(state), foreign.next_lapse(state))
        if state.has_elastic:
            state.rest_until = _earliest(state.rest_until, next_run(state))
    rows = state.refusals + agenda.rows if state.refusals else agenda.rows
    state.end_cycle()
    return rows


def next_deadline(state: State) -> int | None:
    """When a cycle is next needed if no event comes. None for never."""
    return state.now if state.unfinished else _earliest(state.rest_until, lifecycle.next_deadline(state))


def _may_go_on(agenda: Agenda) -> bool:
    """Whether another cycle could start more jobs at once. Evicting the pods just leased can wait until they report."""
    if agenda.is_full() or agenda.capped or len(agenda.state.pools) > 1:
        return True
    return not SELF_CONTAINED.issuperset(map(itemgetter(-1), agenda.rows))


def _earliest(*moments: int | None) -> int | None:
    return min([moment for moment in moments if moment is not None], default=None)


def _schedule(agenda: Agenda) -> None:
    state = agenda.state
    foreign.hold_for_foreign_pods(agenda)
    for pool in state.pools.values():
        pool.rescale()
    enqueue(agenda)
    rounds: dict[str, Round] = {}
    for name, pool in sorted(state.pools.items()):
        rounds[name] = Round(agenda, pool, rounds)
    for each in rounds.values():
        each.backfill.review()
    for job in state.deferred:
        if job.phase == WAITING and (group := group_of(state, job)).lines and not group.lines[0].seat.account.cordoned:
            any(rounds[line.seat.pool.name].serve(line.seat, group, job, may_go_alone=True) for line in group.lines)
    for each in rounds.values():
        serve_holds(each)
    for each in rounds.values():
        each.run()
    if state.has_elastic:
        resize(agenda, rounds)
    if not agenda.is_full():
        explain_waits(agenda, rounds)
    rounds.clear()  # each refers to this, and would wait for the collector
