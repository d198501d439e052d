"""Finds the jobs and nodes that a user names."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fairlog.cli.job_output import JobNames
from fairlog.cli.namesakes import SUBMITTED, Namesake, grouped, unread
from fairlog.cli.output import rows_of, say
from fairlog.errors import BadInput
from fairlog.events.decisions import JobEnded
from fairlog.events.log import Log
from fairlog.executors.tail import News, Source, tail
from fairlog.projections.lookup import Run, UnknownJob, ambiguous, begins_id, find_jobs
from fairlog.projections.states import followed
from fairlog.scheduler.model.jobs import FINAL_PHASES
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    from fairlog.ingester.client import Client
    from fairlog.ingester.http import Server

Origin: TypeAlias = "Log | Server"  # a server knows only what a cycle has read

PODS = """
    SELECT jobs.job_id, name, state, reason, lease, opens_attempt, task, pod_index, node, coalesce(stop_reason, outcome)
    FROM jobs LEFT JOIN (stored.pod_leases LEFT JOIN stored.pod_ends USING (job, lease)) ON job = job_number
    WHERE jobs.job_id IN (SELECT unnest($ids)) ORDER BY job_number, lease
"""
KINDS = "SELECT DISTINCT namespace, job_set, labels::VARCHAR FROM jobs WHERE finished_at IS NULL"
CLIENT_IDS = "SELECT DISTINCT client_id FROM stored.submissions WHERE client_id IN (SELECT unnest($words))"
ENDED = """
    SELECT job_id FROM jobs WHERE job_id IN (SELECT unnest($ids))
    GROUP BY job_id HAVING bool_and(finished_at IS NOT NULL)
"""


class Named(NamedTuple):
    job_id: str
    name: str


class Past(NamedTuple):
    job: JobNames
    attempts: list[list[Source]]
    endings: dict[Source, str]  # of the pods that are gone, as in `leases.end_reason`
    state: str = "queued"
    end: JobEnded | None = None


def origin_of(client: "Client") -> Origin:
    return getattr(client, "server", None) or client.log


def caller_of(log: "Origin") -> str:
    from fairlog.ingester.submission import os_user

    return os_user() if isinstance(log, Log) else str(log.get("me")["name"])


def check_nodes(log: "Origin", names: Sequence[str]) -> None:
    known = _preview(log).nodes if isinstance(log, Log) else {row[0] for row in select(log, "SELECT node FROM nodes")}
    if unknown := next((name for name in names if name not in known), None):
        raise BadInput(f"there is no node named {unknown}; `fairlog nodes` lists them")


def check_selector(log: "Origin", selector: dict[str, Any]) -> None:
    """The scheduler accepts a selector that chooses nothing, so a misspelt one would pass for a success."""
    queues: Collection[str]
    if isinstance(log, Log):
        state = _preview(log)
        queues = state.settings.queues
        kinds = {(job.template.spec.namespace, job.notes.job_set, job.notes.labels) for job in state.jobs.values()}
    else:
        queues = {row[0] for row in select(log, "SELECT queue FROM queues")}
        kinds = {(row[0], row[1], tuple(json.loads(row[2]).items())) for row in select(log, KINDS)}
    if (queue := selector.get("queue")) and queue not in queues:
        raise BadInput(f"--queue: there is no queue named {queue}; `fairlog queues` lists them")
    if (name := selector.get("namespace")) and all(namespace != name for namespace, _, _ in kinds):
        say(f"note: no unfinished job is in namespace {name}")
    if (name := selector.get("job_set")) and all(job_set != name for _, job_set, _ in kinds):
        say(f"note: no unfinished job is in job set {name}")
    for label in selector.get("labels", {}).items():
        if all(label not in labels for _, _, labels in kinds):
            say(f"note: no unfinished job has the label {'='.join(label)}")


def unfinished_ids(log: "Origin", words: Sequence[str]) -> list[str]:
    """A name means the one unfinished job or array that has it. What has ended is left out, with a word to the user."""
    unfinished, ids = _unfinished(log), list[str]()
    for word in words:
        if len(found := _matching(log, word, unfinished)) > 1:
            raise ambiguous(word, [_described(word, each) for each in found])
        if found:
            ids += found[0].job_ids
        else:
            _recorded(log, word)
            say(f"job {word} has already ended")
    return ids


def find_ids(log: "Origin", words: Sequence[str]) -> list[str]:
    """A name means the unfinished jobs that have it, or else the latest job that had it. An array counts whole."""
    unfinished, ids = _unfinished(log), list[str]()
    for word in words:
        found = _matching(log, word, unfinished)
        if any(each.is_array for each in found):
            found = [each for each in _namesakes(log, word, unfinished) if unfinished.keys() & each.job_ids]
        ids += [job_id for each in _own(log, found) for job_id in each.job_ids] or latest(log, word).job_ids
    return ids


def dependencies(log: "Origin", words: Sequence[str]) -> list[str]:
    """The scheduler knows ids and client ids, so a name becomes the ids of the latest job or array that had it."""
    taken = {row[0] for row in select(log, CLIENT_IDS, words=list(words))}
    entries = list[str]()
    for word in words:
        try:
            entries += [word] if word in taken else latest(log, word).job_ids
        except UnknownJob:
            entries.append(word)
    return entries


def news_of(
    log: Origin,
    names: dict[str, JobNames],
    sources: Iterable[Source],
    unfinished: Iterable[str],
    decisions_offset: int,
    wanted: Callable[[Source], bool] = lambda _: True,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[News]:
    """See `tail`. A server numbers tasks as their pods appear, so `names` is kept up to date."""
    if isinstance(log, Log):
        return tail(log, sources, unfinished, decisions_offset, wanted, meanwhile)
    from fairlog.cli import remote

    return remote.tail(log, names, sources, unfinished, wanted, meanwhile)


def latest(log: "Origin", word: str) -> Namesake:
    found, *earlier = _own(log, _recorded(log, word))
    if earlier:
        say(f"several jobs are named {word}; this is the latest, {_described(word, found)}")
    return found


def pasts_of(log: "Origin", job_ids: Collection[str]) -> dict[str, Past]:
    """Each job's pods so far, and its end if it has one."""
    if not job_ids:
        return {}
    # Only the state names the tasks that have had no pod yet, and it is slow to load.
    live = []
    if isinstance(log, Log) and set(job_ids) - {job_id for (job_id,) in select(log, ENDED, ids=list(job_ids))}:
        live = [job for job in map(_preview(log).jobs.get, job_ids) if job]
    pasts = {job.id: Past(JobNames(job.name, [each.name for each in job.template.spec.tasks]), [], {}) for job in live}
    rows = select(log, PODS, ids=list(job_ids))
    for job_id, name, state, reason, lease, opens_attempt, task, place, node, ending in rows:
        end = None if state in ("pending", "queued", "running") else JobEnded(job_id, state, reason or "")
        past = pasts[job_id] = pasts.get(job_id, Past(JobNames(name, []), [], {}))._replace(state=state, end=end)
        if lease is None:
            continue
        if (task := task or "") not in past.job.tasks:
            past.job.tasks.append(task)
        if opens_attempt:
            past.attempts.append([])
        past.attempts[-1].append(Source(job_id, lease, past.job.tasks.index(task), place, node))
        if ending:
            past.endings[past.attempts[-1][-1]] = ending
    return pasts


def _preview(log: Log) -> State:
    with followed(log) as follower:
        return follower.preview()


def _unfinished(log: "Origin") -> dict[str, Named]:
    """With those that are stored but not yet checked."""
    if not isinstance(log, Log):
        rows = select(log, "SELECT job_id, name FROM jobs WHERE finished_at IS NULL ORDER BY job_number")
        return {row[0]: Named(*row) for row in rows}
    return {job.id: Named(job.id, job.name) for job in _preview(log).jobs.values() if job.state not in FINAL_PHASES}


def _recorded(log: "Origin", word: str) -> list[Namesake]:
    """At least one, latest first."""
    unfinished = _unfinished(log) if isinstance(log, Log) and any(unread(log, word)) else ()
    if word.isprintable() and (found := _namesakes(log, word, unfinished)):
        return found
    try:
        return [_only(word, [Named(job.job_id, job.name) for job in find_jobs(_runner(log), word)])]
    except UnknownJob:
        if not (found := _matching(log, word, _unfinished(log))):
            raise
        return found


def _matching(log: "Origin", word: str, jobs: dict[str, Named]) -> list[Namesake]:
    """Of these jobs, the one with this id, or else those with this name, or else the one whose id begins so."""
    if word in jobs:
        return [_only(word, [jobs[word]])]
    is_in_use = any(job.name.startswith(word) for job in jobs.values())
    named = _own(log, _namesakes(log, word, jobs)) if is_in_use else []
    left = (each._replace(job_ids=[job_id for job_id in each.job_ids if job_id in jobs]) for each in named)
    if found := [each for each in left if each.job_ids]:
        return found
    begun = [job for job in jobs.values() if begins_id(word, job.job_id)]
    return [_only(word, begun)] if begun else []


def _namesakes(log: "Origin", word: str, unfinished: Collection[str]) -> list[Namesake]:
    """With those that are stored but not yet checked. These are read first, since a cycle may take them meanwhile."""
    stored = [row for row in unread(log, word) if row[0] in unfinished] if isinstance(log, Log) else []
    return grouped(word, {row[0]: row for row in (*select(log, SUBMITTED, word=word), *stored)}.values())


def _own(log: "Origin", found: list[Namesake]) -> list[Namesake]:
    """People who share a log choose the same names, and each means their own jobs, even once those have ended."""
    if len({each.sender for each in found}) < 2:
        return found
    caller = caller_of(log)
    return [each for each in found if each.sender == caller] or found


def _only(word: str, jobs: Sequence[Named]) -> Namesake:
    if len({job.job_id for job in jobs}) > 1:
        raise ambiguous(word, [f"{job.job_id}  {job.name}" for job in jobs])
    return Namesake([jobs[0].job_id], "", False)


def _described(word: str, found: Namesake) -> str:
    others = f" and {len(found.job_ids) - 1:,} more of the array {word}" * (len(found.job_ids) > 1)
    return f"{found.job_ids[0]}{others}{found.sender and ' from '}{found.sender}"


def select(log: "Origin", sql: str, **parameters: object) -> Iterable[tuple[Any, ...]]:
    return rows_of(_runner(log)(sql, parameters))


def _runner(log: Origin) -> Run:
    from fairlog.projections.query import run_sql

    return partial(run_sql, log) if isinstance(log, Log) else log.sql
