"""Armada's scheduling configuration, alone or under the `scheduling` key of its scheduler's file."""

from typing import Any

from fairlog.events.requests.base import shown
from fairlog.events.requests.fields import Fractions, Int32, Name, Number
from fairlog.events.specs import DEFAULT
from fairlog.ingester.formats.armada import SHIPPED_CLASSES
from fairlog.ingester.formats.conversion import Conversion
from fairlog.ingester.formats.reading import Keys, Part

CLASSES, DEFAULT_CLASS, PROTECTED = "priorityClasses", "defaultPriorityClassName", "protectedFractionOfFairShare"
FRACTIONS = "maximumResourceFractionPerQueue"
SIGNS = frozenset(("scheduling", CLASSES, DEFAULT_CLASS, PROTECTED))


def configuration(root: Part, conversion: Conversion) -> None:
    scheduling = root
    if "scheduling" in root.data:
        scheduling = root.part("scheduling")
        _note_others(root, "scheduling")
    listed = scheduling.part(CLASSES)
    classes = {name: _class(listed.part(name)) for name in listed.data}
    if (default := scheduling.take(DEFAULT_CLASS, Name)) in classes:
        classes[DEFAULT] = classes[default]
    elif default:
        scheduling.note(f"has no effect unless {CLASSES} lists it", DEFAULT_CLASS)
    for name in filter(classes.__contains__, SHIPPED_CLASSES):
        if classes[name]["priority"] != classes.get(DEFAULT, {}).get("priority"):
            listed.note(f"submit puts such jobs in the default class, unless given --priority-class {name}", name)
    config: Keys = {"priority_classes": classes}
    if scheduling.take(PROTECTED, Number) is not None:
        config["protected_fraction_of_fair_share"] = scheduling.raw(PROTECTED)
    _note_others(scheduling, CLASSES, DEFAULT_CLASS, PROTECTED)
    conversion.change(root, config=config)


def _class(part: Part) -> dict[str, Any]:
    keys = {"priority": part.take("priority", Int32, 0), "preemptible": part.take("preemptible", bool, False)}
    if part.take(FRACTIONS, Fractions):
        keys["max_fraction_per_queue"] = part.raw(FRACTIONS)
    no_effect = "has no effect: a class is the same in every pool"
    part.finish(dict.fromkeys((f"{FRACTIONS}ByPool", "awayNodeTypes"), no_effect))
    return keys


def _note_others(part: Part, *used: str) -> None:
    """Armada has dozens that tune its own machinery."""
    known = {key.lower() for key in used}
    if others := [shown(key) for key in part.data if key.lower() not in known]:
        part.note(f"keys ignored: {', '.join(others)}")
