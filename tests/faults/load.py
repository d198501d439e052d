"""A producer that submits at a steady rate, sends again what was not acknowledged, and can misbehave."""

import json
import random
import threading
import time
from collections import deque
from contextlib import closing

from fairlog import Client
from fairlog.errors import LogUnavailable
from fairlog.events.log import Stream

TICK_S = 0.25
MOST_AT_ONCE = 1_000


class Load(threading.Thread):
    def __init__(self, log, runs, seed, per_second, real_every):
        super().__init__(daemon=True)
        self.acknowledged = set()  # client ids
        self.cancelled = set()
        self.unreadable = 0  # acknowledged messages that cannot be valid
        self.made = 0
        self.error = None
        self._log, self._runs, self._random = log, runs, random.Random(seed)
        self._per_second, self._real_every = per_second, real_every
        self._total = None
        self._extra = deque()  # lists of events, or bytes
        self._sent = deque(maxlen=20)

    def finish(self, total):
        """Sends at full speed until there have been `total` jobs."""
        self._total = total
        self.join(600)
        assert not self.is_alive()
        assert not self.error, self.error

    def abandon(self):
        self._total, self._log = 0, None

    def repeat(self):
        self._extra += list(self._sent) * 2

    def reorder(self):
        """Old messages backwards, and a cancel ahead of its job."""
        job = self._job(f"overtaken-{self._random.getrandbits(48)}", "nowhere")
        self.cancelled.add(job["client_id"])
        cancel = {"type": "job_cancelled", "client_id": job["client_id"]}
        self._extra += [[cancel], *[message[::-1] for message in reversed(list(self._sent))], [job]]

    def corrupt(self):
        whole = json.dumps([self._job(f"junk-{self._random.getrandbits(48)}", "light")]).encode()
        for _ in range(10):
            place = self._random.randrange(1, len(whole))
            self._extra += [
                whole[:place],
                whole[:place] + b"\xff" + whole[place:],
                b"\xfe" + self._random.randbytes(99),
            ]

    def run(self):
        try:
            started = time.monotonic()
            while self._log and (self._total is None or self.made < self._total or self._extra):
                due = int((time.monotonic() - started) * self._per_second) if self._total is None else self._total
                numbers = range(self.made, min(due, self.made + MOST_AT_ONCE))
                kinds = ("light" if number % self._real_every else "real" for number in numbers)
                messages = [self._extra.popleft() for _ in range(len(self._extra))]
                if jobs := [self._job(f"job-{number}", kind) for number, kind in zip(numbers, kinds, strict=True)]:
                    messages.append(jobs)
                    self._sent.append(jobs)
                for message in messages:
                    self._deliver(message)
                self.made += len(jobs)
                time.sleep(TICK_S)
        except Exception as error:
            self.error = error

    def _job(self, client_id, kind):
        command = ["sh", "-c", f"echo $FAIRLOG_JOB_ID real >> {self._runs}; sleep 2"] if kind == "real" else ["true"]
        keys = {"client_id": client_id, "command": command, "node_selector": {"kind": kind}, "time_limit": "1h"}
        return {"type": "job_submitted", **keys}

    def _deliver(self, message):
        while log := self._log:
            try:
                if log.address.startswith("kafka://"):
                    value = message if isinstance(message, bytes) else json.dumps(message).encode()
                    log.produce(Stream.INBOX, [(self._random.randbytes(4), value)])
                else:
                    with closing(Client(log, confirm=False)) as client:
                        client.publish(message)
            except LogUnavailable:
                time.sleep(TICK_S)
                continue
            if isinstance(message, bytes):
                self.unreadable += 1
            else:
                self.acknowledged.update([each["client_id"] for each in message if each["type"] == "job_submitted"])
            return
