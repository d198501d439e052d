"""Prints the tables of docs/performance.md. Run it from the repository's root, on an idle machine."""

import argparse
from pathlib import Path

from benchmarks import awkward, history, http, interfaces, peers, service, takeover


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first of the seeds")
    parser.add_argument("--seeds", type=int, default=5, help="how many the comparison takes the median of")
    parser.add_argument("--armada", metavar="COMMAND", help="times Armada on a scenario file; else the stated figures")
    parser.add_argument("--logs", nargs="+", type=Path, default=[], metavar="FOLDER", help="for interfaces and whole")
    parts = {
        "peers": lambda: peers.compare(range(options.seed, options.seed + options.seeds), options.armada),
        "scale": lambda: peers.at_scale(range(options.seed, options.seed + 3)),
        "awkward": lambda: awkward.report(options.seed),
        "history": lambda: history.report(options.seed),
        "month": lambda: history.month(options.seed),
        "service": service.report,
        "http": http.report,
        "interfaces": lambda: interfaces.report(options.logs),
        "whole": lambda: interfaces.whole(options.logs),
        "takeover": takeover.report,
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="default: all")
    options = parser.parse_args()
    for name in options.only:
        parts[name]()


if __name__ == "__main__":
    main()
