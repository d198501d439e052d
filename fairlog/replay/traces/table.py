"""Tables with a job a row: a CSV of one's own, and the Philly trace."""

import re
from functools import lru_cache

from fairlog.errors import BadInput
from fairlog.events.requests import Fault, JobRequest, units
from fairlog.events.requests.base import shown
from fairlog.events.specs import CPU, GPU, MEMORY, JobSpec
from fairlog.replay.traces import values
from fairlog.replay.traces.model import Trace, TraceJob, Unusable
from fairlog.replay.traces.rows import column_name, delimiter_of, read_rows
from fairlog.replay.traces.values import cell

OTHER_NAMES = {
    "submit": ("submit_time", "submitted_at", "submitted", "submission_time", "arrival", "arrival_time", "timestamp"),
    "duration": ("run_time", "runtime", "duration_s"),
    "name": ("job", "job_id", "job_name", "id"),
    "queue": ("tenant", "account", "team"),
    "namespace": ("user",),
    CPU: ("cpus", "num_cpus", "cores"),
    MEMORY: ("mem",),
    GPU: ("gpu", "gpus", "num_gpus", "num_gpu"),
}
SPEC_KEYS = ("queue", "namespace", "replicas", "priority_class", "preemptible", "time_limit")
PHILLY = {"timestamp", "duration", "num_gpus", "gpu_time", "cluster"}
YEAR_MS = 365 * 86_400_000
PHILLY_NODE = ((GPU, 8_000),)
_KEYS = {name: key for key, names in OTHER_NAMES.items() for name in names} | {
    key: key for key in (*OTHER_NAMES, *SPEC_KEYS, "priority")
}


def recognises(names: set[str]) -> bool:
    return {"submit", "duration"} <= {_KEYS.get(name) for name in names}


def read(text: str, trace: Trace, columns: list[str] | None) -> None:
    rows = read_rows(text, trace.file)
    header = list(map(column_name, columns or next(rows)[1]))
    is_philly = PHILLY.issubset(header)
    trace.format = "Philly" if is_philly else "CSV"
    if is_philly:
        trace.node_resources = PHILLY_NODE
    keys = _keys(header, _KEYS | {"cluster": "queue", "gpu_time": ""} if is_philly else _KEYS, trace)
    resources = [key for key in keys if key in (CPU, MEMORY) or "/" in key]
    numbers = [key for key in keys if key in ("submit", "duration", "time_limit", *resources)]
    has_decimal_commas = delimiter_of(text) == ";"  # which is why a spreadsheet chooses semicolons
    for line, cells in rows:
        with trace.row(f"line {line}"):
            if len(cells) < len(keys) or any(cells[len(keys) :]):
                raise ValueError(f"expected {len(keys)} values, found {len(cells)}")
            row = dict(zip(keys, cells, strict=False))
            if has_decimal_commas:
                row |= {key: cell(row, key, _with_decimal_point, "") for key in numbers}
            trace.jobs.append(_job(row, resources, trace))
    if trace.jobs and max(job.submit_ms for job in trace.jobs) < YEAR_MS:
        trace.notes.append("submit times are read as seconds from the start")


def _with_decimal_point(text: str) -> str:
    if values.THOUSANDS_POINT.fullmatch(text):
        raise ValueError("among semicolons a point may mark thousands; expected none, or a decimal comma")
    return re.sub(r"^([0-9]+),([0-9]+[A-Za-z]*)$", r"\1.\2", text)


def _keys(header: list[str], known: dict[str, str], trace: Trace) -> list[str]:
    """The key of each column, or "" for one that is ignored. A column that has a key's own name wins it."""
    keys = [name if "/" in name else known.get(name, "") for name in header]
    keys = ["" if key != name and key in header else key for name, key in zip(header, keys, strict=True)]
    for needed in ("submit", "duration"):
        if needed not in keys:
            raise BadInput(
                f"{trace.file}: there is no column named {needed}. A CSV's header names its columns, or else "
                "--columns does. The other formats are SWF, Slurm's sacct and Armada's simulator workloads"
            )
    for place, key in enumerate(keys):
        if key and key in keys[:place]:
            both = f"{shown(header[keys.index(key)])} and {shown(header[place])}"
            raise BadInput(f"{trace.file}: columns {both} both give the {shown(key)}; rename or remove one")
    if ignored := [
        shown(name) for name, key in zip(header, keys, strict=True) if name and not key and known.get(name) != ""
    ]:
        trace.notes.append(f"columns ignored: {', '.join(ignored)}")
    return keys


def _job(row: dict[str, str], resources: list[str], trace: Trace) -> TraceJob:
    submit_ms = cell(row, "submit", trace.moment_ms)
    if not row["duration"]:
        raise Unusable("no duration")
    spec = _spec(
        tuple([(key, row[key]) for key in SPEC_KEYS if row.get(key)]),
        tuple([(key, row[key]) for key in resources if row[key]]),
    )
    name, priority = cell(row, "name", values.name, f"job-{len(trace.jobs)}"), cell(row, "priority", values.whole, 0)
    user = spec.namespace if row.get("namespace") else ""
    return TraceJob(name, submit_ms, cell(row, "duration", units.duration_ms), spec, priority, user=user)


@lru_cache(maxsize=65_536)
def _spec(keys: tuple[tuple[str, str], ...], resources: tuple[tuple[str, str], ...]) -> JobSpec:
    """The cells mean what they would in a job file."""
    given = dict(keys)
    given |= {key: cell(given, key, values.word) for key in ("queue", "namespace") if key in given}
    try:
        spec = JobRequest.parse({**given, "resources": dict(resources) or None}).spec()
    except Fault as fault:
        written = dict(keys + resources).get(str(fault.location[-1])) if fault.location else None
        value = f", not '{shown(written)}'" if written else ""
        raise ValueError(str(fault).removeprefix("resources.") + value) from None
    if not spec.tasks[0].resources:
        raise Unusable("asks for no resources")
    return spec
