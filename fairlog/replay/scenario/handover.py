"""Tells the simulated executor of the pods that a `state:` or a `publish` step brings or ends, for later steps."""

from fairlog.events import inputs
from fairlog.events.catalog import Row
from fairlog.events.decisions import JobLeased, LeasesRevoked, PodsStopped
from fairlog.events.records import Cycle
from fairlog.events.specs import JobSpec, unpack_payload
from fairlog.executors.simulated import SimulatedExecutor, stated_work


def hand_over(executor: SimulatedExecutor, event: Row, now: int) -> None:
    def decided(row: Row, time_ms: int) -> None:
        executor.observe(Cycle(0, time_ms, 0, 0, (), (), [row]))

    match event:
        case inputs.JobSubmitted() if (duration_ms := unpack_payload(event.payload).get("duration_ms")) is not None:
            executor.work[event.job_id] = stated_work(JobSpec.unpack(event.spec), duration_ms)
        case inputs.PodsAdopted():
            executor.adopt(event.job_id, len(event.pods), now)
        case inputs.PodEnded():
            decided(LeasesRevoked(event.job_id, (event.lease,), ""), now)
        case inputs.StateRestored():
            pods = [(job.job_id, pod) for job in event.jobs for pod in job.pods]
            for job_id, pod in sorted(pods, key=lambda each: (not each[1].started, each[1].leased_at)):
                decided(JobLeased(job_id, (pod[:4],)), pod.leased_at)
                if pod.started:
                    executor.act(pod.leased_at)
            executor.take_reports()  # the state already says that they started
            for job_id, pod in pods:
                if pod.stopping:
                    decided(PodsStopped(job_id, (pod.lease,), pod.stopping), now)
