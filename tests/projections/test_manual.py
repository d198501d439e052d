from pathlib import Path

from fairlog.projections import audits, schema

PAGE = Path(__file__).parents[2] / "docs/sql.md"


def test_no_file_is_left_out():
    assert {file.stem for file in schema.FOLDER.glob("*.sql")} == {*schema.VIEWS, "macros"}
    assert {file.stem for file in Path(audits.__file__).parent.glob("*.sql")} == set(audits.NAMES)


def test_the_manuals_queries_run(session):
    queries = [block.partition("```")[0] for block in PAGE.read_text().split("```sql\n")[1:]]
    assert queries
    assert all(session.run(query).num_rows for query in queries)
