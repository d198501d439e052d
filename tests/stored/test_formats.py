import pytest

from fairlog import History
from fairlog.events.catalog import EVENT_TYPES
from fairlog.events.records import FORMAT_VERSION
from tests.stored.formats import HERE, reading, tags_in, unpack


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_log_of_every_released_format_reads_as_it_did(version, tmp_path):
    tags = set()
    for folder, expected in unpack(HERE / f"format-{version}.msgpack.xz", tmp_path):
        assert reading(folder) == expected
        with History(folder) as history:
            assert history.verify().ok
        tags |= tags_in(folder)
    assert tags and tags <= set(EVENT_TYPES)
