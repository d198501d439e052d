"""Keeps what brokers will store, and aiokafka cannot cope with, from stopping every ingester for ever.

aiokafka raises each time it meets a header name that is not UTF-8, with no way past. It unpacks a batch to any size,
and Faust buffers thousands of messages however large. Here the rest of a batch that cannot be read arrives as values
that `ingest` rejects, and fetching waits while too many bytes are held.
"""

import gc
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import cramjam
from aiokafka.consumer import fetcher
from aiokafka.record import MemoryRecords

from fairlog.events.requests import limits
from fairlog.ingester.ingest import Unreadable

HELD_BYTES = 32_000_000
LARGE_BYTES = 16_000  # smaller values are not counted, since Faust bounds their number
_UNUSED = {"key": None, "headers": (), "timestamp": 0, "timestamp_type": 0, "checksum": None}


class _Large(bytearray):
    """Counts as held until it is emptied or dropped."""

    held: dict[int, int] = {}  # noqa: RUF012 (shared on purpose)

    def __init__(self, value: bytes) -> None:
        super().__init__(value)
        self.held[id(self)] = len(value)

    def release(self) -> None:
        self.clear()
        self.__del__()

    def __del__(self) -> None:
        self.held.pop(id(self), None)


def take(value: bytes | bytearray | None) -> bytes | None:
    """A message's value, once."""
    if isinstance(value, bytearray):
        value, large = bytes(value), value
        if isinstance(large, _Large):
            large.release()
    return value


def guard_fetches() -> None:
    """For the whole process."""
    fetcher.MemoryRecords = _Fetch
    for name in ("aiokafka.record.default_records", "aiokafka.record._crecords.default_records"):
        if module := sys.modules.get(name):
            for codec in ("gzip", "lz4", "zstd"):  # snappy cannot pack more than about twentyfold
                setattr(module, f"{codec}_decode", partial(_unpack, getattr(cramjam, codec)))


@cache
def _room() -> memoryview:
    return memoryview(bytearray(limits.KAFKA_BATCH_BYTES))


def _unpack(codec: Any, packed: bytes) -> bytes:
    return bytes(_room()[: codec.decompress_into(packed, _room())])


class _Fetch:
    def __init__(self, data: bytes) -> None:
        self._batches, self._is_new = MemoryRecords(data), True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batches, name)

    def has_next(self) -> bool:
        """What is left out is fetched again. A first answer of no would be taken for a record too large to fetch."""
        is_new, self._is_new = self._is_new, False
        if is_new or sum(_Large.held.copy().values()) < HELD_BYTES:
            return bool(self._batches.has_next())
        time.sleep(0.1)
        gc.collect()  # frees any messages that Faust dropped in a rebalance
        return False

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return batch if batch.is_control_batch else _Batch(batch)  # aiokafka reads a transaction's marker itself


class _Batch:
    def __init__(self, batch: Any) -> None:
        self._batch = batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        reached = self.base_offset
        try:
            for record in self._batch:
                reached, value = record.offset + 1, record.value
                value = _Large(value) if value and len(value) > LARGE_BYTES else value
                yield SimpleNamespace(offset=record.offset, value=value, **_UNUSED)
            return
        except UnicodeDecodeError:
            value = Unreadable(b"a header name in its Kafka batch is not UTF-8")
        except cramjam.DecompressionError:
            value = Unreadable(b"its Kafka batch does not unpack within the limit of %d bytes" % len(_room()))
        yield from (SimpleNamespace(offset=each, value=value, **_UNUSED) for each in range(reached, self.next_offset))
