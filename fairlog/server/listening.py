"""Where the server listens. Tokens must not cross a network in the clear."""

import ipaddress
import socket
import ssl
from pathlib import Path
from typing import NamedTuple

from fairlog.errors import BadInput

DEFAULT_PORT = 8080


class Listening(NamedTuple):
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False

    def check(self) -> None:
        try:
            address = ipaddress.ip_address(self._ip)
        except ValueError:
            raise BadInput("--host: expected an IP address, such as 127.0.0.1 or 0.0.0.0") from None
        if self.tls_key and not self.tls_cert:
            raise BadInput("--tls-key: give --tls-cert too")
        if self.tls_cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
            except OSError as error:
                words = "expected a PEM certificate, and its key without a password in that file or in --tls-key"
                raise BadInput(f"--tls-cert: {words} ({error.strerror})") from None
        elif not (address.is_loopback or self.behind_proxy):
            raise BadInput(
                f"--host: on {self.host} tokens would cross the network in the clear; "
                "give --tls-cert and --tls-key, or --behind-proxy if a proxy in front provides TLS"
            )

    def bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self._ip, self.port), family=family, backlog=2048)
        except OSError as error:
            raise BadInput(f"--port: cannot listen on {self.host}:{self.port}: {error.strerror}") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # which its connections inherit
        return listener

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        host = socket.gethostname() if ipaddress.ip_address(self._ip).is_unspecified else host
        return f"{'https' if self.tls_cert else 'http'}://{host}:{port}"

    @property
    def _ip(self) -> str:
        return "127.0.0.1" if self.host == "localhost" else self.host
