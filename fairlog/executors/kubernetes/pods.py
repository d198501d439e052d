"""Keeps a cluster's pods in step with the live leases on its nodes.

`_settle` looks at one lease and its pod as they now are, and takes the next step. So it is safe to call at any time,
and a restart or a new listing needs nothing more than calling it for each.
"""

import heapq
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from fairlog.events.inputs import lease_id
from fairlog.events.requests.pods import Manifest
from fairlog.executors.environment import waits_for_others
from fairlog.executors.kubernetes.api import ApiError, path_of
from fairlog.executors.kubernetes.calls import Calls
from fairlog.executors.kubernetes.cluster import Cluster, own_name
from fairlog.executors.kubernetes.inventory import Inventory
from fairlog.executors.kubernetes.manifest import pod_for
from fairlog.executors.kubernetes.network import Networks
from fairlog.executors.kubernetes.policy import Refused
from fairlog.executors.kubernetes.reports import beyond
from fairlog.executors.kubernetes.status import DELETED, PodView, Progress, is_ours, without_values
from fairlog.executors.link import End, Key, Link
from fairlog.scheduler.model.jobs import Pod

CALLS_AT_ONCE = 256  # new pods wait behind so many calls, so that a deletion never waits behind more
RETRY_S = 2.0
RECHECK_S = 0.2  # for a lease that waits for its services, or for its node to have fewer pods
UNSEEN_S = 10.0  # after this long, ask for a pod that the watch has not shown
OVERDUE_S = 120.0  # a pod that is still there so long after its grace period has lost its node


@dataclass(slots=True)
class _Entry:
    """What is known of one lease's pod."""

    view: PodView | None = None  # as last seen
    gone: bool = False
    existed: bool = False  # so it is never created again
    not_before: float = 0.0  # for its next call
    stuck_since: float | None = None
    deleted: bool = False  # by us
    verdict: End | None = None  # the first cause of its end
    start_reported: bool = False
    end_reported: bool = False
    booked: tuple[str, str, str] | None = None  # node, namespace and name, from our call until the watch shows it


class Pods:
    def __init__(self, link: Link, calls: Calls, inventory: Inventory, cluster: Cluster, owner: str) -> None:
        self._link, self._calls, self._inventory, self._cluster, self._owner = link, calls, inventory, cluster, owner
        self._networks = Networks(calls, cluster, owner, self._is_here)
        self._entries: dict[Key, _Entry] = {}
        self._unsettled: dict[Key, None] = {}
        self._unmade: dict[Key, None] = {}
        self._timers: list[tuple[float, Key]] = []
        self.revoked: set[Key] = set()  # pods that have lost their leases and have not been told to stop

    @property
    def is_busy(self) -> bool:
        return bool(self._unmade or self._calls.busy)

    def leases_changed(self, keys: Iterable[Key]) -> None:
        self._unsettled |= dict.fromkeys(keys)

    def pod_changed(self, view: PodView, gone: bool) -> None:
        if view.own:
            entry = self._entries.setdefault(view.own.key, _Entry())
            self._unbook(entry)
            if not entry.verdict and view.own.end and not view.own.gone_by:
                entry.verdict = view.own.end  # before a deletion hides that it ended by itself
            entry.view, entry.gone, entry.existed = view, gone, True
            entry.not_before = 0.0
            self._unsettled[view.own.key] = None
        self._inventory.occupy(view.node, view.namespace, view.name, bool(view.report) and not gone)
        if gone or not view.own:
            self._inventory.set_foreign(view.namespace, view.name, None if gone else view.report)

    def check_all(self) -> None:
        nodes = (node for name, node in self._link.state.nodes.items() if self._cluster.has(name))
        self.leases_changed((pod.job.id, pod.lease) for node in nodes for pod in node.pods)
        self._networks.sweep()

    def settle(self) -> None:
        while self._timers and self._timers[0][0] <= time.time():
            self._unsettled[heapq.heappop(self._timers)[1]] = None
        keys, self._unsettled = self._unsettled, {}
        for key in keys:
            if key not in self._calls.busy:  # else its result brings it up again
                self._settle(key, self._entries.setdefault(key, _Entry()))
        for job_id in {job_id for job_id, _ in keys}:
            self._networks.release(job_id)

    def create(self) -> None:
        """The only step that reads the log, and so may raise LogUnavailable."""
        for key in list(islice(self._unmade, max(0, CALLS_AT_ONCE - len(self._calls.busy)))):
            lease = self._lease(key)
            assert lease
            self._create(key, self._entries[key], lease)
            del self._unmade[key]

    def _lease(self, key: Key) -> Pod | None:
        lease = self._link.live_lease(key)
        return lease if lease and self._cluster.has(lease.node.name) else None

    def _is_here(self, job_id: str) -> bool:
        job = self._link.state.jobs.get(job_id)
        return bool(job and any(self._cluster.has(pod.node.name) for pod in job.pods.values()))

    def _is_due(self, key: Key, moment: float) -> bool:
        """If not, the key comes up again then."""
        if not (due := moment <= time.time()):
            heapq.heappush(self._timers, (moment, key))
        return due

    def _settle(self, key: Key, entry: _Entry) -> None:
        self._unmade.pop(key, None)
        self.revoked.discard(key)
        if not (lease := self._lease(key)):
            self._clean_up(key, entry)
        elif entry.end_reported:
            return
        elif entry.view and entry.view.own:
            self._count_excess(entry.view, lease, entry.gone)
            self._follow(key, entry, lease, entry.view.own)
        elif self._is_due(key, entry.not_before):
            if entry.existed or lease.started or (lease.stopping and entry.booked):
                self._look_for(key, entry, lease)
            elif lease.stopping:
                self._end(key, entry, End("stopped"))
            else:
                self._unmade[key] = None

    def _count_excess(self, view: PodView, lease: Pod, gone: bool) -> None:
        leased = lease.job.template.spec.tasks[lease.task].resources
        self._inventory.set_foreign(view.namespace, view.name, None if gone else beyond(view.report, leased))

    def _follow(self, key: Key, entry: _Entry, lease: Pod, own: Progress) -> None:
        if own.started and not (lease.started or entry.start_reported):
            entry.start_reported = True
            self._link.report_start(key)
        if own.stuck and not (entry.verdict or lease.stopping):
            patience_s, end = own.stuck
            entry.stuck_since = entry.stuck_since or time.time()
            entry.verdict = end if self._is_due(key, entry.stuck_since + patience_s) else None
        else:
            entry.stuck_since = None
        if own.end or entry.gone or (own.gone_by and self._is_due(key, own.gone_by + OVERDUE_S)):
            code = own.end.exit_code if own.end else None
            deletion = End("stopped", code) if lease.stopping else End("lost", code, own.disruption or DELETED)
            self._end(key, entry, entry.verdict or deletion)
        elif (lease.stopping or entry.verdict) and not own.gone_by:
            self._delete(key, entry)

    def _clean_up(self, key: Key, entry: _Entry) -> None:
        """A pod without a lease counts as foreign until it is gone, since it still takes room."""
        self._unbook(entry)
        view = entry.view
        if not view or not view.own or entry.gone:
            del self._entries[key]
        elif view.own.cycle > self._link.state.cycle:  # another executor of this cluster has read further
            self._is_due(key, time.time() + RETRY_S)
        else:
            self._inventory.set_foreign(view.namespace, view.name, view.report)
            if view.own.gone_by:
                return
            if not view.own.end:
                self.revoked.add(key)
            if not view.own.end or self._is_due(key, view.own.ended_at + self._cluster.keep_finished_s):
                self._delete(key, entry)

    def _end(self, key: Key, entry: _Entry, end: End) -> None:
        self._unbook(entry)
        entry.end_reported = True
        self._link.report_end(key, end)

    def _unbook(self, entry: _Entry) -> None:
        if entry.booked:
            self._inventory.occupy(*entry.booked, present=False)
            entry.booked = None

    def _come_back(self, key: Key, entry: _Entry, wait_s: float) -> None:
        entry.not_before = time.time() + wait_s
        self._unsettled[key] = None

    def _create(self, key: Key, entry: _Entry, lease: Pod) -> None:
        spec, node = lease.job.template.spec, own_name(lease.node.name)
        if not entry.booked and self._inventory.is_full(node):
            self._come_back(key, entry, RECHECK_S)
            return
        payload = self._link.payload(lease.job)
        try:
            if spec.namespace not in self._cluster.namespaces:
                raise Refused(f"the executor of cluster {self._cluster.name} does not serve namespace {spec.namespace}")
            pod = pod_for(lease, payload, self._link.state.settings.queues[spec.queue], self._owner)
            if not self._networks.are_ready(lease.job, payload) or waits_for_others(lease, payload):
                self._come_back(key, entry, RECHECK_S)
                return
        except Refused as refusal:
            self._end(key, entry, End("failed", None, str(refusal)))
            return
        entry.booked = node, spec.namespace, lease_id(*key)
        self._inventory.occupy(*entry.booked, present=True)
        self._calls.start(key, lambda api: api.create("pods", pod), partial(self._on_created, key, entry, pod))

    def _on_created(self, key: Key, entry: _Entry, pod: Manifest, error: ApiError | None) -> None:
        """After no answer the pod may exist. Its name is its lease's, so trying again cannot make a second."""
        if not error or error.reason == "AlreadyExists":
            entry.existed = True
            self._come_back(key, entry, 0.0 if error or entry.view else UNSEEN_S)
        elif error.is_final and not entry.view:
            self._end(
                key, entry, End("failed", None, f"the cluster refused its pod: {without_values(str(error), pod)}")
            )
            self._come_back(key, entry, 0.0)
        else:
            self._come_back(key, entry, RETRY_S)

    def _look_for(self, key: Key, entry: _Entry, lease: Pod) -> None:
        """A listing may be older than the pod, so only the API server's own answer shows that it is gone."""

        def on_answer(pod: Manifest | ApiError | None) -> None:
            if isinstance(pod, ApiError) or entry.view or (pod and is_ours(pod, self._owner)):
                self._come_back(key, entry, RETRY_S)
            else:
                cause = "another pod has its name" if pod else DELETED
                self._end(key, entry, End("stopped") if lease.stopping else End("lost", None, cause))
                self._come_back(key, entry, 0.0)

        if (namespace := lease.job.template.spec.namespace) in self._cluster.namespaces:
            self._calls.start(key, lambda api: api.find(path_of("pods", namespace, lease_id(*key))), on_answer)
        else:
            self._end(key, entry, End("lost", None, f"its executor no longer serves namespace {namespace}"))

    def _delete(self, key: Key, entry: _Entry) -> None:
        def on_answer(error: ApiError | None) -> None:
            entry.deleted = not error
            self._come_back(key, entry, RETRY_S if error else 0.0)

        if (view := entry.view) and not entry.deleted and self._is_due(key, entry.not_before):
            path = path_of("pods", view.namespace, view.name)
            self._calls.start(key, lambda api: api.delete(path, view.uid), on_answer)
