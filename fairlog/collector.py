"""States and rows are many objects that all live on, and Python's collector would spend a fifth of the time on them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = (500_000, 100, 100)


def collect_rarely() -> None:
    """For a process that is ours."""
    gc.set_threshold(*_RARELY)


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work inside a user's program."""
    before = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        if before != _RARELY:  # or else another thread is here too, and will put it back
            gc.set_threshold(*before)
