"""One log, its real scheduler and Kubernetes executors, moved tick by tick."""

import threading
import time
from contextlib import closing

from fairlog import Client
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import PodEnded
from fairlog.executors.kubernetes.cluster import JOB, Cluster
from fairlog.executors.kubernetes.executor import KubernetesExecutor, wait_for_cluster
from fairlog.scheduler.service import Scheduler
from tests.support.kubernetes_doubles import Kubelet
from tests.support.logs import inputs


class World:
    def __init__(self, server, folder, stack):
        self.server, self.stack, self.skew_ms = server, stack, 0
        self.kubelet, self.namespace, self.executors = Kubelet(server), server.add_namespace(), []
        self.log = stack.enter_context(EmbeddedLog(folder / "log", create=True))
        leadership = stack.enter_context(closing(self.log.stand())).elected(1)
        self.scheduler = Scheduler(self.log, leadership, lambda: time.time_ns() // 10**6 + self.skew_ms)
        self.state, self.client = self.scheduler.state, Client(self.log, confirm=False)

    def start(self, name="east", kubeconfig=None, **keys):
        self.cluster = Cluster(name, str(kubeconfig or self.server.kubeconfig), namespaces=(self.namespace,), **keys)
        executor = KubernetesExecutor(self.log, self.cluster, wait_for_cluster(self.cluster, threading.Event()))
        self.executors.append(self.stack.enter_context(closing(executor)))
        return executor

    def stop(self, executor):
        self.executors.remove(executor)
        executor.close()

    def submit(self, **keys):
        defaults = {"namespace": self.namespace} | ({} if "pod" in keys else {"image": "work:1"})
        return self.client.submit(defaults | keys)[0].job_id

    def until(self, condition, timeout_s=60):
        end = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < end, f"still false after {timeout_s} s"
            for executor in self.executors:
                executor.tick()
            self.scheduler.run_cycle()
        return value

    def idle(self, seconds=0.3):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def pods(self, job_id, server=None):
        pods = (server or self.server).pods(self.namespace).values()
        return [pod for pod in pods if pod["metadata"].get("labels", {}).get(JOB) == job_id]

    def created(self, job_id, count=1, server=None):
        return self.until(lambda: len(pods := self.pods(job_id, server)) == count and pods)

    def running(self, **keys):
        """A job of one pod, and that pod."""
        (pod,) = self.created(job_id := self.submit(**keys))
        self.kubelet.start(pod)
        self.until(lambda: self.state.jobs[job_id].pods[0].started)
        return job_id, pod

    def ends(self, job_id):
        """Outcome, exit code and message of each of its pods that has ended."""
        return [event[2:5] for event in inputs(self.log) if isinstance(event, PodEnded) and event.job_id == job_id]

    def ended(self, job_id):
        return self.until(lambda: self.ends(job_id))[0]

    def reaches(self, job_id, state):
        self.until(lambda: self.state.job_state(job_id) == state)

    def being_deleted(self, job_id):
        return self.until(lambda: [pod for pod in self.pods(job_id) if "deletionTimestamp" in pod["metadata"]])[0]
