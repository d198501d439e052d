"""A real etcd, kube-apiserver and kube-scheduler on loopback. Nothing here reads the machine's own credentials."""

import json
import os
import ssl
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import yaml
from platformdirs import user_cache_path

from tests.support.tools import eventually, free_ports, require

PREFIX = user_cache_path("fairlog-tests") / "kubernetes"
INSTALL = f"micromamba create --yes --prefix {PREFIX} --channel conda-forge kubernetes-server etcd"
DEPLOY = Path(__file__).parents[2] / "deploy" / "kubernetes"
MERGE = {"Content-Type": "application/merge-patch+json"}


def program(name):
    return str(PREFIX / "bin" / name) if (PREFIX / "bin" / name).exists() else require(name, INSTALL)


@contextmanager
def running(command, output):
    # A server that saw these would take the cluster around it for its own.
    env = {name: value for name, value in os.environ.items() if not name.startswith("KUBE")}
    with output.open("a") as file:
        # Linux shares a busy CPU by session, and fairlog's services, which are timed against these, each have one.
        process = subprocess.Popen(command, stdout=file, stderr=file, env=env, start_new_session=True)
    # Its input closes if the test run is killed, so no server outlives the run.
    watchdog = subprocess.Popen(["sh", "-c", f"read _; kill -9 {process.pid}"], stdin=subprocess.PIPE)
    try:
        yield process
    finally:
        for each in (watchdog, process):
            each.kill()
            each.communicate()


class ApiServer:
    """`admin` may do anything. `kubeconfig` is the executor's, with only the roles in deploy/kubernetes."""

    def __init__(self, folder, flags=()):
        self.folder, self._flags = folder, flags
        self._ports = free_ports(3)
        self.url = f"https://127.0.0.1:{self._ports[0]}"
        self.certificate, self.key = folder / "apiserver.crt", folder / "apiserver.key"
        self._token = uuid.uuid4().hex
        self._stack, self._server = ExitStack(), ExitStack()

    def __enter__(self):
        with self._stack:
            self._stack.enter_context(self._server)
            self._prepare()
            self.start()
            self._install()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _prepare(self):
        program("kube-apiserver")
        self.folder.mkdir(parents=True, exist_ok=True)
        openssl = [require("openssl", "install OpenSSL"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run([*openssl, *subject, *files], check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        client, peer = (f"http://127.0.0.1:{port}" for port in self._ports[1:])
        etcd = [
            *(program("etcd"), f"--data-dir={self.folder / 'etcd'}", "--unsafe-no-fsync"),
            *(f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"),
            *(f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"),
        ]
        self._stack.enter_context(running(etcd, self.folder / "etcd.txt"))
        self.admin = self._stack.enter_context(self.client(self._token))

    def client(self, token):
        trust = ssl.create_default_context(cafile=self.certificate)
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, verify=trust, headers=headers, trust_env=False, timeout=60)

    def start(self):
        command = [
            *(program("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{self._ports[1]}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self._ports[0]}"),
            *(f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}"),
            *(f"--token-auth-file={self.folder / 'tokens.csv'}", "--authorization-mode=RBAC"),
            *(f"--service-account-key-file={self.key}", f"--service-account-signing-key-file={self.key}"),
            *(f"--service-account-issuer={self.url}", "--service-cluster-ip-range=10.0.0.0/24"),
            *("--endpoint-reconciler-type=none", "--kubelet-preferred-address-types=InternalIP"),
            # No controller runs that would lift the taint of a new node.
            *("--disable-admission-plugins=TaintNodesByCondition", "--allow-privileged", *self._flags),
        ]
        process = self._server.enter_context(running(command, output := self.folder / "apiserver.txt"))

        def ready():
            assert process.poll() is None, output.read_text()[-4000:]
            with suppress(httpx2.TransportError):
                return self.admin.get("readyz").is_success

        eventually(ready, 120)

    def kill(self):
        """Only the API server. Its etcd keeps the objects for the next `start`."""
        self._server.close()

    def _install(self):
        eventually(lambda: self.admin.get("api/v1/namespaces/kube-system").is_success)
        self.apply(DEPLOY / "executor.yaml")
        self.token = self.post("api/v1/namespaces/fairlog/serviceaccounts/fairlog-executor/token", {})["status"][
            "token"
        ]
        self.kubeconfig = self.write_kubeconfig("executor", self.token)

    def write_kubeconfig(self, name, token, url=None):
        cluster = {"server": url or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (file := self.folder / f"{name}.kubeconfig").write_text(yaml.safe_dump(config))
        return file

    def apply(self, file, namespace=""):
        for each in yaml.safe_load_all(file.read_text()):
            group = "api/v1" if each["apiVersion"] == "v1" else f"apis/{each['apiVersion']}"
            within = each["metadata"].get("namespace", namespace)
            self.post(f"{group}{within and f'/namespaces/{within}'}/{each['kind'].lower()}s", each)

    def call(self, method, path, body=None, **options):
        response = self.admin.request(method, path, json=body, **options)
        assert response.is_success, response.text
        return response.json()

    def post(self, path, body):
        return self.call("POST", path, body, params={"fieldValidation": "Strict"})

    def patch(self, path, body):
        return self.call("PATCH", path, body, headers=MERGE)

    def items(self, path):
        return {each["metadata"]["name"]: each for each in self.call("GET", path)["items"]}

    def add_namespace(self, name=None, *, served=True):
        name = name or f"team-{uuid.uuid4().hex[:8]}"
        if name != "default":
            self.post("api/v1/namespaces", {"metadata": {"name": name}})
        self.post(f"api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        if served:
            self.apply(DEPLOY / "namespace.yaml", name)
            with self.client(self.token) as executor:
                eventually(lambda: executor.get(f"api/v1/namespaces/{name}/services").is_success)
        return name

    def add_node(self, name, labels=None, spec=None, status=None, **resources):
        resources = {"cpu": "4", "memory": "16Gi", "pods": "110"} | {k: str(v) for k, v in resources.items()}
        ready = [{"type": "Ready", "status": "True"}]
        status = {"capacity": resources, "allocatable": resources, "conditions": ready, **(status or {})}
        self.post("api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})

    def add_pod(self, namespace, name, cpu="1", labels=None, **spec):
        containers = [{"name": "main", "image": "theirs", "resources": {"requests": {"cpu": cpu}}}]
        pod = {"metadata": {"name": name, "labels": labels}, "spec": {"containers": containers, **spec}}
        return self.post(f"api/v1/namespaces/{namespace}/pods", pod)

    def pods(self, namespace):
        return self.items(f"api/v1/namespaces/{namespace}/pods")

    def empty(self):
        """Removes every node and pod."""
        for namespace in {pod["metadata"]["namespace"] for pod in self.call("GET", "api/v1/pods")["items"]}:
            self.call("DELETE", f"api/v1/namespaces/{namespace}/pods", {"gracePeriodSeconds": 0})
        self.call("DELETE", "api/v1/nodes")

    @contextmanager
    def scheduler(self):
        """With its client's rate limit out of the way."""
        connection = {"kubeconfig": str(self.write_kubeconfig("admin", self._token)), "qps": 5000, "burst": 5000}
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": connection,
        }
        (file := self.folder / "scheduler.json").write_text(json.dumps(config))
        with running([program("kube-scheduler"), "--secure-port=0", f"--config={file}"], self.folder / "scheduler.txt"):
            yield
