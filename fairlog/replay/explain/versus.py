"""Why one job went before another."""

from functools import partial

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobLeased, JobPreempted, RoomHeld
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.explain.obstacle import NEXT_CYCLE, describe, obstacle_in, obstacles
from fairlog.replay.explain.rerunning import not_shown, when_served
from fairlog.replay.explain.story import Happening, Story
from fairlog.replay.line import Line, measure, parting, place_in_line, share, weight
from fairlog.replay.narration import grounds
from fairlog.replay.timeline import Moment, Timeline
from fairlog.replay.words import percent, side, span, when
from fairlog.scheduler.actions.guarantees import guarantors
from fairlog.scheduler.model.jobs import WAITING, Job
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

SERVED = (tag_of(JobLeased), tag_of(RoomHeld))
Finding = tuple[str, list[str]]  # what settled it, and the sentences


def explain_versus(timeline: Timeline, moment: Moment, own: Story, other: Story) -> tuple[Facts, list[str]]:
    contest = _overtaking(other, own) or _overtaking(own, other)
    served = [(turns[0], each) for each in (other, own) if (turns := _turns(each))]
    if not contest and not served:
        return _still_waiting(timeline, moment, own, other)
    turn, winner = contest or min(served, key=lambda each: each[0].cycle)
    if not contest and len(served) == 2 and served[0][0].cycle == served[1][0].cycle:
        ids = [row[0] for row in timeline.cycle(turn.cycle).decisions if row[-1] in SERVED]
        turn, winner = min(served, key=lambda each: ids.index(each[1].job.job_id))
    loser = own if winner is other else other
    how = "was given a hold" if isinstance(turn.event, RoomHeld) else "was placed"
    lines = [f"Job {winner.job.name} went first: it {how} in cycle {turn.cycle}, at {when(turn.time_ms)}."]
    taken = [each.event for each in loser.of(JobPreempted) if each.cycle == turn.cycle]
    if eviction := next((each for each in taken if each.claimant_id == winner.job.job_id), None):
        cause, more = "evicted", [f"It evicted {loser.job.name} by the {eviction.rule} rule: {grounds(eviction)}."]
    elif loser.job.cycle > turn.cycle:
        later = span(max(0, loser.job.submitted_ms - turn.time_ms))
        cause, more = "not_submitted", [f"Job {loser.job.name} came {later} later, in cycle {loser.job.cycle}."]
    else:
        found = when_served(timeline, turn.cycle, winner.job.job_id, partial(_contest, story=loser))
        cause, more = found or ("unknown", [not_shown(turn.cycle)])
    return _facts(other, winner, turn.cycle, cause), lines + more


def _facts(other: Story, first: Story | None, cycle: int, cause: str) -> Facts:
    return {"job_id": other.job.job_id, "first": first and first.job.job_id, "cycle": cycle, "cause": cause}


def _turns(story: Story) -> list[Happening]:
    """When each attempt won its room: at its hold if it had one, or else at its lease."""
    turns, starts = list[Happening](), story.starts()
    is_held = False
    for each in story.happenings:
        if isinstance(each.event, RoomHeld) and _state_at(story, each.cycle) != "running":
            turns.append(each)
            is_held = True
        elif each in starts:
            turns += [] if is_held or not isinstance(each.event, JobLeased) else [each]
            is_held = False
    return turns


def _state_at(story: Story, cycle: int) -> str:
    return str(next((row["state"] for row in reversed(story.states) if row["cycle"] <= cycle), ""))


def _overtaking(winner: Story, loser: Story) -> tuple[Happening, Story] | None:
    """The last time that one won room and left the other waiting."""
    turns = [turn for turn in _turns(winner) if _state_at(loser, turn.cycle) in ("pending", "queued")]
    preempted = {each.cycle for each in loser.happenings if getattr(each.event, "whole", False)}
    turns = [turn for turn in turns if turn.cycle not in preempted] or turns
    return (turns[-1], winner) if turns else None


def _contest(state: State, winner: Job, pool: Pool, story: Story) -> Finding:
    loser, name = state.jobs.get(story.job.job_id), story.job.name
    if not loser or loser.state not in ("pending", "queued"):
        was = state.job_state(story.job.job_id) or story.state
        return "not_waiting", [f"Job {name} was not waiting then: its state was {was}."]
    if loser.phase != WAITING or pool.name not in (loser.template.pools or ()):
        obstacle = obstacles(state, loser)[0]
        text = f"Job {name} was not in line in pool {pool.name}: it waited {obstacle.phrase(state)}."
        return obstacle.rule, [text, *describe(state, loser, obstacle)]
    obstacle = obstacle_in(state, loser, pool)
    first, cause, text = _order(pool, winner, loser)
    if pool.reservation and pool.reservation.job is winner:
        return "reservation", [
            f"It had the pool's reservation, after {span(state.now - state.blocked[winner])} blocked."
        ]
    if first is winner:
        blocked = [] if obstacle.rule == NEXT_CYCLE else [f"Job {name} also waited {obstacle.phrase(state)}."]
        return cause, [text, *blocked]
    if obstacle.rule == NEXT_CYCLE or any(turn.cycle == state.cycle for turn in _turns(story)):
        ahead = f"Job {name} could get room too, and comes first when the two are compared. {text}"
        return "passed_over", [ahead, _out_of_turn(state, pool, winner, loser)]
    return obstacle.rule, [
        f"Job {name} was ahead in line. {text}",
        f"But it could not start, and a job that cannot start blocks nobody: it waited {obstacle.phrase(state)}.",
        *describe(state, loser, obstacle),
    ]


def _out_of_turn(state: State, pool: Pool, winner: Job, loser: Job) -> str:
    if winner in state.deferred:
        return "But a gang that the cap on leases kept out goes first in the next cycle."
    sides = parting(pool.seat(loser.template), pool.seat(winner.template))
    if sides and (head := next(job for job in Line(pool) if sides[0] in pool.seat(job.template).account.path)) != loser:
        return (
            f"But each side is compared by its next job, and for {side(sides[0].name)} that was {head.name or head.id}."
        )
    return (
        "Unless it had been passed over earlier in the cycle, before some eviction made room, that breaks the order. "
        f"`fairlog replay show --cycle {state.cycle}` lists the steps."
    )


def _still_waiting(timeline: Timeline, moment: Moment, own: Story, other: Story) -> tuple[Facts, list[str]]:
    state, _ = timeline.after(moment.cycle)
    measure(state)
    jobs = [job for each in (own, other) if (job := state.jobs.get(each.job.job_id)) and job.phase == WAITING]
    shared = (
        [name for name in jobs[0].template.pools or () if name in (jobs[1].template.pools or ())] if jobs[1:] else []
    )
    if not shared:
        text = f"The scheduler has started neither, and they stand in no line together ({own.state} and {other.state})."
        return _facts(other, None, moment.cycle, "apart"), [text]
    first, cause, text = _order(state.pools[shared[0]], *jobs)
    facts = _facts(other, own if first is jobs[0] else other, moment.cycle, cause)
    return facts, [f"Neither has started. Job {first.name or first.id} is ahead in line.", text]


def _order(pool: Pool, a: Job, b: Job) -> tuple[Job, str, str]:
    """The one that is served first, the key of the order that settles it, and a sentence."""
    seats = {job: pool.seat(job.template) for job in (a, b)}
    within = {job: guarantors(seat, job.template.group) for job, seat in seats.items()}
    sides = dict(zip((a, b), parting(seats[a], seats[b]) or (), strict=False))
    levels = {job: each.level_at(each.use + job.template.need.amount) for job, each in sides.items()}
    lengths = {job: job.template.length for job, each in sides.items() if not each.children}
    first, second = sorted(
        (a, b), key=lambda j: (not within[j], -seats[j].priority, lengths.get(j, 0), levels.get(j, 0), place_in_line(j))
    )
    one, two = first.name or first.id, second.name or second.id
    if within[first] and not within[second]:
        queue = within[first][-1].name
        return first, "guarantee", f"Guarantees come first: {one} is within that of queue {queue}, {two} within none."
    if seats[first].priority != seats[second].priority:
        classes = (f"class {seats[job].class_name} (priority {seats[job].priority})" for job in (first, second))
        return first, "class", "The higher class comes first: {} against {}.".format(*classes)
    shorter = first, "time_limit", f"With short_jobs_first the shorter time limit comes first, and {one} has it."
    if lengths.get(first) != lengths.get(second):
        return shorter
    if levels.get(first) != levels.get(second):
        shares = (
            f"{side(sides[job].name)} would hold {percent(share(sides[job], job.template.need.amount))} "
            f"of the pool with {job.name or job.id}, at weight {weight(sides[job]):.4g}"
            for job in (first, second)
        )
        return first, "share", "The lower share over weight comes first: {}; {}.".format(*shares)
    if first.priority != second.priority:
        return (
            first,
            "priority",
            f"The higher priority comes first: {one} has {first.priority}, {two} {second.priority}.",
        )
    if first.template.length != second.template.length:
        return shorter
    return first, "submission", f"Class, share and priority are equal, and {one} was submitted before {two}."
