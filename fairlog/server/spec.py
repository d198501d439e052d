"""The OpenAPI document. Request bodies are described by the same models that check them."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from fairlog.events.requests.raw import RAW_EVENTS, json_schema
from fairlog.server.bodies import described

_SCHEMAS = "#/components/schemas/"


def body_of(type: str, *, many: bool = False) -> dict[str, Any]:
    """For a route that takes events of one type, without their `type` and `sender`; or with none, any raw event."""
    one = {"$ref": _SCHEMAS + (RAW_EVENTS[type].__name__.removeprefix("Raw") if type else "Event")}
    return described({"anyOf": [one, {"type": "array", "items": one}]} if many else one)


def document(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    schemas = json.loads(json.dumps(json_schema()["$defs"]).replace("#/$defs/", _SCHEMAS))
    for name in ("RawJobSubmitted", "RawJobCancelled", "RawJobReprioritized", "RawConfigured"):
        raw, title = schemas[name], name.removeprefix("Raw")
        keys = {key: each for key, each in raw["properties"].items() if key not in ("type", "version", "sender")}
        schemas[title] = raw | {
            "title": title,
            "properties": keys,
            "required": [k for k in raw["required"] if k in keys],
        }
    spec["components"]["schemas"] |= schemas
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return spec | {"security": [{"token": []}]}
