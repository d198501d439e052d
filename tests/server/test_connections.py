import asyncio
from contextlib import suppress

import pytest
import uvicorn
from fastapi import Response
from uvicorn.server import ServerState

from fairlog.server import connections

LIMIT_S = 0.1
POST = b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n"


async def app(scope, receive, send):
    while scope["path"] != "/refused" and (await receive()).get("more_body"):
        pass
    await asyncio.sleep(2 * LIMIT_S * (scope["path"] == "/slow"))
    await Response()(scope, receive, send)


async def replies_until_closed(parts, drip):
    """Each part but the last is answered before the next is sent. Then `drip` is sent again and again."""
    config = uvicorn.Config(app, log_config=None, timeout_keep_alive=600)
    server = await asyncio.get_running_loop().create_server(
        lambda: connections.TimedConnection(config, ServerState(), {}), "127.0.0.1", 0
    )
    reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    replies = []
    async with server, asyncio.timeout(20):
        for part in parts[:-1]:
            writer.write(part)
            replies.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(parts[-1])
        with suppress(ConnectionError):
            while not reader.at_eof():
                writer.write(drip)
                await writer.drain()
                await asyncio.sleep(LIMIT_S / 10)
        writer.close()
    return [each.split()[1] for each in replies]


@pytest.mark.parametrize(
    ("parts", "drip"),
    [
        ([b""], b""),
        ([b"GET / HTTP/1.1\r\nX: "], b"x"),
        ([POST + b"x"], b""),
        ([POST + b"xx", b""], b"\r\n"),
        ([POST.replace(b"/ ", b"/refused "), b"xx"], b""),
        ([b"GET /slow HTTP/1.1\r\n\r\n", b"GET"], b""),
    ],
    ids=["silent", "endless headers", "half a body", "empty lines", "refused early", "a slow reply is not cut"],
)
def test_a_request_that_does_not_arrive_loses_its_connection(monkeypatch, parts, drip):
    monkeypatch.setattr(connections, "REQUEST_S", LIMIT_S)
    assert asyncio.run(replies_until_closed(parts, drip)) == [b"200"] * (len(parts) - 1)
