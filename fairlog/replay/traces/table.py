"""Tables with a job a row: a CSV of one's own, and the Philly trace."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache

from fairlog.errors import BadInput
from fairlog.events.requests import Fault, JobRequest, units
from fairlog.events.requests.base import shown
from fairlog.events.specs import CPU, GPU, MEMORY, JobSpec
from fairlog.replay.traces import values
from fairlog.replay.traces.model import Trace, TraceJob, Unusable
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


def read(text: str, trace: Trace, columns: list[str] | None) -> None:
    rows = read_rows(text, trace.file)
    header = [re.sub(r"[ -]", "_", name.lower()) if "/" not in name else name for name in columns or next(rows)[1]]
    is_philly = PHILLY.issubset(header)
    trace.format = "Philly" if is_philly else "CSV"
    if is_philly:
        trace.node_resources = PHILLY_NODE
    keys = _keys(header, _KEYS | {"cluster": "queue", "gpu_time": ""} if is_philly else _KEYS, trace)
    resources = [key for key in keys if key in (CPU, MEMORY) or "/" in key]
    for line, cells in rows:
        with trace.row(f"line {line}"):
            if len(cells) < len(keys) or any(cells[len(keys) :]):
                raise ValueError(f"expected {len(keys)} values, found {len(cells)}")
            trace.jobs.append(_job(dict(zip(keys, cells, strict=False)), resources, len(trace.jobs)))
    if trace.jobs and max(job.submit_ms for job in trace.jobs) < YEAR_MS:  # a spreadsheet's day numbers look the same
        trace.notes.append("submit times are read as seconds from the start")


def read_rows(text: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line."""
    delimiter = max(",;\t|", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{file}, line {line}: {error}; check its quotes") from None
    if line == 1 or not text.strip(f'{delimiter}" \n'):
        raise BadInput(f"{file}: the file is empty")


def _keys(header: list[str], known: dict[str, str], trace: Trace) -> list[str]:
    """The key of each column, or "" for one that is ignored. A column that has a key's own name wins it."""
    keys = [name if "/" in name else known.get(name, "") for name in header]
    keys = ["" if key != name and key in header else key for name, key in zip(header, keys, strict=True)]
    for needed in ("submit", "duration"):
        if needed not in keys:
            raise BadInput(
                f"{trace.file}: there is no column named {needed}. The first line of a CSV names its columns, or else "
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


def _job(row: dict[str, str], resources: list[str], number: int) -> TraceJob:
    submit_ms = cell(row, "submit", values.moment_ms)
    if not row["duration"]:
        raise Unusable("no duration")
    spec = _spec(
        tuple([(key, row[key]) for key in SPEC_KEYS if row.get(key)]),
        tuple([(key, row[key]) for key in resources if row[key]]),
    )
    name, priority = cell(row, "name", values.name, f"job-{number}"), cell(row, "priority", values.whole, 0)
    return TraceJob(name, submit_ms, cell(row, "duration", units.duration_ms), spec, priority)


@lru_cache(maxsize=65_536)
def _spec(keys: tuple[tuple[str, str], ...], resources: tuple[tuple[str, str], ...]) -> JobSpec:
    """The cells mean what they would in a job file."""
    given = dict(keys)
    given |= {key: cell(given, key, values.word) for key in ("queue", "namespace") if key in given}
    try:
        spec = JobRequest.parse({**given, "resources": dict(resources) or None}).spec()
    except Fault as fault:
        raise ValueError(str(fault).removeprefix("resources.")) from None
    if not spec.tasks[0].resources:
        raise Unusable("asks for no resources")
    return spec
