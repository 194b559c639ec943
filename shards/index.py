"""index.parquet: a row a sample, with where its members lie and its labels."""

import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from .sample import FIELDS, MEMBERS
from .tars import StoredSample

INDEX_NAME = "index.parquet"
_COLUMN_OF = {member: member.partition(".")[0] for member in MEMBERS}
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "split": pa.string(),
        "shard": pa.string(),
        **{f"{column}_{what}": pa.int64() for column in _COLUMN_OF.values() for what in ("offset", "size")},
        "crc32": pa.int64(),
        **FIELDS,
    }
)
_ROW_GROUP_ROWS = 5000


def column_of(member: str) -> str:
    return member.partition(".")[0]


def index_row(shard: str, sample: StoredSample) -> dict[str, Any]:
    labels = json.loads(sample.members["json"])
    row: dict[str, Any] = {"key": sample.key, "split": shard.rpartition("-")[0], "shard": shard}
    row |= {name: labels[name] for name in FIELDS}
    crc32 = 0
    for member, column in _COLUMN_OF.items():
        row |= {f"{column}_offset": sample.offsets[member], f"{column}_size": len(sample.members[member])}
        crc32 = zlib.crc32(sample.members[member], crc32)
    return row | {"crc32": crc32}


def index_table(rows: Iterable[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), SCHEMA)


def write_index(file: BinaryIO, tables: Iterable[pa.Table]) -> None:
    """Takes a table a shard, and holds only one row group in memory."""
    with pq.ParquetWriter(file, SCHEMA, compression="zstd", use_dictionary=False) as writer:
        group: list[pa.Table] = []
        for table in tables:
            group.append(table)
            if sum(map(len, group)) >= _ROW_GROUP_ROWS:
                writer.write_table(pa.concat_tables(group).combine_chunks())
                group = []
        if group:
            writer.write_table(pa.concat_tables(group).combine_chunks())


def read_index(path: Path) -> Iterator[tuple[str, pa.Table]]:
    """Each shard's name and rows, in the file's order, which is that of the names."""

    def pieces() -> Iterator[tuple[str, pa.Table]]:
        with pq.ParquetFile(path) as file:
            for number in range(file.num_row_groups):
                table, start = file.read_row_group(number, SCHEMA.names, use_threads=False).cast(SCHEMA), 0
                for shard, rows in groupby(table["shard"].to_pylist()):
                    count = len(list(rows))
                    yield shard, table.slice(start, count)
                    start += count

    for shard, group in groupby(pieces(), lambda piece: piece[0]):
        yield shard, pa.concat_tables(table for _, table in group)
