import json
import sqlite3
import subprocess
import sys

from tests.replay.check.written import Written, job, lease, node


def check(folder, *options):
    command = [sys.executable, "-m", "fairlog", "replay", "check", "--log", str(folder), *options]
    return subprocess.run(command, capture_output=True, text=True)


def write(folder, *names):
    written = Written(folder)
    with written.log:
        written.cycle([node(cpu=1), *map(job, names)], list(map(lease, names)))


def test_a_right_log_exits_0(tmp_path):
    write(tmp_path, "a")
    result = check(tmp_path, "--format", "json")
    assert (result.returncode, json.loads(result.stdout)) == (0, [])
    assert "no findings" in result.stderr


def test_findings_exit_1_with_cycle_and_jobs(tmp_path):
    write(tmp_path, "a", "b", "c")
    result = check(tmp_path, "--format", "json", "--limit", "1")
    assert result.returncode == 1
    rows = json.loads(result.stdout)
    assert [(row["cycle"], row["invariant"], row["jobs"]) for row in rows] == [(1, "overfull_node", ["b"])]
    assert "stopped at --limit" in result.stderr


def test_a_damaged_log_is_no_pass(tmp_path):
    write(tmp_path, "a")
    db = sqlite3.connect(tmp_path / "log.sqlite", isolation_level=None)
    db.execute("UPDATE events SET value = x'00'")
    db.close()
    result = check(tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith("error: cycle 1 does not match its hash")


def test_a_missing_log_is_bad_input(tmp_path):
    assert check(tmp_path / "none").returncode == 2
