"""Writes immutable Parquet segments, the DuckDB file of views over them, and the manifest that names both.

Files get names that nobody else uses and count only once a manifest names them, so a writer may die at any moment.
"""

import os
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from fairlog.projections.manifest import DATABASE, MANIFEST, Manifest, Segment, stamp
from fairlog.projections.schema import definitions, latest, literal
from fairlog.projections.tables import JOB_TABLES, SERIES, VARIED

GRACE_S = 900  # for which a replaced segment stays, so that queries which name it can finish
MERGE_AT = 8  # segments
SETTLE_EVENTS = 500_000
FULL_ROWS = 500_000  # past which a segment does not grow


def append(manifest: Manifest, tables: dict[str, pa.Table]) -> Manifest:
    segments = list(manifest.segments)
    for table, new in tables.items():
        merged = _to_merge([each for each in segments if each.table == table], len(new))
        parts = [pq.ParquetFile(manifest.path(each.file)).read(use_threads=False) for each in merged]
        segments = [each for each in segments if each not in merged]
        segments.append(_write(manifest, table, pa.concat_tables([*parts, new])))
    stored = _commit(manifest, segments)
    carried = sum(each.rows for each in stored.segments_at(stored.cycle) if each.table.startswith("carried_"))
    return settle(stored) if stored.position - stored.settled_position >= max(SETTLE_EVENTS, carried) else stored


def settle(manifest: Manifest) -> Manifest:
    """Stores the views' rows that can no longer change, so that queries need not join or sort them again.

    Those views go on to read only the `recent` tables: the other rows, carried over, and later cycles.
    What was carried each time is kept, so that a past cycle is as quick to query as the last.
    """
    segments = list(manifest.segments)
    unsettled = tuple(each for each in manifest.segments if not each.table.startswith("settled_"))
    queries = {f"settled_{view}": f"FROM {view} WHERE job_number IN (FROM done)" for view in ("jobs", "leases")}
    queries |= {f"carried_{table}": f"FROM recent.{table} ANTI JOIN done USING (job)" for table in JOB_TABLES}
    for table, (view, key) in SERIES.items():
        queries[f"settled_{view}"] = f"FROM {view} WHERE until IS NOT NULL"
        queries[f"carried_{table}"] = latest(table, key)
    with _database() as connection:
        connection.execute(definitions(manifest._replace(segments=unsettled)))
        connection.execute(
            "CREATE TABLE done AS SELECT job FROM recent.job_changes "
            "WHERE state NOT IN ('pending', 'queued', 'running') "
            "EXCEPT SELECT job FROM recent.pod_leases ANTI JOIN recent.pod_ends USING (job, lease)"
        )
        for table, query in queries.items():
            file = _new_file(manifest, table)
            [(rows,)] = connection.execute(f"COPY ({query}) TO {literal(str(file))} (COMPRESSION zstd)").fetchall()
            segments.append(_segment(table, file, rows)._replace(settled_cycle=manifest.cycle))
    return _commit(manifest._replace(settled_position=manifest.position), segments)


def _commit(manifest: Manifest, segments: list[Segment]) -> Manifest:
    stored = manifest._replace(segments=tuple(segments), database="")
    stored.save()
    for replaced in set(manifest.segments) - set(segments):
        with suppress(FileNotFoundError):
            os.utime(manifest.path(replaced.file))  # starts its grace period
    return stored


def _to_merge(segments: list[Segment], rows: int) -> list[Segment]:
    """The last segments, if enough are small beside those after them. So a row is rewritten only a few times."""
    start = len(segments)
    while start and segments[start - 1].rows <= min(2 * rows, FULL_ROWS - rows):
        start -= 1
        rows += segments[start].rows
    return segments[start:] if len(segments) - start + 1 >= MERGE_AT else []


def _write(manifest: Manifest, table: str, rows: pa.Table) -> Segment:
    file = _new_file(manifest, table)
    repeating = [name for name in rows.column_names if name not in VARIED]
    with file.open("wb") as sink:
        pq.write_table(rows, sink, compression="zstd", row_group_size=122_880, use_dictionary=repeating)
    return _segment(table, file, len(rows))


def _new_file(manifest: Manifest, table: str) -> Path:
    return manifest.path(f"{table}-{uuid.uuid4().hex}.parquet")


def _segment(table: str, file: Path, rows: int) -> Segment:
    return Segment(table, file.name, rows, stamp(file), zlib.crc32(file.read_bytes()))


@contextmanager
def _database() -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(config={"threads": 1, "temp_directory": ""}) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except (duckdb.OperationalError, duckdb.FatalException) as error:  # a full disk can also fail a commit
        raise OSError(str(error)) from None


def publish(manifest: Manifest) -> Manifest:
    """Replaces the DuckDB file. A client that has the old one open keeps it."""
    draft, database = manifest.path(f"{uuid.uuid4().hex}.draft"), manifest.path(DATABASE)
    # Built elsewhere, because DuckDB cannot create a database under a folder with ? or a backslash in its name.
    with TemporaryDirectory(prefix="fairlog-") as folder, _database() as connection:
        built = Path(folder, DATABASE)
        connection.execute(f"ATTACH {literal(str(built))} AS fairlog (TYPE duckdb, BLOCK_SIZE 16384); USE fairlog")
        connection.execute(f"BEGIN; {definitions(manifest)}; COMMIT; CHECKPOINT")  # closing would hide its failure
        draft.write_bytes(built.read_bytes())
    manifest.path(f"{DATABASE}.wal").unlink(missing_ok=True)  # from a client that wrote to the old file
    draft.replace(database)
    published = manifest._replace(database=stamp(database))
    published.save()
    return published


def sweep(manifest: Manifest) -> None:
    """Deletes what was replaced, or left by a writer that died, once its grace period is over."""
    kept = {MANIFEST, DATABASE, *(each.file for each in manifest.segments)}
    for file in Path(manifest.folder).iterdir():
        with suppress(FileNotFoundError):
            is_unused = file.name not in kept and file.suffix in (".parquet", ".draft", ".wal")
            if is_unused and file.stat().st_mtime < time.time() - GRACE_S:
                file.unlink()
