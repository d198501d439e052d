"""What the comparisons with published schedules share: their options, queries and plots."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from fairlog.events.embedded import EmbeddedLog
from fairlog.projections.query import run_sql


def options(description, plot):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER", help="holds the files, at any depth")
    parser.add_argument("--plot", type=Path, default=Path(plot), help="the picture to write (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser


def find(parser, folder, pattern):
    if not (found := sorted(folder.rglob(pattern))):
        parser.error(f"there is no {pattern} in {folder}")
    return found[0]


def workers(count):
    return ProcessPoolExecutor(count, mp_context=get_context("spawn"))


def query(folder, sql):
    with EmbeddedLog(folder) as log:
        return [tuple(row.values()) for row in run_sql(log, sql).to_pylist()]


def verdict(target, is_met):
    return f"{target}: {'met' if is_met else 'missed'}"


def panels(count):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * count, 3.8), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]
