"""`queues` and `nodes`: the cluster as the last cycle left it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import print_rows, say
from fairlog.events.address import is_server, open_log, resolve
from fairlog.events.log import Log, Stream
from fairlog.events.specs import CPU, DEFAULT, GPU, MEMORY, in_user_units, is_in_bytes, size

if TYPE_CHECKING:
    from fairlog.cli.lookup import Origin
    from fairlog.scheduler.model.nodes import Node
    from fairlog.scheduler.state import State

QUEUE_COLUMNS = (
    *("name", "parent", "pool", "state", "weight", "running", "queued", "pending"),
    *("share", "fair_share", "used", "guarantee", "limit"),
)
NODE_COLUMNS = ("name", "pool", "state", "pods", "resources", "free", "labels", "taints")


def queues(log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """List the queues, with their jobs and their share of each pool."""
    rows = _served_queue_rows(log, format) if is_server(log) else _queue_rows(_state(log), format)
    print_rows(QUEUE_COLUMNS, list(rows), format)


def nodes(log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """List the nodes, with what they offer and what is free."""
    if is_server(log):
        served = _served(log, "nodes", limit=100_000)
        print_rows(NODE_COLUMNS, [_served_node_row(node, format) for node in served["nodes"]], format)
        return
    state = _state(log)
    print_rows(NODE_COLUMNS, (_node_row(state, state.nodes[name], format) for name in sorted(state.nodes)), format)


def hint_at_unchecked(log: "Origin", *, only_if_any: bool = False) -> None:
    """Rows show what a scheduler has read, which misleads while none runs. A server is not asked."""
    if not isinstance(log, Log) or log.simulated or log.has_scheduler():
        return
    from fairlog.replay.timeline import Timeline

    last = Timeline(log).last
    unchecked = log.end(Stream.EVENTS) > (last.events_end if last else 0)
    stored = ", so some requests are stored but not yet checked, and do not show here" if unchecked else ""
    if unchecked or not only_if_any:
        say(f"no scheduler is running{stored}; `fairlog up` starts one")


def _state(address: str | None) -> "State":
    from fairlog.projections.states import followed

    with open_log(address) as log, followed(log) as follower:
        hint_at_unchecked(log)
        return follower.state


def _queue_rows(state: "State", format: Format) -> Iterator[tuple[Any, ...]]:
    """One for each queue and pool. Its jobs, and those of the queues below it, are counted over all pools."""
    from fairlog.scheduler.actions.fair_share import divide

    specs = state.settings.queues
    jobs = Counter((job.template.spec.queue, job.state) for job in state.jobs.values())
    for (name, job_state), count in list(jobs.items()):
        while name in specs and (name := specs[name].parent):
            jobs[name, job_state] += count
    pools = [state.pool(name) for name in sorted({node.pool.name for node in state.nodes.values()} or {DEFAULT})]
    for pool in pools:
        pool.rescale()
        divide(state, pool)
    for name, spec in sorted(specs.items()):
        for pool in pools:
            account = pool.queues.get(name)
            weight = spec.weight[0] / spec.weight[1]
            yield (
                *(name, spec.parent, pool.name, spec.state, weight),
                *(jobs[name, job_state] for job_state in ("running", "queued", "pending")),
                account.level() * weight if account else 0.0,
                account.fair if account else 0.0,
                _amounts(state.lanes.unpack(account.use).items() if account else (), format),
                _amounts(spec.guarantee, format),
                _amounts(spec.limit, format),
            )


def _node_row(state: "State", node: "Node", format: Format) -> tuple[Any, ...]:
    report, free = node.report, state.lanes.unpack(state.lanes.clamp(node.free))
    unheard = state.executors.get(node.executor)
    return (
        *(node.name, report.pool, unheard.status if unheard else "ready" if node.open else "cordoned", len(node.pods)),
        _amounts(report.resources, format),
        _amounts(((resource, free.get(resource, 0)) for resource, _ in report.resources), format),
        _mapping(dict(report.labels), format),
        _mapping({key: f"{value}:{effect}" for key, value, effect in report.taints}, format),
    )


def _served(address: str | None, route: str, **query: Any) -> Any:
    from fairlog.ingester.http import Server

    with Server(resolve(address)) as server:
        return server.get(route, **query)


def _served_queue_rows(address: str | None, format: Format) -> Iterator[tuple[Any, ...]]:
    """A server counts use in cores, memory and GPUs alone."""
    served = _served(address, "queues")
    for queue in sorted(served["queues"], key=lambda each: each["queue"]):
        for pool in served["pools"] or [DEFAULT]:
            share: dict[str, Any] = next((each for each in queue["shares"] if each["pool"] == pool), {})
            used = {
                name: share[key] for name, key in ((CPU, "cpu"), (MEMORY, "memory"), (GPU, "gpu")) if share.get(key)
            }
            yield (
                *(queue["queue"], queue["parent"] or "", pool),
                *(queue[key] for key in ("state", "weight", "running", "queued", "pending")),
                *(share.get(key, 0.0) for key in ("share", "fair_share")),
                *(_in_units(each, format) for each in (used, queue["guarantee"], queue["limits"])),
            )


def _served_node_row(node: dict[str, Any], format: Format) -> tuple[Any, ...]:
    return (
        *(node["node"], node["pool"], node["state"], len(node["pods"])),
        *(_in_units(node[key], format) for key in ("resources", "free")),
        _mapping(node["labels"], format),
        _mapping({key: f"{value}:{effect}" for key, value, effect in node["taints"]}, format),
    )


def _amounts(amounts: Iterable[tuple[str, int]], format: Format) -> object:
    return _in_units({name: in_user_units(name, amount) for name, amount in amounts}, format)


def _in_units(amounts: Mapping[str, Any], format: Format) -> object:
    return _mapping(
        {
            name: size(amount)
            if is_in_bytes(name) and format is Format.TABLE
            else amount
            if amount % 1
            else int(amount)
            for name, amount in sorted(amounts.items())
        },
        format,
    )


def _mapping(values: Mapping[str, object], format: Format) -> object:
    return values if format is Format.JSON else ",".join(f"{key}={value}" for key, value in values.items())
