"""The field types that requests share. Each takes what people write and holds the stored form."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema, PlainValidator, WithJsonSchema

from fairlog.events.requests import limits, units
from fairlog.events.requests.base import Fault
from fairlog.events.settings import Ratio
from fairlog.events.specs import CPU, GPU, MAX_AMOUNT, MEMORY, Amounts, Labels, is_in_bytes

T = TypeVar("T")

_PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"
_SCALAR = {"type": ["string", "number"]}
_SCALAR_MAP = WithJsonSchema({"type": "object", "additionalProperties": _SCALAR, "maxProperties": limits.RESOURCES})
_MISTAKEN_RESOURCES = {"cpus": CPU, "mem": MEMORY, "ram": MEMORY, "gpus": "gpu"} | {
    name.casefold(): name for name in (CPU, MEMORY, "gpu", GPU)
}


def as_text(value: object) -> object:
    """An unquoted 8080 or true, where text is expected, means what it spells."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | float | os.PathLike) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


def _one_word(name: str) -> str:
    if "/" in name or " " in name:
        raise ValueError("must not hold a space or a slash")
    return name


def _above_zero(value: T) -> T:
    if value in (0, (0, 1)):
        raise ValueError("must be above zero")
    return value


@lru_cache(maxsize=1024)
def _resource_name(key: object) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z0-9][\w./-]{0,252}", key, re.ASCII):
        raise ValueError("expected a resource name such as cpu, memory or example.com/fpga")
    if (meant := _MISTAKEN_RESOURCES.get(key.casefold(), key)) != key:
        raise ValueError(f"no node offers this; did you mean {meant}?")
    return GPU if key == "gpu" else key


def _by_resource(given: object, read: Callable[[str, object], T]) -> list[tuple[str, T]]:
    if not isinstance(given, dict):
        raise ValueError("expected resource names and amounts, such as {cpu: 2, memory: 4Gi}")
    if len(given) > limits.RESOURCES:
        raise ValueError(f"at most {limits.RESOURCES} resources may be named")
    if "gpu" in given and GPU in given:
        raise Fault(f"this is another name for {GPU}; give only one", "gpu")
    pairs = []
    for key, value in given.items():
        try:
            name = _resource_name(key)
            pairs.append((name, read(name, value)))
        except ValueError as error:
            raise Fault(str(error), str(key)) from None
    pairs.sort()
    return pairs


def _pod_amount(resource: str, value: object) -> int:
    amount = units.amount(resource, value)
    if resource == GPU and amount > 1000 and amount % 1000 and amount != MAX_AMOUNT:
        raise ValueError("a fraction of a GPU is part of one device; ask for less than 1, or for a whole number")
    if 0 < amount < 1024 and is_in_bytes(resource) and str(value).endswith("m"):
        raise ValueError("m means thousandths of a byte; did you mean Mi?")
    return amount


def _fraction(_resource: str, value: object) -> Ratio:
    numerator, denominator = units.ratio(value)
    if numerator > denominator:
        raise ValueError("must be between 0 and 1")
    return numerator, denominator


def _amounts(given: object, read: Callable[[str, object], int] = units.amount) -> Amounts:
    return tuple([pair for pair in _by_resource(given, read) if pair[1]])


def stored_as(written: Any, convert: Callable[[Any], Any]) -> GetPydanticSchema:
    """Marks a field that is checked as `written` and then converted to the annotated type."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(Annotated[written, AfterValidator(convert)]))


AS_TEXT = BeforeValidator(as_text)
ONE_OR_MANY = BeforeValidator(_as_list, json_schema_input_type=str | list[str])
NOT_BOOL = BeforeValidator(_refuse_bool)

Text = Annotated[str, Field(max_length=limits.TEXT_CHARS, pattern=r"^[^\x00]*$"), AS_TEXT]
Line = Annotated[str, Field(max_length=limits.LABEL_CHARS, pattern=_PRINTABLE), AS_TEXT]
NameOrEmpty = Annotated[str, Field(max_length=limits.NAME_CHARS, pattern=_PRINTABLE), AS_TEXT]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS, pattern=_PRINTABLE), AS_TEXT]
Word = Annotated[Name, AfterValidator(_one_word)]  # a part of a path such as queue/namespace
LabelKey = Annotated[str, Field(min_length=1, max_length=limits.LABEL_CHARS, pattern=_PRINTABLE), AS_TEXT]
Names = Annotated[tuple[LabelKey, ...], Field(max_length=limits.LONG_LIST), ONE_OR_MANY]
Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31), NOT_BOOL]
Natural = Annotated[int, Field(ge=0, lt=2**31), NOT_BOOL]

LabelMap = Annotated[
    Labels,
    stored_as(
        Annotated[dict[LabelKey, Line], Field(max_length=limits.ENTRIES)], lambda given: tuple(sorted(given.items()))
    ),
]
Duration = Annotated[int, PlainValidator(units.duration_ms), WithJsonSchema(_SCALAR)]  # milliseconds
Timeout = Annotated[Duration, AfterValidator(_above_zero)]
Number = Annotated[Ratio, PlainValidator(units.ratio), WithJsonSchema(_SCALAR)]
PositiveNumber = Annotated[Number, AfterValidator(_above_zero)]
Resources = Annotated[Amounts, PlainValidator(lambda given: _amounts(given)), _SCALAR_MAP]
PodResources = Annotated[Amounts, PlainValidator(lambda given: _amounts(given, _pod_amount)), _SCALAR_MAP]
Limits = Annotated[Amounts, PlainValidator(lambda given: tuple(_by_resource(given, units.amount))), _SCALAR_MAP]
Fractions = Annotated[
    tuple[tuple[str, Ratio], ...], PlainValidator(lambda given: tuple(_by_resource(given, _fraction))), _SCALAR_MAP
]
