"""TLS, SASL and the manual's ACLs, on a broker that enforces them."""

import json
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka import admin as kafka

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.inputs import InputRejected, JobSubmitted, NodeReported
from fairlog.events.kafka import KafkaLog
from fairlog.events.kafka.security import load_security, variable
from fairlog.events.kafka.writer import Writer, deliver
from fairlog.events.log import Stream
from fairlog.executors.output import AnyOutput, Chunk, serving_output
from fairlog.ingester import service
from fairlog.ingester.service import serve
from tests.support.admin import done
from tests.support.broker import QUIET, Cluster
from tests.support.logs import inputs, values
from tests.support.services import serving
from tests.support.tools import eventually, require

MANUAL = (Path(__file__).parents[2] / "docs/deploying.md").read_text()
ACLS = re.findall(r"^\| (\w+) \| ([\w, ]+) \| (topic|group|transactional-id) \| (.+) \|$", MANUAL, re.MULTILINE)
ROLES = sorted({role for role, *_ in ACLS} - {"all"})
NODE = json.dumps({"type": "node_reported", "name": "n1", "resources": {"cpu": 1}}).encode()
CONFIG = json.dumps({"type": "configured", "queues": [{"name": "mine"}]}).encode()
JOB = json.dumps({"type": "job_submitted", "command": ["true"]}).encode()


def password(role):
    return f"hunter2 #={role}"


def bindings(role):
    for owner, operations, resource, names in ACLS:
        if owner == role or (owner == "all" and role != "producer"):
            for operation in operations.replace("Configs", "_Configs").upper().split(", "):
                for name in re.findall("`(.+?)`", names):
                    pattern = "prefixed" if name.endswith("*") else "literal"
                    place = (resource.replace("-", "_"), f"secure.{name.rstrip('*')}", pattern)
                    yield kafka.AclBinding(*place, f"User:{role}", "*", operation, "allow")


def certify(folder, name):
    """A self-signed certificate for loopback, and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl", "install OpenSSL"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("secure")


@pytest.fixture(scope="module")
def address(folder):
    (folder / "store.pem").write_text("".join(file.read_text() for file in certify(folder, "broker")))
    users = " ".join(f'user_{role}="{password(role)}"' for role in ROLES)
    jaas, modules = "listener.name.client.{}.sasl.jaas.config", "org.apache.kafka.common.security"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certify(folder, "client")[0],
        "listener.name.client.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        jaas.format("plain"): f"{modules}.plain.PlainLoginModule required {users};",
        jaas.format("scram-sha-256"): f"{modules}.scram.ScramLoginModule required;",
        jaas.format("scram-sha-512"): f"{modules}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # on the inner listener alone
    }
    with Cluster(folder, protocol="SASL_SSL", settings=settings) as cluster:
        admin = kafka.AdminClient(QUIET | {"bootstrap.servers": cluster.inner_servers})
        for mechanism in (kafka.ScramMechanism.SCRAM_SHA_256, kafka.ScramMechanism.SCRAM_SHA_512):
            info = kafka.ScramCredentialInfo(mechanism, 4096)
            users = [kafka.UserScramCredentialUpsertion(role, info, password(role).encode()) for role in ROLES]
            done(admin.alter_user_scram_credentials(users))
        granted = [binding for role in ROLES for binding in bindings(role)]
        done(admin.create_acls(granted))
        everything = kafka.AclBindingFilter("any", None, "any", None, None, "any", "any")
        eventually(lambda: len(admin.describe_acls(everything).result()) == len(granted))
        address = f"kafka://{cluster.servers}/secure"
        with login(folder, "admin"):
            KafkaLog(address, create=True).close()
        yield address


@contextmanager
def login(folder, role, mechanism="SCRAM-SHA-512", **overrides):
    file = folder / f"{role}.properties"
    file.write_text(
        f"security.protocol=SASL_SSL\nssl.ca.location={folder}/broker.pem\n"
        f"ssl.certificate.location={folder}/client.pem\nssl.key.location={folder}/client.key\n"
        f"sasl.mechanism={mechanism}\nsasl.username={role}\nsasl.password={password(role)}\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRLOG_KAFKA_CONFIG", str(file))
        for key, value in overrides.items():
            patch.setenv(variable(key), str(value))
        yield


@pytest.fixture
def log_of(folder, address):
    @contextmanager
    def opened(role, *settings):
        with login(folder, role, *settings), KafkaLog(address, create=True) as log:
            yield log

    return opened


def raw_producer(folder, address):
    with login(folder, "producer", "PLAIN"):
        return Producer(
            QUIET | {"bootstrap.servers": address.split("/")[2], "enable.idempotence": True, **load_security()}
        )


def test_each_role_works_with_its_own_acls_and_the_inbox_takes_only_jobs(log_of, folder, address):
    deliver(raw_producer(folder, address), "secure.inbox", [("k", JOB), ("k", NODE), ("k", CONFIG)])
    with log_of("user", "SCRAM-SHA-256") as log:
        log.produce(Stream.INBOX, [("k", JOB)])
    for mechanism, role, stream, message, total in [
        ("PLAIN", "executor", Stream.CONTROL, NODE, 5),
        ("SCRAM-SHA-512", "operator", Stream.CONTROL, NODE, 6),
    ]:
        with log_of(role, mechanism) as log, log_of("ingester", mechanism) as own, serving(serve, own):
            log.produce(stream, [("k", message)])
            eventually(lambda log=log, total=total: len(inputs(log)) == total)
            assert not log.has_scheduler()
    with log_of("scheduler") as log, closing(log.stand()) as candidacy:
        assert len(values(log, Stream.CONTROL)) == 2
        kinds = [type(event) for event in inputs(log)]
        candidacy.elected(30).commit([b"cycle"], 0)
    assert [kinds.count(kind) for kind in (JobSubmitted, InputRejected, NodeReported)] == [2, 2, 2]
    for role in ("projector", "executor", "user", "operator"):
        with log_of(role) as log:
            assert values(log, Stream.DECISIONS) == [b"cycle"]
            assert log.fetch(0)
    with log_of("admin") as log, closing(log.stand()) as candidacy:
        assert candidacy.elected(30)


def test_output_travels_under_the_acls_of_an_executor_and_a_user(log_of):
    chunk = Chunk(0, b"words", True)
    kept = SimpleNamespace(read=lambda *_: chunk)
    with log_of("executor") as own, serving_output(own, kept, bool), log_of("user") as log:
        with closing(AnyOutput(log)) as output:
            assert output.read("n1", "j-0", 0) == chunk
        with pytest.raises(BadInput, match="ACLs"):
            Writer(log.cluster).write("secure.output", [(None, b"forged")])


@pytest.mark.parametrize("part", ["control", "events", "decisions", "meta", "output", "output-requests"])
def test_a_producer_can_write_nowhere_else(folder, address, part):
    with pytest.raises(KafkaException) as raised:
        deliver(raw_producer(folder, address), f"secure.{part}", [(None, NODE)])
    assert raised.value.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED


def test_a_user_is_told_what_the_acls_forbid(log_of, monkeypatch):
    with log_of("user") as log, closing(log.stand()) as candidacy:
        for forbidden in [
            lambda: log.produce(Stream.CONTROL, [(None, CONFIG)]),
            lambda: log.append(Stream.EVENTS, [b"forged"]),
            lambda: log.append(Stream.DECISIONS, [b"forged"]),
            lambda: log.reader(Stream.CONTROL).read(30),
            lambda: candidacy.elected(30),
        ]:
            with pytest.raises(BadInput, match="ACLs do not let this user"):
                forbidden()
        impatient = (
            "import asyncio, sys, fairlog.ingester.faust_app as app; app.JOIN_S = 0; asyncio.run(app.main(sys.argv[1]))"
        )
        monkeypatch.setattr(service, "COMMAND", [sys.executable, "-c", impatient])
        with pytest.raises(LogUnavailable, match="its ACLs"):
            serve(log, threading.Event())


def test_a_wrong_setting_is_named_and_no_secret_is_shown(folder, address, capfd):
    for overrides, reason in [
        ({"sasl.password": "hunter2-old"}, "refused the login"),
        ({"ssl.ca.location": folder / "client.pem"}, "is not trusted"),
        ({"ssl.ca.location": folder / "client.key"}, "ssl.ca.location"),
    ]:
        with login(folder, "user", **overrides), pytest.raises(BadInput, match=reason) as raised:
            KafkaLog(address)
        assert "hunter2" not in str(raised.value)
    with pytest.raises(LogUnavailable, match=r"security\.protocol matches"):
        KafkaLog(address)
    assert capfd.readouterr() == ("", "")


def test_the_file_reads_the_same_however_it_was_saved(tmp_path, monkeypatch):
    text = "# Kafka\nsecurity.protocol = sasl_plaintext\n\nsasl.mechanism=PLAIN\nsasl.username=me\nsasl.password=a=#b"
    monkeypatch.setenv("FAIRLOG_KAFKA_CONFIG", str(tmp_path / "file"))
    monkeypatch.setenv("FAIRLOG_KAFKA_SASL_USERNAME", "you")
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n") + "\r\n"):
        (tmp_path / "file").write_bytes(saved.encode())
        assert list(load_security().values()) == ["SASL_PLAINTEXT", "PLAIN", "you", "a=#b"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\nhunter2", "line 2: expected KEY=VALUE"),
        (b"hunter2=x", "line 1: expected KEY=VALUE"),
        (b"sasl.password=hunter2\nsasl.password=hunter2", "line 2: sasl.password is set twice"),
        (b"sasl.password=hunter2", "does not use SASL"),
        (b"security.protocol=hunter2", "expected one of"),
        (b"security.protocol=SASL_SSL\nsasl.password=hunter2", "sasl.mechanism .* needed"),
        (b"security.protocol=SSL\nssl.ca.location=hunter2", "cannot be read"),
        ("sasl.password=hunter2".encode("utf-16"), "not UTF-8"),
        (b"", "holds no setting"),
        (b"#" * 100_000, "over 64,000"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_without_quoting_it(tmp_path, monkeypatch, content, reason):
    (tmp_path / "file").write_bytes(content)
    monkeypatch.setenv("FAIRLOG_KAFKA_CONFIG", str(tmp_path / "file"))
    with pytest.raises(BadInput, match=reason) as raised:
        load_security()
    assert "hunter2" not in str(raised.value)
