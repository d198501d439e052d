"""Memory, reading history back, and a month of steady load."""

import time
import tracemalloc
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil

from benchmarks.harness import apart, duration, heading, row
from benchmarks.workloads import SETTLE, workload
from fairlog.collector import rare_collections
from fairlog.events.address import open_log
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import Configured, JobSubmitted, NodeReported
from fairlog.events.specs import CPU, JobSpec, Task, pack_payload
from fairlog.executors.simulated import SimulatedExecutor, Work
from fairlog.projections.projector import catch_up
from fairlog.replay.scenario import run_scenario
from fairlog.replay.simulation import engine
from fairlog.replay.simulation.cluster import VirtualCluster, job_id_for
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.service import Scheduler

DAY_MS = 86_400_000


def _write(scenario, folder):
    assert run_scenario(scenario, folder).passed


def _backlog(jobs):
    """With no node, in groups of 20 like jobs, as in `steady-mixed`."""
    draw = Random(0)
    pods = ({"cpu": draw.randint(1, 16), "memory": f"{draw.randint(1, 64)}Gi"} for _ in range(jobs // 20))
    steps = [{"submit": {"name": f"training-{i}", "count": 20, "resources": pod}} for i, pod in enumerate(pods)]
    return {"about": "A benchmark.", "nodes": [], "steps": [*steps, SETTLE]}


def _bytes_for_a_job(folder):
    with open_log(folder) as log, closing(Follower(log)) as follower:
        tracemalloc.start()
        jobs = len(follower.catch_up().jobs)
        return tracemalloc.get_traced_memory()[0] / jobs


def _rebuild(folder, then_snapshot=False):
    """Events and decisions, and CPU seconds, with the collector as `catch_up` and the service set it."""
    with open_log(folder) as log, closing(Follower(log)) as follower, rare_collections():
        start = time.process_time()
        events = sum(
            len(step.cycle.decisions) + sum(len(batch.events) for _, batch in step.inputs) for step in follower.steps()
        )
        taken = time.process_time() - start
        if then_snapshot:
            snapshot.save(log, follower.state, follower.cursor)
    return events, taken


def _start(folder):
    """Until the first cycle is done."""
    start = time.perf_counter()
    with open_log(folder) as log, closing(log.stand()) as candidacy:
        Scheduler(log, candidacy.elected(0)).run_cycle()
        return time.perf_counter() - start


def _project(folder):
    with open_log(folder) as log:
        start = time.perf_counter()
        catch_up(log)
        return time.perf_counter() - start


def report(seed):
    heading("State and history", "What", "Result")
    with TemporaryDirectory() as scratch:
        small, large, busy = (Path(scratch, name) for name in ("small", "large", "busy"))
        apart(_write, _backlog(100_000), small)
        row("Memory for a waiting job, its id and name included", f"{apart(_bytes_for_a_job, small):.0f} B")
        apart(_write, workload("reclaim-mixed", seed, 4), busy)
        events, seconds = apart(_rebuild, busy)
        row("Rebuilding state from the log of `reclaim-mixed`", f"{events / seconds:,.0f} events a second")
        row("Projecting that log", f"{events / apart(_project, busy):,.0f} events a second")
        apart(_write, _backlog(1_000_000), large)
        apart(_rebuild, large, True)
        row("From a snapshot with 1,000,000 waiting jobs to the end of the first cycle", duration(apart(_start, large)))


def _arrivals(seed):
    """About 5,000 jobs a day, which keep 87% of the cores busy."""
    draw, now = Random(seed), 0
    for number in count():
        now += round(draw.expovariate(5_000 / DAY_MS))
        task = Task(resources=((CPU, 1000 * draw.choice((1, 2, 4, 8, 16))),))
        spec = JobSpec((task,), f"q{draw.randrange(10)}", f"user-{now // DAY_MS}-{draw.randrange(3)}")
        event = JobSubmitted(job_id_for(number), f"job-{number}", spec.pack(), pack_payload({"command": [str(number)]}))
        yield engine.Arrival(now, event, Work(1 + round(draw.expovariate(1 / 5_420_000)), 0))


def _month(seed):
    """For each day: CPU seconds, and the resident bytes at its end."""
    days = {}
    with TemporaryDirectory() as folder, EmbeddedLog(Path(folder), simulated=True) as log:
        cluster = VirtualCluster(log, 0, SimulatedExecutor(), "benchmark")
        cluster.publish(Configured({}, tuple({"name": f"q{number}"} for number in range(10))))
        for number in range(70):
            cluster.publish(NodeReported(f"n{number}", ((CPU, 32_000),)))
        arrivals = takewhile(lambda arrival: arrival.time_ms < 31 * DAY_MS, _arrivals(seed))
        before = time.process_time()
        for _ in engine.run(cluster, arrivals, 30 * DAY_MS):
            day, now = cluster.now // DAY_MS + 1, time.process_time()
            days[day] = days.get(day, (0, 0))[0] + now - before, psutil.Process().memory_info().rss
            work, jobs = cluster.executor.work, cluster.scheduler.state.jobs
            for job_id in [each for each in work if each not in jobs and cluster.scheduler.state.job_state(each)]:
                del work[job_id]  # the simulator's own record, for a summary that nobody asks for
            before = time.process_time()
    return days


def month(seed):
    heading("A month of steady load", "Day", "CPU", "Resident memory")
    days = apart(_month, seed)
    for day in (2, 8, 15, 22, 29):
        row(day, duration(days[day][0]), f"{days[day][1] / 1e6:.0f} MB")
