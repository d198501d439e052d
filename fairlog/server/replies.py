"""Replies and errors as JSON, and tables as files."""

import io
import json
import re
from typing import Any, Literal

import orjson
import pyarrow
import pyarrow.parquet
from fastapi import Response
from pydantic import BaseModel

from fairlog.errors import BadInput, FairlogError
from fairlog.projections.lookup import UnknownJob
from fairlog.rows import plain, rows_of, write_csv, write_json

TableFormat = Literal["table", "csv", "json", "parquet", "arrow"]
MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}
TABLE_BYTES = 256_000_000
TEXT_ROWS = 1_000_000
_FIELD = re.compile(r"(?:change(?:, line \d+)?: )?(?:--)?([\w./\[\]-]+)(?:, line \d+)?: ")
_UNNAMED = {"is no cycle": "cycle", "the time": "at", "before the first cycle": "at", "no job has": "job"}


class Error(BaseModel):
    error: str
    field: str | None


class Refused(FairlogError):
    """A request that is turned away with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=plain, option=orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:  # a number beyond 64 bits, or text that is not Unicode
        return json.dumps(plain(value)).encode()


def reply(value: Any, status: int = 200) -> Response:
    return Response(value if isinstance(value, bytes) else encode(value), status, media_type="application/json")


def error_reply(error: FairlogError) -> Response:
    """Messages begin with the field at fault, if there is one."""
    status = 404 if isinstance(error, UnknownJob) else 400 if isinstance(error, BadInput) else 503
    status = error.status if isinstance(error, Refused) else status
    field = _FIELD.match(str(error))
    named = next((name for words, name in _UNNAMED.items() if words in str(error)), None)
    response = reply({"error": str(error), "field": field[1].replace("JOB", "job") if field else named}, status)
    response.headers.update({401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status, {}))
    return response


def table_reply(table: pyarrow.Table, format: TableFormat, limit: int, name: str, **more: Any) -> Response:
    shown = table.slice(0, limit) if format == "table" else table
    if shown.nbytes > TABLE_BYTES or (format in ("csv", "json") and len(shown) > TEXT_ROWS):
        bound = f"{TABLE_BYTES // 1_000_000} MB, and {TEXT_ROWS:,} rows as CSV or JSON"
        raise BadInput(f"query: the result is too large; the limit is {bound}")
    try:
        if format == "table":
            columns = [{"name": field.name, "type": str(field.type)} for field in table.schema]
            return reply({**more, "columns": columns, "rows": list(rows_of(shown)), "total": len(table)})
        headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
        return Response(_file(table, format), headers=headers, media_type=MEDIA_TYPES[format])
    except (OverflowError, ValueError, pyarrow.ArrowException) as error:
        raise BadInput(
            f"query: the result holds a value that cannot be written; cast it to VARCHAR ({error})"
        ) from None


def _file(table: pyarrow.Table, format: TableFormat) -> bytes:
    if format in ("csv", "json"):
        text = io.StringIO()
        (write_csv if format == "csv" else write_json)(table.column_names, rows_of(table), text)
        return text.getvalue().encode()
    sink = io.BytesIO()
    if format == "parquet":
        pyarrow.parquet.write_table(table, sink)
    else:
        with pyarrow.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()
