"""Every command and option, in the words of `--help`."""

import re

import typer

from fairlog.cli.app import COMMANDS, build_app
from tools.reference.markdown import code, listed, prose, table

PYTHON_TYPE = re.compile(r" <(str|list\[str])>$")  # which Typer puts after an argument


def page():
    root = typer.main.get_command(build_app())
    context = typer.Context(root)
    commands = {name: _find(root, name) for name in COMMANDS}
    records = {name: _records(command, context) for name, command in commands.items()}
    shared = [record for record in records["jobs"] if record[0].startswith(("--log ", "--format "))]

    yield "# Command reference"
    yield "[Commands](../commands.md) shows them at work."
    yield " · ".join(f"[{name}](#{name.replace(' ', '-')})" for name in COMMANDS)
    yield "Before any command:"
    yield _options(_records(root, context))
    yield "After the commands that say so:"
    yield _options(shared)
    for name, command in commands.items():
        yield f"## {name}"
        yield code(" ".join(["fairlog", name, *command.collect_usage_pieces(context)]))
        yield prose(command.help)
        if own := [record for record in records[name] if record not in shared]:
            yield _options(own)
        if usual := [record[0].split()[0] for record in records[name] if record in shared]:
            yield f"Takes {listed(usual)}."


def _find(command, name):
    for word in name.split():
        command = command.commands[word]
    return command


def _records(command, context):
    return [record for parameter in command.params if (record := parameter.get_help_record(context))]


def _options(records):
    return table(
        ("Option", "Meaning"), [(code(PYTHON_TYPE.sub("", option)), prose(meaning)) for option, meaning in records]
    )
