"""Finds the jobs and nodes that a user names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fairlog.cli.job_output import JobNames
from fairlog.cli.output import rows_of, say
from fairlog.errors import BadInput
from fairlog.events.decisions import JobEnded
from fairlog.events.log import Log
from fairlog.executors.tail import News, Source, tail
from fairlog.projections.lookup import Run, UnknownJob, ambiguous, begins_id, find_jobs
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.model.jobs import FINAL_PHASES
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    from fairlog.ingester.client import Client
    from fairlog.ingester.http import Server

Origin: TypeAlias = "Log | Server"  # a server knows only what a cycle has read

PODS = """
    SELECT jobs.job_id, name, state, reason, lease, opens_attempt, task, pod_index, node
    FROM jobs LEFT JOIN stored.pod_leases ON job = job_number
    WHERE jobs.job_id IN (SELECT unnest($ids)) ORDER BY job_number, lease
"""


class Named(NamedTuple):
    job_id: str
    name: str


class Past(NamedTuple):
    job: JobNames
    attempts: list[list[Source]]
    end: JobEnded | None = None


def origin_of(client: "Client") -> Origin:
    return getattr(client, "server", None) or client.log


def check_nodes(log: "Origin", names: Sequence[str]) -> None:
    known = _preview(log).nodes if isinstance(log, Log) else {row[0] for row in _select(log, "SELECT node FROM nodes")}
    if unknown := next((name for name in names if name not in known), None):
        raise BadInput(f"there is no node named {unknown}; `fairlog nodes` lists them")


def check_selector(log: Log, selector: dict[str, Any]) -> None:
    """The scheduler accepts a selector that chooses nothing, so a misspelt one would pass for a success."""
    state = _preview(log)
    if (queue := selector.get("queue")) and queue not in state.settings.queues:
        raise BadInput(f"--queue: there is no queue named {queue}; `fairlog queues` lists them")
    jobs = state.jobs.values()
    if (name := selector.get("namespace")) and all(job.template.spec.namespace != name for job in jobs):
        say(f"note: no unfinished job is in namespace {name}")
    if (name := selector.get("job_set")) and all(job.notes.job_set != name for job in jobs):
        say(f"note: no unfinished job is in job set {name}")
    for label in selector.get("labels", {}).items():
        if all(label not in job.notes.labels for job in jobs):
            say(f"note: no unfinished job has the label {'='.join(label)}")


def unfinished_ids(log: "Origin", words: Sequence[str]) -> list[str]:
    """A name means the one unfinished job that has it. A job that has ended is left out, with a word to the user."""
    unfinished, ids = _unfinished(log), []
    for word in words:
        if found := _matching(word, unfinished):
            ids.append(_only(word, found).job_id)
        else:
            _recorded(log, word)
            say(f"job {word} has already ended")
    return ids


def find_ids(log: "Origin", words: Sequence[str]) -> list[str]:
    """A name means the unfinished jobs that have it, or else the latest job that had it."""
    unfinished, ids = _unfinished(log), list[str]()
    for word in words:
        ids += [job.job_id for job in _matching(word, unfinished)] or [latest_id(log, word)]
    return ids


def news_of(
    log: Origin,
    names: dict[str, JobNames],
    sources: Iterable[Source],
    unfinished: Iterable[str],
    decisions_offset: int,
    wanted: Callable[[Source], bool] = lambda _: True,
) -> Iterator[News]:
    """See `tail`. A server numbers tasks as their pods appear, so `names` is kept up to date."""
    if isinstance(log, Log):
        return tail(log, sources, unfinished, decisions_offset, wanted)
    from fairlog.cli import remote

    return remote.tail(log, names, sources, unfinished, wanted)


def latest_id(log: "Origin", word: str) -> str:
    job, *earlier = _recorded(log, word)
    if earlier:
        say(f"several jobs are named {word}; this is the latest, {job.job_id}")
    return job.job_id


def pasts_of(log: "Origin", job_ids: Collection[str]) -> dict[str, Past]:
    """Each job's pods so far, and its end if it has one."""
    if not job_ids:
        return {}
    # Only the state names the tasks that have had no pod yet.
    live = (job for job in map(_preview(log).jobs.get, job_ids) if job) if isinstance(log, Log) else ()
    pasts = {job.id: Past(JobNames(job.name, [each.name for each in job.template.spec.tasks]), []) for job in live}
    for job_id, name, state, reason, lease, opens_attempt, task, place, node in _select(log, PODS, ids=list(job_ids)):
        past = pasts.setdefault(job_id, Past(JobNames(name, []), []))
        if state not in ("pending", "queued", "running"):
            pasts[job_id] = past._replace(end=JobEnded(job_id, state, reason or ""))
        if lease is None:
            continue
        if (task := task or "") not in past.job.tasks:
            past.job.tasks.append(task)
        if opens_attempt:
            past.attempts.append([])
        past.attempts[-1].append(Source(job_id, lease, past.job.tasks.index(task), place, node))
    return pasts


def _preview(log: Log) -> State:
    with closing(Follower(log)) as follower:
        return follower.preview()


def _unfinished(log: "Origin") -> dict[str, Named]:
    """With those that are stored but not yet checked."""
    if not isinstance(log, Log):
        rows = _select(log, "SELECT job_id, name FROM jobs WHERE finished_at IS NULL ORDER BY job_number")
        return {row[0]: Named(*row) for row in rows}
    return {job.id: Named(job.id, job.name) for job in _preview(log).jobs.values() if job.state not in FINAL_PHASES}


def _recorded(log: "Origin", word: str) -> list[Named]:
    """At least one, latest first."""
    try:
        found = [Named(job.job_id, job.name) for job in find_jobs(_runner(log), word)]
    except UnknownJob:
        if not (found := _matching(word, _unfinished(log))[::-1]):
            raise
    return found if word in found[0] else [_only(word, found)]


def _matching(word: str, jobs: dict[str, Named]) -> list[Named]:
    """The job with this id, or else all with this name, or else the one whose id begins so."""
    if exact := [jobs[word]] if word in jobs else [job for job in jobs.values() if job.name == word]:
        return exact
    begun = [job for job in jobs.values() if begins_id(word, job.job_id)]
    return begun and [_only(word, begun)]


def _only(word: str, jobs: Sequence[Named]) -> Named:
    if len(jobs) > 1:
        raise ambiguous(word, [f"{job.job_id}  {job.name}" for job in jobs])
    return jobs[0]


def _select(log: "Origin", sql: str, **parameters: object) -> Iterable[tuple[Any, ...]]:
    return rows_of(_runner(log)(sql, parameters))


def _runner(log: Origin) -> Run:
    from fairlog.projections.query import run_sql

    return partial(run_sql, log) if isinstance(log, Log) else log.sql
