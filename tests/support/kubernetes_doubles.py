"""Stand-ins for what does not run in tests: a kubelet, and a troubled path to the API server. Both on loopback."""

import json
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx2


@contextmanager
def _serving(server, answer):
    """Yields the port of an HTTPS server with `server`'s certificate, which calls `answer(request)`."""

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            with suppress(OSError, httpx2.HTTPError):
                super().handle()

        def begin(self, code, **headers):
            self.send_response(code)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()

        def log_message(self, *_):
            pass

        def do_GET(self):
            answer(self)

        do_POST = do_DELETE = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.certificate, server.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.socket = context.wrap_socket(http.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield http.server_port
        finally:
            http.shutdown()


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def _path(pod):
    return f"api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Kubelet:
    """Runs nothing. It moves a pod's status when a test says so, and serves what a test says the pod wrote."""

    def __init__(self, server):
        self._server = server
        self._lines = {}

    def start(self, pod):
        self._move(pod, "Running", {"running": {}})

    def wait(self, pod, reason, message=""):
        self._move(pod, "Pending", {"waiting": {"reason": reason, "message": message}})

    def finish(self, pod, code=0, why=None, **status):
        ended = {"exitCode": code, "reason": why or ("Error" if code else "Completed"), "finishedAt": _now()}
        self._move(pod, "Failed" if code else "Succeeded", {"terminated": ended}, **status)

    def remove(self, pod):
        """The last step of a deletion."""
        self._server.admin.request("DELETE", _path(pod), json={"gracePeriodSeconds": 0})

    def write(self, pod, line):
        lines = self._lines.setdefault(pod["metadata"]["name"], [])
        stamp, begun = lines.pop() if lines and not lines[-1][1].endswith(b"\n") else (_now(), b"")
        lines.append((stamp, begun + line))

    @contextmanager
    def serving_output(self):
        """Yields the status by which a node leads the API server here."""
        with _serving(self._server, self._answer) as port:
            addresses = [{"type": "InternalIP", "address": "127.0.0.1"}]
            yield {"addresses": addresses, "daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}

    def _answer(self, request):
        url = urlsplit(request.path)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        request.begin(200, Content_Type="text/plain")
        for stamp, line in self._lines.get(url.path.split("/")[3], ()):
            if stamp[:19] >= query.get("sinceTime", "")[:19]:
                request.wfile.write(f"{stamp} ".encode() * ("timestamps" in query) + line)

    def _move(self, pod, phase, state, **status):
        blank = {"ready": False, "restartCount": 0, "image": "", "imageID": ""}
        containers = [{"name": each["name"], "state": state, **blank} for each in pod["spec"]["containers"]]
        self._server.patch(
            f"{_path(pod)}/status", {"status": {"phase": phase, "containerStatuses": containers, **status}}
        )


class Proxy:
    """Passes the executor's calls on, and misbehaves when told to."""

    def __init__(self, server):
        self._server, self._stack = server, ExitStack()
        self.creations = []  # what to do with the next ones: "throttle", or "swallow" the answer
        self.blind = False  # watches show nothing
        self.expired = 0  # each rise ends the open watches with 410 at their next event

    def __enter__(self):
        self._client = self._stack.enter_context(self._server.client(self._server.token))
        port = self._stack.enter_context(_serving(self._server, self._answer))
        self.kubeconfig = self._server.write_kubeconfig("proxy", "unused", f"https://127.0.0.1:{port}")
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _answer(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        trouble = self.creations.pop(0) if request.command == "POST" and self.creations else None
        if trouble == "throttle":
            request.begin(429, Retry_After="0")
            return
        expired, headers = self.expired, {"Content-Type": "application/json"}
        with self._client.stream(request.command, request.path, content=body, headers=headers) as response:
            if trouble == "swallow":
                return
            request.begin(response.status_code)
            if "watch=" not in request.path:
                request.wfile.write(response.read())
                return
            for line in response.iter_lines():
                if self.expired != expired:
                    gone = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}
                    request.wfile.write(json.dumps(gone).encode() + b"\n")
                    return
                if not self.blind:
                    request.wfile.write(line.encode() + b"\n")
