import copy
import hashlib
import json

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlog.cli.schema import Topic, schema
from fairlog.events import inputs
from fairlog.events.log import Stream
from fairlog.events.records import ORIGIN_BITS, RECORD_BYTES, Heartbeat, pack_batches
from fairlog.events.requests.raw import RAW_EVENTS, json_schema
from fairlog.events.specs import Selector
from fairlog.ingester.ingest import Message, ingest

JOB = {"type": "job_submitted", "command": ["echo", "hi"]}
TOLERATE = {"tolerations": [{"key": "k", "value": "v", "effect": "NoSchedule"}], "node_selector": {"a": "b"}}
SAMPLES = [
    JOB | TOLERATE | {"name": "a", "count": 2, "env": {"A": {"from_env": "B"}}, "speedup": [1], "time_limit": "1m"},
    JOB | {"tasks": [{"name": "t", "replicas": 2, "resources": {"cpu": 1}}], "depends_on": ["x-1"], "priority": 1},
    {"type": "job_cancelled", "job_ids": ["j1"], "labels": {"a": "b"}, "state": "queued", "version": 1},
    {"type": "job_reprioritized", "queue": "q", "priority": 3, "sender": "me"},
    {
        "type": "configured",
        "config": {"actions": ["allocate"], "priority_classes": {"c": {"max_fraction_per_queue": {"cpu": 0.5}}}},
        "queues": [{"name": "q", "parent": "p", "weight": 2, "limit": {"cpu": 1}, "namespaces": ["n"]}],
    },
    {"type": "node_reported", "name": "n", "resources": {"cpu": 1}, "taints": [{"key": "k"}], "executor": "e"},
    {"type": "node_cordoned", "name": "n", "drain": True},
    {"type": "node_removed", "name": "n"},
    {"type": "foreign_pod_reported", "name": "ns/f", "resources": {"cpu": 1}} | TOLERATE,
    {"type": "foreign_pod_gone", "name": "ns/f"},
    {"type": "input_set_aside", "record": 7, "place": 0, "reason": "r"},
    {"type": "curve_reported", "job_id": "j1", "speedup": [1, 1.5], "speedup_multi_node": [1, 1.2], "progress": 0.5},
    {"type": "curve_reported", "job_id": "j1", "hints": {"initBatchSize": 8, "localBszBounds": [2, 8]}},
    {"type": "pod_started", "job_id": "j1", "lease": 0},
    {"type": "pod_ended", "job_id": "j1", "lease": 0, "outcome": "failed", "exit_code": -9, "message": "m"},
]


def events_of(content, stream=Stream.INBOX):
    value = content if content is None or isinstance(content, bytes) else json.dumps(content).encode()
    [[batch]] = ingest([Message(stream, "s", 5, value)], 0)
    assert batch.origins == [(5 << ORIGIN_BITS) + index for index in range(len(batch.events))]
    assert len(batch.senders) == len(batch.events)
    assert all(len(record) <= RECORD_BYTES for record in pack_batches([batch]))
    return batch.events


def reason_for(content, stream=Stream.INBOX):
    [event] = events_of(content, stream)
    assert isinstance(event, inputs.InputRejected)
    return event.reason


def test_the_smallest_job_has_the_documented_id():
    [event] = events_of(JOB)
    assert event.job_id == "j" + hashlib.sha256(f"s:{5 * 2**20}".encode()).hexdigest()[:16]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["type"])
def test_each_type_is_taken_on_its_own_stream_only(sample):
    own, other = (Stream.INBOX, Stream.CONTROL)[:: 1 if sample["type"].startswith("job_") else -1]
    events = events_of(sample, own)
    assert not isinstance(events[0], inputs.InputRejected)
    assert events == events_of([sample], own) == events_of(msgpack.packb(sample), own)
    assert f"belongs on the {own} stream" in reason_for(sample, other)


def test_the_samples_and_the_schema_cover_every_type():
    types = {each.get("properties", {}).get("type", {}).get("const") for each in json_schema()["$defs"].values()}
    assert types - {None} == set(RAW_EVENTS) == {sample["type"] for sample in SAMPLES}


def test_sources_senders_and_heartbeats():
    job, beat = json.dumps(JOB | {"sender": "ann"}).encode(), Heartbeat("e", 1).pack()
    places = [(Stream.INBOX, "a", 0, job), (Stream.INBOX, "a", 1, beat), (Stream.CONTROL, "c", 0, beat)]
    [[first, second]] = ingest([Message(*each) for each in [*places, (Stream.INBOX, "b", 0, job)]], 7)
    assert first[:4] == (7, "a", [0, 1 << ORIGIN_BITS], ["ann", ""])
    assert first.events[1].digest == hashlib.sha256(beat).hexdigest()
    assert second.events[0].job_id != first.events[0].job_id


def test_origins_rise_in_a_batch_even_when_delivery_rewinds():
    messages = [Message(Stream.INBOX, "s", offset, json.dumps(JOB).encode()) for offset in (4, 5, 3, 4, 5, 6)]
    [[batch]] = ingest(messages, 0)
    assert batch.origins == [offset << ORIGIN_BITS for offset in (4, 5, 6)]


def test_large_arrays_are_handed_on_as_they_are_expanded():
    array = json.dumps(JOB | {"count": 1_500}).encode()
    parts = ingest([Message(Stream.INBOX, "s", offset, array) for offset in range(3)], 0)
    assert [[len(batch.events) for batch in part] for part in parts] == [[3_000], [1_500]]


def test_selectors():
    cancel = {"type": "job_cancelled", "job_id": "a", "job_ids": ["b", "a"], "job_set": "s"}
    assert events_of(cancel) == [inputs.JobsCancelled(Selector(("a", "b"), job_set="s"))]


def test_a_pods_end_is_never_lost_to_its_message():
    [event] = events_of(SAMPLES[-1] | {"message": "\ud800\0" + "x" * 9000}, Stream.CONTROL)
    assert event.message == "??" + "x" * 998


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "empty"),
        (b"\xff\xfe", "neither JSON"),
        (b"\x91" * 100_000, "neither JSON"),
        (b"\xdd\xff\xff\xff\xff", "neither JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"type": "a"}\n{"type": "b"}', "line 2: not valid JSON: Extra data at column 1"),
        (b"9" * 5000, "too long"),
        (b" " * 4_000_001, "the limit is 4000000"),
        (b'{"type": "a", "type": "b"}', "twice"),
        ([], "from 1 to"),
        ([JOB, JOB | {"priority": "x"}], "[1].priority: expected a whole number"),
        ({"command": "a"}, "type: this key is required"),
        (JOB | {"version": 2, "new_key": 1}, "only version 1"),
        (JOB | {"env": dict.fromkeys("ABCD", "x" * 130_000)}, "bytes to store"),
        (JOB | {"count": 100_000, "env": {"A": "x" * 100_000}}, "too much at once"),
        ({"type": "job_cancelled"}, "name the jobs"),
        ({"type": "job_cancelled", "queue": "q", "job_ids": []}, "job_ids: must not be empty"),
        ({"type": "job_cancelled", "queue": "q", "job_set": ""}, "job_set: must not be empty"),
        (JOB | {"name": "a", "depends_on": "a"}, "cycle"),
        ([JOB | {"name": a, "depends_on": b} for a, b in ("ab", "bc", "ca")], "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_one_rejection(content, reason):
    assert reason in reason_for(content)


def test_dependencies_come_first_and_are_resolved():
    last = JOB | {"name": "last", "depends_on": ["array", "keyed", "elsewhere", "outside", "array-2"]}
    keyed = JOB | {"name": "keyed", "client_id": "k", "depends_on": "array-1"}
    elsewhere = JOB | {"name": "elsewhere", "client_id": "e", "queue": "other"}
    jobs = {event.name: event for event in events_of([last, keyed, elsewhere, JOB | {"name": "array", "count": 2}])}
    assert list(jobs) == ["array-0", "array-1", "keyed", "elsewhere", "last"]
    ids = [jobs[name].job_id for name in ("array-0", "array-1", "elsewhere")]
    assert set(jobs["last"].depends_on) == {*ids, "k", "outside", "array-2"}
    assert jobs["keyed"].depends_on == (ids[1],)


def test_a_long_chain_needs_no_recursion():
    events = events_of([JOB | {"name": f"s{n}", "depends_on": f"s{n + 1}"} for n in range(3000)])
    assert [event.depends_on for event in events[1:]] == [(event.job_id,) for event in events[:-1]]


def places_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*path, key))


ODD_JSON = [None, True, -1, 0, 2**64, 10**400, 1e308, float("nan"), "", "\0", "\udc00", "x" * 2000, "²", [], {}, [[]]]
ODD_JSON += [{"\udc00": 1}, {"": None}, [None], {"cpu": []}]
ODD_MSGPACK = [b"\xff", {b"\xff": 1}, msgpack.ExtType(1, b"x"), msgpack.Timestamp(1), 2**64 - 1]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["type"])
def test_any_odd_value_anywhere_is_stored_or_explained(sample):
    for *path, last in list(places_in(sample))[1:]:
        for odd in ODD_JSON + ODD_MSGPACK:
            holder = changed = copy.deepcopy(sample)
            for key in path:
                holder = holder[key]
            holder[last] = odd
            content = msgpack.packb(changed) if odd in ODD_MSGPACK else changed
            event, *_ = events_of(content, RAW_EVENTS[sample["type"]].stream)
            assert "ingester failed" not in getattr(event, "reason", ""), changed


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(SAMPLES), st.booleans(), st.integers(0, 120), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_bytes_are_stored_or_explained(sample, packed, at, noise, cut):
    value = msgpack.packb(sample) if packed else json.dumps(sample).encode()
    event, *_ = events_of(value[:at] + noise + value[at + cut :], RAW_EVENTS[sample["type"]].stream)
    assert "ingester failed" not in getattr(event, "reason", "")


def test_the_schema_command_keeps_to_one_stream(capsys):
    schema(Topic.INBOX)
    printed = json.loads(capsys.readouterr().out)["$defs"]
    assert len(printed["Event"]["oneOf"]) == 3
    assert printed["RawJobSubmitted"]["additionalProperties"] is False
