import asyncio
import ssl
import subprocess
from types import SimpleNamespace

import httpx2
import pytest
from fastapi import Response

from fairlog.errors import BadInput
from fairlog.server import guard, tally
from fairlog.server.listening import Listening
from fairlog.server.tokens import Tokens
from tests.support.command_line import CommandLine
from tests.support.tools import eventually, free_ports, require


@pytest.fixture
def tokens(tmp_path):
    return Tokens(SimpleNamespace(data_dir=tmp_path))


def statuses(tokens, limits, *requests):
    """Of requests that are all under way at once."""

    async def slow_app(scope, receive, send):
        await asyncio.sleep(0.01)
        await Response()(scope, receive, send)

    async def ask():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(guard.Guard(slow_app, tokens, limits))) as client:
            asked = (
                client.post("http://127.0.0.1/api/v1/jobs", content=body, headers={"Authorization": f"Bearer {token}"})
                for token, body in requests
            )
            return [response.status_code for response in await asyncio.gather(*asked)]

    return asyncio.run(ask())


def test_a_large_body_is_refused_whether_or_not_it_states_its_size(tokens):
    async def chunks():
        yield b"x" * 6
        yield b"x" * 5

    token = tokens.create("a", "admin")
    bodies = [(token, body) for body in (b"x" * 10, b"x" * 11, chunks())]
    assert statuses(tokens, guard.Limits(body_bytes=10), *bodies) == [200, 413, 413]


@pytest.mark.parametrize("limits", [guard.Limits(per_second=2), guard.Limits(at_once=2)])
def test_each_token_has_its_own_rate(tokens, limits, monkeypatch):
    monkeypatch.setattr(tally, "time", SimpleNamespace(monotonic=lambda: 1.0))
    busy, quiet = (tokens.create("a", "read"), b""), (tokens.create("b", "read"), b"")
    assert statuses(tokens, limits, busy, busy, busy, quiet) == [200, 200, 429, 200]


def test_tokens_are_hashed_and_private_and_the_first_is_made_once(tokens):
    first, second = tokens.first("owner"), tokens.create("ci", "submit", ["lab"])
    assert tokens.first("owner") == first
    assert [file.name for file in tokens.folder.iterdir() if first in file.read_text()] == ["token"]
    assert not [file for file in tokens.folder.iterdir() if second in file.read_text()]
    assert [path.stat().st_mode & 0o077 for path in (tokens.folder, tokens.first_file)] == [0, 0]
    tokens.revoke("owner")
    assert (tokens.first("owner"), tokens.find(first), tokens.find(second).name) == (None, None, "ci")


@pytest.mark.parametrize(
    "given", [("a b", "read"), ("scheduler", "read"), ("a", "root"), ("a", "submit"), ("a", "admin", ["lab"])]
)
def test_a_wrong_token_is_not_made(tokens, given):
    with pytest.raises(BadInput):
        tokens.create(*given)
    assert not tokens.all()


def test_beyond_loopback_it_needs_tls_or_a_word_about_a_proxy(tmp_path):
    for host in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(BadInput, match="in the clear"):
            Listening(host).check()
        Listening(host, behind_proxy=True).check()
    with pytest.raises(BadInput, match="--tls-cert"):
        Listening("0.0.0.0", tls_cert=tmp_path / "missing").check()


def test_it_serves_over_tls_and_stops_cleanly(tmp_path):
    words = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [require("openssl", "install openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True
    )
    [port] = free_ports(1)
    with CommandLine(str(tmp_path / "log"), tmp_path) as cli:
        server = cli.start("run", "server", f"--port={port}", "--tls-cert=cert", "--tls-key=key")
        eventually(lambda: "token create" in server.said())
        token = cli("token", "create", "me", "--role=read").stdout.strip()
        trusted = ssl.create_default_context(cafile=tmp_path / "cert")
        with httpx2.Client(verify=trusted, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client:
            assert client.get(f"https://127.0.0.1:{port}/api/v1/history", timeout=60).json()["last"] is None
        server.terminate()
        assert server.wait(60) == 0
