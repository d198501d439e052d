"""TLS and SASL, set once for both Kafka clients. Messages name the setting at fault, never its value."""

import os
import ssl
from pathlib import Path

from fairlog.errors import BadInput

FILE_VARIABLE = "FAIRLOG_KAFKA_CONFIG"
CHOICES = {
    "security.protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "sasl.mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
}
SASL_KEYS = ("sasl.mechanism", "sasl.username", "sasl.password")
TLS_FILES = ("ssl.ca.location", "ssl.certificate.location", "ssl.key.location")
KEYS = ("security.protocol", *SASL_KEYS, *TLS_FILES, "ssl.key.password")
FILE_BYTES = 64_000

Security = dict[str, str]  # under librdkafka's names


def variable(key: str) -> str:
    return "FAIRLOG_KAFKA_" + key.upper().replace(".", "_")


def load_security() -> Security:
    """What the file says, overridden by the environment."""
    found = _read_file(Path(file).expanduser()) if (file := os.environ.get(FILE_VARIABLE)) else {}
    found |= {key: value for key in KEYS if (value := os.environ.get(variable(key)))}
    for key in CHOICES.keys() & found.keys():
        found[key] = found[key].upper()
        if found[key] not in CHOICES[key]:
            raise _wrong(key, f"expected one of {', '.join(CHOICES[key])}")
    protocol = found.setdefault("security.protocol", "PLAINTEXT")
    for key in SASL_KEYS:
        if "SASL" in protocol and not found.get(key):
            raise _wrong(key, "needed for SASL")
    for key in found:
        # Ignoring these would leave in the clear a connection that was meant to be protected.
        if (family := key.partition(".")[0].upper()) != "SECURITY" and family not in protocol:
            raise _wrong(key, f"it is set, but security.protocol does not use {family}")
        if key in TLS_FILES and not os.access(found[key], os.R_OK):
            raise _wrong(key, "that file cannot be read")
    return found


def tls_context(security: Security) -> ssl.SSLContext | None:
    """The same settings for a client that uses Python's own TLS."""
    if "SSL" not in security["security.protocol"]:
        return None
    context = ssl.create_default_context(cafile=security.get("ssl.ca.location"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse authorities that the other client takes
    if certificate := security.get("ssl.certificate.location"):
        context.load_cert_chain(certificate, security.get("ssl.key.location"), security.get("ssl.key.password", ""))
    return context


def _wrong(key: str, cause: str) -> BadInput:
    return BadInput(f"Kafka setting {key} ({variable(key)}): {cause}")


def _read_file(path: Path) -> Security:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{FILE_VARIABLE}: cannot read that file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text") from None
    if len(text) > FILE_BYTES:
        raise BadInput(f"{path}: over {FILE_BYTES:,} characters")
    found: Security = {}
    for number, line in enumerate(text.split("\n"), 1):
        key, equals, value = (part.strip() for part in line.partition("="))
        if key.startswith("#") or not line.strip():
            continue
        if not equals or key not in KEYS:
            raise BadInput(f"{path}, line {number}: expected KEY=VALUE, with one of {', '.join(KEYS)}")
        if key in found:
            raise BadInput(f"{path}, line {number}: {key} is set twice")
        found[key] = value
    if not found:
        raise BadInput(f"{path}: it holds no setting")
    return found
