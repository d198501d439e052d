"""The jobs and arrays that have been submitted under one name."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from fairlog.events.catalog import tag_of
from fairlog.events.history import open_records
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log, Stream
from fairlog.events.specs import array_name, unpack_payload

# Its rows, oldest first, are what `grouped` takes.
SUBMITTED = """
    SELECT job_id, name, sender, epoch_ms(time) FROM stored.submissions
    WHERE (name = $word OR array_name = $word) AND NOT EXISTS (FROM stored.submissions WHERE job_id = $word)
    ORDER BY cycle, abs(job)
"""


class Namesake(NamedTuple):
    """One job, or the jobs of one array."""

    job_ids: list[str]
    sender: str
    is_array: bool


def grouped(word: str, rows: Iterable[tuple[Any, ...]]) -> list[Namesake]:
    """Latest first. An array's jobs were all sent at one time."""
    found: dict[object, Namesake] = {}
    for job_id, name, sender, time_ms in rows:
        key = job_id if name == word else (sender, time_ms)
        found.setdefault(key, Namesake([], sender, name != word)).job_ids.append(job_id)
    return list(found.values())[::-1]


def unread(log: Log, word: str) -> Iterator[tuple[Any, ...]]:
    """Rows like those of SUBMITTED, for the jobs that no cycle has read."""
    from fairlog.replay.timeline import Timeline

    last, tag = Timeline(log).last, tag_of(JobSubmitted)
    with closing(log.reader(Stream.EVENTS, last.events_end if last else 0)) as reader:
        for batch in (batch for records in iter(reader.read, []) for _, batch in open_records(records)):
            for sender, row in zip(batch.senders, batch.events, strict=True):
                job = JobSubmitted._make(row) if row[-1] == tag and row[1].startswith(word) else None
                if job and word in (job.name, array_name(job.name, unpack_payload(job.payload))):
                    yield job.job_id, job.name, sender, batch.time_ms
