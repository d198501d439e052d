"""Apache Kafka on loopback, run from jars that Maven fetches once into the user's cache folder."""

import fcntl
import hashlib
import subprocess
import uuid
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from tests.support.tools import eventually, free_ports, require

POM = Path(__file__).with_name("pom.xml")
JARS = user_cache_path("fairlog-tests") / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
INSTALL = "install Java 17 or later and Maven (Debian: apt-get install default-jre-headless maven)"
QUICK_START = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
QUIET = {"log_level": 0}  # or a client that outlives its broker writes into the output of later tests


@cache
def java():
    """The command that runs a class from Kafka's jars."""
    program = require("java", INSTALL)
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with (JARS.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not JARS.exists():
            draft = JARS.with_suffix(".part")
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
            subprocess.run([require("mvn", INSTALL), "-q", "-B", "-f", POM, *fetch], check=True)
            draft.rename(JARS)
    return [program, "-Xmx512m", *QUICK_START.split(), "-cp", f"{JARS}/*"]


class Node:
    """One broker, which is also a controller. It can be killed and started again on its own data."""

    def __init__(self, folder, settings):
        folder.mkdir(parents=True)
        self.properties, self.output = folder / "server.properties", folder / "output.txt"
        settings = {**settings, "log.dirs": folder / "data"}
        self.properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self.process = self._watchdog = None

    def format(self):
        command = ["kafka.tools.StorageTool", "format", "-t", "fairlogfairlogfairlogA", "-c", self.properties]
        done = subprocess.run([*java(), *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        with self.output.open("w") as output:
            self.process = subprocess.Popen([*java(), "kafka.Kafka", self.properties], stdout=output, stderr=output)
        # Its input closes if the test run is killed, so no broker outlives the run.
        self._watchdog = subprocess.Popen(["sh", "-c", f"read _; kill -9 {self.process.pid}"], stdin=subprocess.PIPE)

    def ready(self):
        output = self.output.read_text()
        assert self.process.poll() is None, output[-4000:]
        return "Kafka Server started" in output

    def kill(self):
        for process in filter(None, (self._watchdog, self.process)):
            process.kill()
            process.communicate()
        self.process = self._watchdog = None


class Cluster:
    """Clients use `servers`, whose listener is named CLIENT and speaks `protocol`.

    `inner_servers` is always plain. `settings` adds to each node's own.
    """

    def __init__(self, folder, nodes=1, protocol="PLAINTEXT", settings=None):
        hosts = [f"127.0.0.1:{port}" for port in free_ports(3 * nodes)]
        clients, inners, controllers = hosts[0::3], hosts[1::3], hosts[2::3]
        self.servers, self.inner_servers = ",".join(clients), ",".join(inners)
        shared = {
            "process.roles": "broker,controller",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "INNER",
            "listener.security.protocol.map": f"CLIENT:{protocol},INNER:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": ",".join(f"{number}@{host}" for number, host in enumerate(controllers)),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": nodes,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": nodes,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.min.isr": nodes // 2 + 1,
            "group.min.session.timeout.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "broker.session.timeout.ms": 9000 if nodes == 1 else 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**22,
            **(settings or {}),
        }
        self.nodes = [
            Node(
                folder / f"node-{n}",
                shared
                | {
                    "node.id": n,
                    "listeners": f"CLIENT://{clients[n]},INNER://{inners[n]},CONTROLLER://{controllers[n]}",
                },
            )
            for n in range(nodes)
        ]

    def start(self):
        for node in self.nodes:
            node.start()
        eventually(lambda: all(node.ready() for node in self.nodes), 400)

    def kill(self):
        for node in self.nodes:
            node.kill()

    def __enter__(self):
        for node in self.nodes:
            node.format()
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()


def fresh_address(servers):
    return f"kafka://{servers}/test-{uuid.uuid4().hex[:10]}"
