"""Turns one submission's checked requests into stored events: arrays expanded, ids given, dependencies resolved."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple, cast

import msgpack

from fairlog.events.catalog import Row
from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault
from fairlog.events.requests.raw import RawEvent, RawJobSubmitted, SingleEvent
from fairlog.ingester.dependencies import Target, find_links, in_order


def is_job_id(text: str) -> bool:
    return bool(re.fullmatch("j[0-9a-f]{16}", text))


def job_id(source: str, origin: int) -> str:
    """Anyone who knows where a submission landed can work out its job's id."""
    return "j" + hashlib.sha256(f"{source}:{origin}".encode()).hexdigest()[:16]


class Part(NamedTuple):
    """The events that one request became."""

    request: int
    start: int
    stop: int
    size: int  # in stored bytes


class Expansion(NamedTuple):
    events: list[Row]  # their origins count up from the first
    senders: list[str]
    parts: list[Part]  # in the order of `events`
    linked: bool  # some of its jobs depend on others of its jobs


def expand(
    requests: Sequence[RawEvent], source: str, first_origin: int, sender: str, max_events: int, max_bytes: int
) -> Expansion:
    """Raises Fault, whose location begins with the request's number. `sender` is for requests that name none."""
    links = find_links(requests)
    events: list[Row] = []
    senders: list[str] = []
    parts: dict[int, Part] = {}
    pack, total = msgpack.Packer().pack, 0

    def references(job: RawJobSubmitted, target: Target) -> Iterable[str]:
        # A client id also finds the earlier job, should this submission turn out to be a repeat.
        needed, start = cast(RawJobSubmitted, requests[target.request]), parts[target.request].start
        field = "client_id" if needed.client_id and needed.queue == job.queue else "job_id"
        return (getattr(events[start + index], field) for index in target.indexes)

    for number in in_order(len(requests), links):
        request, start, before = requests[number], len(events), total
        made: Iterable[Row]
        if isinstance(request, RawJobSubmitted):
            if number in links:
                inside = links[number]
                resolved = [entry for entry in request.depends_on if entry not in inside]
                resolved += (each for found in inside.values() for t in found for each in references(request, t))
                request = request.model_copy(update={"depends_on": tuple(dict.fromkeys(resolved))})
            made = request.to_events(job_id(source, origin) for origin in count(first_origin + start))
        else:
            made = [cast(SingleEvent, request).to_event()]
        for event in made:
            if (size := len(pack(event))) > limits.EVENT_BYTES:
                raise Fault(f"this takes {size} bytes to store, and the limit is {limits.EVENT_BYTES}", number)
            events.append(event)
            senders.append(request.sender or sender)
            total += size + len(senders[-1])
            if len(events) > max_events or total > max_bytes:
                bound = f"{max_events} events or {max_bytes // 1_000_000} MB"
                raise Fault(f"too much at once: with arrays expanded, the limit is {bound}", number)
        parts[number] = Part(number, start, len(events), total - before)
    return Expansion(events, senders, list(parts.values()), bool(links))
