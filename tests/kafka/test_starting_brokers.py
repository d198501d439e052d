"""Brokers that are starting may list one of them as alive, and then none."""

import socketserver
import struct
import subprocess
import sys
import threading

METADATA, API_VERSIONS = 3, 18
UNKNOWN_TOPIC, UNSUPPORTED_VERSION = 3, 35
CONNECT = """
import sys
from fairlog.events.kafka.cluster import Cluster
cluster = Cluster(sys.argv[1])
for _ in range(3):
    cluster.connect()
"""


class FadingCluster(socketserver.StreamRequestHandler):
    def handle(self):
        while size := self.rfile.read(4):
            request = self.rfile.read(int.from_bytes(size))
            kind, version, number, client_id_size = struct.unpack_from(">hhih", request)
            if kind == API_VERSIONS:
                reply = struct.pack(">hi6h", version and UNSUPPORTED_VERSION, 2, METADATA, 4, 4, API_VERSIONS, 0, 0)
            else:
                name = request[10 + client_id_size + 4 : -1]  # at most one is asked for
                itself = struct.pack(">ih9sih", 0, 9, b"127.0.0.1", self.server.server_address[1], -1)
                brokers = [] if self.server.answers else [itself]
                reply = struct.pack(">ii", 0, len(brokers)) + b"".join(brokers) + struct.pack(">hii", -1, 0, bool(name))
                reply += name and struct.pack(">h", UNKNOWN_TOPIC) + name + struct.pack(">?i", False, 0)
                self.server.answers += 1
            self.wfile.write(struct.pack(">ii", len(reply) + 4, number) + reply)


def test_a_cluster_with_no_live_broker_is_unavailable_and_aborts_nothing():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), FadingCluster) as server:
        server.answers = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [sys.executable, "-c", CONNECT, f"kafka://127.0.0.1:{server.server_address[1]}/x"]
        try:
            done = subprocess.run(command, capture_output=True, text=True)
        finally:
            server.shutdown()
    assert done.returncode == 1, done.stderr
    assert "LogUnavailable: cannot reach Kafka" in done.stderr
