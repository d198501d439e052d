"""The difference between two versions of the settings, in the keys and units of a configuration file."""

import json
from typing import Any

from fairlog.events.settings import Settings
from fairlog.events.specs import is_in_bytes
from fairlog.projections.recording.settings import changed_keys
from fairlog.replay.words import quantity, span


def setting_changes(old: Settings, new: Settings) -> list[dict[str, str]]:
    """Each has `name`, `before` and `after`. A queue or a class that comes or goes is one change."""
    found: dict[str, dict[str, str]] = {}
    for scope, subject, key, before, after in changed_keys(old, new):
        owner = f"{scope} {subject}" if subject else ""
        if before is None or after is None:
            found[owner] = {
                "name": owner,
                "before": "absent" if after else "present",
                "after": "new" if after else "deleted",
            }
        else:
            name = f"{owner} {key.removesuffix('_ms')}".strip()
            found[name] = {
                "name": name,
                "before": _text(key, json.loads(before)),
                "after": _text(key, json.loads(after)),
            }
    return list(found.values())


def _text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{name}={_text(name, each)}" for name, each in value.items())
        return ",".join(pairs)
    if isinstance(value, list):
        return ",".join(value)
    if key.endswith("_ms"):
        return span(value)
    if is_in_bytes(key) and isinstance(value, int):
        return quantity(key, value)
    return f"{value:g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
