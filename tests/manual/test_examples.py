"""Every example runs. One that needs a cluster, or the reader's own files, is parsed by what would read it."""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import pytest
import typer

import fairlog
from fairlog.cli import main
from fairlog.cli.app import build_app
from fairlog.events.records import ORIGIN_BITS
from fairlog.events.requests import JobRequest
from fairlog.events.requests.raw import parse_event
from fairlog.ingester.expand import job_id
from fairlog.ingester.files import parse_documents
from fairlog.ingester.submission import of_config
from fairlog.replay.scenario import run_scenario
from fairlog.replay.whatif.change import ChangeFile
from tests.manual.pages import PAGES, ROOT, blocks, name_of, spans
from tests.manual.shell import script_of, typed

RUN_ELSEWHERE = {
    "scheduling/*": "scenarios/test_scenarios.py",
    "debugging/*": "replay/debugger/test_commands.py",
    "elastic/*": "executors/local/test_elastic_example.py",
    "*producer.py": "kafka/test_examples.py",
}
JOB_FILES = sorted(ROOT.glob("examples/*.yaml"))


def cases(pairs):
    return [pytest.param(words, id=f"{block} {' '.join(words[:2])}") for block, words in pairs]


@cache
def root_command():
    return typer.main.get_command(build_app())


def resolve(words):
    """The command that the words begin with, and the rest of them."""
    command = root_command()
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def exit_code(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["fairlog", *words])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def test_every_block_says_its_language():
    known = {"sh", "console", "python", "yaml", "json", "sql", "csv", "properties", "text"}
    assert [str(block) for block in blocks() if block.language not in known] == []


def test_no_file_in_examples_is_left_out():
    files = {file for file in ROOT.glob("examples/**/*.*") if "__pycache__" not in file.parts}
    assert files == {*JOB_FILES, *(file for pattern in RUN_ELSEWHERE for file in files if file.match(pattern))}
    assert all((ROOT / "tests" / test).exists() for test in RUN_ELSEWHERE.values())


def test_the_readmes_first_commands_run(newcomer):
    assert "all ran" in newcomer.shell.said()
    assert "hi" in newcomer.shell.said().splitlines()


def test_each_file_runs_as_its_comment_says(newcomer):
    lines = [re.search(r"^# fairlog (.*)", file.read_text(), re.MULTILINE)[1] for file in JOB_FILES]
    for process in [newcomer.start(*shlex.split(line)) for line in lines]:
        assert process.wait() == 0, process.said()


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs(block, newcomer, night, monkeypatch):
    monkeypatch.setenv("FAIRLOG_LOG", night if "History" in block.text else newcomer.address)
    monkeypatch.chdir(newcomer.folder)
    report = {"topic_id": "AAAA", "partition": 2, "offset": 7, "index": 1}
    names = {"fairlog": fairlog, "hashlib": hashlib, **report}
    exec(block.text, names)
    if "origin" in names:
        assert names["job_id"] == job_id("inbox:AAAA:2", (7 << ORIGIN_BITS) + 1)


def test_the_shell_can_parse_each_block():
    scripts = "\n".join(script_of(block) for block in blocks("sh", "console"))
    subprocess.run(["bash", "-n"], input=scripts, text=True, check=True)


def test_each_target_and_module_exists():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {words[0] for _, words in typed("make")} <= set(targets)
    assert all(find_spec(words[1]) for _, words in typed("python") if words[0] == "-m")


@pytest.mark.parametrize("words", cases(typed("fairlog")))
def test_the_command_line_takes_it(words):
    command, rest = resolve(words)
    assert not hasattr(command, "commands") or rest[0].startswith("-")
    command.make_context("fairlog", rest)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_options_named_in_the_text_exist(page):
    for span in spans(page, "code_inline"):
        program, *words = span.content.partition(" -- ")[0].split()
        if program == "fairlog" and words and not words[0].isupper():
            command, rest = resolve(words)
            assert not (hasattr(command, "commands") and rest and rest[0].isalpha()), span.content
            known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
            assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(rest))) <= known, span.content


def needs_only_a_log(block, words):
    """The walk-through in debugging.md, and the README, have tests of their own."""
    own_files = any(re.search(r"^-$|\.(yaml|json)$", word) and not (ROOT / word).exists() for word in words)
    is_covered = "--log" in words or block.page == "README.md"
    return words[0] in ("sql", "audit", "replay", "scenario", "submit") and not own_files and not is_covered


@pytest.mark.parametrize("words", cases(each for each in typed("fairlog") if needs_only_a_log(*each)))
def test_it_runs_on_a_log(words, night, tmp_path, monkeypatch):
    """A submission is a dry run. Exit code 1 is an answer, such as that no cycle was found."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRLOG_LOG", str(tmp_path / "none") if words[0] == "submit" else night)
    if words[0] == "submit":
        words = ["submit", "--dry-run", *(word for word in words[1:] if word != "--wait")]
    assert exit_code(monkeypatch, *words) in ((0, 1) if words[0] == "submit" or "bisect" in words else (0,))


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_yaml_is_taken(block):
    for document in parse_documents(str(block), block.text):
        if "steps" in document.data:
            assert run_scenario(document.data).failures == []
        elif "nodes" in document.data:
            document.parse(ChangeFile)
        elif "config" in document.data or "queues" in document.data:
            of_config(document.data, "reader")
        else:
            for job in document.items():
                job.parse(JobRequest)


@pytest.mark.parametrize("block", blocks("json"), ids=str)
def test_json_is_an_event_or_a_jobs_report(block):
    for line in block.text.splitlines():
        value = json.loads(line)
        parse_event(value if "type" in value else {"type": "curve_reported", "job_id": "j1", **value})


@pytest.mark.parametrize("block", blocks("sql"), ids=str)
def test_sql_runs(block, night):
    with fairlog.History(night) as history:
        history.sql(block.text)


@pytest.mark.parametrize("block", blocks("csv"), ids=str)
def test_csv_is_a_trace(block, tmp_path, monkeypatch):
    (tmp_path / "trace.csv").write_text(block.text)
    assert exit_code(monkeypatch, "simulate", str(tmp_path / "trace.csv"), "--log", str(tmp_path / "log")) == 0
