import errno
import json
import os
import signal
import subprocess
import time

import pytest

from fairlog.executors.local import folder, processes
from fairlog.executors.local.pod import End, Intent, LocalPod, unsettled_pods
from fairlog.executors.local.processes import CannotStart, Launch, ProcessId, ProcessTable
from fairlog.executors.output import LocalOutput
from tests.support.pids import pid_in, runs
from tests.support.tools import eventually

AWAIT_GO = "while [ ! -e go ]; do sleep 0.02; done"


@pytest.fixture
def start(tmp_path):
    pods = []

    def start(command, grace_s=30.0, deadline_s=None, env=None, workdir=tmp_path):
        pods.append(pod := LocalPod(tmp_path, Intent("j", len(pods), "node", [], grace_s, deadline_s)))
        command = ["sh", "-c", command] if isinstance(command, str) else command
        pod.start(Launch(command, {"PATH": os.environ["PATH"], **(env or {})}, workdir))
        return pod

    yield start
    for pod in pods:
        processes.send(signal.SIGKILL, ProcessTable().members(pod.folder, None))


def end_of(pod):
    return eventually(lambda: pod.tend(ProcessTable()) or pod.end)


def output_of(pod):
    return (pod.folder / "output").read_text()


def adopted(tmp_path):
    (pod,) = unsettled_pods(tmp_path, "node")
    return pod


@pytest.mark.parametrize(
    ("script", "end"),
    [
        ("true", End("succeeded", 0)),
        ("exit 3", End("failed", 3, "exit code 3")),
        ("kill -SEGV $$", End("failed", 139, "exit code 139 (SIGSEGV)")),
        ("kill -TERM 0", End("failed", 143, "exit code 143 (SIGTERM)")),
        ("kill -KILL 0", End("failed", 137, "exit code 137 (SIGKILL)")),
    ],
)
def test_the_exit_code_is_the_outcome(start, script, end):
    pod = start(script)
    assert end_of(pod) == end
    assert output_of(pod) == ""


@pytest.mark.parametrize("code", [0, 3, 200])
@pytest.mark.parametrize("env", [{"LD_PRELOAD": "/missing.so"}, {"LD_DEBUG": "libs"}])
def test_what_the_keepers_shell_says_as_it_starts_is_not_taken_for_the_exit_code(start, env, code):
    assert end_of(start(f"exit {code}", env=env)).exit_code == code


def test_both_streams_are_kept_in_order_even_when_reopened(start):
    pod = start("echo one; echo two > /dev/stderr; cat; echo three >&2")
    end_of(pod)
    assert output_of(pod) == "one\ntwo\nthree\n"


def test_arguments_and_variables_arrive_as_they_are(start):
    odd = "a b $HOME `x` 'q' \"{env}\" \\n"
    printed, listed = start(["printf", "%s", odd]), start(["env"], env={"PLAIN": odd, "log.level": odd, "-x'$": "1"})
    assert end_of(printed).outcome == end_of(listed).outcome == "succeeded"
    assert output_of(printed) == odd
    assert {f"PLAIN={odd}", f"log.level={odd}", "-x'$=1"} <= set(output_of(listed).splitlines())


def test_a_pod_without_a_workdir_gets_a_folder_of_its_own(start):
    pod = start("echo 9 > exit; echo mine > output", workdir=None)
    assert end_of(pod) == End("succeeded", 0)
    assert (pod.folder / "work" / "output").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("command", "workdir", "message"),
    [
        (["no-such-program"], ".", "command not found: no-such-program"),
        (["./missing"], ".", "no such file"),
        (["./notes"], ".", "not an executable file"),
        (["true"], "missing", "does not exist on this node"),
        (["echo", "x" * 200_000], ".", "Argument list too long"),
    ],
)
def test_a_command_that_cannot_start_says_why(start, tmp_path, command, workdir, message):
    (tmp_path / "notes").touch()
    with pytest.raises(CannotStart, match=message):
        start(command, workdir=tmp_path / workdir)


def test_a_full_disk_is_not_the_jobs_fault_and_nothing_runs_off_the_record(start, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(CannotStart, match="No space") as caught:
        start("touch ran")
    assert caught.value.outcome == "lost"
    eventually(lambda: not ProcessTable().members(folder.pod_folder(tmp_path, "j-0"), None))
    assert not (tmp_path / "ran").exists()


def test_stopping_gives_children_their_grace_and_one_sigterm(start, tmp_path):
    child = f"trap 'echo term >> signals' TERM; echo $$ > pid; {AWAIT_GO}; echo saved"
    (tmp_path / "child.sh").write_text(child)
    pod = start("sh child.sh 2>/dev/null & wait")
    pid_in(tmp_path / "pid")
    pod.stop("stopped")
    eventually(lambda: pod.tend(ProcessTable()) or (tmp_path / "signals").exists())
    pod = adopted(tmp_path)
    pod.tend(ProcessTable())
    assert pod.end is None
    (tmp_path / "go").touch()
    assert end_of(pod) == End("stopped", 143)
    assert (output_of(pod), (tmp_path / "signals").read_text()) == ("saved\n", "term\n")


def test_a_pod_that_ignores_sigterm_is_killed_after_its_grace(start, tmp_path):
    pod = start("trap '' TERM; echo $$ > pid; sleep 300", grace_s=0.3)
    pid, told = pid_in(tmp_path / "pid"), time.monotonic()
    pod.stop("stopped")
    assert end_of(pod) == End("stopped", 137)
    assert time.monotonic() - told >= 0.3
    assert not runs(pid)


def test_a_pod_stopped_the_moment_it_starts_still_gets_sigterm(start):
    for _ in range(20):
        pod = start(["sleep", "300"], grace_s=20)
        pod.stop("stopped")
        assert end_of(pod) == End("stopped", 143)


@pytest.mark.parametrize("prefix", ["", "setsid", "env -i"])
def test_leftover_children_are_gone_before_the_end_is_known(start, tmp_path, prefix):
    (tmp_path / "child.sh").write_text("trap '' TERM; echo $$ > pid; exec sleep 300")
    pod = start(f"{prefix} sh child.sh & while [ ! -s pid ]; do sleep 0.01; done", grace_s=0.1)
    assert end_of(pod) == End("succeeded", 0)
    assert not runs(pid_in(tmp_path / "pid"))


def test_the_time_limit_stops_a_pod(start):
    assert end_of(start("sleep 300", deadline_s=time.monotonic() + 0.1)).outcome == "time_limit"


@pytest.mark.parametrize(("limit_s", "outcome"), [(None, "failed"), (-1, "time_limit")])
def test_an_end_that_no_executor_saw_is_not_lost(start, tmp_path, limit_s, outcome):
    first = start("exit 7", deadline_s=limit_s and time.monotonic() + limit_s)
    eventually(lambda: not runs(first.process.pid))
    assert end_of(adopted(tmp_path))[:2] == (outcome, 7)
    assert adopted(tmp_path).end[:2] == (outcome, 7)


def test_a_pod_that_ended_before_it_was_told_to_stop_keeps_its_outcome(start, tmp_path):
    pod = start("true")
    eventually(lambda: not runs(pod.process.pid))
    time.sleep(0.05)
    pod.stop("lost")
    assert end_of(pod) == End("succeeded", 0)


def test_a_reused_pid_is_neither_adopted_nor_signalled(start, tmp_path):
    pod = start("true")
    eventually(lambda: not runs(pod.process.pid))
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as stranger:
        try:
            (pod.folder / "exit").unlink()
            (pod.folder / "process").write_text(json.dumps(ProcessId.of(stranger.pid)))
            assert end_of(adopted(tmp_path)).outcome == "lost"
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_of_two_executors_that_start_one_lease_only_one_runs_it(start, tmp_path):
    rival = LocalPod(tmp_path, Intent("j", 0, "node", [], 30, None))
    pod = start(script := f"echo ran >> count; {AWAIT_GO}")
    rival.start(Launch(["sh", "-c", script], os.environ, tmp_path))
    assert rival.process == pod.process
    (tmp_path / "go").touch()
    assert end_of(pod) == end_of(rival) == End("succeeded", 0)
    assert (tmp_path / "count").read_text() == "ran\n"


def test_only_the_end_of_a_long_output_is_kept(start, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "OUTPUT_BYTES", 100_000)
    pod = start("seq 500000")
    end_of(pod)
    assert (pod.folder / "output").stat().st_blocks * 512 < 200_000
    chunk = LocalOutput(tmp_path).read(pod.id, 0)
    whole = "".join(f"{number}\n" for number in range(1, 500_001)).encode()
    assert chunk == (len(whole) - 100_000, whole[-100_000:], True)


def test_deleting_a_pod_spares_what_its_job_linked_to(start, tmp_path, monkeypatch):
    (results := tmp_path / "project" / "work").mkdir(parents=True)
    assert end_of(start(f'ln -s {results} "$FAIRLOG_POD_DIR"')).outcome == "succeeded"
    monkeypatch.setattr(folder, "KEPT_S", -1)
    folder.delete_old_pods(tmp_path)
    assert results.exists()


def test_only_pods_that_ended_long_ago_are_deleted(start, tmp_path):
    old, recent, running = start("true"), start("true"), start("sleep 300")
    end_of(old), end_of(recent)
    for path in (old.folder / "end", running.folder, running.folder / "process"):
        os.utime(path, (0, time.time() - folder.KEPT_S - 1))
    folder.delete_old_pods(tmp_path)
    assert [pod.folder.exists() for pod in (old, recent, running)] == [False, True, True]
