"""Plays a script against the real scheduler, into a real log. `write_history(seed, folder)` does it all."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from fairlog.events import decisions, inputs
from fairlog.events.catalog import typed
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Stream
from fairlog.events.records import Batch, Heartbeat, pack_batches
from fairlog.events.specs import JobSpec
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.service import Scheduler
from tests.properties.scripts import EXECUTORS, MINUTE, draw_script

START_MS = 1_735_689_600_000
CYCLES_TO_REST = 150
ROUNDS_TO_DRAIN = 200
ALL = 0xFF


def write_history(seed, folder):
    """Writes a simulated log into a new folder. The same seed gives the same history."""
    with EmbeddedLog(folder, simulated=True) as log:
        play(draw_script(seed), log)


def play(script, log):
    """Returns the scheduler's last state."""
    player = Player(log)
    try:
        with log.transaction():
            for action, arguments in script:
                getattr(player, action)(*arguments)
            player.calm_down()
    finally:
        player.stop_scheduler()
    return player.scheduler.state


@dataclass
class Pod:
    job_id: str
    lease: int
    node: str
    deadline_ms: int | None
    started: bool = False
    told_to_stop: bool = False


class Player:
    """The world outside the scheduler: producers, operators, and executors that can be slow, mute or repetitive."""

    def __init__(self, log):
        self.log = log
        self.now = START_MS
        self.pods = {}  # by job and lease
        self.history_of_pods = []
        self.time_limits = {}
        self.attempt_began = {}
        self.executor_of = {}  # by node
        self.mute = set()
        self.origins = Counter()
        self.deliveries = []
        self.last_cycle = 0
        self.start_scheduler()

    def start_scheduler(self):
        self.candidacy = self.log.stand()
        self.scheduler = Scheduler(self.log, self.candidacy.elected(0), lambda: self.now)

    def stop_scheduler(self):
        self.scheduler.close()
        self.candidacy.close()

    def publish(self, source, *events):
        origins = range(self.origins[source], self.origins[source] + len(events))
        self.origins[source] = origins.stop
        records = pack_batches([Batch(self.now, source, list(origins), ["random"] * len(events), events)])
        self.log.append(Stream.EVENTS, records)
        if source:
            self.deliveries.append(records)
        for event in events:
            match event:
                case inputs.JobSubmitted():
                    self.time_limits[event.job_id] = JobSpec.unpack(event.spec).time_limit_ms
                case inputs.NodeReported():
                    self.executor_of[event.name] = event.executor
                case inputs.PodsAdopted():
                    for lease, (_, node) in enumerate(event.pods):
                        self.add_pod(event.job_id, lease, node, started=True)

    def report(self, *events):
        if events:
            self.publish("executors/0", *events)

    def redeliver(self, number):
        if self.deliveries:
            self.log.append(Stream.EVENTS, self.deliveries[number % len(self.deliveries)])

    def report_stale(self, number):
        """About a pod that has ended or lost its lease."""
        if gone := [key for key in self.history_of_pods if key not in self.pods]:
            key = gone[number % len(gone)]
            self.report(inputs.PodStarted(*key), inputs.PodEnded(*key, ("succeeded", "failed", "lost")[number % 3]))

    def heartbeats(self, executor, beating):
        self.mute = self.mute - {executor} if beating else self.mute | {executor}

    def advance(self, span_ms):
        self.now += span_ms

    def restart(self, downtime_ms, from_snapshot):
        if from_snapshot:
            with closing(Follower(self.log)) as follower:
                snapshot.save(self.log, follower.catch_up(), follower.cursor)
        self.stop_scheduler()
        self.now += downtime_ms
        self.start_scheduler()

    def add_pod(self, job_id, lease, node, started=False):
        if not any(pod.job_id == job_id for pod in self.pods.values()):
            self.attempt_began[job_id] = self.now
        limit_ms = self.time_limits[job_id]
        deadline_ms = self.attempt_began[job_id] + limit_ms if limit_ms else None
        self.pods[job_id, lease] = Pod(job_id, lease, node, deadline_ms, started)
        self.history_of_pods.append((job_id, lease))

    def reachable_pods(self):
        return [pod for pod in self.pods.values() if self.executor_of.get(pod.node) not in self.mute]

    def ended(self, pod, outcome):
        del self.pods[pod.job_id, pod.lease]
        return inputs.PodEnded(pod.job_id, pod.lease, outcome)

    def end_pod(self, number, outcome):
        if pods := self.reachable_pods():
            self.report(self.ended(pods[number % len(pods)], outcome))

    def finish_job(self, number):
        if pods := self.reachable_pods():
            job_id = pods[number % len(pods)].job_id
            self.report(*(self.ended(pod, "succeeded") for pod in pods if pod.job_id == job_id))

    def obey(self, mask=ALL):
        """For the pods that the mask's bits choose; the others are late."""
        return self.start_and_stop([pod for place, pod in enumerate(self.reachable_pods()) if mask >> place % 8 & 1])

    def obey_but_last(self):
        self.start_and_stop(self.reachable_pods()[:-1])

    def start_and_stop(self, pods):
        """True if it did anything."""
        reports = []
        for pod in pods:
            if pod.told_to_stop:
                reports.append(self.ended(pod, "stopped"))
            elif pod.deadline_ms is not None and pod.deadline_ms <= self.now:
                reports.append(self.ended(pod, "time_limit"))
            elif not pod.started:
                pod.started = True
                reports.append(inputs.PodStarted(pod.job_id, pod.lease))
        self.report(*reports)
        return bool(reports)

    def cycle(self):
        """True if the scheduler decided anything."""
        if beats := [Heartbeat(name, self.last_cycle).pack() for name in EXECUTORS if name not in self.mute]:
            self.log.append(Stream.CONTROL, beats)
        if not (cycle := self.scheduler.run_cycle()):
            return False
        self.last_cycle = cycle.number
        for event in map(typed, cycle.decisions):
            self.follow(event)
        return bool(cycle.decisions)

    def follow(self, event):
        match event:
            case decisions.JobLeased():
                for lease, _, _, node in event.pods:
                    self.add_pod(event.job_id, lease, node)
            case decisions.LeasesRevoked():
                for lease in event.leases:
                    self.pods.pop((event.job_id, lease), None)
            case (
                decisions.JobPreempted()
                | decisions.PodsStopped()
                | decisions.JobRequeued()
                | decisions.JobEnded()
                | decisions.JobResized()
            ):
                for pod in self.pods.values():
                    if pod.job_id == event.job_id and pod.lease in getattr(event, "leases", [pod.lease]):
                        pod.told_to_stop = True

    def settle(self):
        """Runs cycles with prompt executors and no time passing, until nothing changes."""
        for _ in range(CYCLES_TO_REST):
            if not self.obey() | self.cycle():
                return
        raise AssertionError(f"no rest: still deciding at cycle {self.last_cycle}")

    def calm_down(self):
        """Faults stop, and every job that runs succeeds, until time alone starts no more."""
        self.mute.clear()
        idle_rounds = 0
        for _ in range(ROUNDS_TO_DRAIN):
            self.settle()
            idle_rounds = 0 if self.pods else idle_rounds + 1
            if idle_rounds == 3:
                # A cycle that reads nothing is not written, and the checker needs one at rest.
                self.report(inputs.PodStarted("nobody", 0))
                self.cycle()
                return
            self.advance(MINUTE if self.pods else 30 * MINUTE)
            self.report(*(self.ended(pod, "succeeded") for pod in list(self.pods.values())))
        raise AssertionError(f"no rest: jobs still start at cycle {self.last_cycle}")
