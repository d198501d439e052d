"""The stored form of settings and queues, and what a `Configured` event does to them.

A change names only the keys that it sets. Priority classes and queues merge by name, key by key; any other
value is replaced whole. A class set to None, or a queue with `deleted`, is removed.
"""

from typing import Any, NamedTuple

from fairlog.errors import BadInput
from fairlog.events.specs import DEFAULT, Amounts, in_user_units

ACTIONS = ("enqueue", "allocate", "preempt", "reclaim", "backfill", "resize")
MAX_QUEUE_DEPTH = 32
PRIVILEGES = ("host_namespaces", "host_path", "privileged")  # what a queue may allow its pods
SERVICE_ACCOUNT = "service_account:"
Ratio = tuple[int, int]  # numerator, denominator


class PriorityClass(NamedTuple):
    priority: int = 0
    preemptible: bool = True
    preempts: bool = True
    min_runtime_ms: int = 0
    max_fraction_per_queue: tuple[tuple[str, Ratio], ...] = ()


class QueueSpec(NamedTuple):
    name: str
    parent: str = ""  # empty: at the top
    weight: Ratio = (1, 1)
    guarantee: Amounts = ()
    limit: Amounts = ()  # may hold zeros
    reclaimable: bool = True
    namespaces: tuple[str, ...] = ()  # empty: any
    state: str = "open"  # or closed, cordoned
    allow: tuple[str, ...] = ()  # of PRIVILEGES, and SERVICE_ACCOUNT followed by a name


class Config(NamedTuple):
    """A log's first cycle records these defaults, so changing one here changes no history."""

    actions: tuple[str, ...] = ACTIONS
    protected_fraction_of_fair_share: Ratio = (1, 1)
    placement: str = "binpack"  # or spread
    max_leases_per_cycle: int = 0  # 0: no cap
    max_leases_per_queue_per_cycle: int = 0
    floating_resources: tuple[tuple[str, Amounts], ...] = ()  # by pool
    reserve_after_ms: int = 900_000
    reclaim_backoff_ms: int = 300_000
    lease_timeout_ms: int = 600_000
    start_timeout_ms: int = 900_000
    foreign_hold_timeout_ms: int = 300_000
    resize_interval_ms: int = 60_000
    restart_cost_ms: int = 30_000
    short_jobs_first: bool = False  # by their time limits


class Settings(NamedTuple):
    config: Config
    classes: dict[str, PriorityClass]
    queues: dict[str, QueueSpec]

    @classmethod
    def initial(cls) -> "Settings":
        return cls(Config(), {DEFAULT: PriorityClass()}, {DEFAULT: QueueSpec(DEFAULT)})

    def as_change(self) -> tuple[dict[str, Any], tuple[dict[str, Any], ...]]:
        """The `config` and `queues` of a `Configured` event that sets all of this."""
        classes = {name: each._asdict() for name, each in self.classes.items()}
        return {**self.config._asdict(), "priority_classes": classes}, tuple(q._asdict() for q in self.queues.values())

    def changed(self, config: dict[str, Any], queues: tuple[dict[str, Any], ...]) -> "Settings":
        """The settings after a `Configured` event. Raises BadInput, with the key, if they cannot work."""
        keys = dict(config)
        classes = dict(self.classes)
        for name, change in keys.pop("priority_classes", {}).items():
            if change is None:
                classes.pop(name, None)
            else:
                classes[name] = classes.get(name, PriorityClass())._replace(**change)
        tree = dict(self.queues)
        for change in queues:
            name, fields = change["name"], {key: value for key, value in change.items() if key != "deleted"}
            if change.get("deleted"):
                tree.pop(name, None)
            else:
                tree[name] = tree.get(name, QueueSpec(name))._replace(**fields)
        settings = Settings(self.config._replace(**keys), classes, tree)
        if "allocate" not in settings.config.actions:
            raise BadInput("config.actions: the list must hold allocate, or no job could start")
        if DEFAULT not in classes:
            raise BadInput("config.priority_classes.default: the default class cannot be deleted")
        if DEFAULT not in tree:
            raise BadInput("queue default: the default queue cannot be deleted")
        _check_tree(tree)
        return settings


def _check_tree(queues: dict[str, QueueSpec]) -> None:
    promised: dict[tuple[str, str], int] = {}
    for queue in queues.values():
        path = _path_up(queues, queue)
        for resource, amount in queue.guarantee:
            for above in path:
                limit = dict(above.limit).get(resource, amount)
                if amount > limit:
                    raise BadInput(
                        f"queue {queue.name}: guarantee.{resource}: {in_user_units(resource, amount)} is above "
                        f"the limit of queue {above.name}, {in_user_units(resource, limit)}"
                    )
            if holder := next((above for above in path[1:] if resource in dict(above.guarantee)), None):
                promised[holder.name, resource] = promised.get((holder.name, resource), 0) + amount
    for (name, resource), total in promised.items():
        if total > (own := dict(queues[name].guarantee)[resource]):
            raise BadInput(
                f"queue {name}: guarantee.{resource}: its children are guaranteed {in_user_units(resource, total)} "
                f"in all, which is above its own {in_user_units(resource, own)}"
            )


def _path_up(queues: dict[str, QueueSpec], queue: QueueSpec) -> list[QueueSpec]:
    path = [queue]
    while parent := path[-1].parent:
        if parent not in queues:
            raise BadInput(f"queue {path[-1].name}: parent: there is no queue named {parent}")
        if queues[parent] in path:
            names = " -> ".join([*(each.name for each in path), parent])
            raise BadInput(f"queue {queue.name}: parent: the parents form a cycle ({names})")
        if len(path) == MAX_QUEUE_DEPTH:
            raise BadInput(f"queue {queue.name}: parent: the tree is more than {MAX_QUEUE_DEPTH} deep")
        path.append(queues[parent])
    return path
