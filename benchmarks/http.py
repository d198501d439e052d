"""The HTTP API, through a real server: pages over a long history, and submissions."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import psutil

from benchmarks.harness import apart, duration, heading, row
from fairlog.events.address import open_log
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import Configured, JobSubmitted, NodeReported, PodEnded
from fairlog.events.specs import CPU, JobSpec, Task, pack_payload
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.projections.projector import catch_up
from fairlog.replay.simulation.cluster import VirtualCluster, job_id_for
from fairlog.scheduler import snapshot
from fairlog.server.tokens import Tokens

JOBS, LIVE, WAVE, QUEUES = 1_000_000, 100_000, 10_000, 20
START_MS = 1_767_225_600_000
SLIDER = ("jobs", "jobs/groups", "overview", "queues", "nodes", "decisions")


def write_history(folder):
    """A wave of jobs arrives in each cycle. Once LIVE are unfinished, as many end. 10,000 run at a time."""
    specs = [JobSpec((Task(resources=((CPU, 1000),)),), f"q{number}").pack() for number in range(QUEUES)]
    payload = pack_payload({"command": ["true"]})
    with EmbeddedLog(Path(folder), simulated=True) as log:
        cluster = VirtualCluster(log, START_MS, SimulatedExecutor(), "benchmark")
        cluster.publish(Configured({}, tuple({"name": f"q{number}"} for number in range(QUEUES))))
        for number in range(WAVE // 50):
            cluster.publish(NodeReported(f"n{number}", ((CPU, 50_000),)))
        scheduler = cluster.scheduler
        for first in range(0, JOBS, WAVE):
            cluster.now += 60_000
            pods = [pod for node in scheduler.state.nodes.values() for pod in node.pods] if first >= LIVE else []
            for pod in pods:
                cluster.publish(PodEnded(pod.job.id, pod.lease, "succeeded", 0))
            for number in range(first, first + WAVE):
                cluster.publish(JobSubmitted(job_id_for(number), f"job-{number}", specs[number % QUEUES], payload))
            cluster.write()
            while scheduler.run_cycle():
                pass
            if snapshot.is_due(scheduler.state, scheduler.unsaved):
                snapshot.save(log, scheduler.state, scheduler.cursor)
                scheduler.unsaved = 0
        cluster.close()
        catch_up(log)


class Api:
    def __init__(self, port, token, processes):
        self._port, self._headers, self._processes = port, {"Authorization": f"Bearer {token}"}, processes

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self._port))

    def call(self, connection, path, body=None):
        url = urljoin("/api/v1/", path)
        connection.request("POST" if body else "GET", url, body and json.dumps(body), self._headers)
        response = connection.getresponse()
        content = response.read()
        assert response.status == 200, content
        return content

    def get(self, path):
        with self.connect() as connection:
            return self.call(connection, path)

    def timed(self, work, *arguments):
        """Wall seconds, and CPU seconds of the services with their children."""
        before, start = self._cpu(), time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start, self._cpu() - before

    def _cpu(self):
        return sum(sum(each.cpu_times()[:4]) for top in self._processes for each in (top, *top.children(True)))


@contextmanager
def serving(folder, scheduler=False):
    with ExitStack() as stack:

        def start(*words, **keys):
            command = [sys.executable, "-m", "fairlog", "run", *words, f"--log={folder}"]
            process = stack.enter_context(psutil.Popen(command, **keys))
            stack.callback(process.terminate)
            return process

        log = stack.enter_context(open_log(folder, create=True))
        token = Tokens(log).create(f"benchmark-{time.time_ns()}", "admin")
        processes = [start("server", "--port=0", stderr=subprocess.PIPE)]
        url = next(line["url"] for line in map(json.loads, processes[0].stderr) if "url" in line)
        processes += [start("scheduler", stderr=subprocess.DEVNULL)] if scheduler else []
        while scheduler and not log.has_scheduler():
            time.sleep(0.1)
        yield Api(int(url.rpartition(":")[2]), token, processes)


def pages(folder):
    """No request repeats an earlier one, so no answer is a remembered one."""
    heading(f"Pages, with {JOBS:,} jobs of which {LIVE:,} are live", "Request", "Median", "CPU")
    with serving(folder) as api:
        last = json.loads(api.get("history"))["cycle"]
        api.get("nodes?cycle=1")
        now = ["jobs?", "jobs?state=running&", "jobs?sort=-priority&", "jobs?search=job-77&", "jobs/groups?"]
        requests = {path.rstrip("?&"): [f"{path}limit={100 + each}" for each in range(5)] for path in now}
        requests["jobs/{job}"] = [f"jobs/{job_id_for(number)}" for number in range(0, JOBS, JOBS // 5)]
        cycles = [round(last * part) for part in (0.5, 0.95, 0.3, 0.85, 0.7)]
        requests |= {f"{path}?cycle=N": [f"{path}?cycle={cycle}" for cycle in cycles] for path in SLIDER}
        requests["jobs?sort=name&cycle=N"] = [f"jobs?sort=name&cycle={cycle}" for cycle in cycles]
        for title, paths in requests.items():
            timings = [api.timed(api.get, path) for path in paths]
            row(f"`{title}`", *(duration(median(each)) for each in zip(*timings, strict=True)))


def submissions(folder):
    heading("Submitting, on the embedded log", "How", "Jobs a second", "Jobs a CPU second")
    ways = {
        "Lists of 1,000, one connection": (1_000, 20, 1, "jobs"),
        "One by one, 32 connections": (1, 60, 32, "jobs"),
        "One by one, one connection": (1, 300, 1, "jobs"),
        "One by one, one connection, `confirm=false`": (1, 1_000, 1, "jobs?confirm=false"),
    }
    with serving(folder, scheduler=True) as api:

        def send(size, requests, path):
            with api.connect() as connection:
                for _ in range(requests):
                    api.call(connection, path, [{"name": f"job-{n}", "command": ["true"]} for n in range(size)])

        def send_all(size, requests, connections, path):
            with ThreadPoolExecutor(connections) as pool:
                list(pool.map(lambda _: send(size, requests, path), range(connections)))

        send(1, 1, "jobs")
        for title, way in ways.items():
            row(title, *(f"{way[0] * way[1] * way[2] / seconds:,.0f}" for seconds in api.timed(send_all, *way)))


def report():
    with TemporaryDirectory() as scratch:
        submissions(Path(scratch, "new"))
        apart(write_history, Path(scratch, "long"))
        pages(Path(scratch, "long"))
