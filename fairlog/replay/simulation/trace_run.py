"""Runs a trace into a new log."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from fairlog.errors import BadInput
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import Configured, JobSubmitted, NodeReported
from fairlog.events.requests import ConfigFile
from fairlog.events.settings import Settings
from fairlog.events.specs import JobSpec, pack_payload
from fairlog.executors.simulated import SimulatedExecutor, Work
from fairlog.ingester.files import Document, load_documents
from fairlog.ingester.formats import armada_config
from fairlog.ingester.submission import convert_config
from fairlog.replay.simulation import engine
from fairlog.replay.simulation.cluster import VirtualCluster, job_id_for
from fairlog.replay.simulation.engine import Arrival
from fairlog.replay.simulation.nodes import Fitter
from fairlog.replay.simulation.summary import SimulatedJob, Summary, Tally
from fairlog.replay.traces.model import Trace


def settings_for(trace: Trace, config_file: str | None) -> Settings:
    """The trace's own queues and classes, and over them those of any file that `apply` takes."""
    queues = tuple({"name": name} for name in sorted({job.spec.queue for job in trace.jobs}))
    settings = Settings.initial().changed({}, queues)
    if trace.settings:
        settings = settings.changed(trace.settings.config, trace.settings.queues)
    if config_file:
        conversion = convert_config(list(map(_as_armadas_simulator, load_documents(config_file))))
        trace.notes += map(str, conversion.notes)
        for document, _, _ in conversion.requests:
            change = document.parse(ConfigFile).to_event()
            try:
                settings = settings.changed(change.config, change.queues)
            except BadInput as error:
                raise BadInput(f"{document.place}: {error}") from None
    return settings


def _as_armadas_simulator(document: Document) -> Document:
    """It protects no share unless its file says so."""
    if isinstance(document.data, dict) and armada_config.CLASSES in document.data:
        return document._replace(data={armada_config.PROTECTED: 0} | document.data)
    return document


def simulate(
    trace: Trace,
    nodes: list[NodeReported],
    settings: Settings,
    folder: Path,
    *,
    evicted_work_is_lost: bool = False,
    on_progress: Callable[[int], None] = lambda _jobs_ended: None,
) -> Summary:
    """Adds to `trace.adjusted` how its jobs were changed to fit the nodes."""
    jobs = _fitted(trace, nodes)
    start_ms = min(job.submit_ms for job in jobs)
    executor, tally = SimulatedExecutor(evicted_work_is_lost=evicted_work_is_lost), Tally()
    with (
        EmbeddedLog(folder, simulated=True) as log,
        closing(VirtualCluster(log, start_ms, executor, "simulate")) as cluster,
    ):
        for event in (Configured(*settings.as_change()), *nodes):
            cluster.publish(event)
        for cycles in engine.run(cluster, _arrivals(trace, jobs), tick_ms=trace.tick_ms):
            tally.add(cycles)
            on_progress(len(tally.outcomes))
    return tally.summary(jobs, nodes)


def _fitted(trace: Trace, nodes: list[NodeReported]) -> list[SimulatedJob]:
    fit = cache(Fitter(nodes, split=trace.splits_wide_jobs).fit)
    ids_of = cache(lambda places: tuple(map(job_id_for, places)))
    jobs = []
    for number, job in enumerate(trace.jobs):
        spec, changes = fit(job.spec)
        if changes:
            trace.adjusted.update(changes)
        work = Work(job.duration_ms, spec.time_limit_ms, training=job.training)
        jobs.append(SimulatedJob(job_id_for(number), job.name, job.submit_ms, spec, work, ids_of(job.depends_on)))
    return jobs


def _arrivals(trace: Trace, jobs: list[SimulatedJob]) -> Iterator[Arrival]:
    """By time, and in the file's order within one moment."""
    pack = cache(JobSpec.pack)
    for row, job in sorted(zip(trace.jobs, jobs, strict=True), key=lambda pair: pair[0].submit_ms):
        payload = pack_payload({} if row.training else {"duration_ms": row.duration_ms})
        event = JobSubmitted(
            job.job_id, job.name, pack(job.spec), payload, row.priority, "", job.depends_on, row.job_set
        )
        yield Arrival(job.submit_ms, event, job.work, row.user)
