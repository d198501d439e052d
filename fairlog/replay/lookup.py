"""Finds the job that a user names: by its id, by its name, or by the beginning of its id."""

from collections.abc import Iterable
from typing import NamedTuple

from fairlog.errors import BadInput
from fairlog.projections.query import Session
from fairlog.replay.narration import Name
from fairlog.replay.words import listing, when

SHORTEST_PREFIX = 4
SHOWN = 8
LONGEST_WORD = 1000

# Submissions alone, because the `jobs` view would work out the state of every job.
_MATCHES = f"""
SELECT job_id, coalesce(name, job_id) AS name, job AS number, cycle, epoch_ms(time) AS submitted_ms,
    CASE $word WHEN job_id THEN 0 WHEN name THEN 1 ELSE 2 END AS closeness
FROM stored.submissions
WHERE job_id = $word OR name = $word OR (length($word) >= {SHORTEST_PREFIX} AND starts_with(job_id, $word))
ORDER BY closeness, cycle > $cycle, cycle DESC, job DESC LIMIT {SHOWN + 1}
"""
_SIMILAR = """
SELECT name FROM (SELECT DISTINCT name FROM (FROM stored.submissions ORDER BY cycle DESC LIMIT 100000))
WHERE jaro_winkler_similarity(name, $word) > 0.8 ORDER BY jaro_winkler_similarity(name, $word) DESC, name LIMIT 3
"""


class UnknownJob(BadInput):
    """No cycle has read such a job."""


class Found(NamedTuple):
    job_id: str
    name: str
    number: int  # `job_number` in the views
    cycle: int  # that read its submission
    submitted_ms: int


def find_job(session: Session, word: str, cycle: int) -> Found:
    """Among the jobs that were submitted by that cycle."""
    if len(word) > LONGEST_WORD or not word.isprintable():
        raise BadInput("JOB: expected a job's id or name; `fairlog jobs` lists them")
    rows = session.run(_MATCHES, {"word": word, "cycle": cycle}).to_pylist()
    if not rows:
        similar = session.run(_SIMILAR, {"word": word})["name"].to_pylist()
        hint = f"did you mean {listing(similar, last='or')}? " if similar else ""
        raise UnknownJob(f"no job has the id or name {word}; {hint}`fairlog jobs` lists them")
    closest = [Found(*list(row.values())[:-1]) for row in rows if row["closeness"] == rows[0]["closeness"]]
    if not (found := [each for each in closest if each.cycle <= cycle]):
        job = closest[-1]
        raise BadInput(
            f"job {word} was not yet submitted at cycle {cycle}; "
            f"it is known from cycle {job.cycle}, at {when(job.submitted_ms)} UTC"
        )
    if len({each.job_id for each in found}) > 1:
        ids = "".join(f"\n  {each.job_id}  {each.name}  submitted {when(each.submitted_ms)}" for each in found[:SHOWN])
        more = "\n  and earlier ones, which `fairlog jobs` lists" * (len(found) > SHOWN)
        raise BadInput(f"{word} could mean several jobs; give one of their ids:{ids}{more}")
    return found[0]


def names_of(session: Session, job_ids: Iterable[str]) -> Name:
    names = {}
    if wanted := sorted(set(job_ids)):
        sql = "SELECT job_id, name FROM stored.submissions WHERE job_id IN (SELECT unnest($ids))"
        names = {row["job_id"]: row["name"] for row in session.run(sql, {"ids": wanted}).to_pylist()}
    return lambda job_id: names.get(job_id) or job_id
