"""`run server` and `token`."""

import logging
import threading
from pathlib import Path
from typing import Annotated

import typer

from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import moment, print_rows, say
from fairlog.cli.services import SupervisedOption, run_service
from fairlog.events.address import open_log
from fairlog.events.log import Log

HostOption = Annotated[
    str, typer.Option("--host", metavar="IP", help="Where to listen. Beyond loopback it needs TLS or --behind-proxy.")
]
CertOption = Annotated[Path | None, typer.Option("--tls-cert", metavar="FILE", help="A PEM certificate chain.")]
KeyOption = Annotated[Path | None, typer.Option("--tls-key", metavar="FILE", help="Its private key.")]
ProxyOption = Annotated[bool, typer.Option("--behind-proxy", help="A proxy in front of the server provides TLS.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The sender of all that is done with the token.")]
LOOPBACK = "127.0.0.1"


def server(
    port: Annotated[int, typer.Option("--port", min=0, max=65_535, metavar="N", help="0 is any free one.")] = 8080,
    host: HostOption = LOOPBACK,
    tls_cert: CertOption = None,
    tls_key: KeyOption = None,
    behind_proxy: ProxyOption = False,
    log: LogOption = None,
    supervised: SupervisedOption = False,
) -> None:
    """Serve the HTTP API and the console."""
    from fairlog.server.listening import Listening

    listening = Listening(host, port, tls_cert, tls_key, behind_proxy)
    listening.check()
    from fairlog.ingester.submission import os_user
    from fairlog.server.service import serve
    from fairlog.server.tokens import Tokens

    def serve_and_greet(opened: Log, stop: threading.Event) -> None:
        tokens = Tokens(opened)

        def greet(url: str) -> None:
            # A service's output is often collected, so only `up` shows a token.
            if supervised and (secret := tokens.first(os_user())):
                say(f"Sign in at {url}/#token={secret}\nThe token is kept in {tokens.first_file}")
            elif supervised or not tokens.all():
                logging.getLogger(__name__).info(f"`fairlog token create NAME --role admin` makes a token for {url}")

        serve(opened, stop, listening, greet)

    run_service("server", serve_and_greet, log, supervised)


def create(
    name: NameArgument,
    role: Annotated[str, typer.Option("--role", metavar="ROLE", help="read, submit or admin.")],
    queues: Annotated[
        list[str] | None,
        typer.Option("--queue", "-q", metavar="NAME", help="For submit: a queue, with those below it."),
    ] = None,
    log: LogOption = None,
) -> None:
    """Make a token, and print it this once."""
    from fairlog.executors.local.account import account_of
    from fairlog.ingester.submission import os_user
    from fairlog.server.tokens import Tokens

    with open_log(log) as opened:
        print(Tokens(opened).create(name, role, [each for given in queues or () for each in given.split(",") if each]))
    if role != "read":
        account = account_of(name, drop_root=role == "submit")
        say(f"an executor that you start on this machine runs its jobs as {account.name if account else os_user()}")


def list_tokens(log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """List the tokens' names and roles."""
    from fairlog.server.tokens import Tokens

    with open_log(log) as opened:
        rows = [(each.name, each.role, ",".join(each.queues), moment(each.created_ms)) for each in Tokens(opened).all()]
    print_rows(("name", "role", "queues", "created_at"), rows, format)


def revoke(name: NameArgument, log: LogOption = None) -> None:
    """End a token at once."""
    from fairlog.server.tokens import Tokens

    with open_log(log) as opened:
        Tokens(opened).revoke(name)
    say(f"the token {name} is revoked")
