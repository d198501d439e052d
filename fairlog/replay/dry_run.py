"""`submit --dry-run`: what the next cycle would do with some jobs. It writes nothing, not even a cache."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from fairlog.events.catalog import Row, typed
from fairlog.events.decisions import JobEnded, RequestRefused
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log
from fairlog.events.settings import Settings
from fairlog.events.specs import JobSpec
from fairlog.projections.states import followed
from fairlog.replay.explain.obstacle import describe, obstacles
from fairlog.replay.fates import Fate, fates
from fairlog.replay.line import measure
from fairlog.replay.narration import Name, names_in
from fairlog.replay.needs import needs_of
from fairlog.replay.rerun import suppose
from fairlog.replay.words import listing, places
from fairlog.scheduler.clock import wall_clock
from fairlog.scheduler.decide import decide
from fairlog.scheduler.model.jobs import WAITING
from fairlog.scheduler.state import State

DESCRIBED = 200  # kinds of waiting job that get their numbers, each of which costs a look at every node


class Verdict(NamedTuple):
    name: str
    verdict: str  # starts, waits, fails, rejected or duplicate
    nodes: tuple[str, ...]  # one for each pod
    victims: tuple[str, ...]  # the names of the jobs that would lose pods to it
    rule: str  # why it would wait, as in `waits.rule`
    reason: str  # a sentence
    needs: tuple[str, ...] = ()  # what has to exist, or be allowed, before it can run


def dry_run(log: Log, events: Sequence[Row]) -> list[Verdict]:
    """One for each `JobSubmitted` among the events, in their order. Requests that no cycle has read yet count too."""
    with followed(log) as follower:
        state = follower.preview(0 if log.simulated else wall_clock())
    refused = suppose(state, events)
    name = names_in(state)
    outcome = fates(decide(state))
    measure(state)
    waits: dict[object, tuple[str, str]] = {}
    verdicts, spec = [], cache(JobSpec.unpack)
    for place, event in enumerate(map(typed, events)):
        if not isinstance(event, JobSubmitted):
            continue
        fate = outcome.get(event.job_id, Fate())
        needs = needs_of(event, spec(event.spec), state.settings)
        if place in refused:
            refusal = RequestRefused._make(refused[place])
            earlier = f", as job {refusal.job_id}" if refusal.outcome == "duplicate" else ""
            verdicts.append(Verdict(event.name, refusal.outcome, (), (), "", f"{refusal.reason}{earlier}", needs))
        elif needs:
            verdicts.append(Verdict(event.name, "fails", (), (), "", needs[0], needs))
        elif ended := next((each for each in fate.decisions if isinstance(each, JobEnded)), None):
            verdicts.append(Verdict(event.name, "fails", (), (), "", ended.reason or f"it would be {ended.state}"))
        elif fate.nodes:
            verdicts.append(_starts(event.name, fate, name))
        else:
            verdicts.append(Verdict(event.name, "waits", (), (), *_waits(state, event.job_id, waits)))
    return verdicts


def without_a_log(jobs: Sequence[JobSubmitted], converted: Sequence[bool]) -> list[Verdict]:
    """A job of our own is judged alone. A converted one is being moved to a new log, so it must fit that too."""
    settings, spec = Settings.initial(), cache(JobSpec.unpack)
    needed = (needs_of(job, spec(job.spec), settings) for job in jobs)
    return [
        Verdict(job.name, "rejected", (), (), "", needs[0], needs)
        if needs and is_converted
        else Verdict(job.name, "valid", (), (), "", "There is no log to try it on.", needs)
        for job, needs, is_converted in zip(jobs, needed, converted, strict=True)
    ]


def _starts(job: str, fate: Fate, name: Name) -> Verdict:
    victims = tuple(map(name, dict.fromkeys(fate.victims)))
    if victims:
        cost = f", after evicting {listing(victims)}"
    else:
        cost = ", once pods that are stopping there are gone" if fate.is_held else " now, in free room"
    return Verdict(job, "starts", tuple(fate.nodes), victims, "", f"It would start on {places(fate.nodes)}{cost}.")


def _waits(state: State, job_id: str, known: dict[object, tuple[str, str]]) -> tuple[str, str]:
    job = state.jobs[job_id]
    key = job.template if job.phase == WAITING else job
    if key not in known:
        obstacle = obstacles(state, job)[0]
        numbers = describe(state, job, obstacle) if len(known) < DESCRIBED else []
        known[key] = obstacle.rule, " ".join([f"It would wait {obstacle.phrase(state)}.", *numbers])
    return known[key]
