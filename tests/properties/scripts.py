"""Draws a random script from a seed: a small cluster, and what happens to it.

Each script uses only some of the features, so that those it has meet each other often. A script is plain data,
and any step can be left out of it, which is how it shrinks.
"""

import random
from typing import NamedTuple

from fairlog.events import inputs
from fairlog.events.settings import ACTIONS
from fairlog.events.specs import (
    CLUSTER,
    CPU,
    GPU,
    MEMORY,
    NODE_NAME,
    RUNS_IMAGES,
    JobSpec,
    Selector,
    Task,
    pack_payload,
)

SECOND, MINUTE, GIB = 1000, 60_000, 2**30
EXECUTORS = ("east", "west")
SOURCES = ("", "inbox/0", "control/0")
LICENCE = "licence"
FEATURES = (
    *("queues", "tree", "weights", "guarantees", "limits", "namespaces", "unreclaimable", "queue_states"),
    *("classes", "class_rules", "pinned", "gpus", "memory", "pools", "floating", "selectors", "taints", "topology"),
    *("gangs", "surplus", "tasks", "speedup", "time_limits", "retries", "dependencies", "client_ids", "adoption"),
    *("rate_caps", "actions", "protection", "timeouts", "reconfiguring", "node_changes", "cordons", "foreign_pods"),
    *("silence", "slow_pods", "failures", "repeats", "cancels", "priorities", "restarts", "mistakes"),
    *("clusters", "images", "early_success", "short_first", "fractions"),
)
# Some rules act only where several features meet, which chance alone seldom brings about.
THEMES = (
    {"queues", "guarantees", "gpus", "tasks", "surplus"},
    {"queues", "guarantees", "tree", "classes"},
    {"queues", "namespaces", "timeouts", "slow_pods"},
    {"floating", "time_limits", "gangs"},
    {"surplus", "slow_pods", "cordons"},
)


class Step(NamedTuple):
    """A method of `Player`, and its arguments."""

    action: str
    arguments: tuple = ()


def draw_script(seed):
    return _Author(seed).script()


def draw_elastic_script(seed):
    return _ElasticAuthor(seed).script()


def _amounts(by_resource):
    return tuple(sorted((name, n * (GIB if name == MEMORY else 1000)) for name, n in by_resource.items()))


class _Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        density = self.pick((0.2, 0.4, 0.4, 0.6, 0.9))
        self.features = {name for name in FEATURES if self.chance(0.85 if name == "queues" else density)}
        if self.chance(0.5):
            self.features |= self.pick(THEMES)
        if self.uses("fractions"):
            self.features.add("gpus")
        self.parents = {}
        if self.uses("queues"):
            self.parents = dict.fromkeys("abc"[: self.pick((2, 2, 3))], "")
            if self.uses("tree"):
                self.parents |= self.pick(({"a1": "a", "a2": "a"}, {"a1": "a", "b1": "b", "a11": "a1", "a12": "a1"}))
        self.leaves = [name for name in self.parents if name not in self.parents.values()] or ["default"]
        self.nodes = [f"n{number}" for number in range(self.pick((1, 1, 2, 2, 3, 4)))]
        self.jobs = []
        self.specs = []

    def chance(self, odds):
        return self.random.random() < odds

    def uses(self, feature, odds=1.0):
        return feature in self.features and self.chance(odds)

    def script(self):
        settings = inputs.Configured(self.config(), tuple(self.queue(name) for name in self.parents))
        steps = [self.publish(settings), *(self.publish(self.node(name)) for name in self.nodes)]
        moves = {self.submit: 10, self.finish: 3, self.advance: 3}
        for feature, move in (
            ("reconfiguring", self.reconfigure),
            ("queue_states", self.queue_state),
            ("node_changes", self.change_node),
            ("cordons", self.cordon),
            ("foreign_pods", self.foreign_pod),
            ("silence", self.silence),
            ("slow_pods", self.straggler),
            ("failures", self.failure),
            ("repeats", self.repeat),
            ("cancels", self.cancel),
            ("priorities", self.reprioritize),
            ("restarts", self.restart),
            ("speedup", self.report_curve),
        ):
            if self.uses(feature):
                moves[move] = self.pick((1, 2))
        for move in self.random.choices(list(moves), list(moves.values()), k=self.random.randint(6, 28)):
            steps += move()
            if self.chance(0.7):
                steps += self.run()
        return steps

    def publish(self, *events):
        return Step("publish", (self.pick(SOURCES) if self.uses("repeats") else "", *events))

    def number(self):
        """Chooses among things that exist only once the script is played."""
        return self.random.randrange(1000)

    # Settings

    def config(self):
        config = {"placement": self.pick(("binpack", "spread"))}
        if self.uses("classes"):
            config["priority_classes"] = {
                name: {"priority": priority, **self.class_rules()}
                for name, priority in (("low", -1), ("default", 0), ("peer", 0), ("high", 5), ("top", 9))
            }
        if self.uses("floating"):
            config["floating_resources"] = (("default", _amounts({LICENCE: self.pick((1, 2, 4))})),)
        if self.uses("rate_caps"):
            config[self.pick(("max_leases_per_cycle", "max_leases_per_queue_per_cycle"))] = self.pick((0, 1, 2, 3))
        if self.uses("actions"):
            actions = [name for name in ACTIONS if name == "allocate" or self.chance(0.7)]
            config["actions"] = tuple(self.random.sample(actions, len(actions)))
        if self.uses("protection"):
            config["protected_fraction_of_fair_share"] = self.pick(((0, 1), (1, 2), (1, 1), (3, 2)))
        if self.uses("short_first"):
            config["short_jobs_first"] = self.chance(0.7)
        if self.uses("timeouts"):
            for key in ("reserve_after", "reclaim_backoff", "lease_timeout", "start_timeout", "foreign_hold_timeout"):
                config[f"{key}_ms"] = self.pick((1, 5, 20)) * MINUTE
            config |= {"resize_interval_ms": self.pick((SECOND, 5 * MINUTE)), "restart_cost_ms": self.pick((0, MINUTE))}
        return config

    def class_rules(self):
        if not self.uses("class_rules"):
            return {}
        return {
            "preemptible": self.chance(0.8),
            "preempts": self.chance(0.8),
            "min_runtime_ms": self.pick((0, 0, 3 * MINUTE)),
            "max_fraction_per_queue": self.pick(((), (), (), ((CPU, (1, 2)),), ((GPU, (1, 3)),))),
        }

    def queue(self, name):
        queue = {"name": name, "parent": self.parents[name]}
        top = 6 >> len(name) - 1  # children's guarantees mostly fit their parent's
        if self.uses("weights"):
            queue["weight"] = self.pick(((1, 1), (2, 1), (3, 1), (1, 3)))
        if self.uses("guarantees", 0.6):
            queue["guarantee"] = _amounts({each: self.random.randint(top // 2 + 1, top) for each in self.resources()})
        if self.uses("limits", 0.5):
            least = top if self.uses("guarantees", 0.95) else 0
            queue["limit"] = _amounts({each: self.random.randint(least, 8) for each in self.resources()})
        if self.uses("unreclaimable"):
            queue["reclaimable"] = self.chance(0.7)
        if self.uses("mistakes", 0.1):
            queue["namespaces"] = ("default", "x")
        return queue

    def resources(self):
        names = [CPU] * self.chance(0.8) + [GPU] * self.uses("gpus", 0.6) + [MEMORY] * self.uses("memory", 0.5)
        return names or [CPU]

    def reconfigure(self):
        if not self.parents or self.chance(0.4):
            config = self.config()
            if self.uses("mistakes", 0.2):
                config["priority_classes"] = {self.pick(("low", "high")): None}
            return [self.publish(inputs.Configured(config))]
        name = self.pick(list(self.parents))
        change = self.queue(name)
        if self.uses("tree", 0.3):
            change["parent"] = self.pick(["", *self.parents])
        if self.uses("mistakes", 0.2):
            change = {"name": name, "deleted": True}
        return [self.publish(inputs.Configured({}, (change,)))]

    def queue_state(self):
        change = {"name": self.pick([*self.parents, "default"]), "state": self.pick(("open", "closed", "cordoned"))}
        return [self.publish(inputs.Configured({}, (change,)))]

    # Nodes

    def node(self, name):
        resources = {CPU: self.pick((2, 4, 4, 6, 8, 12))}
        if self.uses("gpus", 0.8):
            resources[GPU] = self.pick((1, 2, 4, 8))
        if self.uses("memory"):
            resources[MEMORY] = self.pick((4, 8, 16))
        effect = self.pick(("NoSchedule", "NoExecute", "PreferNoSchedule"))
        return inputs.NodeReported(
            name,
            _amounts(resources),
            self.pick(EXECUTORS) if self.uses("silence") else "",
            "other" if self.uses("pools", 0.4) else "default",
            ((CLUSTER, self.pick("xy")),) * self.uses("clusters", 0.8)
            + (RUNS_IMAGES,) * self.uses("images", 0.4)
            + (("zone", self.pick("12")),) * self.chance(0.9),
            (("special", "yes", effect),) * self.uses("taints", 0.4),
            self.uses("cordons", 0.1),
        )

    def change_node(self):
        name = self.pick([*self.nodes, "spare"])
        return [self.publish(inputs.NodeRemoved(name) if self.chance(0.3) else self.node(name))]

    def cordon(self):
        cordoned = self.chance(0.6)
        return [self.publish(inputs.NodeCordoned(self.pick(self.nodes), cordoned, cordoned and self.chance(0.5)))]

    def constraints(self):
        """A selector, tolerations and an affinity."""
        requirements = (
            *(("zone", operator, (self.pick("12"),)) for operator in ("In", "NotIn", "Gt", "Lt")),
            *(("zone", operator, ()) for operator in ("Exists", "DoesNotExist")),
            (NODE_NAME, "NotIn", (self.pick(self.nodes),)),
        )
        tolerations = (("special", "Equal", "yes", ""), ("", "Exists", "", ""), ("special", "Exists", "", "NoSchedule"))
        return (
            (RUNS_IMAGES,) * self.uses("images", 0.4) + (("zone", self.pick("12")),) * self.uses("selectors", 0.2),
            (self.pick(tolerations),) * self.uses("taints", 0.5),
            tuple((self.pick(requirements),) for _ in range(self.pick((1, 2)) * self.uses("selectors", 0.2))),
        )

    def foreign_pod(self):
        name = self.pick(("f0", "f1", "f2"))
        if self.chance(0.25):
            return [self.publish(inputs.ForeignPodGone(name))]
        node = self.pick(self.nodes) if self.chance(0.4) else ""
        resources = _amounts({each: self.pick((1, 2, 3)) for each in self.resources()})
        return [self.publish(inputs.ForeignPodReported(name, resources, node, *self.constraints()))]

    def silence(self):
        return [Step("heartbeats", (self.pick(EXECUTORS), self.chance(0.4))), *self.run(), *self.advance()]

    # Jobs

    def task(self, name):
        resources = {each: self.pick((1, 1, 1, 2, 2, 3, 4)) for each in self.resources()}
        if self.uses("floating", 0.4):
            resources[LICENCE] = self.pick((1, 1, 2))
        if self.uses("mistakes", 0.05):
            resources = self.pick(({}, {CPU: 1000}))
        minimum = self.pick((1, 2, 2, 3)) if self.uses("gangs", 0.5) else 1
        replicas = minimum + self.pick((1, 2, 4)) * (self.uses("surplus", 0.5) or self.uses("speedup", 0.5))
        if name == "second" and self.uses("surplus", 0.2):
            minimum = 0
        completes_job = name == "first" and self.uses("early_success", 0.4)
        return Task(name, replicas, minimum, _amounts(resources), *self.constraints(), completes_job)

    def spec(self):
        tasks = (self.task("first"), self.task("second")) if self.uses("tasks", 0.3) else (self.task(""),)
        if self.uses("fractions", 0.6):
            amounts = {CPU: self.pick((250, 500, 1000)), GPU: self.pick((200, 250, 500, 500, 700))}
            tasks = (Task("", 1, 1, tuple(sorted(amounts.items())), *self.constraints()),)
        speedup = ()
        if len(tasks) == 1 and tasks[0].replicas > tasks[0].min_replicas and self.uses("speedup", 0.8):
            speedup = tuple(1000 + 700 * n - self.pick((0, 0, 900)) * bool(n) for n in range(tasks[0].replicas))
        return JobSpec(
            tasks,
            self.pick(("a", "nowhere")) if self.uses("mistakes", 0.05) else self.pick(self.leaves),
            self.pick(("default", "x", "y")) if self.uses("namespaces") else "default",
            self.pick(("low", "default", "peer", "high", "top")) if self.uses("classes", 0.8) else "default",
            self.chance(0.3) if self.uses("pinned", 0.3) else None,
            "zone" * self.uses("topology", 0.5),
            self.pick((2, 10, 30)) * MINUTE * self.uses("time_limits", 0.8),
            self.pick((1, 2)) * self.uses("retries", 0.7),
            self.pick((0, 30 * SECOND)),
            speedup,
            int(self.uses("early_success", 0.2)),
        )

    def submit(self, spec=None):
        spec = spec or (self.pick(self.specs) if self.specs and self.chance(0.15) else self.spec())
        self.specs.append(spec)
        events = []
        for _ in range(self.pick((1, 1, 1, 2, 3, 5))):
            name = f"j{len(self.jobs)}"
            depends_on = ()
            if self.jobs and self.uses("dependencies", 0.25):
                depends_on = (self.pick(self.jobs) if self.chance(0.9) else self.pick(("c0", "unknown")),)
            events.append(
                inputs.JobSubmitted(
                    name,
                    name,
                    spec.pack(),
                    pack_payload({"command": ["true"]}),
                    self.pick((-1, 0, 1)) * self.uses("priorities"),
                    self.pick(("c0", "c1")) * self.uses("client_ids", 0.3),
                    depends_on,
                    self.pick(("", "sweep")),
                    (("team", "red"),) * self.chance(0.2),
                )
            )
            self.jobs.append(name)
            if not depends_on and self.uses("adoption", 0.15):
                node = self.pick(self.nodes)
                pods = tuple((number, node) for number, task in enumerate(spec.tasks) for _ in range(task.replicas))
                events.append(inputs.PodsAdopted(name, pods))
        return [self.publish(*events)]

    def selector(self):
        return self.pick(
            (
                *[Selector(job_ids=(self.pick([*self.jobs, f"j{len(self.jobs)}"]),))] * 5,
                Selector(queue=self.pick([*self.parents, "default"]), state=self.pick(("", "queued", "running"))),
                Selector(job_set="sweep", namespace="default"),
                Selector(labels=(("team", "red"),)),
                Selector(client_id="c0", queue=self.pick(self.leaves)),
            )
        )

    def cancel(self):
        return [self.publish(inputs.JobsCancelled(self.selector()))]

    def reprioritize(self):
        return [self.publish(inputs.JobsReprioritized(self.selector(), self.pick((-2, 0, 2))))]

    # Pods, time and the scheduler

    def finish(self):
        return [Step("finish_job", (self.number(),)) for _ in range(self.pick((1, 1, 3)))]

    def failure(self):
        return [Step("end_pod", (self.number(), self.pick(("failed", "failed", "lost", "succeeded"))))]

    def straggler(self):
        """Of the new pods, only the last leased is still not started when its time is up."""
        small = JobSpec((Task("", 3, self.pick((1, 2, 3)), ((CPU, 250),)),), self.pick(self.leaves))
        late = [Step("cycle"), Step("obey_but_last"), Step("advance", (21 * MINUTE,)), Step("cycle")]
        return [*self.submit(small), *late]

    def report_curve(self):
        def curve():
            return tuple(1000 + self.pick((300, 900)) * n for n in range(self.pick((0, 1, 3, 8))))

        one_node, job_id = curve(), self.pick([*self.jobs, "unknown"])
        event = inputs.CurveReported(job_id, one_node, one_node and curve(), self.pick((0, 1, 500_000, 1_000_000)))
        return [self.publish(event), *self.advance()]

    def repeat(self):
        return [Step(self.pick(("redeliver", "report_stale")), (self.number(),))]

    def advance(self):
        return [Step("advance", (self.pick((SECOND, MINUTE, 4 * MINUTE, 6 * MINUTE, 16 * MINUTE)),))]

    def restart(self):
        return [Step("restart", (self.pick((0, 0, 30 * MINUTE)), self.chance(0.5)))]

    def run(self):
        if self.uses("slow_pods", 0.8):
            return [Step("obey", (self.random.getrandbits(8),)), Step("cycle")]
        return [Step("settle")] if self.chance(0.7) else [Step("cycle")]


class _ElasticAuthor(_Author):
    """Most jobs are elastic, their pods are small, and resize is due after most moves."""

    def __init__(self, seed):
        super().__init__(seed)
        self.features = self.features - {"tasks"} | {"speedup"}

    def task(self, name):
        task = super().task(name)
        if self.chance(0.2):
            return task
        small = _amounts({each: 1 for each, _ in task.resources})
        return task._replace(replicas=task.min_replicas + self.pick((2, 6)), resources=small)

    def run(self):
        return [*[Step("advance", (MINUTE,))] * self.chance(0.6), *super().run()]
