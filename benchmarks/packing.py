"""GPU packing on Alibaba's 2023 trace, beside best fit and FGD: `python -m benchmarks.packing DATA_FOLDER`.

The protocol is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). Pods are offered one at a time in a
random order and never end, and one that fits nowhere is dropped. The figure is the share of all GPUs that is allocated
when the pods that have arrived ask for 100% of them.
"""

import random
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import figures
from benchmarks.harness import heading, row
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import JobsCancelled, JobSubmitted
from fairlog.events.specs import CPU, GPU, GPU_MODEL, MEMORY, WHOLE_GPU, Selector, pack_payload
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.ingester.files import read_text
from fairlog.replay.simulation.cluster import VirtualCluster, job_id_for
from fairlog.replay.simulation.nodes import read_node_file
from fairlog.replay.traces import alibaba

NODES = "openb_node_list_gpu_node.csv"
FIRST_SEED = 42
OFFERED, READ_AT = 130, 100  # percent of all GPUs
PUBLISHED = {  # best fit, FGD
    "default": (92.86, 95.23),
    "gpuspec33": (80.39, 87.84),
    "gpushare100": (84.62, 86.64),
    "multigpu20": (93.73, 95.53),
    "multigpu50": (95.62, 97.09),
    "cpu250": (91.21, 93.20),
}
TARGETS = {"default": 95.5, "gpuspec33": 89, "gpushare100": 87, "multigpu20": 95.7}
CURVE = """
WITH offers AS (
    SELECT
        100 * sum(gpu) OVER so_far / (SELECT sum(gpu) FROM nodes) AS arrived,
        100 * sum(if(started_at IS NULL, 0, gpu)) OVER so_far / (SELECT sum(gpu) FROM nodes) AS allocated
    FROM jobs
    WINDOW so_far AS (ORDER BY job_number)
)
SELECT round(arrived)::INT, avg(allocated) FROM offers GROUP BY ALL ORDER BY ALL
"""


def gpu_of(each):
    return dict(each.resources).get(GPU, 0)


def draw(pod_file, node_file, seed):
    """The pods in the order in which they are offered, as far as the reading, and the nodes in theirs."""
    name, text = read_text(str(pod_file))
    rows = sorted((row for _, row in alibaba.records(text, name)), key=lambda row: row["name"])
    original, nodes = list(map(alibaba.spec_of, rows)), read_node_file(str(node_file), [])
    dice, capacity = random.Random(seed), sum(map(gpu_of, nodes))
    pods = dice.sample(original, len(original))
    spare = capacity * OFFERED // 100 - sum(gpu_of(pod.tasks[0]) for pod in pods)
    if spare < 0:
        while spare < 0:
            spare += gpu_of(pods.pop(dice.randrange(len(pods))).tasks[0])
    else:
        while min(demand := gpu_of((pod := dice.choice(original)).tasks[0]), WHOLE_GPU) <= spare:
            pods.append(pod)
            spare -= demand
    dice.shuffle(nodes)
    arrived = np.cumsum([gpu_of(pod.tasks[0]) for pod in pods]) * 100 / capacity
    return pods[: np.searchsorted(arrived, READ_AT + 0.5)], nodes


def best_fit(pods, nodes):
    """The paper's baseline, with none of the scheduler's code. Allocation by arrived demand, both in percent."""
    cpu, memory, left = (np.array([dict(n.resources).get(key, 0) for n in nodes]) for key in (CPU, MEMORY, GPU))
    models = np.array([dict(node.labels).get(GPU_MODEL, "") for node in nodes])
    devices = [[WHOLE_GPU] * (amount // WHOLE_GPU) for amount in left]
    whole, widest = left // WHOLE_GPU, np.minimum(left, WHOLE_GPU)
    capacity, arrived, curve = left.sum(), 0, defaultdict(list)
    for [task] in (pod.tasks for pod in pods):
        cores, bytes_, gpu = (dict(task.resources).get(key, 0) for key in (CPU, MEMORY, GPU))
        count, of_each = -(-gpu // WHOLE_GPU), min(gpu, WHOLE_GPU)
        fits = (cpu >= cores) & (memory >= bytes_) & (whole >= count if count > 1 else widest >= gpu)
        if task.affinity:
            fits &= np.isin(models, task.affinity[0][0][2])
        if fits.any():
            scores = (100 * (1 - 0.5 * (cpu - cores) / 128_000 - 0.5 * (left - gpu) / 8000)).astype(int)
            node = np.where(fits, scores, -1).argmax()
            cpu[node], memory[node], left[node] = cpu[node] - cores, memory[node] - bytes_, left[node] - gpu
            own = devices[node]
            for _ in range(count):
                own[own.index(min(each for each in own if each >= of_each))] -= of_each
            whole[node], widest[node] = own.count(WHOLE_GPU), max(own, default=0)
        arrived += gpu
        curve[round(100 * arrived / capacity)].append(100 - 100 * left.sum() / capacity)
    return {point: fmean(allocated) for point, allocated in curve.items()}


def fairlog(pods, nodes):
    """The same from the scheduler with its default settings: a cycle for each offer, and SQL over the log."""
    with TemporaryDirectory(prefix="fairlog-packing-") as folder:
        with (
            EmbeddedLog(Path(folder), simulated=True) as log,
            closing(VirtualCluster(log, 0, SimulatedExecutor(), "packing")) as cluster,
            log.transaction(),
        ):
            for node in nodes:
                cluster.publish(node)
            for number, pod in enumerate(pods):
                job_id = job_id_for(number)
                cluster.publish(JobSubmitted(job_id, f"pod-{number}", pod.pack(), pack_payload({})))
                cluster.move_to(number)
                cluster.write()
                while cluster.has_unread:
                    cluster.observe(cluster.scheduler.run_cycle())
                if job_id not in cluster.executor.attempts:
                    cluster.publish(JobsCancelled(Selector((job_id,))))
        return dict(figures.query(Path(folder), CURVE))


def run(pod_file, node_file, seed):
    pods, nodes = draw(pod_file, node_file, seed)
    return best_fit(pods, nodes), fairlog(pods, nodes)


def report(variant, baselines, curves):
    theirs, ours = ([curve[READ_AT] for curve in each] for each in (baselines, curves))
    published = [f"{figure:.2f}" for figure in PUBLISHED[variant]] if variant in PUBLISHED else ["", ""]
    target = figures.verdict(TARGETS[variant], fmean(ours) >= TARGETS[variant]) if variant in TARGETS else ""
    best, own = (f"{fmean(each):.2f} ({min(each):.2f})" for each in (theirs, ours))
    row(f"`{variant}`", published[0], best, published[1], own, target)


def plot(panel, variant, baselines, curves):
    for label, each in (("best fit", baselines), ("fairlog", curves)):
        points = [point for point in range(75, READ_AT + 1) if all(point in curve for curve in each)]
        values = np.array([[curve[point] for point in points] for curve in each])
        panel.plot(points, values.mean(0), label=label)
        panel.fill_between(points, values.min(0), values.max(0), alpha=0.25)
    if variant in PUBLISHED:
        panel.plot(READ_AT, PUBLISHED[variant][1], "kx", label="FGD, as published")
    panel.set(title=variant, xlabel="GPUs asked for, %", ylabel="GPUs allocated, %")
    panel.legend()


def main():
    parser = figures.options(__doc__, "packing.png")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--variants", nargs="+", default=list(TARGETS), help="as in openb_pod_list_VARIANT.csv")
    options = parser.parse_args()
    nodes = figures.find(parser, options.data, NODES)
    files = {name: figures.find(parser, options.data, f"openb_pod_list_{name}.csv") for name in options.variants}
    figure, panels = figures.panels(len(files))
    title = f"GPUs allocated at {READ_AT}% demand, in percent: the mean of {options.seeds} seeds (and the worst)"
    heading(title, "Pod list", "Best fit, published", "Best fit, here", "FGD, published", "fairlog", "Target")
    with figures.workers(options.workers) as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        runs = {name: [pool.submit(run, file, nodes, seed) for seed in seeds] for name, file in files.items()}
        for panel, (variant, started) in zip(panels, runs.items(), strict=True):
            baselines, curves = zip(*(each.result() for each in started), strict=True)
            report(variant, baselines, curves)
            plot(panel, variant, baselines, curves)
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
