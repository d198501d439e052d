"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from collections.abc import Iterator

from fairlog.events.requests import limits
from fairlog.events.specs import CPU, DEFAULT, JobSpec, Task
from fairlog.replay.traces.model import Trace, TraceJob, Unusable
from fairlog.replay.traces.values import LAST_MOMENT_MS

FIELDS = 18
JOB, SUBMIT, RUN, ALLOCATED, REQUESTED, REQUESTED_TIME, USER = 0, 1, 3, 4, 7, 8, 11
_NUMBER = re.compile(r"-?[0-9]{1,12}(\.[0-9]*)?")


def recognises(first_line: str) -> bool:
    fields = first_line.split()
    return first_line.startswith(";") or (len(fields) > 4 and all(map(_NUMBER.fullmatch, fields)))


def read(text: str, trace: Trace) -> None:
    trace.format = "Standard Workload Format"
    header = {key: int(value) for key, value in re.findall(r"^\s*;\s*(\w+):\s*([0-9]{1,12})\b", text, re.MULTILINE)}
    processors = header.get("MaxProcs") or header.get("MaxNodes")
    start_ms = header.get("UnixStartTime", 0) * 1000
    # A log that never records the requested time would lose every job to the usual preparation.
    has_limits = any(len(fields) == FIELDS and fields[REQUESTED_TIME][0] not in "-0" for _, fields in _rows(text))
    for line, fields in _rows(text):
        with trace.row(f"line {line}"):
            trace.jobs.append(_job(fields, start_ms, processors, has_limits, trace))
    if not has_limits:
        trace.notes.append("no row has a requested time, so no job has a time limit")
    if processors:
        trace.machine = ((CPU, processors * 1000),)
    else:
        trace.notes.append("the header has no MaxProcs")


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.partition(";")[0].split():
            yield number, fields


def _job(fields: list[str], start_ms: int, processors: int | None, has_limits: bool, trace: Trace) -> TraceJob:
    if len(fields) != FIELDS:
        raise ValueError(f"expected {FIELDS} numbers, found {len(fields)}")
    if not all(map(_NUMBER.fullmatch, fields)):
        place = next(place for place, text in enumerate(fields, 1) if not _NUMBER.fullmatch(text))
        raise ValueError(f"field {place} is not a number of up to 12 digits")
    submit_ms, run_ms, limit_ms = (round(float(fields[place]) * 1000) for place in (SUBMIT, RUN, REQUESTED_TIME))
    size = int(float(fields[REQUESTED]))
    if size <= 0:
        size = int(float(fields[ALLOCATED]))
    if start_ms + submit_ms >= LAST_MOMENT_MS or max(run_ms, limit_ms) > limits.DURATION_MS:
        raise ValueError("a time is more than 100 years; times are in seconds")
    if submit_ms < 0:
        raise Unusable("no submit time")
    if run_ms <= 0:
        raise Unusable("no run time")
    if size <= 0:
        raise Unusable("no processor count")
    if has_limits and limit_ms <= 0:
        raise Unusable("no requested time")
    if processors and size > processors:
        raise Unusable("larger than the machine")
    user, limit_ms = "" if fields[USER].startswith("-") else fields[USER], max(limit_ms, 0)
    spec = JobSpec(
        (Task(resources=((CPU, size * 1000),)),),
        namespace=user or DEFAULT,
        preemptible=False,
        time_limit_ms=limit_ms,
    )
    return TraceJob(fields[JOB], start_ms + submit_ms, trace.cut_to_limit(run_ms, limit_ms), spec, user=user)
