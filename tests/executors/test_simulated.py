import pytest

from fairlog.events.decisions import JobEnded, JobLeased, JobPreempted, JobRequeued, LeasesRevoked, PodsStopped
from fairlog.events.inputs import PodEnded, PodStarted
from fairlog.events.records import Cycle
from fairlog.executors.simulated import SimulatedExecutor, Work


def decide(executor, now, *decisions):
    executor.observe(Cycle(1, now, 0, 1, (), (), decisions))
    executor.act(now)
    return [event for _, event in executor.take_reports()]


def leased(*leases):
    return JobLeased("j", tuple((lease, 0, lease, "n") for lease in leases))


def executor_with(work, **options):
    executor = SimulatedExecutor(**options)
    executor.work["j"] = work
    return executor


@pytest.mark.parametrize(
    ("work", "end", "outcome"),
    [
        (Work(50), 150, "succeeded"),
        (Work(50, 50), 150, "succeeded"),
        (Work(50, 20), 120, "time_limit"),
        (Work(None, 20), 120, "time_limit"),
    ],
)
def test_a_job_ends_at_its_true_moment(work, end, outcome):
    executor = executor_with(work)
    assert decide(executor, 100, leased(0, 1)) == [PodStarted("j", 0), PodStarted("j", 1)]
    executor.run_until(1000)
    reports = [(time, event.lease, event.outcome) for time, event in executor.take_reports()]
    assert reports == [(end, 0, outcome), (end, 1, outcome)]
    assert executor.next_end() is None


def test_a_limit_counts_from_the_lease_and_a_duration_from_the_start():
    executor = executor_with(Work(50, 70))
    executor.start_pods = False
    assert decide(executor, 0, leased(0)) == []
    executor.start_pods = True
    executor.act(10)
    assert executor.next_end() == 60
    late = executor_with(Work(50, 70))
    late.observe(Cycle(1, 0, 0, 1, (), (), [leased(0)]))
    late.act(30)
    assert late.next_end() == 70


@pytest.mark.parametrize(
    ("stop", "lose", "end"),
    [
        (JobPreempted("j", (0,), True, "other", "class"), False, 170),
        (JobPreempted("j", (0,), True, "other", "class"), True, 200),
        (JobRequeued("j", "drain"), False, 170),
        (JobRequeued("j", "failed"), False, 200),
    ],
)
def test_only_an_evicted_job_resumes(stop, lose, end):
    executor = executor_with(Work(100), evicted_work_is_lost=lose)
    decide(executor, 0, leased(0))
    assert decide(executor, 30, stop) == [PodEnded("j", 0, "stopped")]
    assert executor.next_end() is None
    decide(executor, 100, leased(1))
    assert executor.next_end() == end


def test_a_job_outlives_its_surplus_pod():
    executor = executor_with(Work(100))
    decide(executor, 0, leased(0))
    decide(executor, 10, leased(1))
    assert decide(executor, 20, PodsStopped("j", (1,), "drain")) == [PodEnded("j", 1, "stopped")]
    assert executor.next_end() == 100


def test_a_revoked_lease_is_never_reported():
    executor = executor_with(Work(100))
    executor.stop_pods = False
    decide(executor, 0, leased(0, 1))
    assert decide(executor, 5, JobEnded("j", "cancelled"), LeasesRevoked("j", (0,), "node_lost")) == []
    executor.stop_pods = True
    assert decide(executor, 6) == [PodEnded("j", 1, "stopped")]
