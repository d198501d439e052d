"""Runs the scheduler's code again in processes of its own, so that a long replay holds up no other request."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, LifoQueue
from typing import Any

from fairlog.collector import collect_rarely
from fairlog.errors import BadInput, FairlogError
from fairlog.replay.history import History
from fairlog.server.replies import encode

TIME_LIMIT_S = 120


class Workers:
    """Each is started when first needed, and ends with this process."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._idle: LifoQueue[tuple[Any, Connection]] = LifoQueue()

    def call(self, task: Callable[..., object], *arguments: object) -> bytes:
        """`task(history, *arguments)` as JSON."""
        process, pipe = self._take()
        try:
            pipe.send((task, arguments))
            if not pipe.poll(TIME_LIMIT_S):
                raise BadInput(f"this was stopped at its time limit of {TIME_LIMIT_S} s; run it on the log itself")
            answer: bytes | FairlogError = pipe.recv()
        except BaseException as error:
            process.kill()
            process.join()
            if isinstance(error, EOFError | OSError):
                raise FairlogError("the replay ended without an answer; the server's own output says why") from None
            raise
        self._idle.put((process, pipe))
        if isinstance(answer, FairlogError):
            raise answer
        return answer

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get()[1].close()

    def _take(self) -> tuple[Any, Connection]:
        with suppress(Empty):
            while not (worker := self._idle.get_nowait())[0].is_alive():
                pass
            return worker
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self._address, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _work(address: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    with History(address) as history, suppress(EOFError, BrokenPipeError):
        while True:
            task, arguments = pipe.recv()
            try:
                pipe.send(encode(task(history, *arguments)))
            except FairlogError as error:
                pipe.send(error)
