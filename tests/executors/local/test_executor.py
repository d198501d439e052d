"""The executor, tick by tick, against the real scheduler and real processes."""

import errno
import os
import pwd
import signal
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from fairlog import Client
from fairlog.errors import LogUnavailable
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import PodEnded
from fairlog.events.log import Stream
from fairlog.events.records import Heartbeat
from fairlog.executors import link
from fairlog.executors.local import executor as module
from fairlog.executors.local import folder, processes
from fairlog.executors.local.executor import LocalExecutor
from fairlog.executors.local.machine import local_node
from fairlog.executors.local.processes import ProcessTable, send
from fairlog.scheduler.service import Scheduler
from tests.support.logs import inputs
from tests.support.pids import pid_in, runs
from tests.support.tools import eventually

AWAIT_GO = "echo ran >> runs; echo $$ > pid; while [ ! -e go ]; do sleep 0.02; done"


class FlakyLog(EmbeddedLog):
    out = False

    def append(self, stream, values):
        if self.out:
            raise LogUnavailable("out")
        return super().append(stream, values)


class World:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.skew_ms = folder, stack, 0
        self.log = stack.enter_context(EmbeddedLog(folder / "log", create=True))
        self.executors_log = stack.enter_context(FlakyLog(folder / "log"))
        leadership = stack.enter_context(closing(self.log.stand())).elected(1)
        self.scheduler = Scheduler(self.log, leadership, lambda: time.time_ns() // 10**6 + self.skew_ms)
        self.client = Client(self.log, confirm=False)

    def executor(self, **resources):
        node = local_node("n", {"cpu": 4, **resources})
        return self.stack.enter_context(closing(LocalExecutor(self.executors_log, node)))

    def submit(self, command, **keys):
        return self.client.submit(command=command, workdir=self.folder, **keys)[0].job_id

    def run(self, *executors, until):
        def step():
            for each in executors:
                each.tick()
            self.scheduler.run_cycle()
            return until()

        eventually(step)

    def state(self, job_id):
        return self.scheduler.state.job_state(job_id)

    def exists(self, name):
        return (self.folder / name).exists()

    def last_heartbeat(self):
        return Heartbeat.unpack(self.log.records(Stream.CONTROL, 0)[-1][1])


@pytest.fixture
def world(tmp_path, monkeypatch):
    for owner, name in ((module, "IDLE_TICK_S"), (link, "HEARTBEAT_S"), (link, "RETRY_S")):
        monkeypatch.setattr(owner, name, 0)
    with ExitStack() as stack:
        yield World(tmp_path, stack)
    for pod in tmp_path.glob("log/executor/pods/*"):
        send(signal.SIGKILL, ProcessTable().members(pod, None))


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EFBIG, errno.EROFS, errno.ENOMEM])
def test_a_node_that_cannot_start_pods_for_a_while_costs_the_job_nothing(world, monkeypatch, number):
    failures, spawn = [OSError(number, "no")] * 10, processes.spawn

    def failing(*arguments):
        if failures:
            raise failures.pop()
        return spawn(*arguments)

    monkeypatch.setattr(processes, "spawn", failing)
    monkeypatch.setattr(module, "START_AGAIN_S", 0)
    job = world.submit("true")
    world.run(world.executor(), until=lambda: world.state(job) in ("succeeded", "failed"))
    assert (world.state(job), failures) == ("succeeded", [])


@pytest.mark.parametrize("hours", [2, -2])
def test_a_node_whose_clock_is_wrong_ends_no_job_early(world, monkeypatch, hours):
    monkeypatch.setattr(time, "time", lambda: time.time_ns() / 10**9 + hours * 3600)
    job = world.submit("sleep 0.1", time_limit="1h")
    world.run(world.executor(), until=lambda: world.state(job) in ("succeeded", "failed"))
    assert world.state(job) == "succeeded"


def test_a_lease_that_was_withdrawn_while_it_was_away_never_runs(world):
    world.run(world.executor(), until=lambda: world.scheduler.state.nodes)
    job = world.submit("touch ran")
    world.run(until=lambda: world.state(job) == "running")
    world.client.cancel(job)
    world.run(until=lambda: world.state(job) == "cancelled")
    world.run(world.executor(), until=lambda: not world.scheduler.state.jobs)
    assert not world.exists("ran")


def test_a_newer_executor_replaces_the_older_and_adopts_its_pods(world):
    old, job = world.executor(), world.submit(AWAIT_GO)
    world.run(old, until=lambda: world.exists("pid"))
    new = world.executor()
    world.run(old, new, until=lambda: old.replaced)
    (world.folder / "go").touch()
    world.run(new, until=lambda: world.state(job) == "succeeded")
    assert not new.replaced
    assert (world.folder / "runs").read_text() == "ran\n"


def test_of_two_that_start_at_once_one_stops(world):
    first, second = world.executor(), world.executor()
    world.run(first, second, until=lambda: first.replaced)
    assert not second.replaced


@pytest.mark.parametrize("restarted", [False, True])
def test_a_report_survives_an_outage_of_the_log(world, restarted):
    executor, job = world.executor(), world.submit(AWAIT_GO)
    world.run(executor, until=lambda: world.exists("pid"))
    world.executors_log.out = True
    (world.folder / "go").touch()
    world.run(executor, until=lambda: world.exists(f"log/executor/pods/{job}-0/end"))
    world.run(executor, until=lambda: True)
    assert world.state(job) == "running"
    world.executors_log.out = False
    executor = world.executor() if restarted else executor
    world.run(executor, until=lambda: world.state(job) == "succeeded" and not list(world.folder.glob("**/open/*/*")))
    assert (world.folder / "runs").read_text() == "ran\n"


def test_after_an_expiry_it_vouches_for_the_cycle_only_once_the_old_pod_is_gone(world):
    executor, job = world.executor(), world.submit(f"trap 'touch told' TERM; {AWAIT_GO}")
    world.run(executor, until=lambda: world.exists("pid"))
    pid = pid_in(world.folder / "pid")
    world.run(executor, until=lambda: True)
    world.skew_ms = 601_000
    world.run(until=lambda: world.state(job) == "queued")
    expired_in = world.scheduler.state.cycle

    world.run(executor, until=lambda: world.exists("told"))
    world.run(executor, until=lambda: True)
    assert runs(pid)
    assert world.last_heartbeat().cycle < expired_in
    assert world.state(job) == "queued"

    (world.folder / "go").touch()
    world.run(executor, until=lambda: world.state(job) == "succeeded")
    assert (world.folder / "runs").read_text() == "ran\nran\n"


def test_fractions_share_a_gpu_that_no_other_pod_has_even_after_a_restart(world):
    def start(executor, name, gpu):
        command = f"echo $CUDA_VISIBLE_DEVICES > {name}.new; mv {name}.new {name}; {AWAIT_GO}"
        world.submit(command, resources={"gpu": gpu})
        world.run(executor, until=lambda: world.exists(name))
        return (world.folder / name).read_text().strip()

    old = world.executor(gpu=3)
    whole, first = start(old, "whole", 1), start(old, "first", 0.6)
    new = world.executor(gpu=3)
    assert start(new, "joins", 0.4) == first
    assert len({whole, first, start(new, "apart", 0.4)} - {""}) == 3


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a pod under another account")


def run_for(world, sender, command, **keys):
    job = Client(world.log, confirm=False, sender=sender).submit(command=command, **keys)[0].job_id
    world.run(world.executor(), until=lambda: world.state(job) in ("succeeded", "failed"))
    return world.state(job), (world.log.data_dir / "pods" / f"{job}-0" / "output").read_text()


@as_root
def test_root_runs_a_job_under_its_senders_account(world, monkeypatch):
    nobody = pwd.getpwnam("nobody")
    script = 'echo $(id -u) $(id -G) $USER $HOME > /dev/stderr && touch made && pwd && echo {} > "$FAIRLOG_REPORT_FILE"'
    state, output = run_for(world, "nobody", script, speedup=[1])
    who, work = output.splitlines()
    assert (state, who) == ("succeeded", f"{nobody.pw_uid} {nobody.pw_gid} nobody {nobody.pw_dir}")
    assert Path(work, "made").stat().st_uid == nobody.pw_uid
    monkeypatch.setattr(folder, "KEPT_S", -1)
    folder.delete_old_pods(world.log.data_dir)
    assert not Path(work).parent.exists()


@as_root
@pytest.mark.parametrize("sender", ["root", "no-such-account"])
def test_any_other_senders_job_runs_as_the_executor(world, sender):
    assert run_for(world, sender, "id -u") == ("succeeded", "0\n")


@as_root
@pytest.mark.parametrize(("sender", "account"), [("no-such-account", "nobody"), ("daemon", "daemon")])
def test_a_job_that_drops_root_never_gets_it_for_want_of_an_account(world, sender, account):
    assert run_for(world, sender, "id -un", drop_root=True) == ("succeeded", f"{account}\n")


@as_root
@pytest.mark.parametrize(
    ("program", "workdir", "cause", "exit_code"),
    [
        ("true", "{private}", "enter the working folder {private} on this node", None),
        ("true", "project", "enter the working folder /nonexistent/project on this node", None),
        ("no-such-command", "/", "find the command no-such-command", 127),
        ("tool", "/", "find the command tool", 127),
        ("{private}/tool", "/", "find the command {private}/tool", 127),
        ("./passwd", "/etc", "execute the command ./passwd", 126),
        ("/etc", "/", "execute the command /etc", 126),
    ],
)
def test_a_job_that_its_account_cannot_start_is_told_whose_it_got(world, program, workdir, cause, exit_code):
    (private := world.folder / "private").mkdir(mode=0o700)
    (private / "tool").touch(mode=0o755)
    program, workdir, cause = (each.format(private=private) for each in (program, workdir, cause))
    keys = {"workdir": workdir, "env": {"PATH": f"{private}:/usr/bin:/bin"}, "drop_root": True}
    message = f"cannot start: the account nobody cannot {cause}"
    assert run_for(world, "no-such-account", [program], **keys) == ("failed", f"fairlog: {message}\n")
    assert [event[3:5] for event in inputs(world.log) if isinstance(event, PodEnded)] == [(exit_code, message)]


@as_root
@pytest.mark.parametrize("way", ["command", "workdir", "from_file", "from_env"])
def test_a_job_gets_nothing_that_its_account_could_not_read(world, monkeypatch, way):
    inside = world.folder / "private" / "open"
    inside.mkdir(parents=True)
    inside.parent.chmod(0o700)
    (inside / "file").write_text("s3cret")
    monkeypatch.setenv("STRAY", "s3cret")
    keys = {
        "command": {"command": ["cat", str(inside / "file")]},
        "workdir": {"command": "cat file", "workdir": str(inside)},
        "from_file": {"command": "echo $A", "env": {"A": {"from_file": str(inside / "file")}}},
        "from_env": {"command": "echo $A", "env": {"A": {"from_env": "STRAY"}}},
    }[way]
    assert "s3cret" in run_for(world, "root", **keys)[1]
    state, output = run_for(world, "nobody", **{"workdir": "/"} | keys)
    assert state == "failed"
    assert output
    assert "s3cret" not in output
