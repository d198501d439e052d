"""Reaches an API server as kubectl would. lightkube reads the kubeconfig, and this adds what it leaves out."""

import json
import os
import ssl
import subprocess
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config.client_adapter import BearerTokenFileAuth, ConnectionParams, ExecAuth
from lightkube.config.kubeconfig import PROXY_CONF

from fairlog.errors import BadInput
from fairlog.ingester.files import load_documents

TIMEOUT_S = 30


class Connection(NamedTuple):
    context: str  # its name
    settings: dict[str, Any]  # of an httpx client


def find_kubeconfig(given: str | None) -> str:
    """Where kubectl would look. Empty inside a cluster, if there is no file."""
    listed = [given] if given else list(filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep)))
    if len(listed) > 1:
        raise BadInput("KUBECONFIG lists several files; name one with --kubeconfig")
    file = Path(listed[0] if listed else "~/.kube/config").expanduser().absolute()
    return "" if not listed and not file.exists() and "KUBERNETES_SERVICE_HOST" in os.environ else str(file)


def connection_to(kubeconfig: str, context: str) -> Connection:
    """Opens nothing yet. Raises BadInput, whose message holds nothing of a secret."""
    place = kubeconfig or "the pod's service account"
    try:
        written = load_documents(kubeconfig)[0].data if kubeconfig else {"clusters": ()}
        config = KubeConfig.from_dict(written, kubeconfig) if kubeconfig else KubeConfig.from_service_account()
        chosen = config.get(context or None)
        if not chosen or not chosen.user:
            raise ConfigError("the context names no user")
        if chosen.cluster.server == PROXY_CONF.cluster.server:  # lightkube's guess, when none is given
            raise ConfigError("the context's cluster names no server of its own")
        clusters = {each["name"]: each["cluster"] for each in written["clusters"]}
        return Connection(chosen.context_name, _settings(chosen, clusters.get(chosen.context.cluster, {})))
    except ConfigError as error:
        raise BadInput(f"{place}: {error}") from None
    except (OSError, ssl.SSLError) as error:
        raise BadInput(f"{place}: a certificate or key cannot be read: {error.strerror}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInput(f"{place}: expected a kubeconfig, whose context names one of its clusters and users") from None


def _settings(chosen: SingleConfig, cluster: dict[str, Any]) -> dict[str, Any]:
    assert chosen.user
    settings: dict[str, Any] = ConnectionParams(httpx2.Timeout(TIMEOUT_S)).httpx_params(chosen)
    settings["verify"].verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse many clusters' authorities
    if chosen.user.token_file:
        settings["auth"] = BearerTokenFileAuth(str(chosen.abs_file(chosen.user.token_file)))
    elif isinstance(settings["auth"], ExecAuth):
        settings["auth"] = _Plugin(chosen)
    if proxy := cluster.get("proxy-url"):
        settings["proxy"] = httpx2.Proxy(proxy)
    if name := cluster.get("tls-server-name"):
        settings["event_hooks"] = {"request": [lambda request: request.extensions.update(sni_hostname=name)]}
    return settings


class _Plugin(httpx2.Auth):
    """A token from the user's `exec` program, which runs again when the server refuses the last one."""

    def __init__(self, chosen: SingleConfig) -> None:
        assert chosen.user and chosen.user.exec
        plugin = chosen.user.exec
        program = str(chosen.abs_file(plugin.command)) if os.sep in plugin.command else plugin.command
        self._command = [program, *(plugin.args or ())]
        request = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {"interactive": False}}
        self._variables = {each.name: each.value for each in plugin.env or ()}
        self._variables["KUBERNETES_EXEC_INFO"] = json.dumps(request)
        self._lock, self._header = threading.Lock(), ""

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        request.headers["Authorization"] = sent = self._header_other_than("")
        if (yield request).status_code == httpx2.codes.UNAUTHORIZED:
            request.headers["Authorization"] = self._header_other_than(sent)
            yield request

    def _header_other_than(self, refused: str) -> str:
        with self._lock:
            if self._header == refused:
                self._header = f"Bearer {self._new_token()}"
            return self._header

    def _new_token(self) -> str:
        program, variables = self._command[0], os.environ | self._variables
        try:
            done = subprocess.run(self._command, input=b"", capture_output=True, env=variables, timeout=TIMEOUT_S)
            if done.returncode:
                raise ConfigError(f"{program} failed: {done.stderr.decode(errors='replace').strip()}")
            return str(json.loads(done.stdout)["status"]["token"])
        except subprocess.TimeoutExpired:
            raise ConfigError(f"{program} gave no token in {TIMEOUT_S} s") from None
        except (KeyError, TypeError, ValueError):
            raise ConfigError(f"{program} gave no token; one that gives a certificate is not supported") from None
