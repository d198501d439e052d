"""Python loads this at start. It shifts the wall clock by the seconds in a file, which a test changes at any time."""

import mmap
import os
import struct
import time

with open(os.environ["TEST_CLOCK_SHIFT"], "rb") as file:  # noqa: PTH123
    shift = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)
true_ns = time.time_ns
time.time_ns = lambda: true_ns() + struct.unpack_from("q", shift)[0] * 10**9
time.time = lambda: time.time_ns() / 10**9
