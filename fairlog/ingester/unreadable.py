"""Keeps one message with a header name that is not UTF-8 from stopping every ingester for ever.

Brokers store such a message, and aiokafka raises each time it meets it, with no way past. Here it and the rest of its
producer's batch, which cannot be reached, arrive as bytes that `ingest` rejects.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record import MemoryRecords

_GARBAGE = {"key": None, "value": b"\xff", "headers": (), "timestamp": 0, "timestamp_type": 0, "checksum": None}


def pass_on_as_garbage() -> None:
    """For the whole process."""
    fetcher.MemoryRecords = lambda data: _Tolerant(MemoryRecords(data))


class _Tolerant:
    """Wraps a fetch's batches, and in turn each batch."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wrapped, name)

    def next_batch(self) -> "_Tolerant":
        return _Tolerant(self._wrapped.next_batch())

    def __iter__(self) -> Iterator[Any]:
        reached = self.base_offset
        try:
            for record in self._wrapped:
                reached = record.offset + 1
                yield record
        except UnicodeDecodeError:
            yield from (SimpleNamespace(offset=offset, **_GARBAGE) for offset in range(reached, self.next_offset))
