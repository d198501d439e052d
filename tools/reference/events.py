"""The events that may be published, from their models, and those that history holds, from their layouts."""

import inspect
import re

from fairlog.events import decisions, inputs
from fairlog.events.catalog import EVENT_TYPES
from fairlog.events.log import Stream
from fairlog.events.requests.placement import TaintRequest
from fairlog.events.requests.raw import RawEvent, raw_events_of
from tools.reference.keys import keys_of
from tools.reference.markdown import code, listed, prose, table

ELSEWHERE = {
    "job_submitted": "Its keys are [a job's](jobs.md#a-job).",
    "configured": "Its keys are [a configuration file's](configuration.md).",
}
NAMES = {each.layout.__name__: each.name for each in EVENT_TYPES.values()}


def page():
    yield "# Event reference"
    yield "[Publishing events](../events.md) says how to send them and how to learn the outcome. Each has these keys:"
    yield keys_of(RawEvent)
    for stream in (Stream.INBOX, Stream.CONTROL):
        yield f"## On {stream}"
        for name, model in raw_events_of(stream).items():
            yield f"### {name}"
            yield prose(model.__doc__)
            yield ELSEWHERE.get(name) or keys_of(model, without=RawEvent)
    yield "### An entry of taints"
    yield keys_of(TaintRequest)
    yield "## In history"
    yield "Each is stored as a msgpack array of its fields and its tag. In SQL, see [`events`](sql.md#events)."
    for title, module in (("Inputs", inputs), ("Decisions", decisions)):
        yield f"### {title}"
        types = [(tag, each) for tag, each in sorted(EVENT_TYPES.items()) if each.layout.__module__ == module.__name__]
        yield table(("Tag", "Type", "Fields", "Meaning"), [_stored(tag, each) for tag, each in types])


def _stored(tag, event):
    meaning = re.sub(r"`(\w+)`", lambda found: code(NAMES.get(found[1], found[1])), inspect.getdoc(event.layout))
    return str(tag), code(event.name), listed(event.layout._fields[:-1]), prose(meaning)
