"""The seven workloads on which fairlog is compared with its peers, as scenarios. The last `cycle` step is timed."""

from random import Random

GPU = "nvidia.com/gpu"
SETTLE = {"cycle": "settle"}
ONE_CORE = {"cpu": 1, "memory": "4Gi"}
CPU_MACHINE = {"cpu": 32, "memory": "256Gi"}
GPU_MACHINE = {"cpu": 96, "memory": "768Gi", GPU: 8}


class Builder:
    def __init__(self, seed, scale):
        self.random, self.scale = Random(seed), scale
        self.steps = []

    def scaled(self, count):
        return round(count * self.scale)

    def submit(self, name, queue, resources, **keys):
        self.steps.append({"submit": {"name": name, "queue": f"q{queue}", "resources": resources, **keys}})

    def like_jobs(self, prefix, queues, each):
        for queue in queues:
            self.submit(f"{prefix}{queue}", queue, ONE_CORE, count=self.scaled(each))
        self.steps.append(SETTLE)

    def unlike_jobs(self, prefix, queues, jobs, alike=5):
        for number in range(self.scaled(jobs) // alike):
            self.submit(f"{prefix}{number}", self.random.choice(queues), self._pod(), count=alike)
        self.steps.append(SETTLE)

    def _pod(self):
        """Four in five have 0.5 to 8 cores and 1 to 10 GiB a core. The rest have GPUs, mostly one."""
        draw = self.random
        if draw.random() < 0.8:
            millicores = draw.randint(1, 16) * 500
            return {"cpu": f"{millicores}m", "memory": f"{millicores * 512 * draw.randint(2, 20) // 1000}Mi"}
        (gpus,) = draw.choices((1, 2, 4, 8), weights=(80, 10, 6, 4))
        return {"cpu": draw.randint(2, 12) * gpus, "memory": f"{draw.randint(2, 24) * 4 * gpus}Gi", GPU: gpus}

    def end_jobs(self, groups, each):
        self.steps += [{"finish": {"job": f"r{group}", "count": each}} for group in range(groups)]
        self.steps.append({"cycle": 1})

    def scenario(self, queues, cpu_nodes=0, gpu_nodes=0):
        kinds = (("cpu", cpu_nodes, CPU_MACHINE), ("gpu", gpu_nodes, GPU_MACHINE))
        return {
            "about": "A benchmark.",
            "queues": [{"name": f"q{number}", "weight": 1} for number in range(queues)],
            "nodes": [{"name": name, "count": self.scaled(n), "resources": each} for name, n, each in kinds if n],
            "steps": self.steps,
        }


def fill(build):
    build.like_jobs("j", range(10), 4_000)
    return build.scenario(10, 1_000)


def mixed(build):
    build.unlike_jobs("j", range(50), 20_000)
    return build.scenario(50, 600, 400)


def gangs(build):
    for number in range(build.scaled(800)):
        gpus = build.random.choice((1, 1, 1, 2, 8))
        queue, replicas = build.random.randrange(10), build.random.choice((2, 4, 8, 16))
        build.submit(
            f"g{number}", queue, {"cpu": gpus * 8, "memory": f"{gpus * 64}Gi", GPU: gpus}, count=1, replicas=replicas
        )
    build.steps.append(SETTLE)
    return build.scenario(10, gpu_nodes=1_000)


def steady(build):
    build.like_jobs("r", range(10), 3_200)
    build.like_jobs("w", range(10), 10_000)
    build.end_jobs(10, 10)
    return build.scenario(10, 1_000)


def steady_mixed(build):
    build.unlike_jobs("r", range(50), 5_000)
    build.unlike_jobs("w", range(50), 100_000, alike=20)
    build.end_jobs(20, 5)
    return build.scenario(50, 600, 400)


def reclaim(build):
    build.like_jobs("a", [0], 32_000)
    build.like_jobs("b", [1], 32_000)
    return build.scenario(2, 1_000)


def reclaim_mixed(build):
    build.unlike_jobs("a", range(5), 20_000)
    build.unlike_jobs("b", range(5, 10), 20_000)
    return build.scenario(10, 600, 400)


WORKLOADS = {
    each.__name__.replace("_", "-"): each for each in (fill, mixed, gangs, steady, steady_mixed, reclaim, reclaim_mixed)
}


def workload(name, seed, scale=1):
    return WORKLOADS[name](Builder(seed, scale))
