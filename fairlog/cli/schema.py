"""`fairlog schema`."""

import json
from enum import StrEnum
from typing import Annotated

import typer


class Topic(StrEnum):
    INBOX = "inbox"
    CONTROL = "control"


def schema(stream: Annotated[Topic | None, typer.Argument(help="Only this stream's events.")] = None) -> None:
    """Print the JSON Schema of raw events."""
    from fairlog.events.log import Stream
    from fairlog.events.requests.raw import json_schema

    print(json.dumps(json_schema(Stream(stream) if stream else None), indent=2))
