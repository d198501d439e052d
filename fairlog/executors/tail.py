"""Reads the output of jobs, learning of their pods and their ends from `decisions` alone."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from fairlog.errors import LogUnavailable
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobEnded, JobLeased, JobPreempted, JobResized, JobRetried
from fairlog.events.inputs import lease_id
from fairlog.events.log import Log, Stream
from fairlog.events.records import CycleAssembler
from fairlog.executors.output import AnyOutput

POLL_S = 0.05
LINGER_S = 30.0  # the longest wait for the last words of a pod whose job was cancelled or has failed
_NEWS = {tag_of(each): each for each in (JobLeased, JobEnded, JobPreempted, JobResized, JobRetried)}


class Source(NamedTuple):
    job_id: str
    lease: int
    task: int
    place: int  # in its task
    node: str


class Found(NamedTuple):
    """Comes before any output of this pod, or of one that was leased with it."""

    source: Source


class Written(NamedTuple):
    source: Source
    data: bytes  # empty once, when the pod has no more
    skipped: int = 0  # bytes before these that were not kept


class Missing(NamedTuple):
    """No output of this pod can be had: none is kept, or its executor does not answer."""

    source: Source


News = Found | Written | Missing | JobEnded | JobPreempted | JobResized | JobRetried | LogUnavailable


def tail(
    log: Log,
    sources: Iterable[Source],
    unfinished: Iterable[str] = (),
    decisions_offset: int = 0,
    wanted: Callable[[Source], bool] = lambda _: True,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[News]:
    """What `sources` have written, then all news of the `unfinished` jobs from that offset until they have ended.

    A job's end comes after its output. An outage of the log is news, once, and is waited out.
    `meanwhile` is called between looks at the log.
    """
    with closing(AnyOutput(log)) as output:
        yield from _tail(log, output, sources, set(unfinished), decisions_offset, wanted, meanwhile)


def _tail(
    log: Log,
    output: AnyOutput,
    sources: Iterable[Source],
    awaited: set[str],
    decisions_offset: int,
    wanted: Callable[[Source], bool],
    meanwhile: Callable[[], None],
) -> Iterator[News]:
    offsets = dict.fromkeys(sources, 0)
    known = set(offsets)
    yield from map(Found, offsets)
    ends: dict[str, JobEnded] = {}
    linger_until: dict[str, float] = {}

    def read(source: Source) -> Iterator[News]:
        lease = lease_id(source.job_id, source.lease)
        while (chunk := output.read(source.node, lease, offsets[source])) and chunk.data:
            yield Written(source, chunk.data, max(0, chunk.offset - offsets[source]))
            offsets[source] = chunk.offset + len(chunk.data)
            if source.job_id in awaited:
                return  # so that a talkative pod does not starve the others
        lingering = chunk and time.monotonic() < linger_until.get(source.job_id, 0)
        if (chunk and chunk.ended) or not (source.job_id in awaited or lingering):
            del offsets[source]
            yield Written(source, b"") if chunk else Missing(source)

    if not awaited:
        for source in list(offsets):
            yield from read(source)
        return
    assembler, reached = CycleAssembler(), True
    with closing(log.reader(Stream.DECISIONS, decisions_offset)) as reader:
        while True:
            wrote = False
            try:
                for source in list(offsets):
                    for news in read(source):
                        wrote = True
                        yield news
                reading = {source.job_id for source in offsets}
                yield from (ends.pop(job_id) for job_id in list(ends) if job_id not in reading)
                if not (offsets or awaited):
                    return
                records, reached = reader.read(0 if wrote else POLL_S), True
            except LogUnavailable as error:
                if reached:
                    yield error
                records, reached = [], False
                time.sleep(POLL_S)
            for cycle, *_ in assembler.feed(records):
                for row in cycle.decisions:
                    if row[-1] not in _NEWS or row[0] not in awaited:
                        continue
                    decision = _NEWS[row[-1]]._make(row)
                    if isinstance(decision, JobEnded):
                        awaited.remove(decision.job_id)
                        ends[decision.job_id] = decision
                        linger_until[decision.job_id] = time.monotonic() + LINGER_S
                    elif isinstance(decision, JobLeased):
                        for source in (Source(decision.job_id, *pod) for pod in decision.pods):
                            if source not in known and wanted(source):
                                offsets[source] = 0
                                yield Found(source)
                    else:
                        yield decision
            meanwhile()
