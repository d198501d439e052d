"""Runs a service beside a test."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def serving(serve, log, stop=None):
    """Runs `serve(log, stop)` in a thread, and yields its future. Raises what the service raised."""
    stop = stop or threading.Event()
    with ThreadPoolExecutor(1) as pool:
        service = pool.submit(serve, log, stop)
        try:
            yield service
        finally:
            stop.set()
            service.result(60)
