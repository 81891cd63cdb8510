"""JSON Lines, and JSON arrays of objects, as batches of rows."""

import json
import re
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import Any

import polars as pl

from priorly.data.files.decoding import text_blocks
from priorly.data.files.formats.quoting import count_of
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source

_START = re.compile(rb'\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\})')


def is_json(source: Source) -> bool:
    # Without its byte-order mark and zero bytes, UTF-16 starts as ASCII does.
    start = source.start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return source.ending in (".jsonl", ".ndjson", ".json") or bool(_START.match(start))


def json_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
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
