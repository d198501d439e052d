"""Pollux's workloads: a CSV of training jobs, and an applications.json that says how each kind progresses."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from fairlog.errors import BadInput
from fairlog.events.requests import Fault, Request
from fairlog.events.requests.base import suggestion
from fairlog.events.requests.jobs import UNKNOWN_CURVE
from fairlog.events.specs import GPU, JobSpec, Task
from fairlog.executors.simulated_training import Phase, Training
from fairlog.ingester.files import load_documents
from fairlog.replay.traces import values
from fairlog.replay.traces.model import Trace, TraceJob
from fairlog.replay.traces.rows import column_name, read_rows
from fairlog.replay.traces.values import cell

COLUMNS = ("name", "time", "application")
APPLICATIONS = "applications.json"
# As in the paper's simulator.
NODES, GPUS_IN_A_NODE = 16, 4
TICK_MS, RESTART_MS = 60_000, 30_000

Positive = Annotated[int, Field(ge=1, le=10**12)]


class PhaseRecord(Request):
    epochs: Positive
    work_ms: Positive
    # By nodes, and then by replicas from one on each node.
    speedup_milli: dict[Positive, Annotated[tuple[Positive, ...], Field(min_length=1)]]

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        if not self.speedup_milli or max(self.speedup_milli) != len(self.speedup_milli):
            raise Fault("expected a list for each number of nodes, from 1", "speedup_milli")
        return self

    def speed(self, replicas: int, nodes: int) -> int:
        """On other nodes than the paper's, the nearest layout that was measured."""
        nodes = min(max(nodes, -(-replicas // GPUS_IN_A_NODE)), len(self.speedup_milli))
        speeds = self.speedup_milli[nodes]
        return speeds[min(max(0, replicas - nodes), len(speeds) - 1)]

    def phase(self, most: int) -> Phase:
        """A job measures itself on one node, and on as few as its replicas need."""
        several = tuple(self.speed(replicas, min(2, replicas)) for replicas in range(1, most + 1))
        return Phase(self.epochs, self.work_ms, self.speed, self.speedup_milli[1][:most], several)


class Application(Request):
    max_replicas: Annotated[int, Field(ge=1, le=1024)]
    phases: Annotated[tuple[PhaseRecord, ...], Field(min_length=1, max_length=1000)]


def recognises(names: set[str]) -> bool:
    return names.issuperset(COLUMNS) and "duration" not in names


def read(text: str, trace: Trace, applications_file: str | None) -> None:
    applications = _applications(applications_file or _near(trace.file))
    trace.format, trace.tick_ms = "Pollux", TICK_MS
    trace.machine = ((GPU, NODES * GPUS_IN_A_NODE * 1000),)
    trace.node_resources = ((GPU, GPUS_IN_A_NODE * 1000),)
    trace.notes.append("as in Pollux's simulator, the scheduler runs every 60 s and each start loses 30 s")
    rows = read_rows(text, trace.file)
    header = list(map(column_name, next(rows)[1]))
    for line, cells in rows:
        with trace.row(f"line {line}"):
            if len(cells) < len(header):
                raise ValueError(f"expected {len(header)} values, found {len(cells)}")
            row = dict(zip(header, cells, strict=False))
            if cell(row, "application", str) not in applications:
                raise ValueError(f"application: unknown; {suggestion(row['application'], applications)}")
            spec, phases = applications[row["application"]]
            name, submit_ms = cell(row, "name", values.name, f"job-{line}"), cell(row, "time", trace.moment_ms)
            work_ms = sum(phase.work_ms for phase in phases)
            trace.jobs.append(TraceJob(name, submit_ms, work_ms, spec, training=Training(phases, RESTART_MS)))


def _near(file: str) -> str:
    for folder in Path(file).absolute().parents[:2]:
        if (folder / APPLICATIONS).is_file():
            return str(folder / APPLICATIONS)
    raise BadInput(f"{file}: there is no {APPLICATIONS} beside it or one folder up; name one with --applications")


def _applications(file: str) -> dict[str, tuple[JobSpec, list[Phase]]]:
    document, found = load_documents(file)[0], {}
    if not isinstance(document.data, dict) or not document.data:
        raise BadInput(f"{document.place}: expected the applications by name")
    for name, given in document.data.items():
        try:
            application = Application.parse(given)
        except Fault as fault:
            raise BadInput(f"{document.place}: {fault.under(str(name))}") from None
        most = application.max_replicas
        spec = JobSpec((Task("", most, 1, ((GPU, 1000),)),), speedup=UNKNOWN_CURVE)
        found[str(name)] = spec, [each.phase(most) for each in application.phases]
    return found
