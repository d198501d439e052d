"""The producers that the manual shows, run as a user would run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from confluent_kafka.admin import NewTopic

from fairlog.ingester.service import serve
from fairlog.scheduler import service as scheduler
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


def test_a_plain_client_learns_each_outcome(log):
    def sent(**job):
        words = [EXAMPLES / "waiting_producer.py", log.cluster.servers, log.cluster.prefix, json.dumps(job)]
        ended = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=60)
        return ended.returncode, ended.stdout.strip()

    doomed = {"command": "true", "depends_on": ["nothing"], "client_id": "once"}
    with serving(serve, log), serving(scheduler.serve, log):
        code, said = sent(**doomed)
        job_id, ending = said.split(" ", 1)
        assert (code, ending) == (1, "failed dependency nothing is unknown")
        assert sent(**doomed) == (0, f"{job_id} duplicate client_id once was submitted before")
        code, said = sent(comand="true")
        assert (code, "did you mean command" in said) == (1, True)
