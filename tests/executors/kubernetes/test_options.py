import json
import ssl

import pytest

from fairlog.cli.cluster_options import cluster_from
from fairlog.errors import BadInput
from fairlog.events.kafka.security import tls_context
from fairlog.executors.kubernetes.connection import connection_to

CONFIG = {
    "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
    "users": [{"name": "u", "user": {"token": "s3cret"}}],
    "contexts": [{"name": name, "context": {"cluster": "c", "user": "u"}} for name in ("Admin@East", "west")],
    "current-context": "Admin@East",
}
UNSET = dict.fromkeys(["labels", "pool", "context", "cluster", "namespace", "ingress_domain", "keep_finished"])


@pytest.fixture
def parse(tmp_path):
    """Opens no connection."""

    def parse(config=CONFIG, **options):
        (file := tmp_path / "config").write_text(json.dumps(config))
        return cluster_from(**UNSET | {"kubeconfig": str(file)} | options)

    return parse


def test_a_cluster_is_named_after_its_context(parse):
    assert (parse().name, parse(context="west").name, parse(cluster="own").name) == ("admin-east", "west", "own")
    cluster = parse(namespace=["a,b", "a"], keep_finished="2m")
    assert (cluster.namespaces, cluster.keep_finished_s) == (("a", "b"), 120)


def test_an_authority_that_kubectl_or_librdkafka_takes_is_taken_on_every_python(parse, monkeypatch):
    def as_since_python_3_13(*_, **__):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_since_python_3_13)
    cluster = {"server": "https://127.0.0.1:1", "certificate-authority": "ca.pem"}
    file = parse(CONFIG | {"clusters": [{"name": "c", "cluster": cluster}]}).kubeconfig
    for context in (connection_to(file, "").settings["verify"], tls_context({"security.protocol": "SSL"})):
        assert context.check_hostname and not context.verify_flags & ssl.VERIFY_X509_STRICT


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cluster": "a/b"}, "--cluster: expected"),
        ({"namespace": ["a,"]}, "--namespace: expected"),
        ({"ingress_domain": "*.x"}, "--ingress-domain: expected"),
        ({"keep_finished": "soon"}, "--keep-finished: expected"),
        ({"context": "north"}, "'north' not found"),
        ({"kubeconfig": None}, "no-kubeconfig"),
        ({"config": ["s3cret"]}, "expected a kubeconfig"),
        ({"config": CONFIG | {"users": []}}, "expected a kubeconfig"),
        ({"config": CONFIG | {"users": [{"name": "u", "user": {"token": ["s3cret"]}}]}}, "expected a kubeconfig"),
        ({"config": CONFIG | {"clusters": [{"name": "c", "cluster": {}}]}}, "names no server"),
        (
            {"config": CONFIG | {"users": [{"name": "u", "user": {"client-certificate": "a", "client-key": "b"}}]}},
            "key",
        ),
    ],
)
def test_bad_options_are_refused_with_the_cause(parse, options, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        parse(**options)
    assert "s3cret" not in str(refusal.value)
