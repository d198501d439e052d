"""Chromium, and real servers for it to visit."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.command_line import CommandLine
from tests.support.tools import eventually, require

PATIENCE_MS = 60_000
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Site(NamedTuple):
    cli: CommandLine
    url: str
    token: str

    def open(self, page, view="/"):
        """Already signed in."""
        if not page.url.startswith(self.url):
            page.goto(f"{self.url}/healthz")
        page.evaluate("token => localStorage.setItem('fairlog.token', token)", self.token)
        page.goto(f"{self.url}/#{view}")


@pytest.fixture(scope="module")
def tab():
    """One for all the tests, since a new one costs more than most of them."""
    program = require("chromium", "apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=OFFLINE) as chromium:
        opened = chromium.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        opened.set_default_timeout(PATIENCE_MS)
        opened.faults = faults = []
        opened.on("pageerror", lambda thrown: faults.append(thrown.stack))
        opened.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        opened.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield opened


@pytest.fixture
def page(tab):
    """Fails the test if a script throws, the content security policy is broken, or another host is asked."""
    tab.faults.clear()
    yield tab
    tab.evaluate("localStorage.clear()")
    tab.goto(urljoin(tab.url, "/healthz"))
    assert not tab.faults


@pytest.fixture(scope="module")
def live(tab, tmp_path_factory):
    """`fairlog up`, on one node with two GPUs."""
    folder = tmp_path_factory.mktemp("live")
    with CommandLine(str(folder / "log"), folder) as cli:
        up = cli.up("--port", "0")
        yield Site(cli, *eventually(lambda: re.search(r"Sign in at (\S+)/#token=(\S+)", up.said())).groups())


@pytest.fixture(scope="module")
def recorded(tab, tmp_path_factory):
    """A server on the history that night.yaml makes."""
    folder = tmp_path_factory.mktemp("recorded")
    with CommandLine(str(folder / "log"), folder) as cli:
        cli("scenario", str(Path(__file__).with_name("night.yaml")), "--log", cli.address)
        server = cli.start("run", "server", "--port", "0")
        token = cli("token", "create", "reader", "--role", "read").stdout.strip()
        yield Site(cli, eventually(lambda: re.search(r"http://[\d.:]+", server.said()))[0], token)
