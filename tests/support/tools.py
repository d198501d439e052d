"""Finds the programs that tests run, and waits for what they do."""

import os
import shutil
import socket
import time

import pytest


def require(program, how_to_get):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    if found := shutil.which(program):
        return found
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"needs {program}: {how_to_get}")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def eventually(condition, timeout_s=150):
    """The first true value that `condition` returns."""
    until = time.monotonic() + timeout_s
    while True:
        spent_s = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < until, f"still false after {timeout_s} s: {condition}"
        time.sleep(max(0.05, 2 * (time.thread_time() - spent_s)))  # a costly look must not starve what it waits for
