"""The commands as a user types them, and the manual's walk-through."""

import json
import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fairlog.cli import main
from fairlog.events.inputs import PodEnded
from fairlog.events.records import Batch, pack_batches
from fairlog.scheduler.service import Scheduler
from tests.replay.debugger import recorded

ROOT = Path(__file__).parents[3]


@pytest.fixture
def fairlog(monkeypatch, capsys):
    def run(*words, code=0):
        monkeypatch.setattr(sys, "argv", ["fairlog", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed
        return printed.out or printed.err

    return run


def test_the_walk_through_prints_what_the_manual_shows(fairlog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "docs/debugging.md").read_text(), re.DOTALL))
    commands = re.findall(r"^\$ fairlog (.*)\n((?:(?!\$ ).*\n)*)", blocks, re.MULTILINE)
    assert len(commands) >= 6
    for command, shown in commands:
        command, _, file = command.partition(" > ")
        printed = fairlog(*shlex.split(command))
        if file:
            Path(file).write_text(printed)
            assert "pretrain" not in printed
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        assert file or re.fullmatch(pattern, " ".join(printed.split())), f"{command} prints:\n{printed}"


@pytest.mark.parametrize(
    ("words", "key", "value"),
    [
        ("explain smoke-test --cycle 3", "state", "queued"),
        ("replay verify --at 2025-01-01T02:00Z", "first_cycle", 2),
        ("replay show --cycle 3", "matches_record", True),
        ("replay show --from 2", "submitted", 1),
        ("replay whatif --cycle 3", "differences", []),
        ("replay whatif --to 5 --remove-node gpu-0", "exact", False),
        ("replay bisect", "cycle", None),
    ],
)
def test_json_is_an_array_of_one_object(fairlog, night, words, key, value):
    [found] = json.loads(fairlog(*words.split(), "--log", night.log.address, "--format", "json"))
    assert found[key] == value


@pytest.mark.parametrize("format", ["table", "csv"])
@pytest.mark.parametrize("words", ["show --cycle 3", "show --from 2 --to 4", "whatif --cycle 3 --add-nodes 1"])
def test_the_other_formats_name_the_jobs(fairlog, night, words, format):
    assert "smoke-test" in fairlog("replay", *words.split(), "--log", night.log.address, "--format", format)


def test_damage_exits_1_and_bad_input_2(fairlog, night, tmp_path):
    events, decisions = recorded.streams_of(night.log)
    events[2] = events[2].replace(b"smoke-test", b"smoke-tess")
    recorded.log_of([events, decisions], tmp_path).close()
    assert "FAILED at cycle 3" in fairlog("replay", "verify", "--log", tmp_path, code=1)
    assert "not both" in fairlog("replay", "show", "--cycle", 1, "--from", 1, "--log", night.log.address, code=2)


@pytest.mark.parametrize("words", ["jobs", "replay show", "replay check"])
@pytest.mark.parametrize("limit", [-1, 10**30])
def test_a_limit_out_of_range_exits_2(fairlog, night, words, limit):
    assert "--limit" in fairlog(*words.split(), "--limit", limit, "--log", night.log.address, code=2)


def test_an_array_that_no_cycle_has_read_is_explained_as_stored(fairlog, tmp_path):
    fairlog("submit", "--name", "sweep", "--count", 2, "--log", tmp_path, "--", "true")
    assert re.match(r"Job sweep-0 .* is stored", fairlog("explain", "sweep", "--log", tmp_path))


def test_an_executors_message_cannot_drive_the_terminal(fairlog, play):
    history = play("""
nodes: [{name: n, resources: {cpu: 1}}]
steps: [{submit: {name: x}}, {cycle: 1}]
""")
    [job] = history.state().jobs
    history.log.append("events", pack_batches([Batch(0, "", [99], [""], [PodEnded(job, 0, "failed", 1, "\x1b[2J")])]))
    with closing(history.log.stand()) as candidacy:
        Scheduler(history.log, candidacy.elected(0)).run_cycle()
    for words in (("explain", "x"), ("replay", "show")):
        printed = fairlog(*words, "--log", history.log.address)
        assert "\x1b" not in printed and "\\x1b[2J" in printed


@pytest.mark.parametrize("late", ["0ms", "400ms"])
def test_the_time_shown_for_a_preemption_names_its_cycle(fairlog, play, late):
    incident = (ROOT / "examples" / "debugging" / "incident.yaml").read_text()
    history = play(incident.replace("advance: 3h", f"advance: 3h{late}"))
    [preemption] = history.explain("pretrain").preemptions
    at = f"{preemption['time']:%Y-%m-%d %H:%M:%S}"
    for command in ("show", "whatif"):
        [found] = json.loads(fairlog("replay", command, "--at", at, "--log", history.log.folder, "--format=json"))
        assert (found["cycle"], found["other_cycles"][0]) == (preemption["cycle"], preemption["cycle"] + 1)
    assert history.export(at=at) == history.export(preemption["cycle"])
    assert history.show(at="2025-01-01 03:30").other_cycles == []
