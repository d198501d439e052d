import pytest

from fairlog.projections.query import Session
from tests.projections.story import story


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    """On the whole story. Tests only read it."""
    with story(tmp_path_factory.mktemp("story")).log as log, Session(log) as opened:
        yield opened
