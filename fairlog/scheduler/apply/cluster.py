"""Changes to the cluster: settings, nodes, executors and foreign pods."""

from fairlog.errors import BadInput
from fairlog.events.catalog import Row
from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.settings import Settings
from fairlog.scheduler.apply.ledger import count_capacity, note_stopping
from fairlog.scheduler.apply.rebuild import rebuild_accounts
from fairlog.scheduler.apply.requests import Refusal
from fairlog.scheduler.apply.transitions import regroup_growth
from fairlog.scheduler.model.nodes import ForeignPod, Node
from fairlog.scheduler.model.vectors import Ask
from fairlog.scheduler.state import ExecutorStatus, State


def configured(state: State, row: Row, record: int) -> Refusal | None:
    try:
        settings = state.settings.changed(row[0], row[1])
        _check_jobs_keep_their_place(state, settings)
    except BadInput as error:
        return "rejected", str(error), ""
    if settings != state.settings:
        state.adopt_settings(settings)
        rebuild_accounts(state)
        if not state.enqueues:
            _admit_all(state)
    if state.observer:
        state.observer.settings_changed()
    return None


def _admit_all(state: State) -> None:
    for template in state.templates.values():
        groups = template.waiting_groups() if state.observer and not template.pools else ()
        pending = [job for group in groups for job in group.jobs if job.state == "pending"]
        template.admitted_through = state.next_submission - 1
        for job in pending:
            assert state.observer
            state.observer.job_changed(job, "admitted")


def _check_jobs_keep_their_place(state: State, settings: Settings) -> None:
    parents = {queue.parent for queue in settings.queues.values()}
    for name in sorted(name for name, jobs in state.queue_sizes.items() if jobs):
        if name not in settings.queues:
            raise BadInput(f"queue {name}: it has jobs, so it cannot be deleted")
        if name in parents:
            raise BadInput(f"queue {name}: it has jobs, so it cannot become a parent")
    if missing := {template.spec.priority_class for template in state.templates.values()} - settings.classes.keys():
        raise BadInput(f"config.priority_classes.{min(missing)}: it has jobs, so it cannot be deleted")


def node_reported(state: State, row: Row, record: int) -> None:
    report = NodeReported._make(row)
    if node := state.nodes.get(report.name):
        if node.report == report:
            return
        _detach(state, node)
    else:
        node = Node(report, state.next_node, state.pool(report.pool))
        state.next_node += 1
    attach(state, node, report)
    for pod in node.pods:
        if pod.job.notes.growth:
            regroup_growth(state, pod.job)  # its value of the topology key may have changed


def attach(state: State, node: Node, report: NodeReported) -> None:
    allocatable, foreign = state.lanes.pack(report.resources), state.foreign_on.get(node.name, 0)
    node.free += allocatable - node.allocatable - foreign + node.foreign
    node.report, node.executor, node.pool = report, report.executor, state.pool(report.pool)
    node.allocatable, node.foreign = allocatable, foreign
    state.nodes[node.name] = node
    state.executor_nodes.setdefault(node.executor, {})[node] = None
    state.matcher.add(node)
    if node.pods or node.devices:
        note_stopping(node)
    if node.devices:
        node.pool.shared[node] = None
    _node_changed(state, node)
    if state.executors:
        _forget_idle_executors(state)


def _detach(state: State, node: Node) -> None:
    state.matcher.remove(node)
    del state.executor_nodes[node.executor][node]
    if not state.executor_nodes[node.executor]:
        del state.executor_nodes[node.executor]
    node.pool.node_capacity -= node.capacity
    node.capacity = 0
    node.pool.stopping.pop(node, None)
    node.pool.shared.pop(node, None)
    node.pool.touch(node)


def _forget_idle_executors(state: State) -> None:
    for name in [name for name in state.executors if name not in state.executor_nodes]:
        del state.executors[name]


def _node_changed(state: State, node: Node) -> None:
    present = state.nodes.get(node.name) is node
    node.uncordoned = present and not node.cordoned and not node.report.cordoned
    node.open = node.uncordoned and node.executor not in state.executors
    count_capacity(state, node)
    node.pool.touch(node)
    state.epoch += 1
    state.at_rest = False
    if state.observer:
        state.observer.node_changed(node, not present)


def node_cordoned(state: State, row: Row, record: int) -> Refusal | None:
    name, cordoned, drain, _ = row
    if (node := state.nodes.get(name)) is None:
        return "rejected", f"there is no node named {name}", ""
    node.cordoned = cordoned
    if cordoned and drain:
        state.emptying.setdefault(node, "drain")
    _node_changed(state, node)
    return None


def node_removed(state: State, row: Row, record: int) -> None:
    if node := state.nodes.pop(row[0], None):
        _detach(state, node)
        state.emptying[node] = "node_lost"
        _node_changed(state, node)
        _forget_idle_executors(state)


def executor_observed(state: State, row: Row, record: int) -> None:
    name, status, silent_ms, _ = row
    if status == "alive":
        state.executors.pop(name, None)
    elif name in state.executor_nodes:
        state.executors[name] = ExecutorStatus(status, silent_ms, state.now, state.cycle)
    for node in state.executor_nodes.get(name, ()):
        if status == "expired":
            state.emptying[node] = "lease_expired"
        _node_changed(state, node)


def foreign_pod_reported(state: State, row: Row, record: int) -> None:
    report = ForeignPodReported._make(row)
    if report.name in state.foreign and state.foreign[report.name].report == report:
        return
    foreign_pod_gone(state, row, record)
    ask = Ask(state.lanes, state.lanes.pack(report.resources))
    if report.node:
        state.foreign[report.name] = ForeignPod(report, ask, None)
        _charge_foreign(state, report.node, ask.amount)
    else:
        constraint = state.matcher.constraint(report.node_selector, report.tolerations, report.affinity, True)
        state.foreign[report.name] = state.foreign_pending[report.name] = ForeignPod(report, ask, constraint)
    state.at_rest = False


def foreign_pod_gone(state: State, row: Row, record: int) -> None:
    if pod := state.foreign.pop(row[0], None):
        if pod.report.node:
            _charge_foreign(state, pod.report.node, -pod.ask.amount)
        else:
            del state.foreign_pending[row[0]]
            _hold_for_foreign(state, pod, None)
        state.at_rest = False


def _charge_foreign(state: State, node_name: str, amount: int) -> None:
    if total := state.foreign_on.pop(node_name, 0) + amount:
        state.foreign_on[node_name] = total
    if node := state.nodes.get(node_name):
        node.foreign += amount
        node.free -= amount
        count_capacity(state, node)
        node.pool.touch(node)


def foreign_hold_set(state: State, row: Row) -> None:
    name, node, free_since, lapsed, _ = row
    pod = state.foreign[name]
    pod.free_since, pod.lapsed = free_since, lapsed
    _hold_for_foreign(state, pod, state.nodes.get(node))


def _hold_for_foreign(state: State, pod: ForeignPod, node: Node | None) -> None:
    if (old := pod.holds_on) is node:
        return
    if old:
        old.foreign_holds.remove(pod)
        old.free += pod.ask.amount
        old.pool.touch(old)
    pod.holds_on = node
    if node:
        pod.serial, state.next_hold = state.next_hold, state.next_hold + 1
        node.foreign_holds.append(pod)
        node.free -= pod.ask.amount
        node.pool.touch(node)
