"""Joins one cluster to the log: what the watches show becomes reports, and leases become pods."""

import logging
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from http import HTTPStatus

from fairlog.errors import BadInput
from fairlog.events.log import Log, refuse_simulated
from fairlog.executors.kubernetes.api import Api, ApiError, path_of
from fairlog.executors.kubernetes.calls import Calls
from fairlog.executors.kubernetes.cluster import Cluster
from fairlog.executors.kubernetes.inventory import Inventory
from fairlog.executors.kubernetes.output import KubernetesOutput, note_cluster
from fairlog.executors.kubernetes.pods import Pods
from fairlog.executors.kubernetes.reports import CLUSTER_UID, executor_name, node_view
from fairlog.executors.kubernetes.status import view_of
from fairlog.executors.kubernetes.watch import Watch
from fairlog.executors.link import LeaseChanges, Link
from fairlog.executors.output import serving_output

BUSY_TICK_S = 0.02
IDLE_TICK_S = 0.1
RETRY_S = 2.0
CHECK_ALL_S = 300.0
logger = logging.getLogger(__name__)


def serve(log: Log, stop: threading.Event, cluster: Cluster) -> None:
    """Until `stop` is set. Pods go on running."""
    refuse_simulated(log)
    if uid := wait_for_cluster(cluster, stop):
        note_cluster(log, cluster)
        output = serving_output(log, KubernetesOutput(log, cluster), cluster.has)
        with output, closing(KubernetesExecutor(log, cluster, uid)) as executor:
            while not stop.is_set():
                executor.tick()


def wait_for_cluster(cluster: Cluster, stop: threading.Event) -> str | None:
    """What tells this cluster from any other. Missing rights are refused now, and not when a job needs them."""
    with closing(Api(cluster)) as api:
        while not stop.is_set():
            try:
                uid: str = api.get(path_of("namespaces", name="kube-system"))["metadata"]["uid"]
                for path in (path_of("nodes"), path_of("pods"), *(path_of("services", n) for n in cluster.namespaces)):
                    api.get(path, limit=1)
            except ApiError as error:
                if error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise BadInput(
                        f"cluster {cluster.name}: {error}; deploy/kubernetes has the roles it needs"
                    ) from None
                logger.warning("waiting for the API server", extra={"error": str(error)})
                stop.wait(RETRY_S)
            else:
                return uid
    return None


class KubernetesExecutor:
    def __init__(self, log: Log, cluster: Cluster, cluster_uid: str) -> None:
        self._cluster, self._cluster_uid, owner = cluster, cluster_uid, cluster.owner(log)
        self._changes = LeaseChanges(cluster.has)
        with ExitStack() as stack:
            self._link = stack.enter_context(closing(Link(log, executor_name(cluster), self._changes)))
            self._calls = stack.enter_context(closing(Calls(cluster)))
            as_node = partial(node_view, cluster=cluster, cluster_uid=cluster_uid)
            self._node_watch = stack.enter_context(closing(Watch(cluster, "nodes", as_node)))
            as_pod = partial(view_of, cluster=cluster, owner=owner)
            self._pod_watch = stack.enter_context(closing(Watch(cluster, "pods", as_pod)))
            self.close = stack.pop_all().close
        self._inventory = Inventory(self._link, cluster)
        self._pods = Pods(self._link, self._calls, self._inventory, cluster, owner)
        self._checked_listings = 0
        self._next_check = 0.0
        self._reconciled_cycle = 0

    def tick(self) -> None:
        for node, gone in self._node_watch.changes():
            self._inventory.set_node(node, gone)
        for pod, gone in self._pod_watch.changes():
            self._pods.pod_changed(pod, gone)
        self._calls.finish()
        self._link.attempt(self._keep_in_step)

    def _keep_in_step(self) -> None:
        """Out of sight of its cluster it does nothing and sends no heartbeat, so that its jobs move in time."""
        watches = self._node_watch, self._pod_watch
        caught_up = self._link.follow(BUSY_TICK_S if self._pods.is_busy else IDLE_TICK_S)
        self._pods.leases_changed(self._changes.leases)
        self._changes.leases.clear()
        if not all(watch.is_current and watch.listings for watch in watches):
            return
        if caught_up:
            self._reconcile(sum(watch.listings for watch in watches))
        self._link.send_reports()
        if self._checked_listings:
            self._link.beat(self._reconciled_cycle)

    def _reconcile(self, listings: int) -> None:
        if listings != self._checked_listings or time.monotonic() >= self._next_check:
            self._refuse_taken_name()
            self._inventory.check_all()
            self._pods.check_all()
            if not self._checked_listings:
                logger.info("the cluster is ready", extra={"cluster": self._cluster.name})
            self._checked_listings, self._next_check = listings, time.monotonic() + CHECK_ALL_S
        self._pods.settle()
        self._pods.create()
        self._inventory.tell()
        if not self._pods.revoked:
            self._reconciled_cycle = self._link.state.cycle

    def _refuse_taken_name(self) -> None:
        state, name = self._link.state, executor_name(self._cluster)
        expired = name in state.executors and state.executors[name].status == "expired"
        nodes = state.executor_nodes.get(name, ())
        if not expired and any(node.labels.get(CLUSTER_UID) != self._cluster_uid for node in nodes):
            raise BadInput(
                f"--cluster: another cluster in this log is named {self._cluster.name}; "
                "choose another name, or stop its executor and wait out lease_timeout"
            )
