"""Reads back what a test wrote to a log."""

from contextlib import closing

from fairlog.events.catalog import typed
from fairlog.events.history import open_records
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Stream


def read_all(log, stream, offset=0):
    with closing(log.reader(stream, offset)) as reader:
        return [record for records in iter(reader.read, []) for record in records]


def values(log, stream, offset=0):
    return [value for _, value in read_all(log, stream, offset)]


def inputs(log):
    """The typed events of `events`, without the repeats that the scheduler drops."""
    marks, found = {}, []
    for _, batch in open_records(read_all(log, Stream.EVENTS)):
        for origin, event in zip(batch.origins, batch.events, strict=True):
            if not batch.source or origin > marks.get(batch.source, -1):
                marks[batch.source] = origin
                found.append(typed(event))
    return found


def job_names(log):
    return sorted(event.name for event in inputs(log) if isinstance(event, JobSubmitted))
