"""Finds the job that a user names: by its id, by its name, or by the beginning of its id."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fairlog.errors import BadInput
from fairlog.projections.moments import to_timestamp

if TYPE_CHECKING:
    import pyarrow

Run = Callable[[str, dict[str, Any]], "pyarrow.Table"]  # a query and its parameters, as for `Session.run`
SHORTEST_PREFIX = 4
SHOWN = 8
LONGEST_WORD = 1000
EVER = 2**63 - 1  # as a cycle's number

# Submissions alone, because the `jobs` view would work out the state of every job.
_MATCHES = f"""
SELECT job_id, coalesce(name, job_id) AS name, job AS number, cycle, epoch_ms(time) AS submitted_ms,
    CASE $word WHEN job_id THEN 0 WHEN name THEN 1 ELSE 2 END AS closeness
FROM stored.submissions
WHERE job_id = $word OR name = $word OR (length($word) >= {SHORTEST_PREFIX} AND starts_with(job_id, $word))
ORDER BY closeness, cycle > $cycle, cycle DESC, job DESC LIMIT {SHOWN + 1}
"""
_PREEMPTED = """
SELECT victim_job_number AS number, max(time) AS time FROM preemptions
WHERE victim_job_number IN (SELECT unnest($numbers)) AND cycle <= $cycle GROUP BY ALL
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


def find_job(run: Run, word: str, cycle: int = EVER) -> Found:
    """The only one, among the jobs that were submitted by that cycle."""
    found = find_jobs(run, word, cycle)
    if len({each.job_id for each in found}) > 1:
        rows = run(_PREEMPTED, {"numbers": [each.number for each in found], "cycle": cycle}).to_pylist()
        preempted = {row["number"]: f", last preempted {row['time']:%Y-%m-%d %H:%M:%S}" for row in rows}
        lines = [
            f"{each.job_id}  {each.name}  submitted {_when(each)}{preempted.get(each.number, '')}" for each in found
        ]
        raise ambiguous(word, lines)
    return found[0]


def find_jobs(run: Run, word: str, cycle: int = EVER) -> list[Found]:
    """The latest few with this id, or else this name, or else an id that begins so. At least one, latest first."""
    if not isinstance(word, str) or len(word) > LONGEST_WORD or not word.isprintable():
        raise BadInput("JOB: expected a job's id or name; `fairlog jobs` lists them")
    rows = run(_MATCHES, {"word": word, "cycle": cycle}).to_pylist()
    if not rows:
        similar = run(_SIMILAR, {"word": word})["name"].to_pylist()
        hint = f"did you mean {' or '.join(similar)}? " if similar else ""
        raise UnknownJob(f"no job has the id or name {word}; {hint}`fairlog jobs` lists them")
    closest = [Found(*list(row.values())[:-1]) for row in rows if row["closeness"] == rows[0]["closeness"]]
    if not (found := [each for each in closest if each.cycle <= cycle]):
        job = closest[-1]
        known = f"it is known from cycle {job.cycle}, at {_when(job)} UTC"
        raise BadInput(f"job {word} was not yet submitted at cycle {cycle}; {known}")
    return found


def begins_id(word: str, job_id: str) -> bool:
    """For jobs that no cycle has read, which are in no view."""
    return word == job_id or (len(word) >= SHORTEST_PREFIX and job_id.startswith(word))


def ambiguous(word: str, jobs: Sequence[str]) -> BadInput:
    """Each of `jobs` is a line that begins with an id."""
    lines = [*jobs[:SHOWN], *["and others, which `fairlog jobs` lists"] * (len(jobs) > SHOWN)]
    return BadInput("\n  ".join([f"{word} could mean several jobs; give one of their ids:", *lines]))


def _when(job: Found) -> str:
    return to_timestamp(job.submitted_ms).isoformat(" ", "seconds")
