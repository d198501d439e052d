"""Messages of the inbox and control streams become batches for `events`. No message can make this raise."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgpack

from fairlog.events.catalog import Row
from fairlog.events.inputs import InputRejected
from fairlog.events.log import Stream
from fairlog.events.records import ORIGIN_BITS, Batch, Heartbeat
from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault
from fairlog.events.requests.raw import parse_event
from fairlog.ingester.expand import expand
from fairlog.ingester.syntax import BadSyntax, parse_json

EVENTS_HELD = 2_000  # a small message can stand for a large array of jobs, so memory is bounded by events
_MSGPACK_STARTS = frozenset([*range(0x80, 0xA0), *range(0xDC, 0xE0)])  # a map or an array; never UTF-8's of { or [


class Message(NamedTuple):
    stream: Stream
    source: str  # one partition of one incarnation of a topic
    offset: int
    value: bytes | None  # None is a tombstone


class Unreadable(bytes):
    """In place of a value that could not be had, the reason."""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def ingest(messages: Iterable[Message], time_ms: int) -> Iterator[list[Batch]]:
    """A message is taken whole, or becomes one InputRejected. The same message always gives the same events.

    Each list has one batch for each source, control before inbox, and as many messages as EVENTS_HELD allows.
    """
    held: dict[str, tuple[list[int], list[str], list[Row]]] = {}
    count = 0

    def batches() -> list[Batch]:
        return [Batch(time_ms, source, *held[source]) for source in sorted(held) if held[source][0]]

    for message in messages:
        origins, senders, events = held.setdefault(message.source, ([], [], []))
        first = message.offset << ORIGIN_BITS
        if origins and first <= origins[-1]:
            continue  # a repeat, after a rebalance; the origins in a batch must rise
        new_events, new_senders = _events_of(message, first)
        origins += range(first, first + len(new_events))
        senders += new_senders
        events += new_events
        if (count := count + len(new_events)) >= EVENTS_HELD:
            yield batches()
            held, count = {}, 0
    if count:
        yield batches()


def _events_of(message: Message, first_origin: int) -> tuple[list[Row], list[str]]:
    value = message.value or b""
    try:
        if message.stream == Stream.CONTROL and Heartbeat.unpack(value):
            return [], []
        return _read(message, _decode(value), first_origin)
    except Fault as fault:
        reason = str(fault)
    except BadSyntax as error:
        reason = error.with_line()
    except Exception as error:
        # A fault of ours must not stop the stream at this message for ever. Its text could quote the message.
        reason = f"the ingester failed on this message ({type(error).__name__})"
    return [InputRejected(reason, hashlib.sha256(value).hexdigest())], [""]


def _decode(value: bytes) -> object:
    if isinstance(value, Unreadable):
        raise Fault(value.decode())
    if not value:
        raise Fault("the message is empty")
    if len(value) > limits.MESSAGE_BYTES:
        raise Fault(f"the message has {len(value)} bytes, and the limit is {limits.MESSAGE_BYTES}")
    try:
        if value[0] in _MSGPACK_STARTS:
            return msgpack.unpackb(value, max_array_len=limits.MESSAGE_EVENTS)
        text = value.decode("utf-8-sig")
    except ValueError:
        raise Fault("the message is neither JSON in UTF-8 nor msgpack within the limits") from None
    return parse_json(text)


def _read(message: Message, content: object, first_origin: int) -> tuple[list[Row], list[str]]:
    items = content if isinstance(content, list) else [content]
    if not 0 < len(items) <= limits.MESSAGE_EVENTS:
        raise Fault(f"a list must hold from 1 to {limits.MESSAGE_EVENTS} events")
    requests = []
    try:
        for number, item in enumerate(items):
            try:
                requests.append(parse_event(item, message.stream))
            except Fault as fault:
                raise fault.under(number) from None
        made = expand(requests, message.source, first_origin, "", limits.MESSAGE_EVENTS, limits.MESSAGE_STORED_BYTES)
    except Fault as fault:
        raise fault if items is content else Fault(fault.cause, *fault.location[1:]) from None
    return made.events, made.senders
