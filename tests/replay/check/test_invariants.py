"""Each case writes a wrong log, and with `wrong` false a twin that differs in one thing and is right."""

import pytest

from fairlog.events.decisions import (
    DeviceChosen,
    ForeignHoldSet,
    HoldReleased,
    JobBlocked,
    JobEnded,
    JobLeased,
    JobRequeued,
    JobResized,
    JobsAdmitted,
    LeasesRevoked,
    PodOverdue,
    RequestRefused,
    ResizeRan,
    RoomReserved,
)
from fairlog.events.inputs import (
    ExecutorObserved,
    ForeignPodGone,
    ForeignPodReported,
    JobsReprioritized,
    NodeCordoned,
    NodeRemoved,
)
from fairlog.events.specs import CLUSTER, GPU, NODE_NAME, RUNS_IMAGES, Selector, Task
from fairlog.replay.check import Checker, Invariant
from tests.replay.check.written import (
    MINUTE,
    Written,
    admitted,
    amounts,
    configured,
    ended,
    evict,
    hold,
    job,
    lease,
    node,
    running,
)

CASES = []
A, B = {"name": "a"}, {"name": "b"}


def case(invariant, cycle, jobs, words, *arguments):
    def register(write):
        expected = (cycle, invariant, tuple(jobs.split()))
        CASES.append(pytest.param(write, arguments, expected, words, id=f"{write.__name__}: {words}"))
        return write

    return register


def part(name, thousandths, **fields):
    return job(name, tasks=(Task(resources=((GPU, thousandths),)),), **fields)


@case("overfull_node", 1, "b", "which has 0.4 left of its shared GPU 0")
def two_fractions(log, wrong):
    decided = [DeviceChosen("a", 0), lease("a"), DeviceChosen("b", 0), lease("b")]
    log.cycle([node(gpu=2), part("a", 600), part("b", 401 if wrong else 400)], decided)


@case("overfull_node", 1, "c", "takes 1 nvidia.com/gpu on node n, which has 0 free")
def a_whole_gpu_beside_fractions(log, wrong):
    decided = [DeviceChosen("a", 0), lease("a"), DeviceChosen("b", int(wrong)), lease("b"), lease("c")]
    log.cycle([node(gpu=2), part("a", 100), part("b", 100), job("c", gpu=1)], decided)


@case("overfull_node", 1, "b", "takes 1 nvidia.com/gpu on node n, which has 0 free")
def a_device_too_many(log, wrong):
    decided = [DeviceChosen("a", 0), lease("a"), DeviceChosen("b", int(wrong)), lease("b")]
    log.cycle([node(gpu=1), part("a", 100), part("b", 100)], decided)


@case("overfull_node", 1, "a", "no device was chosen")
def a_fraction_without_a_device(log, wrong):
    log.cycle([node(gpu=1), part("a", 100)], [[] if wrong else DeviceChosen("a", 0), lease("a")])


@case("left_waiting", 2, "b", "waits beside free room")
def a_fraction_beside_a_piece(log, wrong):
    decided = [admitted("b"), DeviceChosen("a", 0), lease("a")]
    log.cycle([node(gpu=1), part("a", 600), part("b", 400 if wrong else 401)], decided)
    log.cycle()


@case("overfull_node", 1, "b", "takes 2 cpu on node n, which has 1 free")
def two_leases(log, wrong):
    log.cycle([node(), job("a", 3), job("b", 2 if wrong else 1)], [lease("a"), lease("b")])


@case("overfull_node", 2, "b", "has 0 free")
def room_of_a_stopping_pod(log, wrong):
    log.cycle([node(), running("a", 4)], [JobEnded("a", "cancelled")])
    log.cycle([job("b"), [] if wrong else ended("a")], [lease("b")])


@case("overfull_node", 2, "a", "has 1 free")
def room_of_a_foreign_pod(log, wrong):
    log.cycle([ForeignPodReported("f", amounts(3), "n"), node()])
    log.cycle([job("a", 2), [] if wrong else ForeignPodGone("f")], [lease("a")])


@case("overfull_node", 2, "b", "has 0 free")
def a_shrunk_node_keeps_its_pods(log, wrong):
    log.cycle([node(), running("a", 3)])
    log.cycle([node(cpu=2), job("b")], [lease("b")] if wrong else admitted("b"))


@case("overfull_node", 3, "a", "has 1 free")
def a_redelivered_report_is_dropped(log, wrong):
    log.cycle([node(cpu=4)], source="control", origins=[1])
    log.cycle([node(cpu=1)], source="control", origins=[2])
    log.cycle([node(cpu=4), job("a", 2)], [lease("a")], source="control", origins=[1 if wrong else 3, 4])


ZONE = (("zone", "7"),)


@case("unsuitable_node", 1, "a", "label zone=8", {"node_selector": (("zone", "8"),)}, {"node_selector": ZONE})
@case("unsuitable_node", 1, "a", "affinity", *({"affinity": ((("zone", op, ("5",)),),)} for op in ("Lt", "Gt")))
@case("unsuitable_node", 1, "a", "term", *({"affinity": (((NODE_NAME, op, ("n",)),),)} for op in ("NotIn", "In")))
@case("unsuitable_node", 1, "a", "meets", *({"affinity": (((key, "Exists", ()),),)} for key in ("rack", "zone")))
def labels(log, wrong, unmet, met):
    log.cycle([node(labels=ZONE), job("a", task=unmet if wrong else met)], [lease("a")])


@case("unsuitable_node", 1, "a", "only jobs with an image")
def a_node_that_runs_images(log, wrong):
    selector = () if wrong else (RUNS_IMAGES,)
    log.cycle([node(labels=(RUNS_IMAGES,)), job("a", task={"node_selector": selector})], [lease("a")])


@case("unsuitable_node", 1, "a", "taint", "NoSchedule", (("k", "Equal", "v", ""),))
@case("unsuitable_node", 1, "a", "taint k", "NoExecute", (("", "Exists", "", ""),))
def taints(log, wrong, effect, tolerations):
    tainted = node(taints=(("k", "v", effect), ("soft", "", "PreferNoSchedule")))
    others = (("k", "Equal", "other", ""),)
    log.cycle([tainted, job("a", task={"tolerations": others if wrong else tolerations})], [lease("a")])


@case("unsuitable_node", 1, "a", "is cordoned", [NodeCordoned("n"), node(executor="e")])
@case("unsuitable_node", 1, "a", "n is cordoned", node(cordoned=True))
@case("unsuitable_node", 1, "a", "silent", ExecutorObserved("e", "silent"))
@case("unsuitable_node", 1, "a", "is gone", NodeRemoved("n"))
def closed_node(log, wrong, closing):
    log.cycle([node(executor="e"), closing if wrong else [], job("a")], [lease("a")])


@case("hold_broken", 2, "late", "1 that nobody holds")
def room_held_for_a_claimant(log, wrong):
    hot = job("hot", 3, priority_class="high")
    log.cycle([configured(), node(), running("low", 2), hot], [evict("low", "hot", "class"), hold("hot")])
    log.cycle([job("late", 2 if wrong else 1)], [lease("late")])


@case("hold_broken", 2, "a", "nobody holds")
def room_held_for_a_foreign_pod(log, wrong):
    log.cycle([node(), ForeignPodReported("f", amounts(3))], [ForeignHoldSet("f", "n")])
    log.cycle([job("a", 2)], [[] if wrong else ForeignHoldSet("f", "", lapsed=True), lease("a")])


@case("hold_broken", 1, "", "foreign pod f has no hold")
def a_pending_foreign_pod(log, wrong):
    log.cycle([node(), running("a", 4), ForeignPodReported("f", amounts(4 if wrong else 5))])


@case("hold_broken", 2, "small", "reservation of big", {"time_limit_ms": 10 * MINUTE})
@case("hold_broken", 2, "small", "reservation", {"priority_class": "high"})
def reserved_room(log, wrong, excuse):
    old = running("old", time_limit_ms=10 * MINUTE)
    log.cycle([configured(), node(), old, job("big", 4)], [RoomReserved("big", "default", ((0, "n"),), 10 * MINUTE)])
    log.cycle([job("small", **({"time_limit_ms": 11 * MINUTE} if wrong else excuse))], [lease("small")])


@case("hold_broken", 2, "small", "licence that is reserved for big")
def reserved_floating_resource(log, wrong):
    settings = configured(floating_resources=(("default", amounts(licence=3 if wrong else 4)),))
    jobs = [running("old", licence=1, time_limit_ms=10 * MINUTE), job("big", licence=3)]
    log.cycle([settings, node(), jobs], [RoomReserved("big", "default", ((0, "n"),), 10 * MINUTE)])
    log.cycle([job("small", licence=1)], [lease("small")])


QUARTER = {"default": {"max_fraction_per_queue": (("cpu", (1, 4)),)}}


@case("limit_broken", 1, "b", "queue a's limit on cpu (2)", configured({**A, "limit": amounts(2)}))
@case("limit_broken", 1, "b", "queue b's limit", configured({**B, "limit": amounts(2)}, {**A, "parent": "b"}))
@case("limit_broken", 1, "b", "class default's cap in queue a on cpu (2)", configured(A, classes=QUARTER))
@case("limit_broken", 1, "b", "max_leases_per_cycle", configured(A, max_leases_per_cycle=2))
@case("limit_broken", 1, "b", "max_leases_per_queue_per_cycle", configured(A, max_leases_per_queue_per_cycle=2))
def limits(log, wrong, settings):
    pods = 2 if wrong else 1
    jobs = [job("a", queue="a"), job("b", queue="a", replicas=pods)]
    log.cycle([settings, node(cpu=8), jobs], [lease("a"), lease("b", *"n" * pods)])


@case("limit_broken", 2, "b", "floating licence")
def floating_resource_of_a_stopping_pod(log, wrong):
    settings = configured(floating_resources=(("default", amounts(licence=1)),))
    log.cycle([settings, node(), running("a", licence=1)], [JobEnded("a", "cancelled")])
    log.cycle([job("b", licence=1), [] if wrong else ended("a")], [lease("b")])


@case("limit_broken", 1, "a", "limit on cpu")
def a_refused_configuration_changes_nothing(log, wrong):
    settings = [configured({**A, "limit": amounts(cpu)}) for cpu in (1, 2)]
    refusal = RequestRefused("", 1, "rejected", "") if wrong else []
    log.cycle([settings, node(), job("a", 2, queue="a")], [refusal, lease("a")])


@case("limit_broken", 1, "gang", "4 pods in one cycle")
def a_gang_above_the_rate_cap_goes_alone(log, wrong):
    jobs = [job("a"), job("gang", replicas=3)]
    log.cycle([configured(max_leases_per_cycle=2), node(), jobs], [lease("a") if wrong else [], lease("gang", *"nnn")])


@case("partial_gang", 1, "a", "got 2 of a minimum of 3")
def short_lease(log, wrong):
    log.cycle([node(), job("a", replicas=4, minimum=3)], [lease("a", *("nn" if wrong else "nnn"))])


@case("partial_gang", 1, "a", "got 0 of a minimum of 1")
def each_task_has_a_minimum(log, wrong):
    tasks = (Task("worker", 2, 1, amounts(1)), Task("server", 1, 1, amounts(1)))
    second = (1, 0, 1, "n") if wrong else (1, 1, 0, "n")
    log.cycle([node(), job("a", tasks=tasks)], [JobLeased("a", ((0, 0, 0, "n"), second))])


@case("partial_gang", 2, "a", "runs on with 1 of a minimum of 2")
def a_gang_loses_a_pod(log, wrong):
    log.cycle([node(), running("a", replicas=2)])
    log.cycle([ended("a", 0, "failed" if wrong else "succeeded")])


@case("split_gang", 1, "a", "more than one pool", {"pool": "other", "labels": ZONE})
@case("split_gang", 1, "a", "one value of zone", {"labels": (("zone", "8"),)})
@case("split_gang", 1, "a", "more than one cluster", {"labels": ((CLUSTER, "far"), *ZONE)})
def split_minimum(log, wrong, elsewhere):
    nodes = [node(labels=ZONE), node("m", **(elsewhere if wrong else {"labels": ZONE}))]
    log.cycle([nodes, job("a", replicas=2, topology_key="zone")], [lease("a", "n", "m")])


@case("split_gang", 1, "a", "one value of zone")
def surplus_pod_elsewhere(log, wrong):
    nodes = [node(labels=ZONE), node("m", labels=(("zone", "8" if wrong else "7"),))]
    elastic = job("a", replicas=2, minimum=1, topology_key="zone")
    log.cycle([nodes, elastic], [lease("a"), lease("a", "m", first=1, index=1)])


@case("run_twice", 2, "a", "last attempt has not ended")
def old_pod_still_there(log, wrong):
    log.cycle([node(), running("a")], [JobRequeued("a", "drain")])
    log.cycle([], [[] if wrong else LeasesRevoked("a", (0,), "lease_expired"), lease("a", first=1)])


@case("run_twice", 1, "a", "already has a lease", {"first": 1, "index": 0})
@case("run_twice", 1, "a", "given before", {"first": 0, "index": 1})
def one_pod_twice(log, wrong, repeat):
    second = lease("a", **repeat) if wrong else lease("a", first=1, index=1)
    log.cycle([node(), job("a", replicas=2, minimum=1)], [lease("a"), second])


@case("run_twice", 2, "a", "has ended")
def a_final_state_is_final(log, wrong):
    log.cycle([node(), running("a")])
    verdict = JobEnded("a", "failed") if wrong else JobRequeued("a", "failed")
    log.cycle([ended("a", 0, "failed")], [verdict, lease("a", first=1)])


@case("started_early", 2, "b", "dependency a")
def dependency(log, wrong):
    log.cycle([node(), running("a"), job("b", depends_on=("a",))])
    outcome = "failed" if wrong else "succeeded"
    log.cycle([ended("a", 0, outcome)], [JobEnded("a", outcome), lease("b")])


@case("started_early", 1, "a", "queue a is cordoned")
def cordoned_queue(log, wrong):
    log.cycle([configured({**A, "state": "cordoned" if wrong else "open"}), node(), job("a", queue="a")], [lease("a")])


def forbidden(words, *arguments, jobs="low hot", cycle=1):
    return case("forbidden_eviction", cycle, jobs, words, *arguments)


@forbidden("not preemptible", configured(classes={"default": {"preemptible": False}}))
@forbidden("min_runtime", configured(classes={"default": {"min_runtime_ms": 1}}))
@forbidden("does not preempt", configured(classes={"high": {"preempts": False}}))
@forbidden("class is not lower", configured(classes={"high": {"priority": 0}}))
@forbidden("no action in force", configured(actions=("allocate", "reclaim")))
@forbidden("falls 2 cpu under its guarantee", configured({**A, "guarantee": amounts(2)}))
def preemption(log, wrong, change):
    settings = [configured({**A, "guarantee": amounts(1)}), change if wrong else []]
    jobs = [running("low", 4, queue="a"), job("hot", priority_class="high")]
    log.cycle([settings, node(), jobs], [evict("low", "hot", "class"), hold("hot")])


@forbidden("same cycle", cycle=2)
def leased_and_evicted_at_once(log, wrong):
    start = [job("low", 4)], [lease("low")]
    log.cycle([configured(), node(), [] if wrong else start[0]], [] if wrong else start[1])
    claim = [evict("low", "hot", "class"), hold("hot")]
    log.cycle([start[0] if wrong else [], job("hot", priority_class="high")], [start[1] if wrong else [], claim])


@forbidden("only surplus pods")
def surplus_claimant(log, wrong):
    low = running("low", replicas=3, minimum=3 if wrong else 2)
    hot = job("hot", replicas=2, minimum=1, priority_class="high")
    eviction = evict("low", "hot", "class", (0, 1, 2) if wrong else (2,), whole=wrong)
    log.cycle([configured(), node(), low, hot], [lease("hot"), eviction, hold("hot")])


@forbidden("its own queue and class")
def surplus_of_another_queue(log, wrong):
    jobs = [running("low", replicas=4, minimum=1), job("hot", queue="a" if wrong else "default")]
    log.cycle([configured(A), node(), jobs], [evict("low", "hot", "surplus", (3,), whole=False), hold("hot")])


@forbidden("already had room held", jobs="b hot", cycle=3)
def new_victims_while_the_first_stop(log, wrong):
    jobs = [running("a", 2), running("b", 2), job("hot", 2, priority_class="high")]
    log.cycle([configured(), node(), jobs], [evict("a", "hot", "class"), hold("hot")])
    log.cycle([], [PodOverdue("a", 0)], after_ms=6 * MINUTE)
    log.cycle([], [[] if wrong else HoldReleased("hot", "overdue"), evict("b", "hot", "class"), hold("hot")])


@forbidden("claimant is not within", {**B, "guarantee": amounts(1, 1)})
@forbidden("not within the guarantee", {**B, "guarantee": amounts(2)})
@forbidden("it is within the guarantee of queue a", {**A, "guarantee": amounts(4)})
@forbidden("queue a is not reclaimable", {**A, "reclaimable": False})
def reclaim_for_a_guarantee(log, wrong, change):
    settings = [configured(A, {**B, "guarantee": amounts(2, 1)}), configured(change) if wrong else []]
    jobs = [running("low", 4, queue="a", priority_class="high"), job("hot", 2, 1, queue="b")]
    log.cycle([settings, node(gpu=1), jobs], [evict("low", "hot", "guarantee"), hold("hot")])


@forbidden("75.00% is protected", configured({**A, "weight": (3, 1)}))
@forbidden("90.00% is protected", configured(protected_fraction_of_fair_share=(9, 5)))
@forbidden("is not above", configured({**A, "weight": (3, 1)}, protected_fraction_of_fair_share=(0, 1)))
@forbidden("class is higher", configured(classes={"high": {"priority": -1}}))
def reclaim_for_fairness(log, wrong, change):
    mine = [running("low", 3, queue="a"), job("more", 8, queue="a")]
    theirs = [job("hot", queue="b", priority_class="high"), job("next", 8, queue="b")]
    settings = [configured(A, B), change if wrong else []]
    decisions = [admitted("more", "hot", "next"), evict("low", "hot", "fair_share"), hold("hot")]
    log.cycle([settings, node(cpu=3), node("unused", 1, taints=(("k", "", "NoSchedule"),)), mine, theirs], decisions)


@forbidden("holds 62.50% of the pool, and 75.00% is protected")
def share_that_others_do_not_want_is_passed_on(log, wrong):
    jobs = [
        running("low", 5, queue="a"),
        job("more", 8, queue="a"),
        job("hot", 2, queue="b"),
        job("next", 2, queue="b"),
    ]
    nodes = [node(cpu=5), node("unused", 3, taints=(("k", "", "NoSchedule"),))]
    demand = [admitted("more", "hot"), JobEnded("next", "cancelled") if wrong else []]
    log.cycle([configured(A, B), nodes, jobs], [demand, evict("low", "hot", "fair_share"), hold("hot")])


@forbidden("holds 16.67% of the pool", jobs="small hot")
def each_victim_passes_with_the_others_gone(log, wrong):
    jobs = [running("large", 4, queue="b"), running("small", queue="b"), job("hot", 6 if wrong else 5, queue="a")]
    victims = [evict("large", "hot", "fair_share"), evict("small", "hot", "fair_share") if wrong else []]
    log.cycle([configured({**A, "weight": (2, 1)}, B), node(cpu=6), jobs], [admitted("hot"), victims, hold("hot")])


@forbidden("reclaim_backoff", cycle=4)
def backoff(log, wrong):
    settings = configured({**A, "guarantee": amounts(4)})
    jobs = [running("first", 4), running("low", 4, on="m"), job("hot", 4, queue="a")]
    log.cycle([settings, node(), node("m"), jobs], [evict("first", "hot", "guarantee"), hold("hot")])
    log.cycle([ended("first")], [lease("hot")])
    log.cycle([job("top", 4, queue="a", priority_class="high")], [evict("hot", "top", "class"), hold("top")])
    decisions = [JobEnded("top", "cancelled"), evict("low", "hot", "guarantee"), hold("hot", "m")]
    log.cycle([ended("hot"), NodeCordoned("n")], decisions, after_ms=5 * MINUTE - wrong)


@forbidden("started from a reservation", cycle=3)
def shelter_after_a_reservation(log, wrong):
    waiting = [admitted("low"), JobBlocked("low"), RoomReserved("low", "default", ((0, "n"),), None)]
    log.cycle([configured(A), node(), running("old"), job("low", 4)], waiting)
    log.cycle([ended("old", 0, "succeeded")], [JobEnded("old", "succeeded"), lease("low")], after_ms=20 * MINUTE)
    claim = [admitted("hot"), evict("low", "hot", "fair_share"), hold("hot")]
    log.cycle([job("hot", queue="a")], claim, after_ms=20 * MINUTE - wrong)


@forbidden("drained", jobs="a")
def drain(log, wrong):
    log.cycle([node(), running("a", preemptible=not wrong), NodeCordoned("n", drain=True)], [JobRequeued("a", "drain")])


@case("useless_eviction", 1, "low hot", "no room was held")
def no_hold_follows(log, wrong):
    jobs = [running("low", 4), job("hot", priority_class="high")]
    log.cycle([configured(), node(), jobs], [evict("low", "hot", "class"), [] if wrong else hold("hot")])


@case("useless_eviction", 1, "small hot", "without this victim")
def one_victim_too_many(log, wrong):
    jobs = [running("large", 3), running("small"), job("hot", 3 if wrong else 4, priority_class="high")]
    victims = [evict(name, "hot", "class") for name in ("small", "large")]
    log.cycle([configured(), node(), jobs], [victims, hold("hot")])


@case("useless_eviction", 1, "low hot", "without this victim")
def a_stopping_pod_would_have_made_room(log, wrong):
    jobs = [running("low", 4), running("leaving", 4, on="m"), job("hot", 4, priority_class="high")]
    leaving = [JobEnded("leaving", "cancelled"), [] if wrong else PodOverdue("leaving", 0)]
    log.cycle([configured(), node(), node("m"), jobs], [leaving, evict("low", "hot", "class"), hold("hot")])


@case("useless_eviction", 1, "low hot", "without this victim")
def headroom_is_taken_like_room(log, wrong):
    jobs = [running("low", queue="a"), job("hot", queue="a", priority_class="high")]
    settings = configured({**A, "limit": amounts(2 if wrong else 1)})
    log.cycle([settings, node(), jobs], [evict("low", "hot", "class"), hold("hot")])


@case("useless_eviction", 2, "low hot", "without this victim")
def a_victim_gives_up_its_hold_too(log, wrong):
    jobs = [running("leaving", 2), job("low", 2, replicas=2, minimum=1)]
    decisions = [JobEnded("leaving", "cancelled"), lease("low"), [] if wrong else hold("low")]
    log.cycle([configured(), node(), jobs], decisions)
    log.cycle([job("hot", 2, priority_class="high")], [evict("low", "hot", "class"), hold("hot")])


@case("hold_broken", 2, "small", "reservation of big")
def a_hold_ends_the_reservation(log, wrong):
    reserved = [JobEnded("old", "cancelled"), RoomReserved("big", "default", ((0, "n"),), None)]
    log.cycle([node(), running("old"), job("big", 4)], [reserved, [] if wrong else hold("big")])
    log.cycle([job("small")], [HoldReleased("big", "overdue"), lease("small")])


@case("overfull_node", 1, "hot low", "its hold: it takes 4 cpu")
def the_claimant_would_not_fit(log, wrong):
    jobs = [running("low", 3), running("other"), job("hot", 4 if wrong else 3, priority_class="high")]
    log.cycle([configured(), node(), jobs], [evict("low", "hot", "class"), hold("hot")])


@case("eviction_loop", 6, "low hot", "3 times")
def room_goes_back_to_the_victim(log, wrong):
    log.cycle([configured(), node(), running("low", 4), job("hot", 4, priority_class="high")], admitted("hot"))
    for turn in range(3):
        news = [] if wrong else JobsReprioritized(Selector(("hot",)), turn)
        log.cycle([news], [evict("low", "hot", "class", (turn,)), hold("hot")])
        log.cycle([ended("low", turn)], [HoldReleased("hot", "unusable"), lease("low", first=turn + 1)])


@case("left_waiting", 2, "b", "beside free room on node n")
def room_frees_up(log, wrong):
    log.cycle([node(), running("a", 2), running("c", 2), job("b", 2 if wrong else 3)], admitted("b"))
    log.cycle([ended("a", 0, "succeeded")])
    log.cycle()


@case("left_waiting", 2, "a", "free room", configured({**A, "limit": (("cpu", 0),)}), configured({**A, "limit": ()}))
@case("left_waiting", 2, "a", "beside", *(configured({**A, "state": state}) for state in ("cordoned", "open")))
@case("left_waiting", 2, "a", "waits", NodeCordoned("n"), NodeCordoned("n", False))
def an_obstacle_goes(log, wrong, obstacle, relief):
    log.cycle([configured(A), node(), obstacle, job("a", queue="a")], admitted("a"))
    log.cycle([relief if wrong else []])


@case("left_waiting", 1, "gang", "free room")
def a_gang_needs_one_zone(log, wrong):
    nodes = [node(labels=ZONE), node("m", labels=(("zone", "7" if wrong else "8"),))]
    log.cycle([nodes, job("gang", 4, replicas=2, topology_key="zone")], admitted("gang"))


@case("left_waiting", 2, "a", "one more of its pods")
def only_a_resize_grows_an_elastic_job(log, wrong):
    elastic = job("a", replicas=3, minimum=1, speedup=() if wrong else (1000, 1500, 1600))
    log.cycle([node(), elastic], [lease("a")])
    log.cycle()


def resized(replicas, reason="speedup"):
    return JobResized("a", reason, 2, replicas, 1.0, 1.0, 1.0, 0, 1, 4)


def elastic(**fields):
    return running("a", replicas=2, minimum=1, **{"speedup": (1000, 2000), **fields})


@case("forbidden_eviction", 1, "a", "not elastic", {"speedup": ()})
@case("forbidden_eviction", 1, "a", "not preemptible", {"preemptible": False})
def resizing_a_job_that_must_stay(log, wrong, fields):
    log.cycle([node(), elastic(**fields if wrong else {})], [ResizeRan(), resized(1), hold("a")])


@case("forbidden_eviction", 1, "a", "did not run", "speedup")
@case("forbidden_eviction", 1, "a", "lost no pod", "pod_lost")
def resizing_between_runs(log, wrong, reason):
    log.cycle([node(), elastic()], [resized(1, reason) if wrong else [ResizeRan(), resized(1)], hold("a")])


@case("forbidden_eviction", 2, "", "twice in one resize_interval")
def resizing_too_often(log, wrong):
    log.cycle([node(), elastic()], [ResizeRan()])
    log.cycle([], [ResizeRan()], after_ms=MINUTE - wrong)


@case("useless_eviction", 1, "a", "no room was held for its new size")
def resizing_to_nowhere(log, wrong):
    log.cycle([node(), elastic()], [ResizeRan(), resized(1), [] if wrong else hold("a")])


@case("left_waiting", 2, "hot", "free room")
def a_claimant_does_not_take_its_room(log, wrong):
    jobs = [running("low", 4), job("hot", 4, priority_class="high")]
    log.cycle([configured(), node(), jobs], [admitted("hot"), evict("low", "hot", "class"), hold("hot")])
    log.cycle([ended("low") if wrong else []])


@case("left_waiting", 2, "b", "pending, but would fit pool default")
def never_admitted(log, wrong):
    log.cycle([node(), running("a", 4), job("b", 5)], [JobsAdmitted("b", ())])
    log.cycle([node(cpu=5)], [] if wrong else admitted("b"))


def findings(folder, write, wrong, arguments):
    written = Written(folder)
    with written.log:
        write(written, wrong, *arguments)
        return list(Checker().check(written.log))


@pytest.mark.parametrize(("write", "arguments", "expected", "words"), CASES)
def test_a_wrong_log_is_caught_and_its_twin_passes(tmp_path, write, arguments, expected, words):
    assert findings(tmp_path / "right", write, False, arguments) == []
    found = findings(tmp_path / "wrong", write, True, arguments)
    assert [(each.cycle, each.invariant, each.jobs) for each in found] == [expected], found
    assert words in found[0].message


def test_every_invariant_has_a_wrong_log():
    assert {each.values[2][1] for each in CASES} == set(Invariant)
