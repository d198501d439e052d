"""The producers that the manual shows, run as a user would run them."""

import os
import subprocess
import sys
from pathlib import Path

from confluent_kafka.admin import NewTopic

from fairlog.ingester.service import serve
from tests.support.admin import done
from tests.support.broker import java
from tests.support.logs import job_names
from tests.support.services import serving
from tests.support.tools import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_plain_client_a_faust_app_and_the_console_producer_submit_jobs(log, tmp_path):
    servers, prefix, uploads = log.cluster.servers, log.cluster.prefix, log.cluster.name("uploads")
    done(log.cluster.admin.create_topics([NewTopic(uploads, 1, 1)]))
    producer = log.cluster.producer({})
    producer.produce(uploads, b"data.csv")
    assert producer.flush(30) == 0
    environment = os.environ | {"BROKER": servers, "PREFIX": prefix, "UPLOADS": uploads}
    app = subprocess.Popen([sys.executable, EXAMPLES / "faust_producer.py", "worker"], env=environment, cwd=tmp_path)
    try:
        with serving(serve, log):
            subprocess.run([sys.executable, EXAMPLES / "producer.py", servers, prefix], check=True)
            console = [*java(), "org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", servers]
            subprocess.run(
                [*console, "--topic", f"{prefix}.inbox", "--compression-codec", "snappy"],
                input=b'{"type": "job_submitted", "name": "console", "command": ["echo", "hi"]}\n',
                check=True,
            )
            eventually(lambda: job_names(log) == ["console", "count", "hello"])
    finally:
        app.kill()
        app.wait()
