import pytest

from fairlog.errors import BadInput
from fairlog.events.embedded import EmbeddedLog
from fairlog.projections.query import run_sql
from fairlog.replay.simulation import trace_run
from fairlog.replay.simulation.nodes import like_nodes, read_node_file
from fairlog.replay.traces.reader import read_trace

NODES = "sn,cpu_milli,memory_mib,gpu,model\nplain,8000,1024,0,\nt4,8000,1024,1,T4\ng2,8000,1024,2,G2\n"
UNTIMED = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
a,1000,0,1,600,T4|T4|A10,LS,Running,0,100,10
b,1000,16,1,400,T4,BE,Failed,5,25,5
c,1000,16,2,1000,,LS,Running,6,16,6
d,1000,16,0,0,,LS,Pending,7,9,
"""


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv").write_text(text)
        return str(path)

    return write


def test_pods_run_on_their_models_and_leases_name_the_device(file, tmp_path):
    trace, nodes = read_trace(file(PODS)), read_node_file(file(NODES), [])
    trace_run.simulate(trace, nodes, trace_run.settings_for(trace, None), tmp_path / "log")
    sql = "SELECT node, device, gpu, epoch(ended_at - leased_at) FROM leases ORDER BY job_number"
    with EmbeddedLog(tmp_path / "log") as log:
        rows = [tuple(row.values()) for row in run_sql(log, sql).to_pylist()]
    assert rows == [("t4", 0, 0.6, 90), ("t4", 0, 0.4, 20), ("g2", None, 2, 10)]
    assert trace.skipped == {"never ran": 1}


def test_pods_without_times_overlap_on_nodes_with_whole_gpus(file):
    trace = read_trace(file(UNTIMED + "a,0,0,1,300\nb,0,0,1,200\n"))
    assert [(job.submit_ms, job.duration_ms) for job in trace.jobs] == [(0, 2000), (1000, 2000)]
    assert like_nodes(trace, 1, None)[0].resources == (("nvidia.com/gpu", 1000),)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_trace, UNTIMED + "a,1,1,2,500", "line 2: gpu_milli: expected 1000"),
        (read_trace, UNTIMED + "a,-1,1,1,500", "line 2: cpu_milli: expected a number that is not negative"),
        (read_trace, UNTIMED + "a,1", "line 2: num_gpu: a value is required"),
        (read_trace, NODES, "give it to --node-file"),
        (lambda name: read_node_file(name, []), PODS, "not a pod list"),
        (lambda name: read_node_file(name, []), NODES + "x,1,1,many,", "line 5: gpu: expected a whole number"),
    ],
)
def test_faults_name_their_place(file, read, text, message):
    with pytest.raises(BadInput, match=message):
        read(file(text))
