"""Reads the files that users write, and says where in them a fault lies."""

import gzip
import json
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from fairlog.errors import BadInput
from fairlog.events.requests.base import Fault, Location
from fairlog.ingester.syntax import BadSyntax, line_of, parse_json, parse_yaml

FILE_BYTES = 256_000_000
File = str | os.PathLike[str]  # "-" is standard input
M = TypeVar("M", bound=BaseModel)


class Document(NamedTuple):
    """A value, and where it came from."""

    data: Any
    place: str = ""  # a file's name, or any words that say which input this is
    text: str = ""  # the whole file, in which a fault's line is looked up
    number: int = 0  # among the file's documents
    location: Location = ()  # of `data` inside that document

    def items(self) -> list["Document"]:
        """Each item of a list, or else the document itself."""
        if not isinstance(self.data, list):
            return [self]
        return [self._replace(data=item, location=(*self.location, n)) for n, item in enumerate(self.data)]

    def parse(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise self.bad_input(error) from None

    def bad_input(self, error: ValidationError | Fault) -> BadInput:
        """The error as `FILE, line N: FIELD: CAUSE`."""
        fault = (error if isinstance(error, Fault) else Fault.first_of(error)).under(*self.location)
        return _bad_input(self.place, line_of(self.text, self.number, fault.location) if self.text else None, fault)


def _bad_input(place: str, line: int | None, cause: object) -> BadInput:
    place = f"{place}, line {line}" if line else place
    return BadInput(f"{place}: {cause}" if place else str(cause))


def read_text(path: File) -> tuple[str, str]:
    """The name to call the file by, and its text. A file named .gz is unpacked."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        if path == "-":
            content = sys.stdin.buffer.read(FILE_BYTES + 1)
        else:
            with gzip.open(path) if name.endswith(".gz") else Path(path).open("rb") as file:
                content = file.read(FILE_BYTES + 1)
        if len(content) > FILE_BYTES:
            raise BadInput(f"{name}: a file may be at most {FILE_BYTES // 1_000_000} MB")
        return name, content.decode(json.detect_encoding(content))
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{name}: {getattr(error, 'strerror', None) or 'not a whole gzip file'}") from None
    except UnicodeDecodeError as error:
        raise _bad_input(name, content.count(b"\n", 0, error.start) + 1, "not UTF-8 text; save it as UTF-8") from None


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def load_documents(path: File) -> list[Document]:
    """The documents of a YAML or JSON file, of which there is at least one. Empty ones are left out."""
    return parse_documents(*read_text(path))


def parse_documents(name: str, text: str) -> list[Document]:
    try:
        values = [parse_json(text)]  # JSON is YAML too, but this reads it ten times as fast
    except BadSyntax as as_json:
        try:
            values = parse_yaml(text)
        except BadSyntax as as_yaml:
            error = as_json if name.endswith(".json") and as_json.line else as_yaml
            raise _bad_input(name, error.line, error) from None
    documents = [Document(data, name, text, number) for number, data in enumerate(values) if data is not None]
    if not documents:
        raise BadInput(f"{name}: the file is empty")
    return documents


def load_lines(path: File) -> list[Document]:
    """The values of a JSON Lines file. Blank lines are skipped. A file that is one JSON value will do too."""
    name, text = read_text(path)
    with suppress(BadSyntax):
        return [Document(parse_json(text), name, text)]
    documents = []
    for number, line in enumerate(with_line_feeds(text).split("\n"), 1):
        try:
            if line.strip():
                documents.append(Document(parse_json(line), f"{name}, line {number}"))
        except BadSyntax as error:
            raise _bad_input(name, number, f"{error}; each line holds one whole event") from None
    return documents
