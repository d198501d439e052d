"""The server as a service."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

import uvicorn

from fairlog.errors import FairlogError
from fairlog.events.log import Log
from fairlog.executors.supervisor import announced
from fairlog.server.app import create_app
from fairlog.server.backend import Backend
from fairlog.server.connections import TimedConnection
from fairlog.server.guard import Limits
from fairlog.server.listening import Listening

GRACE_S = 3  # for requests that are under way when it stops
logger = logging.getLogger(__name__)


def serve(
    log: Log,
    stop: threading.Event,
    listening: Listening,
    on_listening: Callable[[str], object] = lambda url: None,
    limits: Limits | None = None,
) -> None:
    """Until `stop` is set."""
    listening.check()
    backend = Backend(log)
    config = uvicorn.Config(
        create_app(backend, limits),
        ssl_certfile=listening.tls_cert,
        ssl_keyfile=listening.tls_key,
        log_config=None,
        access_log=False,  # a job's address for AdaptDL holds its secret
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        http=TimedConnection,
        ws="none",
        timeout_graceful_shutdown=GRACE_S,
    )
    server = uvicorn.Server(config)
    with listening.bind() as listener, closing(backend.workers), ExitStack() as stack:
        url = listening.url(listener.getsockname()[1])
        if not listening.tls_cert:  # which a job may not trust, and AdaptDL dies of that
            stack.enter_context(announced(log.data_dir, url))
        thread = threading.Thread(target=server.run, args=[[listener]])
        timer = threading.Thread(target=backend.cycle_times.follow, args=[backend.stopping])
        thread.start()
        timer.start()
        try:
            logger.info("listening", extra={"url": url})
            on_listening(url)
            while thread.is_alive() and not stop.wait(0.2):
                pass
        finally:
            backend.stopping.set()
            server.should_exit = True
            thread.join()
            timer.join()
    if not stop.is_set():
        raise FairlogError("the server stopped by itself")
