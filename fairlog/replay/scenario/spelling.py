"""Stored times and amounts as a scenario spells them, exactly."""

from collections.abc import Callable
from typing import Annotated, Any

import yaml
from pydantic import PlainValidator

from fairlog.events.requests import units
from fairlog.events.specs import GPU, Amounts, is_in_bytes

START_MS = 1_735_689_600_000  # 2025-01-01
_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1))
_BYTES = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))

# Takes a kind of name (job, queue, node...) and a name, and gives the name to write. An empty name stays empty.
Rename = Callable[[str, str], str]


class _Dumper(yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def one_line(value: dict[str, Any] | list[Any]) -> str:
    text: str = yaml.dump(value, Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=2**30)
    return text.rstrip()


def given(**keys: Any) -> dict[str, Any]:
    """Without the keys that are empty, zero or false."""
    return {key: value for key, value in keys.items() if value}


def _moment_ms(value: object) -> int:
    text = str(value).strip()
    return START_MS + units.duration_ms(text.removeprefix("-")) * (-1 if text.startswith("-") else 1)


Moment = Annotated[int, PlainValidator(_moment_ms)]  # written as a duration from the start: -5m is in the past


def duration(span_ms: int) -> str:
    text, rest = "", abs(span_ms)
    for unit, size in _UNITS:
        whole, rest = divmod(rest, size)
        text += f"{whole}{unit}" if whole else ""
    return "-" * (span_ms < 0) + (text or "0s")


def moment(time_ms: int | None, start_ms: int) -> str:
    return duration(time_ms - start_ms) if time_ms else ""


def resource(name: str, rename: Rename) -> str:
    return "gpu" if name == GPU else rename("resource", name)


def amounts(stored: Amounts, rename: Rename) -> dict[str, int | str]:
    return {resource(name, rename): _quantity(name, amount) for name, amount in stored}


def _quantity(name: str, amount: int) -> int | str:
    if is_in_bytes(name):
        return next((f"{amount // size}{unit}" for unit, size in _BYTES if amount and not amount % size), amount)
    return f"{amount}m" if amount % 1000 else amount // 1000
