"""An operator's way past an input that makes the scheduler raise.

A cycle that reads both an input and an `InputSetAside` naming it sees an `InputWithheld` in its place. That follows
from the cycle's records alone, so every reader of history sees the same, and the stored bytes never change.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from fairlog.events.catalog import EVENT_TYPES, Row, tag_of
from fairlog.events.inputs import InputSetAside, InputWithheld, JobSubmitted
from fairlog.events.records import Batch

SET_ASIDE = tag_of(InputSetAside)
_KEPT = (SET_ASIDE, tag_of(InputWithheld))
_tag = itemgetter(-1)
Inputs = list[tuple[int, Batch]]  # each with the offset of its record


class Position(NamedTuple):
    record: int  # its offset in `events`
    place: int  # among that record's events, from 0

    def __str__(self) -> str:
        return f"{self.record}:{self.place}"


def positions(inputs: Inputs) -> Iterator[tuple[Position, int, int]]:
    """Each event's position, with the number of its batch in `inputs` and its index there."""
    last, place = -1, 0
    for number, (record, batch) in enumerate(inputs):
        place, last = place if record == last else 0, record
        for index in range(len(batch.events)):
            yield Position(record, place + index), number, index
        place += len(batch.events)


def has_request(inputs: Inputs) -> bool:
    for _, batch in inputs:  # noqa: SIM110 (every cycle comes through here, and a generator costs more)
        if SET_ASIDE in map(_tag, batch.events):
            return True
    return False


def honour_requests(inputs: Inputs) -> Inputs:
    events = [list(batch.events) for _, batch in inputs]
    asked = {row[:2] for rows in events for row in rows if row[-1] == SET_ASIDE}
    passed: dict[Row, tuple[list[Row], int]] = {}
    for position, number, index in positions(inputs):
        row = events[number][index]
        if row[-1] != SET_ASIDE:
            if position in asked:
                passed[position] = events[number], index
        elif row[:2] in passed:
            rows, place = passed[row[:2]]
            if (target := rows[place])[-1] not in _KEPT:
                job_id = target[0] if target[-1] == tag_of(JobSubmitted) else ""
                rows[place] = InputWithheld(job_id, type_of(target), row[2])
            events[number][index] = InputSetAside._make(row)._replace(in_time=True)
    return [(record, batch._replace(events=rows)) for (record, batch), rows in zip(inputs, events, strict=True)]


def type_of(row: Row) -> str:
    return EVENT_TYPES[row[-1]].name if row[-1] in EVENT_TYPES else "unknown"


def describe(row: Row) -> str:
    """Its type and what it is about. It trusts nothing else in the row, and shows no payload."""
    fields = EVENT_TYPES[row[-1]].layout._fields if row[-1] in EVENT_TYPES else ()
    about = {key: value for key, value in zip(fields, row, strict=False) if key in ("job_id", "name") and value}
    return " ".join([type_of(row), *(f"{key}={value}" for key, value in about.items())])
