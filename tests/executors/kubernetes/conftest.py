from contextlib import ExitStack

import pytest

from fairlog.executors import link
from fairlog.executors.kubernetes import api, executor, output, pods, watch
from tests.support.kubernetes import ApiServer
from tests.support.kubernetes_world import World


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with ApiServer(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


@pytest.fixture(autouse=True)
def apart_from_any_real_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def world(server, tmp_path, monkeypatch):
    quicker = [(executor, "IDLE_TICK_S"), (link, "HEARTBEAT_S"), (pods, "RECHECK_S"), (output, "REFRESH_S")]
    for module, name in quicker:
        monkeypatch.setattr(module, name, 0.02)
    for module, name in [(pods, "RETRY_S"), (api, "BACK_OFF_S"), (watch, "BACK_OFF_S"), (watch, "LONGEST_PAUSE_S")]:
        monkeypatch.setattr(module, name, 0.2)
    with ExitStack() as stack:
        yield World(server, tmp_path, stack)
    server.empty()
