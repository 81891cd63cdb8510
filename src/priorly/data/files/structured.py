"""Parquet, JSON Lines and workbooks, as batches of rows."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import chain
from typing import Any

import polars as pl

from priorly.data.files import sources
from priorly.data.files.extent import workbook_bytes
from priorly.data.files.options import FileOptions
from priorly.data.files.quoting import count_of
from priorly.data.files.rows import Rows, find_columns
from priorly.data.files.sources import Source, text_blocks
from priorly.errors import listing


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


def parquet_rows(source: Source) -> Iterator[Rows]:
    source.has_names = source.has_types = True
    line, height = 1 + source.part[0], parquet_height(source)
    with _scanning(source) as frame:
        for cells in frame_batches(frame.slice(*source.part)):
            source.share_read = (line - 1 + cells.height) / max(1, height)
            yield Rows.starting_at(line, cells)
            line += cells.height


@contextmanager
def _scanning(source: Source) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise source.error(f"this Parquet file cannot be read ({error}).") from None


def json_rows(source: Source, options: FileOptions) -> Iterator[Rows]:
    source.has_names = True
    # A key may first appear on the last line, so the names take a pass of their own.
    names: dict[str, Any] = {}
    for line, block in _numbered(_json_lines(source, options)):
        names |= dict.fromkeys(_json_names(source, line, block), pl.String)
    if not names:
        raise source.error("the file is empty.")
    for line, block in _numbered(_json_lines(source, options)):
        try:
            cells = pl.read_ndjson(BytesIO(block), schema=names)
        except pl.exceptions.PolarsError:
            cells = None
        if cells is not None and cells.height == count_of("\n", block):
            yield Rows.starting_at(line, cells)
            continue
        objects = _json_objects(source, line, block)
        columns = {name: [_json_cell(row.get(name)) for row in objects.values()] for name in names}
        yield Rows(pl.DataFrame(columns, schema=names), pl.Series(list(objects), dtype=pl.Int64))


def _json_lines(source: Source, options: FileOptions) -> Iterator[bytes]:
    """One object a line. A JSON array is rewritten so, in memory."""
    blocks = text_blocks(source, options.encoding)
    first = next(blocks, b"")
    if not first.lstrip().startswith(b"["):
        return chain([first], blocks)
    try:
        rows = json.loads(b"".join([first, *blocks]))
    except (ValueError, RecursionError) as error:
        raise source.error(f"this is not valid JSON ({error}).") from None
    return iter(["".join(json.dumps(row) + "\n" for row in rows).encode()])


def _numbered(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    line = 1
    for block in blocks:
        yield line, block
        line += count_of("\n", block)


def _json_names(source: Source, line: int, block: bytes) -> list[str]:
    try:
        return pl.scan_ndjson(BytesIO(block), infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError:
        return [name for row in _json_objects(source, line, block).values() for name in row]


def _json_objects(source: Source, first_line: int, block: bytes) -> dict[int, dict[str, Any]]:
    """Rows by line. Python's parser is slower than Polars', but takes NaN and can name the line."""
    objects = {}
    for line, text in enumerate(block.split(b"\n"), first_line):
        if not text.strip():
            continue
        try:
            objects[line] = json.loads(text)
        except (ValueError, RecursionError):
            objects[line] = None
        if not isinstance(objects[line], dict):
            found = text.decode()[:40]
            raise source.error(f"{found!r} is not one whole JSON object, as a line must be.", line)
    return objects


def _json_cell(value: object) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def workbook_rows(source: Source, options: FileOptions, expected: Sequence[str]) -> Iterator[Rows]:
    import fastexcel

    try:
        book = fastexcel.read_excel(workbook_bytes(source))
        sheet = _chosen_sheet(source, book, options.sheet, expected)
        texts, numbers = (_load(book, sheet, kind).to_polars() for kind in ("string", "float"))
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"this is not a workbook that can be read ({reason}).") from None
    columns = enumerate(zip(texts, numbers, strict=True))
    yield Rows.starting_at(1, pl.DataFrame({str(i): _exact(*both) for i, both in columns}))


def _load(book: Any, sheet: str, cell_type: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=cell_type)


def _chosen_sheet(source: Source, book: Any, wanted: str | None, expected: Sequence[str]) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.casefold(): name for name in names}
        if str(wanted).casefold() not in known:
            raise source.error(f"there is no sheet {wanted!r}. It has {listing(names, 20)}.")
        return known[str(wanted).casefold()]
    if len(names) == 1:
        return names[0]
    first = max(names, key=lambda name: _promise(_load(book, name, "string"), expected))
    source.tell("sheet", f"read sheet {first!r} of {listing(names)}. --sheet chooses another.")
    return first


def _promise(sheet: Any, expected: Sequence[str]) -> tuple[bool, ...]:
    """Ranks sheets: those that name the expected columns, then visible ones, then tables."""
    cells = {cell.strip() for row in sheet.to_polars().head(30).rows() for cell in row if cell}
    has_names = set(find_columns(list(cells), expected)) >= set(range(len(expected)))
    return has_names, sheet.visible == "visible", sheet.height > 1, sheet.width > 1


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Put back the digits past nine decimals, and take times of day off the sheet's day zero."""
    texts = texts.str.replace("^1899-12-3[01] ", "")
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)
