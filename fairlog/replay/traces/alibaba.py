"""The pod lists and node lists of Alibaba's GPU cluster trace of 2023."""

from collections.abc import Iterator

from fairlog.errors import BadInput
from fairlog.events.inputs import NodeReported
from fairlog.events.specs import CPU, GPU, GPU_MODEL, MEMORY, WHOLE_GPU, Amounts, JobSpec, Task
from fairlog.replay.limits import MAX_NODES
from fairlog.replay.traces import values
from fairlog.replay.traces.model import Trace, TraceJob, Unusable
from fairlog.replay.traces.rows import column_name, read_rows
from fairlog.replay.traces.values import cell

Record = dict[str, str]
TIMES = ("creation_time", "scheduled_time", "deletion_time")


def recognises(names: set[str]) -> bool:
    return {"cpu_milli", "memory_mib"} <= names


def records(text: str, file: str) -> Iterator[tuple[int, Record]]:
    """Each row with its line. Cells that a row lacks are blank."""
    rows = read_rows(text, file)
    header = list(map(column_name, next(rows)[1]))
    return ((line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))) for line, cells in rows)


def read_pods(text: str, trace: Trace) -> None:
    trace.format, trace.splits_wide_jobs = "Alibaba pod list", False
    rows = list(records(text, trace.file))
    if rows and "sn" in rows[0][1]:
        raise BadInput(f"{trace.file}: this describes nodes; give it to --node-file, and a pod list as the trace")
    has_times = any(key in row for _, row in rows[:1] for key in TIMES)
    if not has_times:
        trace.notes.append("there are no times, so a pod arrives each second and runs as long as all take to arrive")
    for number, (line, row) in enumerate(rows):
        with trace.row(f"line {line}"):
            spec = spec_of(row)
            submit_ms, duration_ms = _times(row) if has_times else (number * 1000, len(rows) * 1000)
            trace.jobs.append(TraceJob(cell(row, "name", values.name), submit_ms, duration_ms, spec))


def _times(row: Record) -> tuple[int, int]:
    if not row.get("scheduled_time"):
        raise Unusable("never ran")
    created, scheduled, deleted = (cell(row, key, values.moment_ms) for key in TIMES)
    if deleted <= scheduled:
        raise Unusable("no run time")
    return created, deleted - scheduled


def spec_of(row: Record) -> JobSpec:
    """Raises ValueError."""
    gpus, of_each = cell(row, "num_gpu", _natural), cell(row, "gpu_milli", _natural)
    if of_each > WHOLE_GPU or (gpus > 1 and of_each != WHOLE_GPU):
        raise ValueError(f"gpu_milli: expected {WHOLE_GPU}, or less where num_gpu is 1")
    models = tuple(sorted(set(filter(None, cell(row, "gpu_spec", values.name, "").split("|")))))
    affinity = (((GPU_MODEL, "In", models),),) if models else ()
    return JobSpec((Task(resources=_resources(row, gpus * of_each), affinity=affinity),), preemptible=False)


def read_nodes(text: str, file: str) -> list[NodeReported]:
    nodes: list[NodeReported] = []
    for line, row in records(text, file):
        if "sn" not in row:
            raise BadInput(f"{file}: there is no column named sn; --node-file takes a node list, not a pod list")
        if len(nodes) == MAX_NODES:
            raise BadInput(f"{file}: there may be at most {MAX_NODES:,} nodes")
        try:
            resources = _resources(row, cell(row, "gpu", _natural) * WHOLE_GPU)
            labels = ((GPU_MODEL, model),) if (model := cell(row, "model", values.name, "")) else ()
            nodes.append(NodeReported(cell(row, "sn", values.name), resources, labels=labels))
        except ValueError as cause:
            raise BadInput(f"{file}, line {line}: {cause}") from None
    return nodes


def _resources(row: Record, gpu: int) -> Amounts:
    amounts = (CPU, cell(row, "cpu_milli", _natural)), (MEMORY, cell(row, "memory_mib", _natural) << 20), (GPU, gpu)
    return tuple(pair for pair in amounts if pair[1])


def _natural(text: str) -> int:
    if (number := values.whole(text)) < 0:
        raise ValueError("expected a number that is not negative")
    return number
