"""CSV, TSV and their relatives, as batches of unnamed columns: strings, or proven numbers."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from priorly import limits
from priorly.data.files.decoding import LINE_BYTES, text_blocks
from priorly.data.files.formats.dialects import NO_SEPARATOR, SAMPLE_BYTES, detect_dialect
from priorly.data.files.formats.layout import table_rows
from priorly.data.files.formats.quoting import (
    Dialect,
    count_of,
    has_leading_zeros,
    has_standard_quotes,
    record_shapes,
    whole_records,
)
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns, match_names
from priorly.errors import LimitError

_COLUMNS_A_BLOCK, _MOST_BLOCKS = 1000, 4


def delimited_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    if _has_one_column(source, options, wanted):
        quote = '"' if options.header else "none"
        options = replace(options, separator=NO_SEPARATOR, quote=options.quote or quote)
    return table_rows(_grid(source, options, wanted), source, options.header, wanted)


def _has_one_column(source: Source, options: FileOptions, wanted: Wanted) -> bool:
    """For a model of one column, whether each line is one cell, whatever commas it holds."""
    schema = wanted.schema
    if schema is None or len(schema.used) != 1 or wanted.target is not None or options.separator:
        return False
    head = next(text_blocks(source, options.encoding), b"")[:SAMPLE_BYTES].decode(errors="ignore")
    lines = [line.strip() for line in head.split("\n")[:50] if line.strip()]
    if options.header:
        return match_columns([line.strip('"') for line in lines[:1]], wanted.names) == [0]
    if not schema.of_kind("text"):
        return False
    fields = [[cell.strip('" ') for cell in re.split(r"[,;\t|]", line)] for line in lines]
    labelled = sum(len(row) > 1 and max(match_names(row, wanted.classes)) >= 0 for row in fields)
    return 2 * labelled <= len(lines)


def _grid(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    line, width, may_be_unquoted = 1, 0, options.quote is None
    for records, dialect in _records(source, options, wanted):
        if line == 1:
            # Tab-separated text that starts without any quote mark may have no quoting at all.
            may_be_unquoted &= dialect.separator == "\t" and b'"' not in records[:SAMPLE_BYTES]
            width = _width_of_head(records, dialect)
        line_count = count_of("\n", records)
        rows = None
        if width > 1:
            rows = _regular_rows(records, source, dialect, width, line, line_count)
        if rows is None:
            rows, width = _irregular_rows(records, source, dialect, line)
        if may_be_unquoted and len(rows) < line_count:
            _refuse_swallowed_rows(rows, source, width)
        line += line_count
        yield rows


def _width_of_head(records: bytes, dialect: Dialect) -> int:
    """The cells in each of the first records; 0 if they differ."""
    head, _ = whole_records(records[: records.find(b"\n", SAMPLE_BYTES) + 1], dialect, last=False)
    widths = record_shapes(head, dialect)[1]
    return int(widths[0]) if len(widths) and widths.min() == widths.max() else 0


def _records(
    source: Source, options: FileOptions, wanted: Wanted
) -> Iterator[tuple[bytes, Dialect]]:
    """Blocks of whole records with standard quoting."""
    blocks = text_blocks(source, options.encoding)
    first = next(blocks, b"")
    if not first:
        return
    dialect = source.dialect = source.dialect or detect_dialect(first, options, wanted)
    rest = b""
    # Each column costs time in every batch, so a wide file gets longer blocks.
    width = first.count(dialect.separator.encode(), 0, first.find(b"\n"))
    together = min(_MOST_BLOCKS, 1 + width // _COLUMNS_A_BLOCK)
    for block in chain([first], iter(lambda: b"".join(islice(blocks, together)), b"")):
        if _starts_escaping(rest, block, dialect):
            dialect = replace(dialect, backslash_escapes=True)
        records, rest = whole_records(rest + dialect.rewrite(block), dialect, last=False)
        if len(rest) > LINE_BYTES:
            raise LimitError(
                f"{source.name}: the quote mark in {rest[:40]!r} is not closed within "
                f"{LINE_BYTES:,} bytes. Close it, or give --quote none."
            )
        if records:
            yield records, dialect
    if rest:
        yield whole_records(rest, dialect, last=True)[0], dialect


def _starts_escaping(rest: bytes, block: bytes, dialect: Dialect) -> bool:
    """Whether backslashes explain these quote marks. R's first one may come after the sample."""
    if dialect.quote != '"' or dialect.backslash_escapes or b"\\" not in block:
        return False
    escaped = replace(dialect, backslash_escapes=True).rewrite(block)
    is_standard = has_standard_quotes(rest + block, dialect)
    return not is_standard and has_standard_quotes(rest + escaped, dialect)


def _regular_rows(
    records: bytes, source: Source, dialect: Dialect, width: int, line: int, line_count: int
) -> Rows | None:
    """The quick way, for when every record is one line of `width` cells."""
    cells = _parse_with_numbers(records, source, dialect, width)
    while cells is None and source.numbers:
        # Integers are given up first, and then floats.
        floats = {name: dtype for name, dtype in source.numbers.items() if dtype.is_float()}
        source.numbers = floats if floats != source.numbers else {}
        cells = _parse_with_numbers(records, source, dialect, width)
    if cells is None or cells.height != line_count:
        return None
    # Polars pads short lines without a word, which would leave missing values in the last column.
    if cells[:, -1].has_nulls() and (
        (dialect.quote and dialect.quote.encode() in records)
        or count_of(dialect.separator, records) != line_count * (width - 1)
    ):
        return None
    has_numbers = any(dtype.is_numeric() for dtype in cells.dtypes)
    return replace(Rows.starting_at(line, cells), has_numbers=has_numbers)


def _parse_with_numbers(
    records: bytes, source: Source, dialect: Dialect, width: int
) -> pl.DataFrame | None:
    """None if a line is too long, or if the source's columns of numbers need their text."""
    numbers = {str(source.positions[name]): dtype for name, dtype in source.numbers.items()}
    # A cell such as 007 makes a column one of codes. Few integers do not repay a search for one.
    integers = sum(dtype.is_integer() for dtype in numbers.values())
    if integers and (4 * integers < width or has_leading_zeros(records, dialect)):
        return None
    try:
        cells = _parse(records, dialect, width, numbers)
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        return None
    parsed = [column for column in cells.get_columns() if column.name in numbers]
    return None if numbers and _needs_strings(parsed) else cells


def _needs_strings(numbers: list[pl.Series]) -> bool:
    """Only the text can name an infinite cell, or tell a row of NA from a blank one."""
    if not all(math.isfinite(column.sum()) for column in numbers):
        return True
    if not all(column.has_nulls() for column in numbers):
        return False
    return bool(pl.DataFrame(numbers).select(pl.all_horizontal(pl.all().is_null()).any()).item())


def _irregular_rows(
    records: bytes, source: Source, dialect: Dialect, line: int
) -> tuple[Rows, int]:
    """The rows with their own lines and widths, and the width that most of them have."""
    starts, widths = record_shapes(records, dialect)
    widest, usual = int(widths.max()), int(np.median(widths))
    if widest * len(widths) > max(limits.RECORD_CELLS // 10, 4 * len(records)):
        where = line + starts[widths.argmax()]
        raise source.error(f"it has {widest:,} cells where most lines have {usual}.", where)
    try:
        cells = _parse(records, dialect, widest)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"{reason}. Check --separator and --quote.") from None
    return Rows(cells, pl.Series(line + starts), pl.Series(widths)), usual


def _refuse_swallowed_rows(rows: Rows, source: Source, width: int) -> None:
    """Two stray quote marks look like one quoted cell, which then holds whole rows."""
    breaks = pl.all().str.count_matches("\n", literal=True)
    separators = pl.all().str.count_matches(source.separator, literal=True)
    holds_rows = pl.any_horizontal((breaks > 0) & (separators == breaks * (width - 1)))
    lines = rows.lines.filter(rows.cells.select(holds_rows).to_series())
    if width > 1 and len(lines):
        raise source.error(
            "a quoted cell holds what look like whole rows. If quote marks are plain text here, "
            "give --quote none; if not, give --quote '\"'.",
            lines[0],
        )


def _parse(
    records: bytes, dialect: Dialect, width: int, numbers: Mapping[str, pl.DataType] | None = None
) -> pl.DataFrame:
    # Polars takes text that starts like a zlib stream, such as "x^2", for compressed data.
    guard = b"\n" if records.startswith(b"x") else b""
    schema = {name: (numbers or {}).get(name, pl.String()) for name in map(str, range(width))}
    # Comparing every cell with R's mark costs a tenth of the parsing, and one letter rules it out.
    marked = schema.keys() & numbers if numbers and b"A" in records else ()
    return pl.read_csv(
        guard + records,
        has_header=False,
        schema=schema,
        null_values=dict.fromkeys(marked, "NA") or None,
        separator=dialect.separator,
        quote_char=dialect.quote or None,
        missing_columns="insert",
        raise_if_empty=False,
    ).slice(len(guard))
