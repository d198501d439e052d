import random
import re
from contextlib import closing
from pathlib import Path

import pytest

from fairlog import History
from fairlog.errors import BadInput
from fairlog.events import decisions, inputs
from fairlog.events.catalog import EVENT_TYPES, typed
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.requests import JobRequest
from fairlog.events.specs import JobSpec, Task
from fairlog.ingester.files import parse_documents
from fairlog.replay.check import Checker
from fairlog.replay.export import export_cycle
from fairlog.replay.export.requests import Requests
from fairlog.replay.scenario import run_scenario
from fairlog.replay.scenario.starting import Learnt
from fairlog.scheduler.model.jobs import Notes
from tests.properties.histories import write_history

SCENARIOS = sorted((Path(__file__).parents[2] / "scenarios").glob("*/*.yaml"))
SECRETS = """
config:
  priority_classes: {zq-low: {priority: -1, max_fraction_per_queue: {zq.io/fpga: 1}}, Zq-high: {priority: 5}}
  floating_resources: {zq-pool: {zq-licence: 2}}
  reserve_after: 0s
queues:
  - {name: zq-top, allow: {privileged: true, service_accounts: [zq-account]}}
  - {name: zq-a, parent: zq-top, namespaces: [zq-x, zq-y]}
  - {name: Azq-b, limit: {zq.io/fpga: 0}}
nodes:
  - name: zq-node
    count: 2
    pool: zq-pool
    executor: zq-executor
    resources: {cpu: 4, zq.io/fpga: 2, hugepages-zq: 4Mi}
    labels: {zq-rack: zq-r1, zq-generation: 12, zq-serial: 987654, fairlog/cluster: zq-cluster}
    taints: [{key: zq-taint, value: zq-yes}]
steps:
  - submit: &job
      name: zq-first
      queue: zq-a
      namespace: zq-x
      priority_class: zq-low
      count: 4
      command: [zq-command]
      env: {ZQ_KEY: zq-value}
      workdir: /zq
      client_id: zq-client
      job_set: zq-set
      labels: {zq-team: zq-red}
      topology_key: zq-rack
      node_selector: {zq-rack: zq-r1}
      tolerations: [{key: zq-taint, value: zq-yes}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: zq-generation, operator: Gt, values: [9]}]
                matchFields: [{key: metadata.name, operator: NotIn, values: [zq-gone]}]
      tasks: [{name: zq-task, resources: {cpu: 2, zq.io/fpga: 1, hugepages-zq: 2Mi}}]
  - submit: {name: zq-after, queue: zq-a, namespace: zq-x, depends_on: [zq-first-0]}
  - cycle: settle
  - submit: {<<: *job, name: zq-second, namespace: zq-y, client_id: zq-other, count: 1}
  - cycle: settle
  - submit: {<<: *job, name: zq-urgent, priority_class: Zq-high, client_id: zq-urgent-client, count: 1}
  - submit: {<<: *job, name: zq-again, count: 1}
  - submit: {name: zq-lost, queue: zq-nowhere}
  - submit: {name: zq-orphan, depends_on: [zq-nobody]}
  - submit: {name: zq-capped, queue: Azq-b, resources: {zq.io/fpga: 1, zq-licence: 1}}
  - foreign_pod: {name: zq-foreign, resources: {cpu: 1}, tolerations: [{key: zq-taint, operator: Exists}]}
  - cycle: settle
  - publish: {type: pod_ended, job_id: zq-first-0, lease: 0, outcome: failed, message: cannot run zq-command}
  - publish: {type: input_withheld, job_id: zq-withheld}
  - publish: {type: input_rejected, reason: zq-reason}
  - publish: {type: job_reprioritized, job_set: zq-set, labels: {zq-team: zq-red}, namespace: zq-x, priority: 3}
  - publish: {type: job_cancelled, client_id: zq-other-0, queue: zq-a}
  - publish: {type: node_cordoned, name: zq-node-0, drain: true}
  - queue: {name: zq-a, state: closed}
  - executor: {heartbeats: false}
  - cycle: settle
  - advance: 1m
  - cycle: 1
  - node: {name: zq-node-1, removed: true}
  - foreign_pod: {name: zq-foreign, gone: true}
  - cycle: settle
"""
CROWD = """
config: {priority_classes: {high: {priority: 5}, unused: {priority: 1}}}
queues: [{name: a}, {name: b}, {name: idle}]
nodes: [{name: n, count: 30, resources: {cpu: 2}}]
steps:
  - submit: {name: small, queue: a, count: 70}
  - cycle: settle
  - advance: 1h
  - submit: {name: big, queue: b, priority_class: high, resources: {cpu: 2}}
  - submit: {name: other, queue: a, count: 5}
  - cycle: 1
"""


def document(text):
    return parse_documents("export", text)[0]


def cycles_of(log):
    with closing(HistoryReader(log)) as reader:
        return [step.cycle for step in reader.steps()]


def recorded(source, folder):
    assert run_scenario(source, folder).passed
    return EmbeddedLog(folder)


def assert_passes(text, folder=None):
    assert list(map(str, run_scenario(document(text), folder).failures)) == [], text


def test_every_sort_of_decision_is_exported_and_passes(tmp_path):
    """Runs a sample of the cycles of random histories, and each that has a new sort of decision, with the next."""
    unseen = {tag for tag, each in EVENT_TYPES.items() if each.layout.__module__ == decisions.__name__}
    choice, keys = random.Random(1), set()
    for seed in range(2000):
        write_history(seed, tmp_path / str(seed))
        with EmbeddedLog(tmp_path / str(seed)) as log:
            was_new = False
            for cycle in cycles_of(log):
                tags = [row[-1] for row in cycle.decisions]
                is_new = not unseen.isdisjoint(tags)
                if is_new or was_new or (seed < 30 and choice.random() < 0.15):
                    text = export_cycle(log, cycle.number, masked=bool(seed % 4))
                    keys.update(document(text).data["state"])
                    assert_passes(text, folder := tmp_path / f"{seed}-{cycle.number}")
                    with EmbeddedLog(folder) as again:
                        assert [row[-1] for row in cycles_of(again)[0].decisions] == tags
                        assert list(Checker().check(again)) == []
                unseen.difference_update(tags)
                was_new = is_new
        if seed >= 30 and not unseen:
            break
    assert not unseen
    assert {"holds", "reservations", "deferred", "executors", "foreign_pods"} <= keys


@pytest.mark.parametrize("file", [file for file in SCENARIOS if file.parent.name == "rules"], ids=lambda f: f.stem)
def test_every_cycle_of_a_scenario_passes(file, tmp_path):
    with recorded(file, tmp_path) as log:
        for cycle in cycles_of(log):
            assert_passes(export_cycle(log, cycle.number))


def test_every_note_on_a_job_is_exported():
    in_other_ways = {"client_id", "job_set", "labels", "unmet", "hold", "growth", "live", "indexes"}
    in_other_ways |= Learnt.known_keys
    assert set(Notes.__annotations__) | {key for key in vars(Notes) if key[0] != "_"} <= in_other_ways | set(
        inputs.RestoredJob._fields
    )


def test_every_field_of_a_spec_comes_back():
    task = Task("t", 3, 2, (("cpu", 500),), (("a", "b"),), (("k", "Exists", "", ""),), ((("a", "In", ("b",)),),), True)
    spec = JobSpec((task,), "q", "n", "c", False, "rack", 1500, 2, 0, (1000, 1001), 2, (1000, 900))
    for value in (task, spec):
        assert [key for key, default in value._field_defaults.items() if getattr(value, key) == default] == []
    written = Requests(lambda kind, name: name, 0).job(inputs.JobSubmitted("a", "a", spec.pack(), b""))
    assert JobRequest.parse(written).spec() == spec


def test_no_name_leaks_and_no_command_is_ever_there(tmp_path):
    with recorded(document(SECRETS), tmp_path) as log:
        cycles = cycles_of(log)
        job_ids = {row[0] for cycle in cycles for row in cycle.decisions if row[-1] == decisions.JobLeased("", ()).tag}
        masked = [export_cycle(log, cycle.number) for cycle in cycles]
        masked += [export_cycle(log, 2, job_id) for job_id in job_ids if any(job_id in r for r in cycles[0].decisions)]
        plain = [export_cycle(log, cycle.number, masked=False) for cycle in cycles]
    for text in masked + plain:
        assert_passes(text)
    assert re.findall("|".join([r"\S*zq\S*", "987654", *job_ids]), "".join(masked), re.IGNORECASE) == []
    shown = set(re.findall(r"[\w./-]*zq[\w./-]*", "".join(plain), re.IGNORECASE))
    withheld = {"zq-command", "ZQ_KEY", "zq-value", "/zq", "zq-reason"}
    for name in set(re.findall(r"[\w./-]*zq[\w./-]*", SECRETS, re.IGNORECASE)):
        assert any(each.startswith(name) for each in shown) == (name not in withheld), name


@pytest.mark.parametrize(("first", "second"), [("abc", "default"), ("default", "xyz"), ("r10", "r9")])
def test_masks_keep_the_order_that_breaks_ties(first, second, tmp_path):
    nodes = [
        {"name": f"n{number}", "resources": {"cpu": 2}, "pool": pool, "labels": {"rack": rack}}
        for number, (pool, rack) in enumerate([(second, first), (first, second), (first, first)])
    ]
    steps = [{"submit": {"name": "a", "replicas": 2, "topology_key": "rack"}}, {"cycle": 1}]
    with recorded({"nodes": nodes, "steps": steps}, tmp_path) as log:
        text = export_cycle(log, 1)
    assert_passes(text)
    masked = [step["publish"] for step in document(text).data["steps"] if "labels" in step.get("publish", ())]
    assert masked[1].get("pool", "default") < masked[0].get("pool", "default")
    assert masked[0]["labels"]["label-1"] < masked[1]["labels"]["label-1"]


def test_a_jobs_case_is_small_and_shows_its_fate(tmp_path):
    with recorded(document(CROWD), tmp_path) as log:
        cycle = cycles_of(log)[-1]
        victim = next(event for event in map(typed, cycle.decisions) if isinstance(event, decisions.JobPreempted))
        evicted = document(export_cycle(log, cycle.number, victim.job_id, masked=False))
        waiting = document(History(log).export(cycle.number, job="small-65", masked=False))
    for case in (evicted, waiting):
        assert run_scenario(case).passed
        assert len(case.data["nodes"]) == 1
        assert len(case.data["state"]["jobs"]) <= 4
        assert "idle" not in case.text
        assert "unused" not in case.text
    assert "claimant_id: big, rule: class" in evicted.text
    assert re.search(r"type: jobs_waiting, job_id: small-6., rule: room", waiting.text)
    assert "state: {small-65: queued}" in waiting.text


def test_shrunk_cases_of_random_histories_pass(tmp_path):
    for seed in range(100, 105):
        write_history(seed, tmp_path / str(seed))
        with EmbeddedLog(tmp_path / str(seed)) as log:
            for cycle in cycles_of(log):
                for event in map(typed, cycle.decisions[:3]):
                    if isinstance(event, decisions.JobPreempted | decisions.JobEnded | decisions.RoomReserved):
                        text = export_cycle(log, cycle.number, event.job_id, masked=False)
                        assert f"type: {EVENT_TYPES[event.tag].name}, job_id: {event.job_id}," in text
                        assert_passes(text)


def test_the_log_of_an_export_verifies_explains_and_exports_the_same(tmp_path):
    with recorded(document(CROWD), tmp_path / "first") as log:
        text = export_cycle(log, cycles_of(log)[-1].number, masked=False)
    with recorded(document(text), tmp_path / "second") as log:
        history = History(log)
        assert history.verify()
        assert history.export(1, masked=False).split("\n")[1:] == text.split("\n")[1:]
        [preemption, _] = history.sql("FROM preemptions").to_pylist()
        assert preemption["claimant_job_id"] == "big"
        assert "big" in str(history.explain(preemption["victim_job_id"]))
        assert history.sql("SELECT count(*) AS n FROM jobs WHERE state = 'running'")["n"].to_pylist() == [58]


def test_what_cannot_be_exported_is_bad_input(tmp_path):
    steps = [{"submit": {"name": "a"}}, {"cancel": {"job": "a"}}, {"cycle": 1}, {"submit": {"name": "b"}}, {"cycle": 1}]
    with recorded({"steps": steps}, tmp_path) as log:
        with pytest.raises(BadInput, match="cycles 1 to 2"):
            export_cycle(log, 3)
        with pytest.raises(BadInput, match="had ended before cycle 2"):
            History(log).export(2, job="a")


@pytest.mark.parametrize("job", ["rejected", "cancelled", "failed"])
def test_a_job_that_never_ran_is_exported_at_its_end(tmp_path, job):
    steps = [
        {"submit": {"name": "rejected", "queue": "unknown"}},
        {"submit": {"name": "cancelled"}},
        {"submit": {"name": "failed", "depends_on": ["cancelled"]}},
        {"cancel": {"job": "cancelled"}},
        {"cycle": 1},
        {"submit": {"name": "later"}},
        {"cycle": 1},
    ]
    with recorded({"steps": steps}, tmp_path) as log:
        assert History(log).export(job=job) == History(log).export(1, job=job)
