"""The table of commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

# Command -> "module:function" under fairlog.cli, in the order of --help. Two words make a command of a group.
COMMANDS: dict[str, str] = {
    # Running fairlog
    "demo": "demo:demo",
    "up": "up:up",
    "run ingester": "services:ingester",
    "run scheduler": "services:scheduler",
    "run projector": "services:projector",
    "run executor": "services:executor",
    "run server": "server:server",
    "token create": "server:create",
    "token list": "server:list_tokens",
    "token revoke": "server:revoke",
    "status": "operate:status",
    "copy": "operate:copy",
    "set-aside": "set_aside:set_aside",
    # Jobs
    "submit": "submit:submit",
    "jobs": "jobs:jobs",
    "watch": "watch:watch",
    "logs": "logs:logs",
    "cancel": "changes:cancel",
    "reprioritize": "changes:reprioritize",
    "publish": "changes:publish",
    "schema": "schema:schema",
    # The cluster
    "apply": "changes:apply",
    "queues": "cluster:queues",
    "nodes": "cluster:nodes",
    "cordon": "changes:cordon",
    "uncordon": "changes:uncordon",
    "drain": "changes:drain",
    # History
    "explain": "explain:explain",
    "sql": "sql:sql",
    "audit": "sql:audit",
    "replay verify": "verify:verify",
    "replay check": "check:check",
    "replay show": "show:show",
    "replay whatif": "whatif:whatif",
    "replay bisect": "bisect:bisect",
    "replay export": "export:export",
    # Simulation
    "simulate": "simulate:simulate",
    "scenario": "scenario:scenario",
}

GROUPS = {
    "run": "Run one service.",
    "token": "Say who may call the server that runs on this machine.",
    "replay": "Verify, inspect and re-run recorded history.",
}


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Loads only the command that `arguments` begin with, or all of them if they begin with none."""
    app = _group("A batch and GPU scheduler on an event log: any past decision can be explained and re-run.")
    app.callback()(_root)
    groups: dict[str, typer.Typer] = {}
    named = [command for command in COMMANDS if command.split() == list(arguments[: len(command.split())])]
    for command in named or COMMANDS:
        group, _, name = command.rpartition(" ")
        if group and group not in groups:
            groups[group] = _group(GROUPS[group])
            app.add_typer(groups[group], name=group)
        module, function = COMMANDS[command].split(":")
        groups.get(group, app).command(name)(getattr(import_module(f"fairlog.cli.{module}"), function))
    return app


def _group(summary: str) -> typer.Typer:
    # Rich's help takes longer to import than all the rest, and its tracebacks would show local values.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fairlog {version('fairlog')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
