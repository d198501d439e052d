import compileall
import os

import pytest

from tests.support.broker import Cluster, fresh_address

USERS_OWN = ("FAIRLOG_KAFKA_", "FAIRLOG_TOKEN", "FAIRLOG_SERVER_", "FAIRLOG_ALLOW_HTTP")


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each of the hundreds of processes that tests start would compile the package."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(config.rootpath / "fairlog", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def apart_from_the_user(tmp_path_factory):
    """No test, nor any process that it starts, sees the user's log, credentials or folders."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name == "FAIRLOG_LOG" or name.startswith(USERS_OWN)]:
            patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def kafka_servers(tmp_path_factory):
    """host:port of one broker for each test process. FAIRLOG_TEST_KAFKA names a scratch one that already runs."""
    if running := os.environ.get("FAIRLOG_TEST_KAFKA"):
        yield running
    else:
        with Cluster(tmp_path_factory.mktemp("kafka")) as cluster:
            yield cluster.servers


@pytest.fixture
def kafka_address(kafka_servers):
    """Where no log is yet."""
    return fresh_address(kafka_servers)


@pytest.fixture(params=["embedded", "kafka"])
def log_address(request, tmp_path):
    """Where no log is yet, on each back end in turn."""
    return str(tmp_path / "log") if request.param == "embedded" else request.getfixturevalue("kafka_address")
