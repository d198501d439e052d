"""SQL and audits."""

from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from fairlog.errors import BadInput
from fairlog.events.requests.base import Request
from fairlog.projections import audits
from fairlog.projections.audits.parameters import PARAMETERS
from fairlog.projections.schema import views as all_views
from fairlog.server.backend import Caller, Moment, When
from fairlog.server.bodies import described, parsed
from fairlog.server.replies import MEDIA_TYPES, TableFormat, reply, table_reply

router = APIRouter(tags=["sql"])
Limit = Annotated[int, Query(ge=1, le=100_000, description="Rows of a `table`. A file has them all.")]
TABLE: dict[int | str, dict[str, Any]] = {200: {"content": {each: {} for each in MEDIA_TYPES.values()}}}
_AUDIT_PARAMETERS = [
    {"name": name, "in": "query", "description": meaning, "schema": {"type": "string"}}
    for name, meaning in PARAMETERS.items()
    if name != "at"
]


class Select(Request):
    query: str
    parameters: dict[str, Any] | list[Any] | None = None


@router.post("/sql", openapi_extra=described(Select.model_json_schema()), responses=TABLE)
async def sql(
    call: Caller,
    when: Moment,
    body: Annotated[Select, parsed(Select)],
    format: TableFormat = "table",
    limit: Limit = 1_000,
) -> Response:
    """One SELECT over the views."""

    def work() -> Response:
        with call.views(when) as views:
            try:
                table = views.table(body.query, body.parameters)
            except BadInput as error:
                raise BadInput(f"query: {error}") from None
        return table_reply(table, format, limit, "query", cycle=views.cycle)

    return await call.run("sql", work)


@router.get("/sql/schema")
async def schema(call: Caller) -> Response:
    """Every view, with its columns."""
    return reply(await call.run("pages", _schema))


@cache
def _schema() -> dict[str, Any]:
    from fairlog.projections.columns import columns  # which loads DuckDB

    keys = ("name", "type", "description")
    described = {view: [dict(zip(keys, each, strict=True)) for each in found] for view, found in columns().items()}
    return {
        "views": [{"name": v.name, "description": v.description, "columns": described[v.name]} for v in all_views()]
    }


@router.get("/audits")
async def list_audits() -> Response:
    """The ready-made questions."""
    return reply({"audits": [audits.find_audit(name)._asdict() for name in audits.NAMES], "parameters": PARAMETERS})


@router.get("/audits/{name}", responses=TABLE, openapi_extra={"parameters": _AUDIT_PARAMETERS})
async def run_audit(
    call: Caller, when: Moment, name: str, format: TableFormat = "table", limit: Limit = 1_000
) -> Response:
    """One audit. If it has a parameter `at`, that is what `at` sets."""
    own = ("cycle", "format", "limit", *(() if "at" in audits.find_audit(name).parameters else ("at",)))
    given = {key: value for key, value in call.request.query_params.items() if value and key not in own}
    moment = When(when.cycle) if "at" in given else when

    def work() -> Response:
        with call.views(moment) as views:
            query = audits.audit_sql(views.session, name, None if moment == When() else views.time_ms, **given)
            table = views.table(query)
        return table_reply(table, format, limit, name, cycle=views.cycle, sql=query)

    return await call.run("sql", work)
