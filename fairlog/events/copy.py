"""Copies history from one log to another, of either kind. Hashes cover no offsets, so records move byte for byte."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.address import open_log
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import Cursor, all_steps
from fairlog.events.log import READ_BYTES, Leadership, Log, Record, Stream
from fairlog.events.records import CycleAssembler

ELECTION_S = 15.0  # outlasts the place that a killed copy or scheduler keeps on Kafka
BATCH_RECORDS = 10_000


class Copied(NamedTuple):
    new_event_records: int
    new_cycles: int
    cycles: int  # that the target now holds
    hash: str  # of the last


def open_target(address: str, source: Log) -> Log:
    """Creates it if need be, marked as simulated if the source is."""
    with suppress(BadInput):
        return open_log(address)
    if not source.simulated:
        return open_log(address, create=True)
    if address.startswith("kafka://"):
        from fairlog.events.kafka import KafkaLog

        return KafkaLog(address, create=True, simulated=True)
    return open_log(address) if "://" in address else EmbeddedLog(Path(address).expanduser(), simulated=True)


def work_in(source: Log) -> int:
    """The count that a copy's progress reaches."""
    return source.end(Stream.EVENTS) + source.end(Stream.DECISIONS)


def copy_log(source: Log, target: Log, progress: Callable[[int], object] = lambda _: None) -> Copied:
    """The target must hold the start of the source's history, or nothing. It is a sound log at every moment.

    The source may be in use.
    """
    if source.identity == target.identity:
        raise BadInput("FROM and TO are the same log")
    if source.simulated != target.simulated:
        raise BadInput("only one of the two logs is simulated; name a new log as TO")
    with closing(target.stand()) as candidacy:
        if not (leadership := candidacy.elected(ELECTION_S)):
            raise BadInput(f"a scheduler or another copy is writing to {target.address}; stop it first")
        # In this order, so that every cycle copied has its events.
        ends = {stream: source.end(stream) for stream in (Stream.DECISIONS, Stream.EVENTS)}
        reached: dict[Stream, int] = {}

        def note(stream: Stream, offset: int) -> None:
            leadership.check()  # also while comparing, or Kafka would take a long comparison for a hang
            reached[stream] = offset
            progress(sum(reached.values()))

        new = {stream: _records(source, stream, end, note) for stream, end in ends.items()}
        kept = {stream: _skip_copied(records, target, stream) for stream, records in new.items()}
        events = _copy_events(new[Stream.EVENTS], target, leadership)
        cycles = _copy_cycles(new[Stream.DECISIONS], leadership, kept[Stream.DECISIONS])
    last = Cursor()
    for step in all_steps(target, "Checking the copy's hashes"):
        last = step.cursor
    return Copied(events, cycles, last.cycle, last.hash.hex())


def _records(log: Log, stream: Stream, end: int, note: Callable[[Stream, int], None] | None = None) -> Iterator[Record]:
    reached = 0
    with closing(log.reader(stream)) as reader:
        while reached < end and (records := reader.read()):
            reached = records[-1][0] + 1
            if note:
                note(stream, reached)
            yield from (record for record in records if record[0] < end)


def _skip_copied(records: Iterator[Record], target: Log, stream: Stream) -> int:
    """Takes from `records` those that the target has, and returns the offset after them there."""
    offset = -1
    for offset, value in _records(target, stream, target.end(stream)):
        if next(records, (0, None))[1] != value:
            raise BadInput(
                f"{target.address} holds another history, from record {offset} of {stream}; name a new log as TO"
            )
    return offset + 1


def _copy_events(records: Iterator[Record], target: Log, leadership: Leadership) -> int:
    count = 0
    for batch in _batches([record] for record in records):
        leadership.check()
        if target.append(Stream.EVENTS, [value for _, value in batch]) != batch[-1][0] + 1:
            raise LogUnavailable(f"something else is writing to {target.address}; stop it, and copy to a new log")
        count += len(batch)
    return count


def _copy_cycles(records: Iterator[Record], leadership: Leadership, after: int) -> int:
    count = 0

    def cycles() -> Iterator[list[Record]]:
        nonlocal count
        assembler, parts = CycleAssembler(), []
        for record in records:
            parts.append(record)
            for _ in assembler.feed([record]):
                count += 1
                yield parts
                parts = []

    for batch in _batches(cycles()):
        after = leadership.commit([value for _, value in batch], after)
    return count


def _batches(units: Iterator[list[Record]]) -> Iterator[list[Record]]:
    """Joins units into writes of a few megabytes, and splits none."""
    batch: list[Record] = []
    size = 0
    for unit in units:
        batch += unit
        size += sum(len(value) for _, value in unit)
        if size >= READ_BYTES or len(batch) >= BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
