import json

import pytest

from fairlog.errors import BadInput
from fairlog.events.catalog import typed
from fairlog.events.decisions import JobLeased
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import CurveReported
from fairlog.replay.simulation import trace_run
from fairlog.replay.simulation.nodes import like_nodes
from fairlog.replay.traces.reader import read_trace
from tests.properties.properties import read_steps

WORKLOAD = "name,time,application,num_replicas,batch_size\na,10,linear,1,1\n"
PHASE = {"epochs": 1, "work_ms": 600_000, "speedup_milli": {"1": [1000, 2000, 3000, 4000]}}
APPLICATIONS = {"linear": {"max_replicas": 4, "phases": [PHASE]}}


def trace_of(folder, workload=WORKLOAD, applications=APPLICATIONS):
    (folder / "workload.csv").write_text(workload)
    if applications:
        (folder / "applications.json").write_text(json.dumps(applications))
    return read_trace(str(folder / "workload.csv"))


def test_a_job_doubles_each_minute_and_loses_half_a_minute_each_time(tmp_path):
    trace = trace_of(tmp_path)
    trace.report_progress()
    nodes = like_nodes(trace, None, None)
    trace_run.simulate(trace, nodes, trace_run.settings_for(trace, None), tmp_path / "log")
    with EmbeddedLog(tmp_path / "log") as log:
        steps = read_steps(log)
    leased = [(step.cycle.time_ms, typed(row)) for step in steps for row in step.cycle.decisions]
    inputs = [(batch.time_ms, typed(row)) for step in steps for _, batch in step.inputs for row in batch.events]
    starts = [(time_ms, len(event.pods)) for time_ms, event in leased if isinstance(event, JobLeased)]
    told = [event for _, event in inputs if isinstance(event, CurveReported)]
    assert (len(nodes), inputs[-1][1].outcome) == (16, "succeeded")
    # 30 s on one replica and 30 s on two leave 510 s of work, which four do in 127.5 s.
    assert (starts, inputs[-1][0]) == ([(60_000, 1), (120_000, 2), (180_000, 4)], 337_500)
    assert [event.progress for event in told] == [50_000, 150_000, 350_000, 750_000]
    assert [len(event.speedup) for event in told] == [2, 4, 0, 0]


@pytest.mark.parametrize(
    ("workload", "applications", "words"),
    [
        (WORKLOAD, None, "no applications.json"),
        (WORKLOAD, [1], "expected the applications by name"),
        (WORKLOAD, {"linear": {"max_replicas": 4, "phases": [PHASE | {"work_ms": 0}]}}, r"linear.phases\[0\].work_ms"),
        (WORKLOAD.replace("linear", "liner"), APPLICATIONS, "line 2: application: unknown; did you mean linear"),
        (WORKLOAD.replace("10", "soon"), APPLICATIONS, "line 2: time"),
    ],
)
def test_bad_files_say_where(tmp_path, workload, applications, words):
    with pytest.raises(BadInput, match=words):
        trace_of(tmp_path, workload, applications)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_comments_and_other_delimiters_change_nothing(tmp_path, delimiter):
    [job] = trace_of(tmp_path, "# from: the paper\r\n" + WORKLOAD.replace(",", delimiter)).jobs
    assert (job.name, job.submit_ms, job.spec.tasks[0].replicas) == ("a", 10_000, 4)
