"""JSON Lines, and JSON arrays of objects, as batches of rows."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from itertools import chain
from typing import Any

import polars as pl

from priorly.data.cells.mixed import with_numbers
from priorly.data.files.decoding import text_blocks
from priorly.data.files.formats.quoting import count_of
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source

_START = re.compile(rb'\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\})')
_Types = Mapping[str, pl.DataType]


def is_json(source: Source) -> bool:
    # Without its byte-order mark and zero bytes, UTF-16 starts as ASCII does.
    start = source.start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return source.ending in (".jsonl", ".ndjson", ".json") or bool(_START.match(start))


def json_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    source.has_names = True
    # A key may first appear on the last line, so the names take a pass of their own.
    types = [_json_types(source, *block) for block in _numbered(_json_lines(source, options))]
    names = list(dict.fromkeys(chain.from_iterable(types)))
    if not names:
        raise source.error("the file is empty.")
    for (line, block), own in zip(_numbered(_json_lines(source, options)), types, strict=True):
        yield _regular_rows(block, names, own, line) or _irregular_rows(source, block, names, line)


def _regular_rows(block: bytes, names: list[str], types: _Types, line: int) -> Rows | None:
    """The quick way, for when every line is an object that Polars reads."""
    try:
        texts = pl.read_ndjson(BytesIO(block), schema=dict.fromkeys(names, pl.String))
        if texts.height != count_of("\n", block):
            return None
        numbers = [c.cast(pl.Float64) for c in texts if types.get(c.name) == pl.Float64]
        # Among strings, only a number with a decimal point could be misread.
        strings = (c for c in texts if types.get(c.name) == pl.String)
        pointed = {c.name: pl.Float64 for c in strings if c.str.contains(r"^-?\d+\.\d+$").any()}
        if pointed:
            numbers.extend(pl.read_ndjson(BytesIO(block), schema=pointed, ignore_errors=True))
    except pl.exceptions.PolarsError:
        return None
    columns = {column.name: column for column in texts}
    columns |= {own.name: with_numbers(columns[own.name], own) for own in numbers}
    return Rows.starting_at(line, pl.DataFrame(columns))


def _irregular_rows(source: Source, block: bytes, names: Iterable[str], line: int) -> Rows:
    objects, columns = _json_objects(source, line, block), {}
    for name in names:
        values = [row.get(name) for row in objects.values()]
        numbers = [v if isinstance(v, float) and math.isfinite(v) else None for v in values]
        texts = pl.Series(map(_json_cell, values), dtype=pl.String)
        columns[name] = with_numbers(texts, pl.Series(numbers, dtype=pl.Float64))
    return Rows(pl.DataFrame(columns), pl.Series(list(objects), dtype=pl.Int64))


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


def _json_types(source: Source, line: int, block: bytes) -> _Types:
    """The type of each key's values. It is String where they are mixed, or are not known."""
    try:
        return pl.scan_ndjson(BytesIO(block), infer_schema_length=None).collect_schema()
    except pl.exceptions.PolarsError:
        rows = _json_objects(source, line, block).values()
        return {name: pl.String() for row in rows for name in row}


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
