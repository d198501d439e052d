"""The two results side by side."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.elastic.problems import TIE, Result
from benchmarks.elastic.workloads import Figures

BAR = 0.27


def draw(
    file: Path,
    results: list[Result],
    names: list[str],
    pollux_s: list[float],
    plain: list[Figures],
    told: list[Figures],
    caveat: str,
) -> None:
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    times, cpu = figure.subplots(1, 2, width_ratios=(3, 2))
    series = {
        "Pollux": pollux_s,
        "fairlog": [each.mean_s for each in plain],
        "fairlog, with progress": [each.mean_s for each in told],
    }
    for offset, (label, means), color in zip((-BAR, 0, BAR), series.items(), ("0.6", "C0", "C2"), strict=True):
        heights = [*means, sum(means) / len(means)]
        times.bar([at + offset for at in range(len(heights))], heights, BAR, label=label, color=color)
    times.set_xticks(range(len(names) + 1), [*(name.removeprefix("workload-") for name in names), "all"])
    times.set(title="Mean job completion time", xlabel=f"Workload\n{caveat}", ylabel="Seconds")
    times.legend()
    for label, sign, color in (("better objective", 1, "C2"), ("the same", 0, "C0"), ("worse", -1, "C3")):
        chosen = [each for each in results if (each.ratio > 1 + TIE) - (each.ratio < 1 - TIE) == sign]
        points = [each.pollux_cpu_s for each in chosen], [each.cpu_s for each in chosen]
        cpu.scatter(*points, color=color, label=f"{label} ({len(chosen)})")
    cpu.set(title="Recorded problems", xscale="log", yscale="log")
    cpu.set(xlabel="Pollux, CPU seconds", ylabel="fairlog, CPU seconds")
    cpu.legend()
    figure.savefig(file, dpi=110)
