"""The bytes of the log's records: batches of inputs, cycles, and heartbeats."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgpack

from fairlog.errors import LogDamaged
from fairlog.events.catalog import Row

FORMAT_VERSION = 1
RECORD_BYTES = 500_000  # half of what a stock Kafka broker takes
ORIGIN_BITS = 20  # an origin is its message's offset, shifted by this, plus the event's place in the message
FIRST_HASH = bytes(32)


class Batch(NamedTuple):
    """Inputs from one source, stamped at one time. The three sequences run in parallel.

    A named source (one partition of one incarnation of a topic) delivers at least once, so `apply` drops any event
    whose origin is not above the highest seen. The empty source delivers exactly once, and its origins only
    identify requests.
    """

    time_ms: int
    source: str
    origins: Sequence[int]
    senders: Sequence[str]
    events: Sequence[Row]


class Cycle(NamedTuple):
    """One step of history: apply `observed`, then the records of `events` up to `events_end`, then `decisions`."""

    number: int  # from 1
    time_ms: int
    events_end: int  # the offset after the last record read
    policy_version: int
    marks: Sequence[tuple[str, int]]  # each named source that it read from, with the highest origin so far
    observed: Sequence[Row]  # inputs that the scheduler itself noted: default settings, executors' silence
    decisions: Sequence[Row]


class Heartbeat(NamedTuple):
    executor: str
    cycle: int  # it runs no pod whose lease had ended by this cycle

    def pack(self) -> bytes:
        return HEARTBEAT_PREFIX + _pack(self)

    @classmethod
    def unpack(cls, value: bytes) -> "Heartbeat | None":
        """None for anything else that the control stream holds."""
        try:
            executor, cycle = msgpack.unpackb(value[1:]) if value.startswith(HEARTBEAT_PREFIX) else (None, None)
        except (ValueError, TypeError):
            return None
        return cls(executor, cycle) if isinstance(executor, str) and isinstance(cycle, int) else None


HEARTBEAT_PREFIX = b"\xc1"  # starts neither JSON nor msgpack


def _pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def _unpack(value: bytes, what: str) -> Any:
    try:
        version, content = msgpack.unpackb(value, use_list=False)
    except (ValueError, TypeError) as error:
        raise LogDamaged(f"{what} cannot be read: {error}") from None
    if version != FORMAT_VERSION:
        raise LogDamaged(f"{what} has format version {version!r}, not {FORMAT_VERSION}; upgrade fairlog to read it")
    return content


def pack_batches(batches: Sequence[Batch]) -> list[bytes]:
    """Records for the `events` stream, split so that none is much over RECORD_BYTES unless one event is."""
    record = _pack((FORMAT_VERSION, batches))
    if len(record) <= RECORD_BYTES:
        return [record]
    if len(batches) > 1:
        middle = len(batches) // 2
        return pack_batches(batches[:middle]) + pack_batches(batches[middle:])
    time_ms, source, origins, senders, events = batches[0]
    if len(events) == 1:
        return [record]
    step = max(1, len(events) * RECORD_BYTES // (len(record) + RECORD_BYTES) * 9 // 10)
    parts = (slice(start, start + step) for start in range(0, len(events), step))
    return [each for p in parts for each in pack_batches([Batch(time_ms, source, origins[p], senders[p], events[p])])]


def unpack_batches(offset: int, record: bytes) -> list[Batch]:
    try:
        return list(map(Batch._make, _unpack(record, f"record {offset} of events")))
    except TypeError:
        raise LogDamaged(f"record {offset} of events cannot be read: it holds no batches") from None


def chain_hash(previous: bytes, records: Iterable[bytes], body: bytes) -> bytes:
    """Covers the cycle before, the stored records that this one read, and its own body. No offset is part of it."""
    digest = hashlib.sha256(previous)
    for record in records:
        digest.update(len(record).to_bytes(4, "big"))
        digest.update(record)
    digest.update(body)
    return digest.digest()


def pack_cycle(cycle: Cycle, previous: bytes, records: Iterable[bytes]) -> tuple[bytes, list[bytes]]:
    """The cycle's hash, and its records for the `decisions` stream. Each says which part of how many it is."""
    body = _pack(cycle)
    digest = chain_hash(previous, records, body)
    starts = range(0, len(body), RECORD_BYTES)
    return digest, [
        _pack((FORMAT_VERSION, (cycle.number, part, len(starts), digest, body[start : start + RECORD_BYTES])))
        for part, start in enumerate(starts)
    ]


def stored_hash(offset: int, record: bytes) -> bytes:
    """The hash of the cycle that this record of `decisions` is part of."""
    return bytes(_unpack(record, f"record {offset} of decisions")[3])


class StoredCycle(NamedTuple):
    cycle: Cycle
    hash: bytes
    body: bytes
    next_offset: int  # in `decisions`


class CycleAssembler:
    """Joins records of `decisions` into cycles. It may start anywhere: the rest of a half-read cycle is skipped."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._started = False

    def feed(self, records: Iterable[tuple[int, bytes]]) -> Iterator[StoredCycle]:
        for offset, record in records:
            what = f"record {offset} of decisions"
            try:
                number, part, parts, digest, chunk = _unpack(record, what)
                if part and not self._started:
                    continue
                self._started = True
                if part != len(self._parts) or part >= parts:
                    raise LogDamaged(f"cycle {number} has lost a record, or its records are out of order")
                self._parts.append(chunk)
                if part + 1 < parts:
                    continue
                body, self._parts = b"".join(self._parts), []
                cycle = Cycle._make(msgpack.unpackb(body, use_list=False))
            except (ValueError, TypeError) as error:
                raise LogDamaged(f"{what} cannot be read: {error}") from None
            if cycle.number != number:
                raise LogDamaged(f"{what} is marked as cycle {number} but holds cycle {cycle.number}")
            yield StoredCycle(cycle, digest, body, offset + 1)
