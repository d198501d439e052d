"""Reads a peer's document key by key, so that whatever no converter took can be named."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fairlog.errors import BadInput
from fairlog.events.requests.base import Fault, Location, suggestion
from fairlog.ingester.files import Document

Keys = dict[str, Any]
REQUIRED: Any = object()  # as a default: the key must be there
MAX_REMARKS = 1_000


@dataclass(eq=False, frozen=True)
class Remark:
    document: Document
    fault: Fault

    def field_and_cause(self) -> str:
        return str(self.fault.under(*self.document.location))

    def __str__(self) -> str:
        return str(self.document.bad_input(self.fault))


class Remarks:
    """Each is kept once, at the first place that gave rise to it."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], Remark] = {}

    def add(self, document: Document, fault: Fault) -> Remark:
        key = next((part for part in reversed(fault.location) if isinstance(part, str)), "")
        self._first.setdefault((key, fault.cause), remark := Remark(document, fault))
        if len(self._first) > MAX_REMARKS:
            raise document.bad_input(Fault(f"more than {MAX_REMARKS} different keys cannot be honoured"))
        return remark

    def __iter__(self) -> Iterator[Remark]:
        return iter(self._first.values())

    def __bool__(self) -> bool:
        return bool(self._first)


class Findings:
    def __init__(self) -> None:
        self.notes = Remarks()  # what is different here, but leaves what runs as it is
        self.needs = Remarks()  # what stands in the way of sending
        self.recent_needs: list[Remark] = []  # those of the job that is being converted


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Part:
    """Keys and values at some place in a document. A malformed value raises BadInput."""

    def __init__(
        self, data: object, document: Document, findings: Findings, location: Location = (), any_case: bool = False
    ) -> None:
        self.document, self.findings, self.location, self.any_case = document, findings, location, any_case
        if not isinstance(data, dict):
            raise self.malformed("expected keys and values")
        self.data: Keys = {str(key): value for key, value in data.items() if value is not None}
        self.written = [str(key) for key in data]  # also those set to null
        self._spelling = {key.lower(): key for key in self.data} if any_case else {}
        self._asked: set[str] = set()

    def raw(self, key: str) -> Any:
        self._asked.add(key := self._spelt(key))
        return self.data.get(key)

    def take(self, key: str, kind: Any, default: Any = None) -> Any:
        """An empty text counts as left out, as it does in Kubernetes."""
        if (value := self.raw(key)) is None or value == "":
            if default is REQUIRED:
                raise self.malformed("this key is required", key)
            return default
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            fault = Fault.first_of(error)
            raise self.malformed(fault.cause, key, *fault.location) from None

    def part(self, key: str, required: bool = False) -> "Part":
        if (value := self.raw(key)) is None and required:
            raise self.malformed("this key is required", key)
        return self.holding({} if value is None else value, key)

    def parts(self, key: str, required: bool = False) -> list["Part"]:
        values = self.raw(key)
        if not isinstance(values, list | tuple | None) or (required and not values):
            raise self.malformed("expected a list of at least one" if required else "expected a list", key)
        return [self.holding(value, key, number) for number, value in enumerate(values or ())]

    def holding(self, data: object, *path: str | int) -> "Part":
        return Part(data, self.document, self.findings, self._at(path), self.any_case)

    def note(self, cause: str, *path: str | int) -> None:
        self.findings.notes.add(self.document, Fault(cause, *self._at(path)))

    def refuse(self, cause: str, *path: str | int) -> None:
        self.findings.recent_needs.append(self.findings.needs.add(self.document, Fault(cause, *self._at(path))))

    def malformed(self, cause: str, *path: str | int) -> BadInput:
        return self.document.bad_input(Fault(cause, *self._at(path)))

    def finish(self, noted: Mapping[str, str] = {}, refused: Mapping[str, str] = {}) -> None:
        """Accounts for every key that was not read. Both maps give a key's cause."""
        for causes, remark in ((noted, self.note), (refused, self.refuse)):
            for key, cause in causes.items():
                if self.raw(key) not in (None, "", [], {}):
                    remark(cause, key)
        for key in self.data:
            if key not in self._asked:
                self.refuse(f"unknown key; {suggestion(key, self._asked)}", key)

    def _spelt(self, key: str) -> str:
        return self._spelling.get(key.lower(), key)

    def _at(self, path: Location) -> Location:
        if path and isinstance(path[0], str):
            path = (self._spelt(path[0]), *path[1:])
        return (*self.location, *path)
