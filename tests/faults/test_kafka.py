import pytest

from tests.faults.run import run


@pytest.mark.timeout(1200)
def test_one_fault_of_each_kind_loses_nothing(tmp_path):
    counts = run(tmp_path, on_kafka=True, seed=1)
    assert counts["jobs"] >= counts["acknowledged"] >= 300
    assert min(counts["real processes"], counts["duplicate"], counts["invalid"]) > 0
