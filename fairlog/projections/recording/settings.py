"""What changed between two versions of the settings."""

from collections.abc import Iterator
from typing import Any

from fairlog.events.settings import QueueSpec, Settings
from fairlog.projections.recording.readable import Columns, in_units, named, to_json


def changed_keys(old: Settings, new: Settings) -> Iterator[Columns]:
    """Scope, subject, key, old value and new value. A queue or class that comes or goes changes all its keys."""
    scopes: list[tuple[str, dict[Any, Any], dict[Any, Any]]] = [
        ("config", {None: old.config}, {None: new.config}),
        ("class", old.classes, new.classes),
        ("queue", old.queues, new.queues),
    ]
    for scope, before, after in scopes:
        for subject in sorted(before | after):
            if before.get(subject) != after.get(subject):
                was, now = (named(each[subject]._asdict()) if subject in each else {} for each in (before, after))
                for key in was | now:
                    if key != "name" and was.get(key) != now.get(key):
                        yield scope, subject, key, *(to_json(each[key]) if each else None for each in (was, now))


def changed_queues(old: dict[str, QueueSpec], new: dict[str, QueueSpec]) -> Iterator[Columns]:
    for name in sorted(old | new):
        path = _path(new if name in new else old, name)
        if (queue := new.get(name)) != old.get(name) or path != _path(old, name):
            _, parent, weight, guarantee, limit, reclaimable, namespaces, state, _ = queue or old[name]
            amounts = to_json(in_units(guarantee)), to_json(in_units(limit))
            state = state if queue else "deleted"
            yield name, parent or None, path, weight[0] / weight[1], state, reclaimable, namespaces, *amounts


def _path(queues: dict[str, QueueSpec], name: str) -> tuple[str, ...]:
    return (*_path(queues, queues[name].parent), name) if name else ()
