"""Requests that are stored together or not at all, checked before any log is touched."""

import getpass
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.log import Stream
from fairlog.events.requests import ConfigFile, Fault, limits
from fairlog.events.requests.raw import RawEvent, parse_event
from fairlog.ingester.expand import expand
from fairlog.ingester.files import Document, File, load_documents, load_lines
from fairlog.ingester.formats import APPLY, SUBMIT, convert
from fairlog.ingester.formats.conversion import Conversion

Source = Mapping[str, Any] | File | Document | Iterable["Source"]  # keys and values, a file, or a list of these


def os_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid-{os.getuid()}"


def checked_sender(sender: str) -> str:
    return Document({"type": "", "sender": sender}).parse(RawEvent).sender


class Submission:
    """Raises BadInput. Its events are ready for the embedded log; on Kafka the ingester makes them again."""

    def __init__(self, documents: Sequence[Document], sender: str, stream: Stream | None = None) -> None:
        self.documents = documents
        self.sender = sender
        self.notes: list[str] = []  # on what a peer's file lost in conversion
        self.requests: list[RawEvent] = []
        for document in documents:
            try:
                self.requests.append(parse_event(document.data, stream))
            except Fault as fault:
                raise document.bad_input(fault) from None
        self.first_origin = secrets.randbits(62)
        try:
            self.expansion = expand(
                self.requests, "", self.first_origin, sender, limits.SUBMISSION_EVENTS, limits.SUBMISSION_BYTES
            )
        except Fault as fault:
            number, *rest = fault.location
            raise documents[int(number)].bad_input(Fault(fault.cause, *rest)) from None


def _documents(
    source: Source, load: Callable[[File], list[Document]], location: tuple[int, ...] = ()
) -> Iterator[Document]:
    if isinstance(source, dict):
        yield Document(source, location=location)
    elif isinstance(source, Document):
        yield from source.items()
    elif isinstance(source, str | os.PathLike):
        if not (found := [item for document in load(source) for item in document.items()]):
            raise BadInput(f"{os.fspath(source)}: the file holds nothing to send")
        yield from found
    elif isinstance(source, Mapping):
        yield Document(dict(source), location=location)
    elif isinstance(source, Iterable):
        items = list(source)
        for number, item in enumerate(items):
            yield from _documents(item, load, (*location, number) if len(items) > 1 else location)
    else:
        yield Document(source, location=location)


def as_event(document: Document, type: str, keys: Mapping[str, Any]) -> Document:
    data = document.data
    if not isinstance(data, dict):
        raise document.bad_input(Fault("expected keys and values"))
    if data.get("type", type) != type:
        raise document.bad_input(Fault("unknown key; other events go through publish", "type"))
    if "sender" in data or "sender" in keys:
        raise document.bad_input(Fault("unknown key; the sender is whoever sends it", "sender"))
    return Document({**data, **keys, "type": type}, *document[1:])


def of_jobs(source: Source, sender: str, keys: Mapping[str, Any] | None = None) -> Submission:
    """`keys` replace each job's own."""
    return of_converted(_complete(convert_jobs(source, keys)), sender)


def convert_jobs(source: Source, keys: Mapping[str, Any] | None = None) -> Conversion:
    given = {key: value for key, value in (keys or {}).items() if value is not None}
    return convert(_documents(source, load_documents), SUBMIT, given)


def of_converted(conversion: Conversion, sender: str) -> Submission:
    """Whatever the conversion still needs, so only a dry run calls this itself."""
    options = conversion.options
    documents = [as_event(each, "job_submitted", options if is_own else {}) for each, _, is_own in conversion.requests]
    return _noted(Submission(documents, sender), conversion)


def _complete(conversion: Conversion) -> Conversion:
    if conversion.needs:
        raise BadInput("\n".join(map(str, conversion.needs)))
    return conversion


def _noted(submission: Submission, conversion: Conversion) -> Submission:
    submission.notes = list(map(str, conversion.notes))
    return submission


def of_events(source: Source, sender: str, stream: Stream | None = None) -> Submission:
    """A file holds JSON Lines."""
    return Submission(list(_documents(source, load_lines)), sender, stream)


def of_config(source: Source, sender: str) -> Submission:
    conversion = convert_config(source)
    return _noted(Submission([as_event(one_change(conversion), "configured", {})], sender), conversion)


def convert_config(source: Source) -> Conversion:
    return _complete(convert(_documents(source, load_documents), APPLY, {}))


def one_change(conversion: Conversion) -> Document:
    """Whatever the number of files, so that it is taken whole. Later files win, key by key."""
    documents = [each.document for each in conversion.requests]
    for document in documents:
        if document.parse(ConfigFile) == ConfigFile.parse({}):
            raise document.bad_input(Fault("expected config or queues"))
    if len(documents) != 1:
        config: dict[str, Any] = {}
        classes: dict[str, Any] = {}
        queues: dict[str, Any] = {}
        for document in documents:
            config |= _set_keys(document.data.get("config"))
            for name, keys in config.pop("priority_classes", {}).items():
                classes.setdefault(name, {}).update(_set_keys(keys))
            for keys in document.data.get("queues") or ():
                queues.setdefault(str(keys["name"]), {}).update(_set_keys(keys))
        merged = {"config": config | {"priority_classes": classes}, "queues": list(queues.values())}
        documents = [Document(merged, " and ".join(dict.fromkeys(each.place for each in documents if each.place)))]
    return documents[0]


def _set_keys(keys: dict[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (keys or {}).items() if value is not None}
