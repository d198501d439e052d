"""Puts a job's explanation together: what it is doing, why, and how it came to that."""

from contextlib import closing

from fairlog.errors import BadInput
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobLeased, JobPreempted
from fairlog.events.history import open_records
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log, Stream
from fairlog.projections.lookup import UnknownJob, begins_id, find_job
from fairlog.projections.query import Session
from fairlog.replay.explain.explanation import Explanation
from fairlog.replay.explain.placement import explain_placement
from fairlog.replay.explain.preemption import explain_preemption
from fairlog.replay.explain.story import Story, story_lines
from fairlog.replay.explain.versus import explain_versus
from fairlog.replay.explain.waiting import explain_waiting
from fairlog.replay.timeline import Moment, Time, Timeline
from fairlog.replay.words import as_datetime, count, listing, places, span, when

SUBMITTED = tag_of(JobSubmitted)


def explain(
    log: Log, job: str, cycle: int | None = None, at: Time | None = None, versus: str | None = None
) -> Explanation:
    timeline, is_present = Timeline(log), cycle is None and at is None
    if is_present and not timeline.last and (unread := _unread(timeline, job)):
        return unread
    moment = timeline.locate(cycle, at)
    with Session(log) as session:
        try:
            story = Story(session, find_job(session.run, job, moment.cycle), moment)
        except UnknownJob:
            if is_present and (unread := _unread(timeline, job)):
                return unread
            raise
        rival = Story(session, find_job(session.run, versus, moment.cycle), moment) if versus is not None else None
        told = Explanation(story.job.job_id, story.job.name, story.state, moment.cycle, as_datetime(moment.time_ms))
        told.story = story.entries()
        later = [] if is_present else story.next_preemption()
    if rival:
        if rival.job == story.job:
            raise BadInput("--versus: name another job than the one to explain")
        told.versus, told.sections[f"Versus {rival.job.name}"] = explain_versus(timeline, moment, story, rival)
    status = _status(told, timeline, moment, story)
    told.summary = f"{_title(told.name, told.job_id)} {status}"
    told.sections[f"Its story, up to cycle {moment.cycle} (times in UTC)"] = story_lines(told.story)
    told.sections["Later"] = later
    return told


def _title(name: str, job_id: str) -> str:
    return f"Job {name} ({job_id})" if name not in ("", job_id) else f"Job {job_id}"


def _status(told: Explanation, timeline: Timeline, moment: Moment, story: Story) -> str:
    """Adds the sections, and returns the rest of the summary."""
    starts, preemptions = story.starts(), story.of(JobPreempted)
    told.preemptions = [
        {"cycle": cycle, "time": as_datetime(time_ms), "claimant": story.name(event.claimant_id)}
        | {key: value for key, value in event._asdict().items() if key not in ("job_id", "tag")}
        for cycle, time_ms, event in preemptions
    ]
    history = ""
    if preemptions:
        cycle, time_ms, event = preemptions[-1]
        last = f"{count(len(preemptions), 'time')}, last " if len(preemptions) > 1 else ""
        claimant = story.name(event.claimant_id)
        history = f" It was preempted {last}at {when(time_ms)} for {claimant}, by the {event.rule} rule."
        heading = f"Why it was preempted in cycle {cycle} (rule: {event.rule})"
        told.sections[heading] = explain_preemption(timeline, cycle, event)
    lasted = span(max(0, moment.time_ms - story.since_ms()))
    if story.state in ("pending", "queued"):
        state, _ = timeline.after(moment.cycle)
        phrase = explain_waiting(told, timeline.log, state, state.jobs[told.job_id], moment.time_ms)
        return f"is {story.state}, and has waited {lasted}. It waits {phrase}.{history}"
    nodes = [pod[-1] for pod in starts[-1].event.pods] if starts else []
    if starts and isinstance(starts[-1].event, JobLeased):
        told.placement, lines = explain_placement(timeline, starts[-1].cycle, starts[-1].event)
        told.sections[f"Why it was placed there in cycle {starts[-1].cycle}"] = lines
    if story.state == "running":
        return f"is running. It started on {places(nodes)} and has run for {lasted}.{history}"
    return _ending(story, nodes) + history


def _ending(story: Story, nodes: list[str]) -> str:
    end = story.states[-1]
    verb = {"cancelled": "was cancelled", "rejected": "was rejected"}.get(story.state, story.state)
    by = f" by {listing(dict.fromkeys(story.cancelled_by), last='or')}" * (
        story.state == "cancelled" and bool(story.cancelled_by)
    )
    reason = f": {end['reason']}" if end["reason"] and end["reason"] != story.state else ""
    ended = f"{verb}{by} at {when(end['time_ms'])}{reason}."
    if story.state == "rejected":
        return ended
    waited = span(max(0, end["time_ms"] - story.job.submitted_ms - story.ran_ms()))
    if not nodes:
        return f"{ended} It waited {waited} and never ran."
    last = "last " * (len(story.starts()) > 1)
    return f"{ended} It waited {waited} and ran for {span(story.ran_ms())}, {last}on {places(nodes)}."


def _unread(timeline: Timeline, word: str) -> Explanation | None:
    """A job that is stored, but that no cycle has read."""
    log, last = timeline.log, timeline.last
    with closing(log.reader(Stream.EVENTS, last.events_end if last else 0)) as reader:
        rows = (row for records in iter(reader.read, []) for _, batch in open_records(records) for row in batch.events)
        jobs = (row for row in rows if row[-1] == SUBMITTED)
        row = next((row for row in jobs if word == row[1] or begins_id(word, row[0])), None)
    if not row:
        return None
    cause = "the next cycle will" if log.has_scheduler() else "no scheduler is running, and `fairlog up` starts one"
    summary = f"{_title(row[1], row[0])} is stored, but no cycle has read it yet: {cause}."
    return Explanation(row[0], row[1], "stored", last.number if last else 0, as_datetime(timeline.now_ms), summary)
