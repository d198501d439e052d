"""The base of every request model, and the wording of what is wrong with one."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

Location = tuple[str | int, ...]  # keys and list positions, from the top of a document

_WORDING = {
    "missing": "this key is required",
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "list_type": "expected a list",
    "tuple_type": "expected a list",
    "string_type": "expected text",
    "string_unicode": "the text is not valid Unicode",
    "string_too_short": "must not be empty",
    "string_pattern_mismatch": "must not hold control characters",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
    "int_type": "expected a whole number",
    "int_parsing": "expected a whole number",
    "int_from_float": "expected a whole number",
}


class Fault(ValueError):
    """What is wrong, and where. It never quotes a value that could be a secret."""

    def __init__(self, cause: str, *location: str | int) -> None:
        self.cause = cause
        self.location: Location = location

    def __str__(self) -> str:
        parts = (f"[{part}]" if isinstance(part, int) else f".{shown(part)}" for part in self.location)
        field = "".join(parts).removeprefix(".")
        return f"{field}: {self.cause}" if field else self.cause

    def under(self, *location: str | int) -> "Fault":
        return type(self)(self.cause, *location, *self.location)

    @classmethod
    def first_of(cls, error: ValidationError) -> "Fault":
        first = error.errors(include_url=False, include_input=False)[0]
        location = tuple(part for part in first["loc"] if part != "[key]")
        if raised := first.get("ctx", {}).get("error"):
            if isinstance(raised, Fault):
                return raised.under(*location)
            return cls(str(raised), *location)
        message = first["msg"].removeprefix("Input ").replace(" after validation", "")
        return cls(_WORDING.get(first["type"], message[0].lower() + message[1:]), *location)


class Unsupported(Fault):
    """A key that is well formed, but that fairlog does not know or cannot honour."""


def shown(key: str) -> str:
    """A key, made safe for a message. What follows `=` may be a misplaced environment value."""
    name, equals, _ = key.partition("=")
    cut = "..." if equals or len(name) > 64 else ""
    return "".join(each if each.isprintable() else "?" for each in name[:64]) + equals + cut


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    if close := get_close_matches(word[:64].lower(), choices, n=1):
        return f"did you mean {close[0]}?"
    return f"expected one of {', '.join(choices)}"


class Request(BaseModel):
    """Refuses unknown keys. A key set to null counts as left out."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)
    known_keys: ClassVar[frozenset[str]] = frozenset()
    hints: ClassVar[dict[str, str]] = {}  # for keys that people expect to find

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        cls.known_keys = frozenset(field.alias or name for name, field in cls.model_fields.items())

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if not cls.known_keys.issuperset(data):
            key = next(str(key) for key in data if key not in cls.known_keys)
            raise Fault(f"unknown key; {cls.hints.get(key) or suggestion(key, cls.known_keys)}", key)
        if None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data

    @classmethod
    def parse(cls, data: object) -> Self:
        """Raises Fault."""
        try:
            request: Self = cls.__pydantic_validator__.validate_python(data)
        except ValidationError as error:
            raise Fault.first_of(error) from None
        return request
