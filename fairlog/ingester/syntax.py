"""YAML and JSON text as plain values.

An unquoted scalar becomes a number or a boolean only if that prints back as it was written. So `no`, `on`, `010`,
`1:30`, `1e3` and `1.10` stay text, and the field that receives one decides what it means.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from fairlog.events.requests import limits
from fairlog.events.requests.base import Location, shown

ALIASED_VALUES = 2_000_000  # how many values a file's aliases may stand for
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
_Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


class BadSyntax(ValueError):
    """The cause never quotes a value."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def with_line(self) -> str:
        """For text that comes from no file."""
        return f"line {self.line}: {self}" if self.line else str(self)


def _decimal(text: str) -> float | str:
    return number if repr(number := float(text)) == text else text


def _plain(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return _decimal(text) if _DECIMAL.fullmatch(text) else text


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise BadSyntax("a key is given twice")
    return mapping


_JSON = json.JSONDecoder(parse_float=_decimal, parse_constant=str, object_pairs_hook=_unique_keys)


def parse_json(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise BadSyntax(
            f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}", error.lineno
        ) from None
    except RecursionError:
        raise BadSyntax("nested too deeply") from None
    except BadSyntax:
        raise
    except ValueError:
        raise BadSyntax("a number is too long") from None


def parse_yaml(text: str) -> list[Any]:
    """One value for each document."""
    builder = _Builder(yaml.parse(text, _Loader))
    try:
        return list(builder.documents())
    except yaml.MarkedYAMLError as error:
        where = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise BadSyntax(f"not valid YAML: {error.problem}{where}{_unseen(text, line)}", line) from None
    except yaml.YAMLError:
        raise BadSyntax("not valid YAML: it holds a control character") from None


def _unseen(text: str, line: int | None) -> str:
    """A likely cause that an editor does not show. The parser may notice it a line late."""
    near = list(enumerate(text.splitlines()[:line], 1))[-2:] if line else []
    for number, written in reversed(near):
        if re.match(r" *\t", written):
            return f"; line {number} is indented with a tab, where YAML needs spaces"
        if "\xa0" in written:
            return f"; line {number} holds a no-break space, where YAML needs a plain one"
    return ""


@lru_cache(maxsize=1)  # a converted file may have many notes, each with its line
def _nodes(text: str) -> list[Any]:
    return list(yaml.compose_all(text.expandtabs(1), _Loader))


def line_of(text: str, document: int, location: Location) -> int | None:
    """The line of a key or item in text that has been parsed, or of the nearest thing around it."""
    try:
        node = _nodes(text)[document]
    except (yaml.YAMLError, IndexError, RecursionError):
        return None
    line: int = node.start_mark.line
    for part in location:
        if isinstance(node, yaml.MappingNode):
            key, node = next((pair for pair in node.value if pair[0].value == str(part)), (None, node))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1


class _Builder:
    """Builds from the parser's events, since the library's own builder bounds neither depth nor aliases."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}  # the value, and how many values it holds
        self._written = self._aliased = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(next(self._events), 0)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise _at(event, "a value that starts with ! must be quoted")
        if depth > limits.NESTING:
            raise _at(event, f"nested more than {limits.NESTING} deep")
        before = self._written + self._aliased
        self._written += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = _plain(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._written + self._aliased - before
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event, "no anchor has this name; a value that starts with * must be quoted")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > ALIASED_VALUES:
            raise _at(event, f"the aliases stand for more than {ALIASED_VALUES} values")
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise _at(key, "a key must be text; a value that starts with { or [ must be quoted")
            if key.value in own:
                raise _at(key, f"{shown(key.value)}: this key is given twice")
            value = self._value(next(self._events), depth)
            if key.value != "<<":
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _at(key, "<< merges keys and values only")
                merged = source | merged
        return merged | own if merged else own


def _at(event: Any, cause: str) -> BadSyntax:
    return BadSyntax(cause, event.start_mark.line + 1)
