"""Who may call the server. Only a hash of each token is stored, in a private folder of this machine."""

import fcntl
import hashlib
import json
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fairlog.errors import BadInput, FairlogError
from fairlog.events.log import Log
from fairlog.executors.supervisor import server_folder
from fairlog.private_files import write_private
from fairlog.projections.manifest import stamp

ROLES = ("read", "submit", "admin")
_NAME = re.compile(r"[A-Za-z0-9_][\w.@-]{0,62}", re.ASCII)


class Token(NamedTuple):
    name: str
    role: str
    queues: Sequence[str]  # for `submit`: these, and those below them
    created_ms: int


class Tokens:
    """Any process may change them, and a running server sees that at its next request."""

    def __init__(self, log: Log) -> None:
        self.folder = server_folder(log.data_dir)
        self.first_file, self._file = self.folder / "token", self.folder / "tokens.json"
        self._loaded: tuple[str, dict[str, Token]] = "", {}

    def all(self) -> list[Token]:
        return list(self._by_hash().values())

    def find(self, secret: str) -> Token | None:
        return self._by_hash().get(_hash(secret))

    def create(self, name: str, role: str, queues: Sequence[str] = ()) -> str:
        """Returns the token itself, which is not kept."""
        if not _NAME.fullmatch(name) or name == "scheduler":
            raise BadInput("NAME: expected up to 63 letters, digits and _.@-, other than `scheduler`")
        if role not in ROLES:
            raise BadInput(f"--role: expected one of {', '.join(ROLES)}")
        if (role == "submit") != bool(queues):
            raise BadInput("--queue: a token with the role submit needs at least one, and the others take none")
        secret = f"fl_{secrets.token_urlsafe(32)}"
        with self._changing() as tokens:
            if any(each.name == name for each in tokens.values()):
                raise BadInput(f"there is a token named {name} already; revoke it, or choose another name")
            tokens[_hash(secret)] = Token(name, role, list(queues), time.time_ns() // 1_000_000)
        return secret

    def revoke(self, name: str) -> None:
        with self._changing() as tokens:
            if not (found := [key for key, each in tokens.items() if each.name == name]):
                raise BadInput(f"there is no token named {name}; `fairlog token list` lists them")
            del tokens[found[0]]

    def first(self, name: str) -> str | None:
        """The owner's token, made if there has never been any. None once it is revoked."""
        if not self._file.exists():
            write_private(self.first_file, self.create(name if _NAME.fullmatch(name) else "owner", "admin") + "\n")
        secret = self.first_file.read_text().strip() if self.first_file.exists() else ""
        return secret if self.find(secret) else None

    def _by_hash(self) -> dict[str, Token]:
        if (now := stamp(self._file)) != self._loaded[0]:
            self._loaded = now, self._read()
        return self._loaded[1]

    def _read(self) -> dict[str, Token]:
        try:
            return {key: Token(**fields) for key, fields in json.loads(self._file.read_bytes()).items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, AttributeError):
            raise FairlogError(f"cannot read {self._file}; delete it and create the tokens again") from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Token]]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield (tokens := self._read())
            write_private(self._file, json.dumps({key: each._asdict() for key, each in tokens.items()}, indent=1))


def _hash(secret: str) -> str:
    """A token is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
