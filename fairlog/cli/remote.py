"""Follows jobs' output through a server."""

import base64
import time
from collections.abc import Callable, Iterable, Iterator

from fairlog.cli.job_output import JobNames
from fairlog.cli.lookup import Past, pasts_of
from fairlog.errors import LogUnavailable
from fairlog.events.decisions import JobEnded, JobPreempted, JobRetried
from fairlog.executors.tail import LINGER_S, Found, Missing, News, Source, Written
from fairlog.ingester.http import Server

POLL_S = 0.25


def tail(
    server: Server,
    names: dict[str, JobNames],
    sources: Iterable[Source],
    unfinished: Iterable[str],
    wanted: Callable[[Source], bool],
    meanwhile: Callable[[], None],
) -> Iterator[News]:
    """As `executors.tail` does, but by asking again and again."""
    offsets, awaited, reached = dict.fromkeys(sources, 0), set(unfinished), True
    ends, linger_until = dict[str, JobEnded](), dict[str, float]()
    seen = {(each.job_id, each.lease) for each in offsets}
    told: set[Source] = set()  # the first pod of each attempt whose end has been told
    first = {each.job_id: each.lease for each in reversed(offsets)}  # attempts before these were not asked for
    yield from map(Found, offsets)

    def read(source: Source) -> Iterator[News]:
        while True:
            query = {"lease": source.lease, "offset": offsets[source], "encoding": "base64"}
            chunk = server.get("jobs", source.job_id, "output", **query)
            if not chunk["data"]:
                break
            yield Written(source, base64.b64decode(chunk["data"]), max(0, chunk["offset"] - offsets[source]))
            offsets[source] = chunk["next_offset"]
        lingering = chunk["kept"] and time.monotonic() < linger_until.get(source.job_id, 0)
        if chunk["ended"] or not (source.job_id in awaited or lingering):
            del offsets[source]
            yield Written(source, b"") if chunk["kept"] else Missing(source)

    while True:
        try:
            for job_id, past in pasts_of(server, awaited).items():
                names[job_id].tasks[:] = past.job.tasks
                over = len(past.attempts) - (past.state not in ("pending", "queued"))
                for number, attempt in enumerate(past.attempts):
                    if attempt[-1].lease < first.get(job_id, 0):
                        continue
                    for source in attempt:
                        if (job_id, source.lease) not in seen and wanted(source):
                            seen.add((job_id, source.lease))
                            offsets[source] = 0
                            yield Found(source)
                    if number < over and attempt[0] not in told and all(each in past.endings for each in attempt):
                        told.add(attempt[0])
                        yield _setback(job_id, past, attempt)
                if past.end:
                    awaited.remove(job_id)
                    ends[job_id], linger_until[job_id] = past.end, time.monotonic() + LINGER_S
            for source in list(offsets):
                yield from read(source)
            reached = True
        except LogUnavailable as error:
            if not awaited:
                raise
            if reached:
                yield error
            reached = False
        reading = {source.job_id for source in offsets}
        yield from (ends.pop(job_id) for job_id in list(ends) if job_id not in reading)
        if not (offsets or awaited):
            return
        meanwhile()
        time.sleep(POLL_S)


def _setback(job_id: str, past: Past, attempt: list[Source]) -> News:
    endings = sorted({past.endings[each] for each in attempt} - {"succeeded"})
    if endings == ["preempted"]:
        return JobPreempted(job_id, tuple(each.lease for each in attempt), True, "", "")
    return JobRetried(job_id, ", ".join(endings))
