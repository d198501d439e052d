"""Reads a request's body as JSON, whatever type it claims, with the limits and the wording of a file."""

from typing import Any, TypeVar

from anyio import to_thread
from fastapi import Depends, Request
from pydantic import BaseModel

from fairlog.errors import BadInput
from fairlog.events.requests import limits
from fairlog.ingester.files import Document
from fairlog.ingester.syntax import BadSyntax, parse_json

M = TypeVar("M", bound=BaseModel)


def document_of(body: bytes) -> Document:
    """Always wrapped: bare text would be taken for the name of a file on this machine."""
    try:
        return Document(parse_json(body.decode("utf-8-sig") or "{}"))
    except BadSyntax as error:
        raise BadInput(f"body: {error.with_line()}") from None
    except UnicodeDecodeError as error:
        raise BadInput(f"body: expected JSON in UTF-8 ({error})") from None


def parsed(model: type[M]) -> Any:
    """A dependency that gives the body as this model."""

    def parse(body: bytes) -> M:
        document = document_of(body)
        level = [document.data]
        for _ in range(limits.NESTING):  # anything deeper could not be passed to another process
            holders = (each for each in level if isinstance(each, dict | list))
            level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
        if level:
            raise BadInput("body: nested too deeply")
        return document.parse(model)

    async def receive(request: Request) -> M:
        return await to_thread.run_sync(parse, await request.body())

    return Depends(receive)


def described(schema: dict[str, Any]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
