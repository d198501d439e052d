"""Each command from cold, each call of `Client` and `History` and each HTTP route, on logs of several sizes."""

import compileall
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import fairlog
from benchmarks.harness import apart, duration, heading, row
from benchmarks.http import Api
from fairlog import Client, History
from fairlog.events.address import open_log
from fairlog.events.embedded import FILE_NAME
from fairlog.projections.audits import NAMES
from fairlog.scheduler import snapshot
from fairlog.server.tokens import Tokens

SPAN = 100  # cycles, for what would otherwise read all history
NODE = "timed"
RUNS = {"command": ["echo", "hello"], "node_selector": {"timed": "yes"}}
WAITS = {"command": ["true"], "node_selector": {"timed": "no"}}
CHANGE = {"config": {"placement": "spread"}}
CORDON = {"type": "node_cordoned", "name": NODE, "cordoned": False}
QUERY = "SELECT queue, state, count(*) FROM jobs GROUP BY ALL"
_MIDDLE_JOB = "SELECT job_id FROM leases WHERE cycle <= $cycle ORDER BY cycle DESC LIMIT 1"


class Stopwatch:
    """Each thing is timed once, so no answer is a remembered one. A title that comes again keeps its worst time."""

    def __init__(self, folder):
        self.folder, self.seconds = folder, defaultdict(float)

    def time(self, title, work, /, *arguments, **keys):
        start = time.perf_counter()
        result = work(*arguments, **keys)
        self.seconds[title] = max(self.seconds[title], time.perf_counter() - start)
        return result

    def run(self, title, *words, given=None, note=""):
        """The command is `words`, or else its title."""
        command = [sys.executable, "-m", "fairlog", *map(str, words or title.split())]
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
        keys = {"env": environment | {"FAIRLOG_LOG": str(self.folder)}, "input": given, "text": True}
        done = self.time(f"`{title}`{note}", subprocess.run, command, capture_output=True, **keys)
        if done.returncode == 1 and command[3] == "replay" and not done.stderr.startswith(("error", "Traceback")):
            print(f"`{title}` may have stopped early, as the log was made by other code", file=sys.stderr)
        else:
            assert done.returncode == 0, (command, done.stdout, done.stderr)


def _copy(source, folder):
    """Without its caches, and no longer marked as simulated, since such a log takes no requests."""
    if source is None:
        open_log(folder, create=True).close()
        return
    open_log(source).close()  # which also moves all that was committed into the one file
    folder.mkdir()
    shutil.copy(source / FILE_NAME, folder)
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.execute("UPDATE meta SET simulated = 0")


@contextmanager
def _up(watch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with open_log(watch.folder) as log:
        api = Api(port, Tokens(log).create("benchmark", "admin"), [])
    flags = [f"--log={watch.folder}", f"--port={port}", f"--node={NODE}", "--label=timed=yes"]
    with subprocess.Popen([sys.executable, "-m", "fairlog", "up", *flags], stderr=subprocess.DEVNULL) as process:

        def first_job():
            with Client(watch.folder) as client:
                client.wait(client.submit(RUNS), timeout=120)
            while process.poll() is None:
                with suppress(ConnectionRefusedError):
                    return api.get("me")
                time.sleep(0.01)
            raise RuntimeError("`fairlog up` has stopped")

        try:
            watch.time("`up`, until a job has run", first_job)
            yield api
        finally:
            process.terminate()


def _subjects(history):
    """The cycle that is furthest from a snapshot in the middle of history, a span that ends there, and a job."""
    saved = snapshot.saved_cycles(history.log)
    cycle = saved[len(saved) // 2] - 1 if saved else history.last_cycle()
    return cycle, max(1, cycle - SPAN), history.sql(_MIDDLE_JOB, {"cycle": cycle})["job_id"][0].as_py()


def _commands(watch, cycle, start, job):
    run, span = watch.run, (f"--from={start}", f"--to={cycle}")
    for command in ("--help", "--version", "schema", "status", "queues", "nodes", "token list"):
        run(command)
    run("token create", "token", "create", "reader", "--role=read")
    run("token revoke", "token", "revoke", "reader")
    run("submit", "submit", "--name=waits", "--node-selector=timed=no", "--", "true")
    run("submit --wait", "submit", "--wait", "--name=runs", "--node-selector=timed=yes", "--", "echo", "hello")
    run("submit --dry-run", "submit", "--dry-run", "--", "true")
    run("jobs --limit 100")
    run("jobs --state queued")
    run("jobs JOB", "jobs", job)
    run("jobs --format csv --limit 10000")
    run("logs", "logs", "runs")
    run("watch", "watch", "runs")
    run("explain WAITING", "explain", "waits")
    run("reprioritize", "reprioritize", "waits", "--priority=1")
    run("cancel", "cancel", "waits")
    run("apply", "apply", "-", given="queues: [{name: timed}]")
    run("publish", "publish", "-", given='{"type": "job_submitted", "command": ["true"], "resources": {"cpu": 999}}')
    for verb in ("cordon", "drain", "uncordon"):
        run("cordon, drain, uncordon", verb, NODE)
    run("sql", "sql", QUERY)
    run("sql --schema")
    for name in NAMES:
        run("audit", "audit", name, note=", the slowest")
    run("explain ENDED", "explain", job)
    for verb in ("show", "whatif", "export"):
        run(f"replay {verb} --cycle", "replay", verb, f"--cycle={cycle}")
    for verb in ("show", "whatif", "verify", "bisect"):
        run(f"replay {verb} --from --to", "replay", verb, *span)
    run("replay bisect CONDITION", "replay", "bisect", f"FROM jobs WHERE job_id = '{job}'")


def _client(watch):
    with Client(watch.folder) as client:

        def call(name, /, *arguments, title="", **keys):
            return watch.time(f"`Client.{name}`{title}", getattr(client, name), *arguments, **keys)

        waiting = call("submit", WAITS)
        many = call("submit", [WAITS] * 1_000, title=" of 1,000 jobs")
        call("reprioritize", waiting, priority=1)
        call("cancel", waiting, many)
        call("wait", waiting)
        watch.time("`Client.watch`", lambda: list(client.watch(waiting)))
        call("apply", queues=[{"name": "timed", "weight": 2}])
        call("publish", CORDON)
        for name in ("cordon", "drain", "uncordon"):
            watch.time("`Client.cordon, drain, uncordon`", getattr(client, name), NODE)
        client.confirm = False
        call("outcomes", call("submit", RUNS, title=" without confirming"))


def _history(watch, history, cycle, start, job):
    calls = {
        "last_cycle": (),
        "locate": (cycle,),
        "state": (cycle,),
        "sql": (QUERY,),
        "audit": ("gpu-hours",),
        "explain": (job,),
        "show": (cycle,),
        "compare": (start, cycle),
        "whatif": (CHANGE, cycle),
        "estimate": (CHANGE, start, cycle),
        "verify": (start, cycle),
        "bisect": (None, start, cycle),
        "export": (cycle,),
    }
    for name, arguments in calls.items():
        watch.time(f"`History.{name}`", getattr(history, name), *arguments)


def _routes(watch, api, cycle, job):
    def call(title, path=None, body=None):
        with api.connect() as connection:
            watch.time(f"`{'POST' if body else 'GET'} {title}`", api.call, connection, path or title, body)

    api.get("nodes?cycle=1")  # the server's processes start once
    api.get("history?cycle=1")
    for path in ("me", "audits", "sql/schema", "openapi.json"):
        call("me, audits, sql/schema, openapi.json", path)
    for path in ("history", "jobs", "jobs/groups", "overview", "queues", "nodes", "decisions"):
        call(path)
        call(f"{path}?cycle", f"{path}?cycle={cycle}")
    call("jobs/JOB", f"jobs/{job}")
    call("jobs/JOB/explanation", f"jobs/{job}/explanation")
    call("jobs/JOB/output", "jobs/runs/output")
    call("audits/NAME", "audits/gpu-hours")
    call("events", "events?follow=false&cycles_only=true")
    call("/metrics")
    call("sql", body={"query": QUERY})
    call("whatif", f"whatif?cycle={cycle}", {"change": CHANGE})
    call("jobs/updates", body={"job_ids": [job]})
    call("jobs", body=WAITS | {"job_set": "timed"})
    call("jobs/reprioritize", body={"job_set": "timed", "priority": 1})
    call("jobs/cancel", body={"job_set": "timed"})
    call("queues", body={"queues": [{"name": "timed", "weight": 3}]})
    call("nodes/NODE/uncordon", f"nodes/{NODE}/uncordon", [None])
    call("events", body=CORDON)


def _time_all(source):
    with TemporaryDirectory() as scratch:
        watch = Stopwatch(Path(scratch, "log"))
        _copy(source, watch.folder)
        watch.run("sql", "sql", QUERY, note=", the first, which projects all history")
        with _up(watch) as api, History(watch.folder) as history:
            cycle, start, job = _subjects(history)
            _commands(watch, cycle, start, job)
            _client(watch)
            _history(watch, history, cycle, start, job)
            _routes(watch, api, cycle, job)
        return watch.seconds


def _time_whole(source):
    with TemporaryDirectory() as scratch:
        watch = Stopwatch(Path(scratch, "log"))
        _copy(source, watch.folder)
        watch.run("queues", note=", the first, with no snapshot")
        watch.run("sql", "sql", QUERY, note=", the first")
        watch.run("jobs --format csv", note=", every job")
        watch.run("copy", "copy", watch.folder, Path(scratch, "copy"))
        watch.run("replay verify")
        watch.run("replay check")
        return watch.seconds


def _table(title, timed, logs):
    compileall.compile_dir(Path(fairlog.__file__).parent, quiet=1)  # as an installer does
    columns = [apart(timed, log) for log in logs]
    heading(title, "What", *(log.name if log else "empty" for log in logs))
    for what in columns[0]:
        row(what, *(duration(column[what]) for column in columns))


def report(logs):
    _table("Commands, calls and routes", _time_all, [None, *logs])


def whole(logs):
    """What reads all history takes minutes on a large log."""
    _table("Reading all history", _time_whole, logs or [None])
