"""Work that takes long shows a bar on standard error, once a program has asked for that. A library call shows none."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

DELAY_S = 1.0
REDRAW_S = 0.1


@dataclass
class _Work:
    label: str
    total: float
    done: float | None = None  # while unknown
    began: float = field(default_factory=time.monotonic)

    def note(self, done: float) -> None:
        self.done = done


_begun: ContextVar[list[_Work] | None] = ContextVar("begun", default=None)  # the outermost first


def show_progress() -> None:
    """From now on, of this thread's work."""
    _begun.set([])


@contextmanager
def progress(label: str, total: float = 1.0) -> Iterator[Callable[[float], None]]:
    """Gives a function, cheap enough to call for each cycle, that takes how much is done. Print nothing inside it."""
    work, begun, is_over = _Work(label, total), _begun.get(), threading.Event()
    if begun is None:
        yield work.note
        return
    begun.append(work)
    drawer = threading.Thread(target=_draw, args=(begun, is_over), daemon=True) if len(begun) == 1 else None
    try:
        if drawer:
            drawer.start()
        yield work.note
    finally:
        is_over.set()
        if drawer:
            drawer.join()
        begun.pop()


def _draw(begun: list[_Work], is_over: threading.Event) -> None:
    """The innermost work that has lasted."""
    if is_over.wait(DELAY_S):
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        shown = None
        while not is_over.is_set():
            work = [each for each in begun[:] if each.began + DELAY_S <= time.monotonic()][-1]
            if work is not shown:
                for task in bar.task_ids:
                    bar.remove_task(task)
                shown, task = work, bar.add_task(work.label, total=None)
            bar.update(task, completed=work.done, total=None if work.done is None else work.total, refresh=True)
            is_over.wait(REDRAW_S)
