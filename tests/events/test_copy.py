"""`copy` moves history between back ends with its hashes intact."""

import random
from contextlib import closing
from itertools import pairwise

import pytest

from fairlog.errors import BadInput, LogDamaged, LogUnavailable
from fairlog.events import copy
from fairlog.events.address import open_log
from fairlog.events.copy import copy_log, open_target
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.inputs import NodeRemoved
from fairlog.events.log import Stream
from fairlog.events.records import Batch, Cycle, pack_batches, pack_cycle
from tests.support.logs import values


def tip(log):
    with closing(HistoryReader(log)) as history:
        list(history.steps())
    return history.cursor


def grow(log, cycles, seed=0):
    """Each cycle reads one record, and every tenth spans three records itself."""
    rng, (number, digest, events_end, offset) = random.Random(seed), tip(log)
    with closing(log.stand()) as candidacy:
        leadership = candidacy.elected(30)
        for number in range(number + 1, number + 1 + cycles):  # noqa: B020
            records = pack_batches([Batch(number, "", [number], [""], [NodeRemoved(str(rng.random()))])])
            events_end = log.append(Stream.EVENTS, records)
            padding = [NodeRemoved("x" * 1_200_000)] if number % 10 == 0 else []
            digest, stored = pack_cycle(Cycle(number, number, events_end, 1, (), padding, ()), digest, records)
            offset = leadership.commit(stored, offset)


def copied(source, address):
    with open_target(str(address), source) as target:
        return copy_log(source, target)


def history(address):
    with open_log(address) as log:
        return log.simulated, values(log, Stream.EVENTS), values(log, Stream.DECISIONS)


@pytest.fixture
def source(tmp_path):
    with open_log(tmp_path / "source", create=True) as log:
        grow(log, 25)
        yield log


@pytest.mark.parametrize("simulated", [False, True])
def test_history_goes_there_and_back_byte_for_byte(tmp_path, log_address, simulated):
    with EmbeddedLog(tmp_path / "source", create=True, simulated=simulated) as source:
        grow(source, 25)
        source.append(Stream.EVENTS, [b"not yet read"])
        assert copied(source, log_address) == (26, 25, 25, tip(source).hash.hex())
    with open_log(log_address) as middle:
        copied(middle, tmp_path / "back")
    assert history(tmp_path / "back") == history(log_address) == history(tmp_path / "source")


def test_a_copy_stopped_after_every_write_is_sound_and_resumes(source, log_address, monkeypatch):
    batches, stops = copy._batches, 0

    def one_then_stop(units):
        for number, batch in enumerate(batches(units)):
            if number:
                raise LogUnavailable("stopped")
            yield batch

    monkeypatch.setattr(copy, "BATCH_RECORDS", 10)
    monkeypatch.setattr(copy, "_batches", one_then_stop)
    with open_target(log_address, source) as target:
        while tip(target).cycle < 25:
            try:
                copy_log(source, target)
            except LogUnavailable:
                stops += 1
        assert stops >= 4
        grow(source, 2)
        assert copy_log(source, target)[:3] == (2, 2, 27)
    assert history(log_address) == history(source.address)


def test_a_copy_keeps_its_place_while_it_only_compares(source, tmp_path, monkeypatch):
    """Kafka deposes a leader that has not called `check` for two minutes."""
    copied(source, tmp_path / "copy")
    steps = []
    monkeypatch.setattr("fairlog.events.embedded.READ_BYTES", 1)
    monkeypatch.setattr("fairlog.events.embedded._Seat.check", lambda _: steps.append("check"))
    with open_log(tmp_path / "copy") as target:
        copy_log(source, target, lambda _: steps.append("read"))
    assert len(steps) > 50 and ("read", "read") not in pairwise(steps)


@pytest.mark.parametrize(("shared", "own"), [(False, 3), (True, 1)], ids=["another history", "it went on by itself"])
def test_a_target_with_other_history_is_left_alone(source, log_address, shared, own):
    with open_target(log_address, source) as target:
        if shared:
            copy_log(source, target)
        grow(target, own, seed=1)
        before = history(log_address)
        with pytest.raises(BadInput, match="holds another history"):
            copy_log(source, target)
    assert history(log_address) == before


def test_the_source_itself_a_simulation_and_a_log_in_use_are_no_targets(source, tmp_path, monkeypatch):
    monkeypatch.setattr(copy, "ELECTION_S", 0.05)
    with pytest.raises(BadInput, match="the same log"):
        copied(source, source.address)
    with EmbeddedLog(tmp_path / "simulation", simulated=True) as target, pytest.raises(BadInput, match="simulated"):
        copy_log(source, target)
    with open_log(tmp_path / "busy", create=True) as target, closing(target.stand()) as candidacy:
        candidacy.elected(1)
        with pytest.raises(BadInput, match="stop it first"):
            copy_log(source, target)


def test_a_damaged_source_is_reported(source, tmp_path):
    source._query("UPDATE events SET value = (SELECT value FROM events WHERE position = 0) WHERE position = 7")
    with pytest.raises(LogDamaged, match="cycle 8 does not match its hash"):
        copied(source, tmp_path / "copy")
