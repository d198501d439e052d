"""Keeps this machine's processes in step with the live leases on its node, and reports back."""

import logging
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fairlog.errors import LogUnavailable
from fairlog.events.log import Log, refuse_simulated
from fairlog.events.requests import Fault
from fairlog.events.specs import GPU, WHOLE_GPU, as_quantity, in_user_units
from fairlog.executors.link import SLICE_S, End, Key, LeaseChanges, Link
from fairlog.executors.local.account import Account, account_of
from fairlog.executors.local.folder import delete_old_pods
from fairlog.executors.local.launch import launch_for
from fairlog.executors.local.machine import LocalNode
from fairlog.executors.local.pod import Intent, LocalPod, unsettled_pods
from fairlog.executors.local.processes import CannotStart, ProcessTable
from fairlog.executors.output import LocalOutput, serving_output
from fairlog.executors.report_file import ReportFile
from fairlog.scheduler.model.jobs import Pod
from fairlog.scheduler.model.nodes import Node

BUSY_TICK_S = 0.01
IDLE_TICK_S = 0.2
READ_REPORTS_EVERY_S = 1.0
START_AGAIN_S = 2.0
DELETE_EVERY_S = 3600.0
logger = logging.getLogger(__name__)


def serve(log: Log, stop: threading.Event, node: LocalNode, *, stop_pods: bool = False) -> None:
    """Until `stop` is set, or a newer executor owns the node. Pods go on running, unless `stop_pods`."""
    refuse_simulated(log)
    output = serving_output(log, LocalOutput(log.data_dir), lambda name: name == node.name)
    with output, closing(LocalExecutor(log, node)) as executor:
        while not stop.is_set() and not executor.replaced:
            executor.tick()
        executor.leave(stop_pods=stop_pods)


class _Changes(LeaseChanges):
    def __init__(self, node: str, executor: str) -> None:
        super().__init__(lambda name: name == node)
        self._executor = executor
        self.was_ours = False  # the node, at some point

    def node_changed(self, node: Node, removed: bool) -> None:
        if node.executor == self._executor:
            self.was_ours = True
            if removed:
                logger.warning("the node was removed, so its pods stop; start the executor again to bring it back")


class LocalExecutor:
    def __init__(self, log: Log, node: LocalNode) -> None:
        self.name = f"{node.name[:200]}-{uuid.uuid4().hex[:8]}"
        self.replaced = False
        self._log, self._node = log, node
        self._changes = _Changes(node.name, self.name)
        self._link = Link(log, self.name, self._changes)
        self._report_node()
        self._processes = ProcessTable()
        self._owns_node = False
        self._unstarted: dict[Key, None] = {}
        self._running: dict[Key, LocalPod] = {}
        self._reported: dict[Key, LocalPod] = {}  # ended, and the log does not say so yet
        self._revoked: dict[Key, int] = {}  # still running, with a cycle by which the lease had not ended
        self._report_files: dict[Key, ReportFile] = {}  # of the elastic jobs' pods that run
        self._next_reading = 0.0
        self._reconciled_cycle = 0
        self._next_deletion = self._start_after = 0.0

    def tick(self) -> None:
        """Pods are tended even while the log is out of reach, and their reports wait."""
        self._link.attempt(self._keep_in_step)
        self._tend()
        if self._report_files and time.monotonic() >= self._next_reading:
            self._read_reports()
        if time.monotonic() >= self._next_deletion:
            self._next_deletion = time.monotonic() + DELETE_EVERY_S
            threading.Thread(target=delete_old_pods, args=[self._log.data_dir], daemon=True).start()

    def leave(self, *, stop_pods: bool) -> None:
        while stop_pods and self._running and not self.replaced:
            for pod in self._running.values():
                pod.stop("lost", "its executor was stopped")
            self._tend()
            time.sleep(BUSY_TICK_S)
        try:
            self._link.send_reports()
        except LogUnavailable:
            logger.warning("the last reports stay on disk for the next executor of this node to send")
        for pod in self._running.values():
            pid = pod.process and pod.process.pid
            logger.info("left running, for the next executor to adopt", extra={"lease": pod.id, "process_group": pid})

    def close(self) -> None:
        self._link.close()

    def _report_node(self) -> None:
        name, resources, _, labels, pool = self._node
        amounts = {key: as_quantity(key, amount) for key, amount in resources.items()}
        keys = {"name": name, "resources": amounts, "labels": labels, "pool": pool, "executor": self.name}
        self._link.report("node_reported", **keys)

    def _keep_in_step(self) -> None:
        self._link.send_reports()
        self._link.beat(min(self._revoked.values(), default=self._reconciled_cycle))
        if self._link.follow(BUSY_TICK_S if self._running or self._unstarted else IDLE_TICK_S):
            self._reconcile()

    def _reconcile(self) -> None:
        state = self._link.state
        node = state.nodes.get(self._node.name)
        if not self._changes.was_ours:
            self._changes.leases.clear()
            return
        if node and node.executor != self.name:
            logger.warning("a newer executor owns the node, so this one stops", extra={"executor": node.executor})
            self.replaced = True
            return
        if not self._owns_node:
            self._take_over(node.pods if node else ())
        for key in self._changes.leases:
            self._on_change(key)
        self._changes.leases.clear()
        self._reconciled_cycle = state.cycle
        # The room of a pod that lost its lease counts as free, so nothing starts until it really is.
        until = 0 if self._revoked else time.monotonic() + SLICE_S
        for key in list(self._unstarted):
            if self._start_after <= time.monotonic() < until and (lease := self._link.live_lease(key)):
                self._start(key, lease)

    def _take_over(self, leases: Iterable[Pod]) -> None:
        self._owns_node = True
        offered = {resource: in_user_units(resource, amount) for resource, amount in self._node.resources.items()}
        logger.info("the node is ready", extra={"node": self._node.name, **offered})
        self._changes.leases = {(lease.job.id, lease.lease): None for lease in leases}
        for pod in unsettled_pods(self._log.data_dir, self._node.name):
            key = pod.intent.job_id, pod.intent.lease
            self._changes.leases[key] = None
            if pod.process or pod.end:
                self._running[key] = pod
                lease = self._link.live_lease(key)
                if lease and pod.process:
                    self._watch_reports(key, lease, pod, None)
                    logger.info("adopted", extra={"job": lease.job.name, "lease": pod.id})
                    if not lease.started:
                        self._link.report_start(key)
            else:
                pod.forget()

    def _on_change(self, key: Key) -> None:
        lease = self._link.live_lease(key)
        self._unstarted.pop(key, None)
        if pod := self._running.get(key):
            if not lease:
                self._revoked.setdefault(key, self._reconciled_cycle)
            if not lease or lease.stopping:
                pod.stop("stopped")
        elif key in self._reported:
            if not lease:
                self._reported.pop(key).forget()
        elif lease and lease.stopping:
            self._end_unstarted(key, lease, End("stopped"))
        elif lease and lease.started:
            self._end_unstarted(key, lease, End("lost", None, "this machine has no record of the pod"))
        elif lease:
            self._unstarted[key] = None

    def _start(self, key: Key, lease: Pod) -> None:
        if (devices := self._devices_for(lease)) is None:
            return  # until pods from before the node shrank let go of them
        payload = self._link.payload(lease.job)
        account = account_of(self._link.sender(lease.job), payload.get("drop_root", False))
        pod = self._new_pod(lease, devices)
        try:
            pod.start(launch_for(lease, payload, devices, self._watch_reports(key, lease, pod, account), account))
        except CannotStart as error:
            if error.outcome == "lost":  # a report would bring the job straight back, until it ran out of setbacks
                logger.warning("this node cannot start pods just now", extra={"error": str(error)})
                self._start_after = time.monotonic() + START_AGAIN_S
                return
            self._end_unstarted(key, lease, End(error.outcome, error.exit_code, f"cannot start: {error}"))
        else:
            self._running[key] = pod
            self._link.report_start(key)
            logger.info("pod started", extra={"job": lease.job.name, "lease": pod.id, "gpus": ",".join(devices)})
        del self._unstarted[key]

    def _watch_reports(self, key: Key, lease: Pod, pod: LocalPod, account: Account | None) -> Path | None:
        if not lease.job.template.spec.speedup:
            return None
        self._report_files[key] = ReportFile(pod.report_file(account), lease.job.id)
        return self._report_files[key].path

    def _read_reports(self) -> None:
        self._next_reading = time.monotonic() + READ_REPORTS_EVERY_S
        for key, file in list(self._report_files.items()):
            if key not in self._running:
                del self._report_files[key]
            try:
                if keys := file.news():
                    self._link.report("curve_reported", **keys)
            except Fault as fault:
                logger.warning("a job's report is ignored", extra={"file": str(file.path), "reason": str(fault)})

    def _devices_for(self, lease: Pod) -> list[str] | None:
        """A fraction joins the pods that have its number. Any other GPU must be one that no pod has."""
        if not (wanted := -(-dict(lease.job.template.spec.tasks[lease.task].resources).get(GPU, 0) // WHOLE_GPU)):
            return []
        intents = [pod.intent for pod in self._running.values() if pod.intent.devices]
        if lease.device is not None and (fellows := [each for each in intents if each.shared == lease.device]):
            return fellows[0].devices
        taken = {device for each in intents for device in each.devices}
        devices = [device for device in self._node.devices if device not in taken][:wanted]
        return devices if len(devices) == wanted else None

    def _new_pod(self, lease: Pod, devices: list[str]) -> LocalPod:
        spec = lease.job.template.spec
        left_ms = lease.leased_at + spec.time_limit_ms - self._link.state.now  # this machine's clock may be wrong
        deadline_s = time.monotonic() + left_ms / 1000 if spec.time_limit_ms else None
        intent = Intent(
            lease.job.id, lease.lease, self._node.name, devices, spec.grace_ms / 1000, deadline_s, lease.device
        )
        return LocalPod(self._log.data_dir, intent)

    def _end_unstarted(self, key: Key, lease: Pod, end: End) -> None:
        pod = self._running[key] = self._new_pod(lease, [])
        if pod.process:  # the executor that this one replaces has just started it
            pod.stop(end.outcome, end.message)
        else:
            pod.end_unstarted(end)

    def _tend(self) -> None:
        self._processes.expire()
        for key, pod in list(self._running.items()):
            pod.tend(self._processes)
            if not pod.end:
                continue
            del self._running[key]
            logger.info(f"pod {pod.end.outcome}", extra={"lease": pod.id, "reason": pod.end.message})
            if self._revoked.pop(key, None) is None and self._link.live_lease(key):
                self._reported[key] = pod
                self._link.report_end(key, pod.end)
            else:
                pod.forget()
                self._link.beat_soon()
