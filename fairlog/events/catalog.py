"""Every stored event type by its tag, with its name and schema version."""

import re
from typing import Any, NamedTuple

from fairlog.errors import LogDamaged
from fairlog.events import decisions, inputs

# An event as read back: a plain tuple laid out like its class, unvalidated. Instances of the classes are rows too.
Row = tuple[Any, ...]


class EventType(NamedTuple):
    name: str
    version: int
    layout: Any  # its class


def tag_of(layout: Any) -> int:
    return int(layout._field_defaults["tag"])


EVENT_TYPES: dict[int, EventType] = {
    tag_of(layout): EventType(re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(), getattr(layout, "VERSION", 1), layout)
    for module in (inputs, decisions)
    for name, layout in vars(module).items()
    if "tag" in getattr(layout, "_fields", ())
}


def unknown_event(row: Row) -> LogDamaged:
    return LogDamaged(
        f"the log holds an event of unknown type or version (tag {row[-1]!r}); upgrade fairlog to read it"
    )


def typed(row: Row) -> Any:
    """The row as an instance of its class. Values nested inside it stay plain tuples."""
    if row[-1] not in EVENT_TYPES:
        raise unknown_event(row)
    return EVENT_TYPES[row[-1]].layout._make(row)
