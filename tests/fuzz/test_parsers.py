"""Whatever a parser is given, it gives a result or an error of our own.

The suite tries the same few inputs each time. FAIRLOG_FUZZ=5000 tries that many new ones for each parser.
"""

import json
import os
import re
from contextlib import suppress

import msgpack
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairlog.errors import BadInput
from fairlog.events.log import Stream
from fairlog.events.requests import units
from fairlog.ingester.files import parse_documents
from fairlog.ingester.formats.conversion import without_env_values
from fairlog.ingester.ingest import Message, ingest
from fairlog.ingester.submission import convert_jobs, of_config, of_converted, of_events
from fairlog.projections.moments import parse_moment, parse_period, to_timestamp
from fairlog.replay.scenario import run_scenario
from fairlog.replay.simulation.nodes import like_nodes, read_node_file
from fairlog.replay.simulation.trace_run import settings_for, simulate
from fairlog.replay.traces.reader import read_trace
from fairlog.replay.whatif.change import Change
from tests.fuzz import seeds
from tests.fuzz.spoiling import documents, texts, values

WANTED = int(os.environ.get("FAIRLOG_FUZZ", 0))
fuzz = settings(
    max_examples=WANTED or 40,
    derandomize=not WANTED,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
NOW = 1_800_000_000_000


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (file := tmp_path / "input").write_bytes(text.encode(errors="surrogatepass"))
        return str(file)

    return saved


def as_files(seeds):
    """Each is a list of documents."""
    return documents(seeds).map(json.dumps) | texts([yaml.safe_dump_all(each) for each in seeds])


@fuzz
@given(values | texts(["1.5Gi", "500m", "1e3", "1h30m", "1:30:00", "1/3"]))
def test_units(value):
    for read in (lambda each: units.amount("cpu", each), units.duration_ms, lambda each: units.ratio(each)[0]):
        try:
            assert read(value) >= 0
        except ValueError as error:
            assert re.match("expected|must|this could", str(error))


@fuzz
@given(texts(["2026-03-01T14:30:00.5+01:00", "yesterday 3:00 Europe/Berlin", "2 hours ago", "2026-03", "last month"]))
def test_times(text):
    with suppress(BadInput):
        to_timestamp(parse_moment(text, NOW))
    with suppress(BadInput):
        start, end = map(to_timestamp, parse_period(text, NOW))
        assert start < end


@fuzz
@given(as_files(seeds.JOBS))
def test_job_files(saved, text):
    with suppress(BadInput):
        conversion = convert_jobs(saved(text))
        submission = of_converted(conversion, "me")
        msgpack.packb(submission.expansion.events)
        yaml.safe_dump([without_env_values(each.document.data) for each in conversion.requests])


@fuzz
@given(as_files(seeds.CONFIGS))
def test_configuration_files(saved, text):
    with suppress(BadInput):
        msgpack.packb(of_config(saved(text), "me").expansion.events)
    with suppress(BadInput):
        Change(saved(text))


@pytest.mark.parametrize(("stream", "good"), [(Stream.INBOX, seeds.INBOX), (Stream.CONTROL, seeds.CONTROL)])
@fuzz
@given(data=st.data())
def test_raw_events(stream, good, data):
    events = data.draw(documents(good))
    messages = [json.dumps(events).encode()]
    with suppress(OverflowError, UnicodeError):
        messages.append(msgpack.packb(events))
    for value in messages:
        [[batch]] = ingest([Message(stream, "source", 0, value)], 0)
        assert b"the ingester failed" not in msgpack.packb(batch.events)


@fuzz
@given(documents(seeds.TRACE_DOCUMENTS).map(json.dumps) | texts(seeds.TRACE_TABLES))
def test_traces(saved, tmp_path_factory, text):
    with suppress(BadInput):
        trace = read_trace(saved(text))
        nodes, chosen = like_nodes(trace, 2, None), settings_for(trace, None)
        if sum(job.spec.tasks[0].replicas for job in trace.jobs) < 100:
            simulate(trace, nodes, chosen, tmp_path_factory.mktemp("log"))


@fuzz
@given(documents(seeds.NODE_DOCUMENTS).map(json.dumps) | texts(seeds.NODE_TABLES))
def test_node_files(saved, text):
    with suppress(BadInput):
        msgpack.packb(read_node_file(saved(text), []))


@fuzz
@given(documents(seeds.SCENARIOS).map(json.dumps))
def test_scenarios(text):
    with suppress(BadInput):
        run_scenario(parse_documents("scenario", text)[0])


def test_the_seeds_are_good(saved):
    """Or the fuzzers would never get past what is wrong with them."""
    for each in seeds.JOBS:
        assert of_converted(convert_jobs(each), "me").requests
    for each in seeds.CONFIGS:
        assert of_config(each, "me").requests
    for stream, good in ((Stream.INBOX, seeds.INBOX), (Stream.CONTROL, seeds.CONTROL)):
        for each in good:
            assert of_events(each, "me", stream).requests
    for text in [*map(json.dumps, seeds.TRACE_DOCUMENTS), *seeds.TRACE_TABLES]:
        assert read_trace(saved(text)).jobs
    for text in [*map(json.dumps, seeds.NODE_DOCUMENTS), *seeds.NODE_TABLES]:
        assert read_node_file(saved(text), [])
