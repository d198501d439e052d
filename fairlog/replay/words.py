"""Amounts, times and lists as a sentence has them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from fairlog.events.specs import CPU, GPU, MEMORY, Amounts, JobSpec, in_user_units, is_in_bytes, size

LISTED = 4
_NOUNS = {GPU: "GPU", CPU: "CPU"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_MS = 253_402_214_400_000  # in the year 9999


def as_datetime(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=max(-_LAST_MS // 5, min(time_ms, _LAST_MS)))


def when(time_ms: int) -> str:
    return as_datetime(time_ms).isoformat(" ")[:19]


def span(ms: int) -> str:
    """Its two largest units."""
    if ms < 10_000:
        return f"{round(ms / 1000, 1):g}s"
    seconds = round(ms / 1000)
    parts = [(seconds // 86_400, "d"), (seconds // 3600 % 24, "h"), (seconds // 60 % 60, "m"), (seconds % 60, "s")]
    first = next(place for place, (number, _) in enumerate(parts) if number)
    return "".join(f"{number}{unit}" for number, unit in parts[first : first + 2] if number)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    return f"{number:,}" + (
        "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    )


def percent(fraction: float) -> str:
    return f"{fraction * 100:.{4 if fraction >= 1 else 3}g}%"


def quantity(resource: str, value: int) -> str:
    """The number alone, as a job file would give it."""
    return size(value, 2) if is_in_bytes(resource) else str(in_user_units(resource, value))


def noun(resource: str) -> str:
    return f"{_NOUNS[resource]}s" if resource in _NOUNS else resource


def amount(resource: str, value: int) -> str:
    if resource in _NOUNS:
        return f"{in_user_units(resource, value):,} {_NOUNS[resource]}{'' if value == 1000 else 's'}"
    return f"{quantity(resource, value)} {'of ' * is_in_bytes(resource)}{resource}"


def amounts(values: Mapping[str, int] | Amounts) -> str:
    order = {GPU: 0, CPU: 2, MEMORY: 3}
    pairs = sorted(dict(values).items(), key=lambda pair: (order.get(pair[0], 1), pair[0]))
    return listing([amount(*pair) for pair in pairs], most=len(pairs)) or "nothing"


def listing(items: Iterable[str], most: int = LISTED, last: str = "and") -> str:
    texts = list(items)
    if len(texts) > most + 1:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return f"{', '.join(texts[:-1])} {last} {texts[-1]}" if len(texts) > 1 else "".join(texts)


def places(nodes: Iterable[str]) -> str:
    """Given one node for each pod."""
    return listing(name if pods == 1 else f"{name} ({pods} pods)" for name, pods in Counter(nodes).items())


def request(spec: JobSpec) -> str:
    parts = []
    for task in spec.tasks:
        pods = count(task.replicas, f"{task.name} pod".strip())
        if task.min_replicas < task.replicas:
            pods = f"{task.min_replicas} to {pods}"
        alone = len(spec.tasks) == 1 and task.replicas == 1
        parts.append(amounts(task.resources) if alone else f"{pods} of {amounts(task.resources)}")
    return "; ".join(parts)


def side(name: str) -> str:
    """An account: a queue, or `queue/namespace`."""
    queue, _, namespace = name.partition("/")
    return f"namespace {namespace} of queue {queue}" if namespace else f"queue {name}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
