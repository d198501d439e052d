"""The rows that are not yet stored: tuples at first, and soon Arrow's columns."""

from functools import cache

import pyarrow as pa

from fairlog.projections.tables import TABLES

MEMORY = pa.system_memory_pool()  # Arrow's own takes far more fresh pages, which the kernel must clear
_ARROW_TYPES = {
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("ms"),
    "VARCHAR": pa.string(),
    "VARCHAR[]": pa.list_(pa.field("element", pa.string())),
}


@cache
def _row_type(table: str) -> pa.DataType:
    return pa.struct([(name, _ARROW_TYPES[kind]) for name, kind in TABLES[table].items()])


class Rows:
    def __init__(self) -> None:
        self.new: dict[str, list[tuple[object, ...]]] = {table: [] for table in TABLES}
        self._packed: dict[str, list[pa.RecordBatch]] = {}

    def pack(self) -> None:
        """Call it often: tuples take far more memory than columns, and are slow to convert once they are cold."""
        for table, new in self.new.items():
            if new:
                batch = pa.RecordBatch.from_struct_array(pa.array(new, _row_type(table), memory_pool=MEMORY))
                self._packed.setdefault(table, []).append(batch)
                new.clear()

    def take(self) -> dict[str, pa.Table]:
        """Each table that has got rows since the last call."""
        self.pack()
        packed, self._packed = self._packed, {}
        return {table: pa.Table.from_batches(batches) for table, batches in packed.items()}
