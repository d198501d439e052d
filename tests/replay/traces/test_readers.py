import gzip
import json

import pytest

from fairlog.errors import BadInput
from fairlog.events.specs import CPU, GPU, MEMORY
from fairlog.replay.traces.reader import read_trace

MI = 2**20
NOON = 1_704_110_400_000  # 2024-01-01


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, name="trace", **options):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(str(file), columns, **options)

    return read


def wants(job):
    return dict(job.spec.tasks[0].resources)


def swf_row(job, submit=0, run=10, allocated=2, requested=2, limit=60, user=7):
    return f"{job} {submit} -1 {run} {allocated} -1 -1 {requested} {limit} -1 1 {user} 1 -1 -1 -1 -1 -1\n"


def test_swf_is_prepared_as_the_literature_does(read):
    rows = [
        swf_row(1, submit=5, allocated=8, requested=4),
        swf_row(2, requested=-1, allocated=3, run=99, user=-1),
        swf_row(3, run=0),
        swf_row(4, limit=-1),
        swf_row(5, requested=17),
        swf_row(6, requested=-1, allocated=-1),
    ]
    text = "; MaxProcs: 16\n; UnixStartTime: 1000\n" + "".join(rows)
    trace = read(text)
    first, second = trace.jobs
    assert (first.name, first.submit_ms, first.duration_ms, wants(first)) == ("1", 1_005_000, 10_000, {CPU: 4000})
    assert (first.spec.namespace, first.spec.preemptible, first.spec.time_limit_ms) == ("7", False, 60_000)
    assert (second.duration_ms, wants(second), second.spec.namespace) == (60_000, {CPU: 3000}, "default")
    assert trace.machine == ((CPU, 16_000),)
    reasons = ("no run time", "no requested time", "larger than the machine", "no processor count")
    assert trace.skipped == dict.fromkeys(reasons, 1)
    assert read(gzip.compress(text.encode()), name="trace.swf.gz").jobs == trace.jobs


def test_swf_that_never_records_a_requested_time_keeps_its_jobs(read):
    trace = read(swf_row(1, limit=-1) + swf_row(2, limit=-1))
    assert [job.spec.time_limit_ms for job in trace.jobs] == [0, 0]


SACCT_HEADER = "JobID|JobName|User|Account|Submit|Start|Elapsed|Timelimit|NCPUS|NNodes|ReqMem|AllocTRES|NodeList"


def sacct_row(**changes):
    values = "1|run|ann|lab|2024-01-01T12:00:00|2024-01-01T12:00:05|00:01:00|1-00:00:00|4|2|0||c[1-2]"
    return "|".join((dict(zip(SACCT_HEADER.split("|"), values.split("|"), strict=True)) | changes).values())


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {CPU: 4000}),
        ({"ReqMem": "100Mn"}, {CPU: 4000, MEMORY: 200 * MI}),
        ({"ReqMem": "1Gc"}, {CPU: 4000, MEMORY: 4096 * MI}),
        ({"ReqMem": "2048K"}, {CPU: 4000, MEMORY: 2 * MI}),
        ({"ReqMem": "2147486648Mn"}, {CPU: 4000, MEMORY: 12_000 * MI}),
        ({"NCPUS": "2K"}, {CPU: 2_048_000}),
        ({"ReqMem": "9Gn", "AllocTRES": "cpu=8,mem=62.50G,node=2"}, {CPU: 8000, MEMORY: 64_000 * MI}),
        ({"AllocTRES": "cpu=4,gres/gpu=3,gres/gpu:a100=3"}, {CPU: 4000, GPU: 3000}),
        ({"AllocTRES": "cpu=4,gres/gpu:a100=1,gres/gpu:t4=1"}, {CPU: 4000, GPU: 2000}),
        ({"JobName": "a|b"}, {CPU: 4000}),
    ],
)
def test_sacct_resources(read, changes, expected):
    [job] = read(f"{SACCT_HEADER}\n{sacct_row(**changes)}").jobs
    assert wants(job) == expected
    assert (job.submit_ms, job.duration_ms, job.spec.time_limit_ms) == (NOON, 60_000, 86_400_000)
    assert (job.spec.queue, job.spec.namespace, job.spec.preemptible) == ("lab", "ann", False)


def test_sacct_counts_what_it_skips_and_sizes_the_machine_by_peak_use(read):
    rows = [
        sacct_row(),
        sacct_row(Timelimit="Partition_Limit"),
        sacct_row(Start="2024-01-01T13:00:00"),
        sacct_row(JobID="1.batch", User=""),
        sacct_row(NodeList="None assigned", Start="None"),
        sacct_row(Elapsed="00:00:00"),
    ]
    trace = read("\n".join([SACCT_HEADER, *rows]))
    assert trace.skipped == {"a step of a job": 1, "never ran": 1, "no run time": 1}
    assert trace.machine == ((CPU, 8000),)
    assert read("|\n".join([SACCT_HEADER, *rows, ""])).jobs == trace.jobs
    assert read("\n".join(rows), SACCT_HEADER.lower().split("|")).jobs == trace.jobs
    with pytest.raises(BadInput, match=r"no header; name its 13 columns.*--columns"):
        read("\n".join(rows))


@pytest.mark.parametrize(
    ("limit", "state", "limit_ms"),
    [
        (2, "COMPLETED", 120_000),
        ({"set": True, "infinite": False, "number": 2}, ["COMPLETED"], 120_000),
        ({"set": False, "infinite": True, "number": 0}, ["RUNNING"], 0),
    ],
)
def test_sacct_json_of_old_and_new_versions(read, limit, state, limit_ms):
    counts = [("cpu", None, 4), ("mem", "", 1024), ("energy", "", -2), ("gres", "gpu", 2)]
    record = {
        "job_id": 5.0,
        "user": "ann",
        "account": " lab ",
        "state": {"current": state},
        "time": {"submission": NOON // 1000, "start": NOON // 1000, "end": 0, "elapsed": 30, "limit": limit},
        "tres": {"allocated": [{"type": kind, "name": name, "count": count} for kind, name, count in counts]},
    }
    [job] = read(json.dumps({"jobs": [record]}, indent=1)).jobs
    assert (job.name, job.submit_ms, job.duration_ms, job.spec.time_limit_ms) == ("5", NOON, 30_000, limit_ms)
    assert (job.spec.queue, job.spec.namespace) == ("lab", "ann")
    assert wants(job) == {CPU: 4000, MEMORY: 1024 * MI, GPU: 2000}


def test_philly_makes_each_tenant_a_queue(read):
    trace = read("timestamp,duration,num_gpus,gpu_time,cluster\n2024-01-01 12:00:00,66.0,12,792.0,012345\n")
    [job] = trace.jobs
    assert (trace.format, trace.notes) == ("Philly", [])
    assert (job.submit_ms, job.duration_ms, job.spec.queue, wants(job)) == (NOON, 66_000, "012345", {GPU: 12_000})


CSV = "Name,Submit,Duration,User,cpus,memory,replicas,time limit\na,2024-01-01T13:00:00+01:00,1h,ann lee,2,1Gi,3,2h\n"


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.encode("utf-16"),
        CSV.replace(",", ";"),
        CSV.replace("2024-01-01", "2024/01/01"),
        CSV.replace(",", "\t"),
        CSV.replace(",", "|"),
        CSV.replace(",", ", ").replace("1h", '"3600"') + "\n,,,\n",
        CSV.replace("2024-01-01T13:00:00+01:00", str(NOON // 1000)),
    ],
)
def test_a_csv_however_it_was_saved(read, saved):
    [job] = read(saved).jobs
    assert (job.name, job.submit_ms, job.duration_ms, job.spec.time_limit_ms) == ("a", NOON, 3_600_000, 7_200_000)
    assert (job.spec.namespace, job.spec.tasks[0].replicas, wants(job)) == ("ann_lee", 3, {CPU: 2000, MEMORY: 2**30})


def test_a_csv_without_a_header_takes_columns(read):
    trace = read("5,10,x\n", ["submit", "duration", "colour"])
    assert [(job.submit_ms, wants(job)) for job in trace.jobs] == [(5000, {CPU: 1000})]
    assert trace.notes == ["columns ignored: colour", "submit times are read as seconds from the start"]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("; MaxProcs: 4\n" + swf_row(1), "2 0 -1 10", "expected 18 numbers, found 4"),
        ("; MaxProcs: 4\n" + swf_row(1), swf_row(2, run="nan"), "field 4 is not a number"),
        (f"{SACCT_HEADER}\n{sacct_row()}\n", sacct_row(Submit="noon"), "Submit: expected seconds or a time"),
        (f"{SACCT_HEADER}\n{sacct_row()}\n", "1|2", "expected 13 values, found 2"),
        ("submit,duration,gpu\n0,1,1\n", "01/02/2024,1,1", "submit: expected seconds or a time"),
        ("submit,duration,gpu\n0,1,1\n", "0,-1,1", "duration: expected a duration"),
        ("submit,duration,gpu\n0,1,1\n", "0,1,many", "nvidia.com/gpu: expected a quantity"),
        ("submit,duration,gpu\n0,1,1\n", "0,1,1,1", "expected 3 values, found 4"),
    ],
)
def test_an_unreadable_row_is_named_by_its_line(read, good, bad, cause):
    with pytest.raises(BadInput, match=f"trace, line 3: {cause}"):
        read(good + bad)
    trace = read(good + bad, skip_unreadable=True)
    assert (len(trace.jobs), trace.skipped) == (1, {"unreadable": 1})
    assert trace.unreadable[0].startswith(f"line 3: {cause}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (",,\n", "empty"),
        ("submit,duration\n", "no job to simulate"),
        ("; MaxProcs: 4\n" + swf_row(1, run=0), "1 skipped: no run time"),
        ("when,duration\n1,1\n", "no column named submit"),
        ("submit,duration,gpu,gpus\n1,1,1,1\n", "both give"),
        ('submit,duration\n1,"1\n', "line 2"),
        ("JobID|User\n1|ann\n", "must include Submit"),
        ('{"jobs": [{"job_id": 1}]}', r"jobs\[0\]: time: this key is required"),
        ('{"jobs": [7]}', r"jobs\[0\]: expected a job"),
        ("clusters: []\n", "--node-file"),
        ("steps: []\n", "fairlog scenario"),
        (b"\x89PNG\xff\xfe", "not UTF-8"),
    ],
)
def test_a_file_that_is_no_trace_says_why(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_a_cut_gzip_file_says_so(read):
    with pytest.raises(BadInput, match="gzip"):
        read(gzip.compress(swf_row(1).encode())[:-9], name="trace.gz")


WORKLOAD = """\
randomSeed: 4
queues:
  - name: a
    weight: 2
    jobTemplates:
      - id: report
        number: 1
        dependencies: [train]
        requirements: {resourceRequirements: {requests: {cpu: 1}}}
        runtimeDistribution: {minimum: 1m}
      - id: train
        number: 4
        gangCardinality: 2
        priorityClassName: armada-preemptible
        earliestSubmitTime: 10m
        repeat: {numTimes: 2, period: 1h}
        requirements: {resourceRequirements: {requests: {cpu: 2}}}
        runtimeDistribution: {minimum: 5m, tailMean: 1m}
"""


def test_an_armada_workload(read):
    trace = read(WORKLOAD)
    *gangs, report = trace.jobs
    assert [(job.submit_ms // 60_000, job.spec.tasks[0].min_replicas) for job in gangs] == [(10, 2)] * 2 + [(70, 2)] * 2
    assert len({job.duration_ms for job in gangs}) == 4
    assert min(job.duration_ms for job in gangs) >= 300_000
    assert (report.depends_on, report.submit_ms, report.duration_ms) == ((0, 1, 2, 3), 70 * 60_000, 60_000)
    assert trace.settings.queues == ({"name": "a", "weight": (2, 1)},)
    assert trace.settings.config == {"priority_classes": {"armada-preemptible": {"preemptible": True}}}
    assert read(WORKLOAD).jobs == trace.jobs


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[train]", "[tarin]", "line 8.*no template has the id tarin"),
        ("[train]", "[report]", "line 8.*form a cycle"),
        ("number: 4", "number: 5", "line 12.*multiple of gangCardinality"),
        ("number: 4", "number: 2000000000", "at most 10,000,000 jobs"),
        ("tailMean", "tail", "line 18.*unknown key"),
    ],
)
def test_a_bad_armada_workload(read, old, new, cause):
    with pytest.raises(BadInput, match=cause):
        read(WORKLOAD.replace(old, new))
