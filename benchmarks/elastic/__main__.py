"""Elastic training against Pollux: `python -m benchmarks.elastic DATA_FOLDER`. docs/elastic.md gives the protocol."""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from benchmarks.elastic import plot, problems, workloads
from benchmarks.elastic.workloads import Figures

CAVEAT = "The digest of the workloads is about 4% optimistic, so a gain below that shows nothing."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.elastic", description=__doc__)
    parser.add_argument("data", type=Path, help="holds, at any depth, the workloads and pollux-problems/")
    parser.add_argument("--plot", type=Path, default=Path("elastic.png"), help="where to draw (default: %(default)s)")
    arguments = parser.parse_args()
    problem_files = sorted(arguments.data.rglob("pollux-problems/*.json"))
    workload_files = sorted(arguments.data.rglob("workloads/workload-*.csv"))
    stored = next(arguments.data.rglob("stored-results.json"), None)
    if not (problem_files and workload_files and stored):
        parser.error(f"{arguments.data} must hold pollux-problems/, workloads/ and stored-results.json")
    results = list(map(problems.run, problem_files))
    _print_problems(results)
    names = [file.stem for file in workload_files]
    recorded = json.loads(stored.read_text())["pollux"]
    pollux = [(recorded[name]["avg_jct_s"], recorded[name]["p99_jct_s"]) for name in names]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plain, told = (list(pool.map(workloads.run, workload_files, [each] * len(names))) for each in (False, True))
    _print_workloads(names, pollux, plain, told)
    plot.draw(arguments.plot, results, names, [mean_s for mean_s, _ in pollux], plain, told, CAVEAT)
    print(f"The plot is in {arguments.plot}.")
    if breaches := sum(each.breaches for each in plain + told):
        raise SystemExit(f"These figures do not count: the logs break the protocol {breaches} times.")


def _print_problems(results: list[problems.Result]) -> None:
    wins = sum(each.ratio > 1 + problems.TIE for each in results)
    losses = sum(each.ratio < 1 - problems.TIE for each in results)
    ours, theirs = [each.cpu_s for each in results], [each.pollux_cpu_s for each in results]
    print(
        f"{len(results)} recorded problems: {wins} wins, {len(results) - wins - losses} ties, {losses} losses", end=""
    )
    print(f"; at worst {min(each.ratio for each in results):.6f} of Pollux's objective.")
    print(f"CPU: {sum(ours):.2f} s in all and {max(ours):.3f} s at worst; Pollux, on its own machine, took", end=" ")
    print(f"{sum(theirs):.0f} s and {max(theirs):.0f} s: {sum(theirs) / sum(ours):.0f} times as much.\n", flush=True)


def _print_workloads(
    names: list[str], pollux: list[tuple[float, float]], plain: list[Figures], told: list[Figures]
) -> None:
    print(f"{'Completion, s':<14}{'Pollux':>18}{'fairlog':>36}{'fairlog, with progress':>36}")
    print(f"{'':<14}" + "".join(f"{word:>9}" for word in ("mean", "p99", *("mean", "p99", "worst", "restarts") * 2)))
    rows = [(*theirs, *one[:4], *other[:4]) for theirs, one, other in zip(pollux, plain, told, strict=True)]
    columns = list(zip(*rows, strict=True))
    summaries = [("mean of these", list(map(fmean, columns))), ("worst of these", list(map(max, columns)))]
    for name, row in (*zip(names, rows, strict=True), *summaries):
        print(f"{name:<14}" + "".join(f"{value:>9,.{int(value < 100)}f}" for value in row))
    print(CAVEAT)


if __name__ == "__main__":
    main()
