"""What a name means to the daily commands, which run in this process beside a scheduler that the test turns."""

import json
import sys
from contextlib import closing

import pytest

from fairlog import Client
from fairlog.cli import main, waits
from fairlog.cli.job_output import JobNames, JobOutput
from fairlog.events.decisions import JobPreempted
from fairlog.events.embedded import EmbeddedLog
from fairlog.executors.local.folder import pod_folder
from fairlog.executors.tail import Found, Source
from fairlog.scheduler.clock import wall_clock
from fairlog.scheduler.service import Scheduler


class Lab:
    def __init__(self, log, monkeypatch, capsys):
        self.log, self._monkeypatch, self._capsys = log, monkeypatch, capsys
        Client(log).publish({"type": "node_reported", "name": "n", "resources": {"cpu": 2}})

    def submit(self, name, sender=None, **keys):
        return [each.job_id for each in Client(self.log, sender=sender).submit(name=name, command="true", **keys)]

    def cycle(self):
        with closing(self.log.stand()) as candidate:
            scheduler = Scheduler(self.log, candidate.elected(1), wall_clock)
            scheduler.run_cycle()
        return scheduler.state

    def __call__(self, command, *words, code=0):
        self._monkeypatch.setattr(sys, "argv", ["fairlog", command, "--log", str(self.log.folder), *words])
        ended = 0
        try:
            main()
        except SystemExit as exit:
            ended = exit.code or 0
        said = self._capsys.readouterr()
        assert ended == code, said
        return said

    def cancelled(self):
        self.cycle()
        return [job["job_id"] for job in json.loads(self("jobs", "--state=cancelled", "--format=json").out)]


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    with EmbeddedLog(tmp_path / "log", create=True) as log:
        yield Lab(log, monkeypatch, capsys)


@pytest.mark.parametrize("is_read", [True, False])
def test_an_arrays_name_means_its_jobs_and_none_that_only_look_alike(lab, is_read):
    sweep = lab.submit("sweep", count=5)
    lab.submit("sweep-7"), lab.submit("sweep-b", count=2)
    if is_read:
        lab.cycle()
    lab("reprioritize", "sweep", "--priority=3")
    assert [job.id for job in lab.cycle().jobs.values() if job.priority == 3] == sweep
    assert "cancel 5 jobs" in lab("cancel", "sweep").out
    assert lab.cancelled() == sweep
    assert "already ended" in lab("cancel", "sweep").err
    assert [job["job_id"] for job in json.loads(lab("jobs", "sweep", "--format=json").out)] == sweep
    assert {each["job_id"] for each in json.loads(lab("watch", "sweep", "--format=json", code=1).out)} == {*sweep}


def test_an_array_is_shown_and_explained(lab):
    sweep = lab.submit("sweep", count=3)
    lab.cycle()
    for number, job_id in enumerate(sweep[:2]):
        (folder := pod_folder(lab.log.data_dir, f"{job_id}-0")).mkdir(parents=True)
        (folder / "output").write_text(f"trial {number}\n")
    assert lab("logs", "sweep").out == "[sweep-0] trial 0\n[sweep-1] trial 1\n"
    said = lab("explain", "sweep")
    assert "1 queued, 2 running" in said.err
    assert said.out.startswith("Job sweep-2")


@pytest.mark.parametrize("keys", [{}, {"count": 2}])
def test_a_shared_name_means_the_callers_own_and_is_refused_if_that_is_not_one(lab, keys):
    mine = lab.submit("train", **keys)
    lab.submit("train", "bob", **keys)
    lab.cycle()
    lab("cancel", "train")
    assert lab.cancelled() == mine
    assert "already ended" in lab("cancel", "train").err
    lab.submit("test", "bob", **keys), lab.submit("test", "carol", **keys)
    assert "from bob" in lab("cancel", "test", code=2).err
    assert lab.cancelled() == mine


def test_explain_takes_a_reused_name_for_the_callers_own_unless_that_leaves_a_choice(lab):
    def submit(sender=None, name="train"):
        [job_id] = lab.submit(name, sender, resources={"cpu": 9})
        lab.cycle()
        return job_id

    def cancel(job_id):
        Client(lab.log).cancel(job_id)
        lab.cycle()

    theirs = submit("bob"), submit("bob")
    assert all(each in lab("explain", "train", code=2).err for each in theirs)
    first, second, _ = submit(), submit(), submit("bob")
    assert first in lab("explain", "train", code=2).err
    assert first in lab("explain", "train", "--cycle=3").out.splitlines()[0]
    cancel(second)
    assert first in lab("explain", "train").out.splitlines()[0]
    submit(name="other")
    assert f"unfinished job of that name, {first}" in lab("explain", "other", "--versus=train").err
    cancel(first)
    assert f"latest job of that name, {second}" in lab("explain", "train").err


def test_a_command_depends_on_a_name_unless_that_is_a_client_id(lab):
    sweep = lab.submit("sweep", count=2)
    lab.submit("data"), lab.submit("other", client_id="data")
    lab.cycle()
    lab("submit", "--name=last", "--depends-on=sweep", "--depends-on=data", "--", "true")
    lab.cycle()
    [job] = json.loads(lab("sql", "FROM jobs WHERE name = 'last'", "--format=json").out)
    assert (job["state"], job["depends_on"]) == ("pending", [*sweep, "data"])


def test_a_dependency_is_the_latest_of_its_name_even_if_no_cycle_has_read_that(lab):
    lab.submit("data")
    lab.cycle()
    latest = lab.submit("data")
    lab("submit", "--name=last", "--depends-on=data", "--", "true")
    lab.cycle()
    assert json.loads(lab("sql", "FROM jobs WHERE name = 'last'", "--format=json").out)[0]["depends_on"] == latest


def test_a_wait_is_explained_once_and_again_after_a_preemption(lab, monkeypatch, capsys):
    for name in ("FIRST_LOOK_S", "LATER_LOOKS_S"):
        monkeypatch.setattr(waits, name, 0)
    [big] = lab.submit("big", resources={"cpu": 3})
    lab.cycle()
    view = JobOutput({big: JobNames("big", [""])}, sys.stdout)
    teller = waits.Waits(lab.log, view)
    for news in ([], [], [Found(Source(big, 0, 0, 0, "n"))], [JobPreempted(big, (0,), True, "", "")]):
        view.show(news)
        teller.tell_if_due()
    assert capsys.readouterr().err.count("job big waits: no node could hold it") == 2
