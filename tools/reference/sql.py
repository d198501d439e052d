"""The audits and the views, from the comments in their SQL files."""

from fairlog.projections.audits import NAMES, find_audit
from fairlog.projections.audits.parameters import PARAMETERS
from fairlog.projections.columns import columns
from fairlog.projections.schema import views
from tools.reference.markdown import code, table


def page():
    yield "# SQL reference"
    yield "[SQL and audits](../sql.md) says how to run them."
    yield "## Audits"
    audits = [
        (code(audit.name), f"**{audit.question}** {audit.note}", ", ".join(audit.parameters))
        for audit in map(find_audit, NAMES)
    ]
    yield table(("Audit", "Question", "Parameters"), audits)
    yield table(("Parameter", "Meaning"), [(code(key), text) for key, text in PARAMETERS.items()])
    yield "## Views"
    described = columns()
    for view in views():
        yield f"### {view.name}"
        yield view.description
        yield table(("Column", "Type", "Meaning"), [(code(name), *rest) for name, *rest in described[view.name]])
