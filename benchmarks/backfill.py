"""Backfill on three supercomputers' logs, beside EASY: `python -m benchmarks.backfill DATA_FOLDER`.

Each user is a namespace, the processors are one node, and nothing is preempted. A job's bounded slowdown is
max(1, (wait + run) / max(run, 10 s)), and the logs are those of the Parallel Workloads Archive.
"""

from bisect import bisect_left, insort
from heapq import heapify, heappop, heappush
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks import figures
from benchmarks.harness import heading, row
from fairlog.events.specs import CPU
from fairlog.replay.simulation import trace_run
from fairlog.replay.simulation.nodes import like_nodes
from fairlog.replay.traces.reader import read_trace

LOGS = {"KTH-SP2": "KTH-SP2*.swf*", "Atlas": "LLNL-Atlas*.swf*", "Curie": "CEA-Curie*.swf*"}
EASY, DEFAULTS, SHORT = "EASY", "fairlog, default settings", "fairlog, short_jobs_first"
CONFIGS = {DEFAULTS: {}, SHORT: {"short_jobs_first": True}}
PUBLISHED = {("KTH-SP2", EASY): "published: 92.6 and 309,231"}
TARGETS = {("KTH-SP2", DEFAULTS): (69, 650_000), ("KTH-SP2", SHORT): (45, 829_000)}
SUBMIT, FINISH = 0, 1  # within one second, in this order
FIGURES = """
WITH spans AS (
    SELECT epoch(started_at - submitted_at) AS wait, epoch(finished_at - started_at) AS run
    FROM jobs WHERE state = 'succeeded'
)
SELECT count(*), avg(greatest(1, (wait + run) / greatest(run, 10))), avg(wait), max(wait + run) FROM spans
"""


class Easy:
    """The baseline, with none of the scheduler's code: first come, first served, and one reservation."""

    def __init__(self, trace):
        self.jobs, self.free = trace.jobs, dict(trace.machine)[CPU]
        self.sizes = [dict(job.spec.tasks[0].resources)[CPU] for job in self.jobs]
        self.limits = [job.spec.time_limit_ms for job in self.jobs]
        self.events = [(job.submit_ms, SUBMIT, number) for number, job in enumerate(self.jobs)]
        self.queue, self.running, self.starts = [], [], {}  # `running` is sorted by when limits end

    def figures(self):
        heapify(self.events)
        while self.events:
            now, event, job = heappop(self.events)
            if event == SUBMIT:
                self.queue.append(job)
            else:
                del self.running[bisect_left(self.running, (self.starts[job] + self.limits[job], job))]
                self.free += self.sizes[job]
            while self.queue and self.sizes[self.queue[0]] <= self.free:
                self._start(self.queue[0], now)
            self._backfill(now)
        spans = [((self.starts[n] - job.submit_ms) / 1000, job.duration_ms / 1000) for n, job in enumerate(self.jobs)]
        slowdown = fmean(max(1, (wait + run) / max(run, 10)) for wait, run in spans)
        return len(spans), slowdown, fmean(wait for wait, _ in spans), max(map(sum, spans))

    def _backfill(self, now):
        if not (fitting := [job for job in self.queue if self.sizes[job] <= self.free]):
            return
        reserved_at, spare = now, self.free - self.sizes[self.queue[0]]
        for ends_at, job in self.running:
            if spare >= 0 and ends_at > reserved_at:
                break
            reserved_at, spare = ends_at, spare + self.sizes[job]
        for job in fitting:
            outlasts = now + self.limits[job] > reserved_at
            if self.sizes[job] <= (min(self.free, spare) if outlasts else self.free):
                spare -= self.sizes[job] * outlasts
                self._start(job, now)

    def _start(self, job, now):
        self.queue.remove(job)
        self.free -= self.sizes[job]
        self.starts[job] = now
        insort(self.running, (now + self.limits[job], job))
        heappush(self.events, (now + self.jobs[job].duration_ms, FINISH, job))


def run(file, policy):
    """Jobs, mean bounded slowdown, mean wait, and worst wait plus run."""
    trace = read_trace(str(file))
    if policy == EASY:
        return Easy(trace).figures()
    settings = trace_run.settings_for(trace, None).changed(CONFIGS[policy], ())
    with TemporaryDirectory(prefix="fairlog-backfill-") as folder:
        trace_run.simulate(trace, like_nodes(trace, None, None), settings, Path(folder))
        return figures.query(Path(folder), FIGURES)[0]


def main():
    parser = figures.options(__doc__, "backfill.png")
    parser.add_argument("--logs", nargs="+", choices=list(LOGS), default=list(LOGS))
    options = parser.parse_args()
    files = {name: figures.find(parser, options.data, LOGS[name]) for name in options.logs}
    figure, panels = figures.panels(len(files))
    columns = "Jobs", "Mean bounded slowdown", "Mean wait, s", "Worst wait plus run, s", "Target"
    heading("Backfill", "Log", "Policy", *columns)
    with figures.workers(options.workers) as pool:
        runs = {name: {each: pool.submit(run, file, each) for each in (EASY, *CONFIGS)} for name, file in files.items()}
        for panel, (name, policies) in zip(panels, runs.items(), strict=True):
            for policy, started in policies.items():
                jobs, slowdown, wait, worst = started.result()
                note = PUBLISHED.get((name, policy), "")
                if most := TARGETS.get((name, policy)):
                    note = figures.verdict(f"{most[0]} and {most[1]:,}", slowdown <= most[0] and worst <= most[1])
                row(name, policy, f"{jobs:,}", f"{slowdown:.2f}", f"{wait:,.0f}", f"{worst:,.0f}", note)
                panel.plot(worst / 86_400, slowdown, "o", label=policy, clip_on=False)
            panel.set(title=name, xlabel="Worst wait plus run, days", ylabel="Mean bounded slowdown")
            panel.margins(0.2)
            panel.set(xlim=0, ylim=0)
            panel.legend()
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
