"""What history says of each job, read without the scheduler's code."""

from collections import Counter, defaultdict

from fairlog.events import decisions, inputs
from fairlog.events.catalog import typed
from fairlog.events.history import HistoryReader


class Ledger:
    def __init__(self, log):
        self._reader = HistoryReader(log)
        self._marks = {}
        self.job_ids = defaultdict(list)  # accepted, by client id
        self.client_ids = {}
        self.ends = defaultdict(list)  # by job id
        self.second_chances = Counter()  # by job id
        self.counts = Counter()
        self.newest_ended = -1  # the number of a job of the steady load
        self.times_ms = []

    def catch_up(self):
        """The reader raises if a cycle is missing, repeated or off the hash chain."""
        for step in self._reader.steps():
            self.times_ms.append(step.cycle.time_ms)
            decided = list(map(typed, step.cycle.decisions))
            refused = {each[:2] for each in decided if isinstance(each, decisions.RequestRefused)}
            for _, batch in step.inputs:
                for origin, row in zip(batch.origins, batch.events, strict=True):
                    if batch.source and origin <= self._marks.get(batch.source, -1):
                        self.counts["inputs ingested twice"] += 1
                        continue
                    self._marks[batch.source] = origin
                    if isinstance(job := typed(row), inputs.JobSubmitted) and (batch.source, origin) not in refused:
                        self.job_ids[job.client_id].append(job.job_id)
                        self.client_ids[job.job_id] = job.client_id
            for decision in decided:
                self._enter(decision)

    def _enter(self, decision):
        match decision:
            case decisions.RequestRefused():
                self.counts[decision.outcome] += 1
            case decisions.JobRetried() | decisions.JobPreempted():
                self.second_chances[decision.job_id] += 1
                self.counts[f"again: {getattr(decision, 'reason', 'preempted')}"] += 1
            case decisions.JobEnded():
                self.ends[decision.job_id].append(decision.state)
                kind, _, number = self.client_ids[decision.job_id].partition("-")
                if kind == "job":
                    self.newest_ended = max(self.newest_ended, int(number))

    def close(self):
        self._reader.close()
