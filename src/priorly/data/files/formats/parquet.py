"""Parquet files, as batches of typed rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import polars as pl

from priorly.data.files import sources
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source


def is_parquet(source: Source) -> bool:
    return source.start.startswith(b"PAR1\x15") or source.ending == ".parquet"


def frame_batches(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Run a query in batches of bounded size; always at least one."""
    width = max(1, len(frame.collect_schema()))
    size = min(250_000, max(1, sources.BLOCK_BYTES // 2 // width))
    empty = True
    for batch in frame.collect_batches(chunk_size=size, engine="streaming"):
        empty = False
        yield batch
    if empty:
        yield frame.clear().collect()


def parquet_height(source: Source) -> int:
    with _scanning(source) as frame:
        return int(frame.select(pl.len()).collect().item())


def parquet_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    source.has_names = source.has_types = True
    line, height = 1 + source.part[0], parquet_height(source)
    with _scanning(source) as frame:
        for cells in frame_batches(frame.slice(*source.part)):
            source.fraction_read = (line - 1 + cells.height) / max(1, height)
            yield Rows.starting_at(line, cells)
            line += cells.height


@contextmanager
def _scanning(source: Source) -> Iterator[pl.LazyFrame]:
    with source.path.open("rb") as raw:
        is_packed = not source.start.startswith(raw.read(4))
    try:
        place = BytesIO(source.content()) if is_packed else source.path
        yield pl.scan_parquet(place, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise source.error(f"this Parquet file cannot be read ({error}).") from None
