"""Stores requests in a log of either kind."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from fairlog.errors import BadInput
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Log, Stream
from fairlog.events.records import ORIGIN_BITS, Batch, pack_batches
from fairlog.events.requests import Fault, limits
from fairlog.ingester.expand import Part
from fairlog.ingester.ingest import now_ms
from fairlog.ingester.submission import Submission, of_events

SENT_BYTES = 950_000  # a stock Kafka client refuses 1,000,000


class Receipt(NamedTuple):
    """Where some events were stored. A submission's receipts follow the order of its events."""

    source: str
    origins: range
    events_end: int = 0  # on the embedded log, the offset after them


class Publisher:
    def __init__(self, log: Log, sender: str) -> None:
        self.log = log
        self.sender = sender

    def publish(self, stream: Stream, requests: Sequence[dict[str, Any]]) -> list[Receipt]:
        """Returns once the raw events are durable. If one is bad, raises BadInput and stores none."""
        return self.store(of_events(requests, self.sender, stream))

    def store(self, submission: Submission, settle: Callable[[list[Receipt]], object] | None = None) -> list[Receipt]:
        """Kafka keeps no order between streams, so `settle` is called with the receipts so far at each change."""
        events, senders, _, _ = submission.expansion
        if not events:
            return []
        if not isinstance(self.log, EmbeddedLog):
            return self._produce(self.log, submission, settle)
        origins = range(submission.first_origin, submission.first_origin + len(events))
        records = pack_batches([Batch(now_ms(), "", list(origins), senders, events)])
        return [Receipt("", origins, self.log.append(Stream.EVENTS, records))]

    def _produce(
        self, log: Any, submission: Submission, settle: Callable[[list[Receipt]], object] | None
    ) -> list[Receipt]:
        runs = groupby(submission.expansion.parts, lambda part: submission.requests[part.request].stream)
        planned = [(stream, list(_messages(submission, list(parts)))) for stream, parts in runs]
        if submission.expansion.linked and sum(len(each) for stream, each in planned if stream == Stream.INBOX) > 1:
            raise BadInput(
                f"jobs that depend on each other must fit one Kafka message ({SENT_BYTES} bytes, "
                f"{limits.MESSAGE_EVENTS} jobs, no other stream's event between them); "
                "send them in parts, and name dependencies by client_id"
            )
        key = submission.sender.encode()  # one partition, so that one sender's requests keep their order
        receipts: list[Receipt] = []
        for stream, messages in planned:
            if receipts and settle:
                settle(receipts)
            places = log.produce(stream, [(key, value) for value, _ in messages])
            for (source, offset), (_, events) in zip(places, messages, strict=True):
                receipts.append(Receipt(source, range(offset << ORIGIN_BITS, (offset << ORIGIN_BITS) + events)))
        return receipts


def _messages(submission: Submission, parts: list[Part]) -> Iterator[tuple[bytes, int]]:
    """As few JSON lists as the limits allow, each with the number of events that it stands for."""
    values: list[bytes] = []
    sent = events = stored = 0
    for number, start, stop, size in parts:
        document = submission.documents[number]
        raw = {**document.data, "sender": submission.expansion.senders[start]}
        value = json.dumps(raw, separators=(",", ":"), default=as_json).encode()
        if len(value) > SENT_BYTES or size > limits.MESSAGE_STORED_BYTES:
            bound = f"{SENT_BYTES} bytes, or {limits.MESSAGE_STORED_BYTES // 1_000_000} MB with its array expanded"
            raise document.bad_input(Fault(f"too large for one Kafka message: the limit is {bound}"))
        if (
            sent + len(value) > SENT_BYTES
            or events + stop - start > limits.MESSAGE_EVENTS
            or stored + size > limits.MESSAGE_STORED_BYTES
        ):
            yield b"[%b]" % b",".join(values), events
            values, sent, events, stored = [], 0, 0, 0
        values.append(value)
        sent, events, stored = sent + len(value) + 1, events + stop - start, stored + size
    yield b"[%b]" % b",".join(values), events


def as_json(value: object) -> object:
    """What the models take from Python besides JSON's own types."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
