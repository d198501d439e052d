"""What a pod runs: its command, environment, folder and image. Only executors read these."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault, Request
from fairlog.events.requests.fields import Line, Text, as_text
from fairlog.events.requests.pods import Pod

SECRET_SOURCES = (("from_file",), ("from_env",), ("key", "secret"))  # the keys of each kind of reference
EnvValue = str | dict[str, str]  # the value, or where an executor finds it

_VARIABLE = re.compile(r"[!-<>-~]{1,253}")
_UNUSABLE = re.compile("[\x00\ud800-\udfff]")
_REFERENCE_SCHEMA = {
    "type": "object",
    "properties": {key: {"type": "string"} for keys in SECRET_SOURCES for key in keys},
    "additionalProperties": False,
    "oneOf": [{"required": list(keys), "maxProperties": len(keys)} for keys in SECRET_SOURCES],
}


def _arguments(command: object) -> object:
    command = as_text(command)
    if isinstance(command, str):
        if not command.strip():
            raise ValueError("must not be empty")
        return "sh", "-c", command
    if not isinstance(command, list | tuple):
        raise ValueError("expected a list of arguments, or one line for the shell")
    if not command or command[0] == "":
        raise ValueError("must not be empty")
    return command


def _env_text(given: object, name: str) -> str:
    text = as_text(given)
    if not isinstance(text, str):
        raise Fault("expected text, {from_file: PATH}, {from_env: NAME} or {secret: NAME, key: KEY}", name)
    if len(text) > limits.TEXT_CHARS or _UNUSABLE.search(text):
        raise Fault(f"must be valid Unicode without NUL, of at most {limits.TEXT_CHARS} characters", name)
    return text


def _environment(given: object) -> dict[str, EnvValue]:
    """Checked by hand so that no message can hold any part of a value."""
    if not isinstance(given, dict) or len(given) > limits.LONG_LIST:
        raise ValueError(f"expected up to {limits.LONG_LIST} names and values, such as {{MODE: fast}}")
    env: dict[str, EnvValue] = {}
    for name, value in given.items():
        if not isinstance(name, str) or not _VARIABLE.fullmatch(name):
            raise ValueError("a name must be ASCII without spaces or `=`; write each variable as NAME: value")
        if value is None:  # the "name" may be what followed a comma in an unquoted value
            raise ValueError('a variable has no value; write "" for none, and quote a value that holds a comma')
        if isinstance(value, dict) and (keys := tuple(sorted(map(str, value)))) in SECRET_SOURCES:
            env[name] = {key: _env_text(value[key], name) for key in keys}
        else:
            env[name] = _env_text(value, name)
    return env


Command = Annotated[
    tuple[Text, ...],
    Field(max_length=limits.LONG_LIST),
    BeforeValidator(_arguments, json_schema_input_type=str | list[str]),
]
Environment = Annotated[
    dict[str, EnvValue],
    PlainValidator(_environment),
    WithJsonSchema(
        {
            "type": "object",
            "additionalProperties": {"anyOf": [{"type": ["string", "number", "boolean"]}, _REFERENCE_SCHEMA]},
        }
    ),
]


class Process(Request):
    command: Command = Field(
        (), description="A list of arguments, or one string for `sh -c`. A job needs this, `image` or `pod`."
    )
    env: Environment | None = Field(None, description="Variables, each a value or a reference to a secret.")
    workdir: Text = Field("", description="The folder to run in, on the node.")
    image: Line = Field("", description="A container image. The job waits for a node that runs images.")
    pod: Pod | None = Field(None, description="A Kubernetes pod template.")

    def process(self) -> dict[str, Any]:
        pod = self.pod and self.pod.manifest
        given = {"command": self.command, "env": self.env, "workdir": self.workdir, "image": self.image, "pod": pod}
        return {key: value for key, value in given.items() if value}
