"""What would let a waiting job run. Each idea is a list of inputs, tried on a copy of the state."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fairlog.events.catalog import Row
from fairlog.events.decisions import RequestRefused
from fairlog.events.inputs import Configured, JobsCancelled, JobSubmitted, NodeCordoned, NodeReported, PodEnded
from fairlog.events.specs import DEFAULT, RUNS_IMAGES, JobSpec, Selector, Task
from fairlog.replay.explain.census import Census
from fairlog.replay.explain.evictions import Evictions
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.explain.obstacle import CAPS, Obstacle, cap_of, obstacles
from fairlog.replay.fates import fates
from fairlog.replay.line import measure, weight
from fairlog.replay.narration import names_in
from fairlog.replay.rerun import suppose
from fairlog.replay.words import amount, amounts, count, listing, places, quantity, span
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import begin_cycle
from fairlog.scheduler.decide import decide
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.state import State

COPIED = 30_000  # jobs and nodes, over all the trials of one explanation
STAND_IN = "resubmitted"


class Idea(NamedTuple):
    text: str
    events: Sequence[Row]
    lifts_the_rule: bool = False  # so it is worth saying even if it is untried, or not enough alone


def remedies(state: State, job: Job, obstacle: Obstacle, evictions: Evictions | None) -> list[Facts]:
    """Each has `text`, `result`, and `works`, which is None if the cluster is too large to try it quickly."""
    ideas = list(_Ideas(state, job, obstacle, evictions))
    trials = COPIED // (len(state.jobs) + len(state.nodes) + len(state.finished) // 10)
    packed, found = snapshot.dump(state) if trials and ideas else b"", []
    untried = "not tried on a cluster this large" + "; any job ahead of it goes first" * bool(job.template.pools)
    for number, idea in enumerate(ideas):
        works, result = _try(snapshot.restore(packed), job.id, idea.events) if number < trials else (None, untried)
        if works or idea.lifts_the_rule:
            found.append({"text": idea.text, "works": works, "result": result})
    return sorted(found, key=lambda each: not each["works"])


def remedy_line(remedy: Facts) -> str:
    form = {
        True: "- {text}: {result}.",
        False: "- {text}: not enough alone, as {result}.",
        None: "- {text} ({result}).",
    }
    return form[remedy["works"]].format(**remedy)


def _try(state: State, job_id: str, events: Sequence[Row]) -> tuple[bool, str]:
    """Whether the job would start in the next cycle, and how or why not."""
    begin_cycle(state, state.cycle + 1, state.now, ())
    for refusal in suppose(state, events).values():
        return False, f"it would be refused ({RequestRefused._make(refusal).reason})"
    name, job = names_in(state), state.jobs.get(STAND_IN) or state.jobs[job_id]
    outcome = fates(decide(state))
    if (fate := outcome.get(job.id)) and fate.nodes:
        cost = f", evicting {listing(map(name, dict.fromkeys(fate.victims)), 2)}" if fate.victims else ""
        return True, f"it would start on {places(fate.nodes)}{cost}"
    measure(state)
    then = obstacles(state, job)[0]
    if then.rule in ("room", *CAPS) and (served := [name(other) for other, fate in outcome.items() if fate.nodes]):
        return False, f"the room would go to {listing(served, 2)}"
    return False, f"it would then wait {then.phrase(state)}"


class _Ideas:
    def __init__(self, state: State, job: Job, obstacle: Obstacle, evictions: Evictions | None) -> None:
        self._state, self._job, self._obstacle = state, job, obstacle
        self._spec, self._config = job.template.spec, state.settings.config
        self._shields = evictions.rules() if evictions else {}

    def __iter__(self) -> Iterator[Idea]:
        rule, subject = self._obstacle.rule, self._obstacle.subject
        if rule == "queue_cordoned":
            yield Idea(f"Set state: open on queue {subject}", _queue(subject, state="open"), True)
        elif rule == "rate_cap":
            key = "max_leases_per_queue_per_cycle" if subject else "max_leases_per_cycle"
            yield Idea(f"Wait a few cycles, or lift {key}", [Configured({key: 0})], True)
        elif rule == "reservation":
            yield from self._past_the_reservation()
        elif rule in CAPS and self._obstacle.pool:
            yield from self._higher_cap()
        elif rule in ("room", "no_node"):
            yield from self._more_room()
        if self._shields or rule == "reservation":
            yield from self._stronger_claim()

    def _resubmitted(self, spec: JobSpec) -> list[Row]:
        submitted = JobSubmitted(STAND_IN, "", spec.pack(), b"", self._job.priority)
        return [JobsCancelled(Selector((self._job.id,))), submitted]

    def _with_task(self, number: int, task: Task) -> list[Row]:
        tasks = self._spec.tasks
        return self._resubmitted(self._spec._replace(tasks=(*tasks[:number], task, *tasks[number + 1 :])))

    def _past_the_reservation(self) -> Iterator[Idea]:
        reservation = self._state.pools[self._obstacle.pool].reservation
        if reservation and reservation.start_ms and (left := reservation.start_ms - self._state.now) > 0:
            events = self._resubmitted(self._spec._replace(time_limit_ms=left))
            yield Idea(f"Submit it with a time_limit of at most {span(left)}", events, True)
        actions = tuple(each for each in self._config.actions if each != "backfill")
        yield Idea("Take backfill out of the actions, which lets big jobs starve", [Configured({"actions": actions})])

    def _higher_cap(self) -> Iterator[Idea]:
        _, resource, shortfall, name, pool_name = self._obstacle
        pool, settings = self._state.pools[pool_name], self._state.settings
        if not (cap := cap_of(self._job, pool, self._obstacle)):
            return
        enough = self._state.lanes.unpack(cap.limit).get(resource, 0) + shortfall
        if cap.rule == "limit":
            limit = _with(settings.queues[name].limit, resource, enough)
            yield Idea(
                f"Raise the limit of queue {name} to {amount(resource, enough)}", _queue(name, limit=limit), True
            )
        elif cap.rule == "floating":
            floating = self._config.floating_resources
            pools = _with(floating, name, _with(dict(floating).get(name, ()), resource, enough))
            text = f"Raise floating_resources of pool {name} to {amount(resource, enough)}"
            yield Idea(text, [Configured({"floating_resources": pools})], True)
        elif capacity := self._state.lanes.unpack(pool.capacity).get(resource):
            own, hundredths = self._spec.priority_class, -(-100 * enough // capacity)
            fractions = _with(settings.classes[own].max_fraction_per_queue, resource, (hundredths, 100))
            text = f"Raise max_fraction_per_queue of class {own} to {hundredths / 100:g} of {resource}"
            yield Idea(text, _class(own, max_fraction_per_queue=fractions), True)

    def _more_room(self) -> Iterator[Idea]:
        counted = [(Census(self._state, self._job, task), pods) for task, pods in self._job.template.minimum]
        census, pods = min(counted, key=lambda each: len(each[0].nodes("fits")))
        task, shape = self._spec.tasks[census.task], census.shape
        if self._obstacle.rule == "room":
            yield from self._jobs_ending(census, pods)
        if cordoned := census.nodes("cordoned"):
            reports = [node.report._replace(cordoned=False) for node in cordoned if node.report.cordoned]
            text = f"Uncordon {listing(node.name for node in cordoned)}{', also in its own cluster' * bool(reports)}"
            yield Idea(text, [*reports, *(NodeCordoned(node.name, False) for node in cordoned)])
        if model := max(
            census.suitable() + census.nodes("silent", "cordoned"), key=lambda n: n.allocatable, default=None
        ):
            usable = [node for node in census.suitable() if node.pool is model.pool and not self._spec.topology_key]
            lacking = max(1, pods - sum(shape.times_in(node.free, pods) for node in usable))
            number = -(-lacking // shape.times_in(model.allocatable, pods))
            new = [model.report._replace(name=f"new-node-{n}", executor="", cordoned=False) for n in range(number)]
            yield Idea(f"Add {count(number, 'node')} like {model.name}", new, True)
        else:
            yield self._new_kind_of_node(census, pods)
        if census.nodes("selector", "affinity"):
            loose = task._replace(node_selector=(RUNS_IMAGES,) * (RUNS_IMAGES in task.node_selector), affinity=())
            keys = listing(key for key in ("node_selector", "affinity") if getattr(task, key))
            yield Idea(f"Submit it without its {keys}", self._with_task(census.task, loose))
        if tainted := census.nodes("taint"):
            keys = listing(dict.fromkeys(key for node in tainted for key, _, _ in node.report.taints))
            tolerant = task._replace(tolerations=(("", "Exists", "", ""),))
            yield Idea(f"Submit it with a toleration of {keys}", self._with_task(census.task, tolerant))
        _, resource, shortfall, _, _ = self._obstacle
        if pods == 1 and (less := dict(task.resources).get(resource, 0) - shortfall) > 0:
            smaller = task._replace(resources=_with(task.resources, resource, less))
            yield Idea(f"Submit it with {resource}: {quantity(resource, less)}", self._with_task(census.task, smaller))
        if 0 < (fewer := sum(shape.times_in(node.free, pods) for node in census.nodes("fits"))) < pods:
            elastic = task._replace(min_replicas=fewer)
            yield Idea(f"Submit it with min_replicas: {fewer}", self._with_task(census.task, elastic))

    def _new_kind_of_node(self, census: Census, pods: int) -> Idea:
        task, key = self._spec.tasks[census.task], self._spec.topology_key
        asked = tuple(sorted(self._state.lanes.unpack(census.shape.amount).items()))
        wanted = [f"at least {amounts(asked)}"] * bool(asked) + [f"the label {k}={v}" for k, v in task.node_selector]
        wanted += [f"one value of {key}"] * bool(key)
        labels = ((key, "new"),) * bool(key) + task.node_selector
        nodes = [NodeReported(f"new-node-{n}", asked, "", self._obstacle.pool or DEFAULT, labels) for n in range(pods)]
        return Idea(f"Add {count(pods, 'node')}{' with ' * bool(wanted)}{listing(wanted)}", nodes, True)

    def _jobs_ending(self, census: Census, pods: int) -> Iterator[Idea]:
        """The few jobs whose end would make room, on the nodes that are nearest to it."""
        shape, ending = census.shape, dict[Job, None]()
        nodes = [node for node in census.suitable() if node.pool.name == self._obstacle.pool]
        for node in sorted(nodes, key=lambda node: (-shape.times_in(node.free, pods), len(node.pods), -node.free)):
            sizes = {pod: pod.job.template.shapes[pod.task].amount for pod in node.pods}
            room = node.free + sum(size for pod, size in sizes.items() if pod.job in ending)
            wanted = shape.times_in(node.free + sum(sizes.values()), pods)
            for pod in sorted(sizes, key=lambda pod: -sizes[pod]):
                if pod.job not in ending and shape.times_in(room, pods) < wanted:
                    ending[pod.job] = None
                    room += sum(size for each, size in sizes.items() if each.job is pod.job)
            if not (pods := pods - wanted):
                break
        if ending and not pods:
            events = [PodEnded(job.id, lease, "succeeded") for job in ending for lease in job.pods]
            yield Idea(f"Wait for {listing(job.name or job.id for job in ending)} to end", events, True)

    def _stronger_claim(self) -> Iterator[Idea]:
        settings, shields, own = self._state.settings, self._shields, self._job.template.priority_class
        stronger = [(each.priority, name) for name, each in settings.classes.items() if each.priority > own.priority]
        for _, name in sorted(stronger)[:2]:
            yield Idea(
                f"Submit it with priority_class: {name}", self._resubmitted(self._spec._replace(priority_class=name))
            )
        if not own.preempts:
            yield Idea(
                f"Set preempts: true on class {self._spec.priority_class}",
                _class(self._spec.priority_class, preempts=True),
            )
        for action in dict.fromkeys(shields.get("action", ())):
            yield Idea(f"Add {action} to the actions", [Configured({"actions": (*self._config.actions, action)})])
        for name in shields.get("not_reclaimable", ())[:2]:
            yield Idea(f"Set reclaimable: true on queue {name}", _queue(name, reclaimable=True))
        for name in shields.get("min_runtime", ())[:2]:
            yield Idea(f"Wait out the min_runtime of class {name}, or set it to 0", _class(name, min_runtime_ms=0))
        numerator, denominator = self._config.protected_fraction_of_fair_share
        if "protected" in shields and numerator > denominator:
            events = [Configured({"protected_fraction_of_fair_share": (1, 1)})]
            yield Idea("Lower protected_fraction_of_fair_share to 1", events)
        queue = self._state.pools[self._obstacle.pool].seat(self._job.template).queue
        if shields.keys() & {"protected", "no_fairer", "evictable"}:
            doubled = _queue(queue.name, weight=(2 * queue.weight, queue.divisor))
            yield Idea(f"Raise the weight of queue {queue.name} to {2 * weight(queue):.4g}", doubled)
        need, use = (self._state.lanes.unpack(each) for each in (self._job.template.need.amount, queue.use))
        if need and shields.keys() - {"not_preemptible", "own_namespace"}:
            scarcest = list(need)[-1]
            enough = use.get(scarcest, 0) + need[scarcest]
            guarantee = _queue(queue.name, guarantee=_with(settings.queues[queue.name].guarantee, scarcest, enough))
            yield Idea(f"Guarantee queue {queue.name} {amount(scarcest, enough)}", guarantee)


def _queue(name: str, **keys: object) -> list[Row]:
    return [Configured({}, ({"name": name, **keys},))]


def _class(name: str, **keys: object) -> list[Row]:
    return [Configured({"priority_classes": {name: keys}})]


def _with(pairs: Sequence[tuple[str, Any]], key: str, value: object) -> tuple[tuple[str, Any], ...]:
    return tuple(sorted({**dict(pairs), key: value}.items()))
