"""Decides a cycle again, as it was or with other inputs, and compares what comes out."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import msgpack

from fairlog.events.catalog import EVENT_TYPES, Row
from fairlog.events.records import Batch
from fairlog.replay.narration import Name, job_of, narrate
from fairlog.scheduler.apply import apply_batches
from fairlog.scheduler.state import State

SUPPOSED = "supposed"  # the source and the sender of inputs that no log holds
COMPARED = 2_000  # decisions, from the first that differs


class Line(NamedTuple):
    """One decision that only one side made."""

    only_in: str  # record or rerun
    step: int  # among that side's decisions, from 1
    type: str
    job_id: str
    job: str
    text: str


def same(first: object, second: object) -> bool:
    """As the log would store them, so that a list, a tuple and an event's class are alike, but 1 and 1.0 are not."""
    return bool(msgpack.packb(first) == msgpack.packb(second))


def suppose(state: State, events: Sequence[Row]) -> dict[int, Row]:
    """Applies inputs in the cycle that has begun. Returns each `RequestRefused` by its input's place."""
    first, earlier = state.marks.get(SUPPOSED, -1) + 1, len(state.refusals)
    batch = Batch(state.now, SUPPOSED, range(first, first + len(events)), [SUPPOSED] * len(events), events)
    apply_batches(state, [(-1, batch)])
    refused = {row[1] - first: row for row in state.refusals[earlier:]}
    del state.refusals[earlier:]
    return refused


def difference(record: Sequence[Row], rerun: Sequence[Row], name: Name) -> list[Line]:
    old, new = [msgpack.packb(row) for row in record], [msgpack.packb(row) for row in rerun]
    start = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if sorted(old) == sorted(new):  # only the order differs, so each place is compared with the same place
        old, new = ([b"%d:%b" % each for each in enumerate(rows)] for rows in (old, new))
    matcher = SequenceMatcher(None, old[start : start + COMPARED], new[start : start + COMPARED], autojunk=False)
    lines = []
    for change, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        sides = (("record", record, old_from, old_to), ("rerun", rerun, new_from, new_to))
        for only_in, rows, low, high in sides if change != "equal" else ():
            for place in range(start + low, start + high):
                row = rows[place]
                job_id = job_of(row)
                lines.append(
                    Line(only_in, place + 1, EVENT_TYPES[row[-1]].name, job_id, name(job_id), narrate(row, name))
                )
    return lines
