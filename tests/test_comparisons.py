"""The comparisons with published schedules, on cases small enough to work out by hand."""

import pytest

from benchmarks import backfill, packing

NODES = "sn,cpu_milli,memory_mib,gpu,model\nn,64000,1024,2,T4\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1000,1,1,400\n"
JOBS = [(0, 100, 3, 100), (1, 100, 4, 100), (2, 500, 1, 500), (3, 50, 1, 50)]  # submit, run, size, limit


def test_packing_counts_a_dropped_pod_as_arrived(tmp_path):
    (pods := tmp_path / "pods.csv").write_text(PODS)
    (nodes := tmp_path / "nodes.csv").write_text(NODES)
    for curve in packing.run(pods, nodes, 42):
        assert curve == pytest.approx({20: 20, 40: 40, 60: 60, 80: 80, 100: 80})


@pytest.mark.parametrize("policy", [backfill.EASY, backfill.DEFAULTS])
def test_only_the_job_that_ends_in_time_is_backfilled(tmp_path, policy):
    rows = [
        f"{n} {at} -1 {run} {size} -1 -1 {size} {limit} -1 1 {n}{' -1' * 6}"
        for n, (at, run, size, limit) in enumerate(JOBS)
    ]
    (log := tmp_path / "log.swf").write_text("\n".join(["; MaxProcs: 4", *rows]))
    assert backfill.run(log, policy) == pytest.approx((4, (1 + 1.99 + 1.396 + 1) / 4, (99 + 198) / 4, 698))
