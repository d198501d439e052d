"""Slurm's accounting records, from `sacct --parsable2` or `sacct --json`."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.requests import limits
from fairlog.events.specs import CPU, DEFAULT, GPU, MAX_AMOUNT, MEMORY, JobSpec, Task
from fairlog.replay.traces import values
from fairlog.replay.traces.model import Trace, TraceJob, Unusable
from fairlog.replay.traces.rows import read_rows
from fairlog.replay.traces.usage import Span, peak
from fairlog.replay.traces.values import cell

COLUMNS = (
    *("JobID", "JobIDRaw", "JobName", "User", "Account", "State", "NodeList", "Submit", "Start", "End", "Elapsed"),
    *("ElapsedRaw", "Timelimit", "TimelimitRaw", "AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS", "NNodes"),
    "ReqMem",
)
NO_VALUE = {"Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"}
PER_CPU_FLAG = 2**31  # some versions leave this bit in a ReqMem that is for each CPU
_BY_LOWER_CASE = {name.lower(): name for name in COLUMNS}
Row = dict[str, str]  # by sacct's column names


def recognises(names: set[str]) -> bool:
    known = set(map(_column, names))
    return "Submit" in known and "duration" not in names and not known.isdisjoint(("Elapsed", "ElapsedRaw", "End"))


def resembles(first_line: str, columns: list[str] | None) -> bool:
    """For a file without a header, or with one that lacks a column."""
    if columns:
        return "|" in first_line and "duration" not in map(str.lower, columns)
    return first_line.count("|") > first_line.count(",") // 3 and "duration" not in first_line.lower().split("|")


def read_text(text: str, trace: Trace, columns: list[str] | None) -> None:
    trace.format = "Slurm sacct"
    rows = _rows(text, trace.file)
    first = next(rows, (1, []))
    header = list(map(_column, columns or first[1]))
    _check_header(header, trace, named=bool(columns))
    header_cells = first[1] if not columns or "Submit" in map(_column, first[1]) else None
    spans: list[Span] = []
    for number, cells in chain([first], rows):
        if cells != header_cells:  # exports that were joined repeat it
            with trace.row(f"line {number}"):
                _add(_by_column(cells, header), trace, spans)
    _size_machine(trace, spans)


def read_json(jobs: list[Any], trace: Trace) -> None:
    trace.format = "Slurm sacct, JSON"
    spans: list[Span] = []
    for number, job in enumerate(jobs):
        with trace.row(f"jobs[{number}]"):
            try:
                row = _flattened(job)
            except KeyError as error:
                raise ValueError(f"{error.args[0]}: this key is required") from None
            except (TypeError, AttributeError):
                raise ValueError("expected a job as `sacct --json` writes it") from None
            _add(row, trace, spans)
    _size_machine(trace, spans)


def _column(written: str) -> str:
    return _BY_LOWER_CASE.get(re.sub(r"[ _-]|%.*", "", written.strip().lower()), "")


def _rows(text: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """sacct separates with bars and quotes nothing. Anything else has been through a spreadsheet."""
    first_line = text.lstrip().partition("\n")[0]
    if "|" not in first_line or first_line.startswith('"'):
        return read_rows(text, file)
    lines = enumerate(text.split("\n"), 1)
    return ((number, line.split("|")) for number, line in lines if line.replace("|", "").strip())


def _check_header(header: list[str], trace: Trace, *, named: bool) -> None:
    if not named and not any(header):
        raise BadInput(
            f"{trace.file}: this sacct export has no header; name its {len(header)} columns, as in "
            "--columns JobID,User,Account,Submit,Start,End,NCPUS"
        )
    has = set(header)
    for found, wanted in (
        ("Submit" in has, "Submit"),
        (has & {"Elapsed", "ElapsedRaw"} or has >= {"Start", "End"}, "Elapsed, or Start and End"),
        (has & {"AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS"}, "AllocTRES or NCPUS"),
    ):
        if not found:
            raise BadInput(f"{trace.file}: the columns of a sacct export must include {wanted}")


def _by_column(cells: list[str], header: list[str]) -> Row:
    if len(cells) > len(header) and not cells[-1].strip():  # --parsable ends each line with a bar
        cells.pop()
    if (extra := len(cells) - len(header)) > 0 and "JobName" in header:  # sacct does not quote a bar in a name
        name = slice(header.index("JobName"), header.index("JobName") + extra + 1)
        cells[name] = ["|".join(cells[name])]
    if len(cells) != len(header):
        raise ValueError(f"expected {len(header)} values, found {len(cells)}")
    return {name: text for name, text in zip(header, map(str.strip, cells), strict=True) if text not in NO_VALUE}


def _flattened(job: Any) -> Row:
    """The columns that the same job would have in text."""
    time, tres = job["time"], job.get("tres") or {}

    def number(value: Any) -> str:
        """Since Slurm 23.02 a number that may be missing is an object."""
        if isinstance(value, dict):
            value = value["number"] if value["set"] and not value["infinite"] else None
        return str(value or "").removesuffix(".0")

    def listed(entries: Any) -> str:
        names = (entry["type"] + (f"/{entry['name']}" if entry.get("name") else "") for entry in entries)
        return ",".join(f"{name}={entry['count']}" for name, entry in zip(names, entries, strict=True))

    state = (job.get("state") or {}).get("current") or ""
    return {
        "JobID": number(job["job_id"]),
        "User": str(job.get("user") or ""),
        "Account": str(job.get("account") or ""),
        "State": str(state[0] if isinstance(state, list) else state),
        "NodeList": str(job.get("nodes") or ""),
        "Submit": number(time["submission"]),
        "Start": number(time.get("start")),
        "ElapsedRaw": number(time["elapsed"]) or "0",
        "TimelimitRaw": number(time.get("limit")),
        "AllocTRES": listed(tres.get("allocated") or []),
        "ReqTRES": listed(tres.get("requested") or []),
        "ReqCPUS": number((job.get("required") or {}).get("CPUs")),
    }


def _add(row: Row, trace: Trace, spans: list[Span]) -> None:
    job_id = cell(row, "JobID", values.name, "") or cell(row, "JobIDRaw", values.name, f"job-{len(trace.jobs)}")
    if "." in job_id:
        raise Unusable("a step of a job")
    submit_ms = cell(row, "Submit", trace.moment_ms)
    if row.get("NodeList") == "None assigned" or row.get("State") == "PENDING":
        raise Unusable("never ran")
    start_ms = cell(row, "Start", trace.moment_ms, submit_ms)
    if (run_ms := _run_ms(row, start_ms, trace)) <= 0:
        raise Unusable("no run time")
    if not (resources := tuple(sorted((key, min(each, MAX_AMOUNT)) for key, each in _resources(row).items() if each))):
        raise Unusable("asks for no resources")
    limit_ms = cell(row, "Timelimit", _clock_ms, 0) or 60_000 * max(0, cell(row, "TimelimitRaw", values.whole, 0))
    user = cell(row, "User", values.word, "")
    spec = JobSpec(
        (Task(resources=resources),),
        cell(row, "Account", values.word, DEFAULT),
        user or DEFAULT,
        preemptible=False,
        time_limit_ms=min(limit_ms, limits.DURATION_MS),
    )
    if row.get("State") == "RUNNING":
        trace.adjusted["still running, so given its run time so far"] += 1
    trace.jobs.append(TraceJob(job_id, submit_ms, trace.cut_to_limit(run_ms, limit_ms), spec, user=user))
    spans.append((start_ms, start_ms + run_ms, resources))


def _run_ms(row: Row, start_ms: int, trace: Trace) -> int:
    if row.get("Elapsed"):
        return cell(row, "Elapsed", _clock_ms)
    if row.get("ElapsedRaw"):
        return cell(row, "ElapsedRaw", values.whole) * 1000
    return cell(row, "End", trace.moment_ms, start_ms) - start_ms if row.get("Start") else 0


def _resources(row: Row) -> dict[str, int]:
    """Of the whole job: what it was given, or else what it asked for."""
    found: dict[str, int] = {}
    for column in ("ReqTRES", "AllocTRES"):
        found |= cell(row, column, _tres, found)
    if not row.get("AllocTRES") or CPU not in found:
        counts = (1000 * cell(row, column, _count, 0) for column in ("AllocCPUS", "NCPUS", "ReqCPUS"))
        found[CPU] = next(filter(None, counts), found.get(CPU, 0))
    if MEMORY not in found:
        nodes = cell(row, "NNodes", _count, 1)
        found[MEMORY] = cell(row, "ReqMem", lambda text: _requested_memory(text, found[CPU] // 1000, nodes), 0)
    return found


def _tres(text: str) -> dict[str, int]:
    found: dict[str, int] = {}
    by_model = 0
    for key, equals, value in (entry.partition("=") for entry in text.split(",")):
        if not equals:
            raise ValueError("expected a list such as cpu=4,mem=8G")
        if key == "mem":
            found[MEMORY] = _bytes(value)
        elif key in ("cpu", "gres/gpu"):
            found[CPU if key == "cpu" else GPU] = 1000 * _count(value)
        elif key.startswith("gres/gpu:"):
            by_model += 1000 * _count(value)
    return {GPU: by_model} | found if by_model else found


def _requested_memory(text: str, cpus: int, nodes: int) -> int:
    """A last `c` means for each CPU and `n` for each node. With neither it is for the job."""
    amount = _bytes(text.rstrip("cn?"))
    if amount >> 20 >= PER_CPU_FLAG:
        return (amount - (PER_CPU_FLAG << 20)) * cpus
    return amount * {"c": cpus, "n": nodes}.get(text[-1], 1)


def _scaled(text: str, unit: str, example: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)([KMGTP]?)", text)):
        raise ValueError(f"expected {example}")
    return round(float(match[1]) * (1 << 10 * " KMGTP".index(match[2] or unit)))


def _bytes(text: str) -> int:
    return _scaled(text, "M", "an amount of memory such as 4000M")


def _count(text: str) -> int:
    """sacct shortens 2048 to 2K."""
    return _scaled(text, " ", "a count")


def _clock_ms(text: str) -> int:
    if not (match := re.fullmatch(r"(?:(?:([0-9]{1,4})-)?([0-9]{1,5}):)?([0-9]{1,2}):([0-9]{2}(?:\.[0-9]+)?)", text)):
        raise ValueError("expected [days-]hours:minutes:seconds")
    days, hours, minutes, seconds = map(float, match.groups("0"))
    return round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000)


def _size_machine(trace: Trace, spans: list[Span]) -> None:
    """The records do not describe the cluster, but it had at least what they show in use at once."""
    trace.machine = tuple(sorted((key, min(most, MAX_AMOUNT)) for key, most in peak(spans).items()))
