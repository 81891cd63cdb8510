"""Which reader a file needs. Its first bytes decide, so that pipes and odd names work too."""

import re
from collections.abc import Iterator
from dataclasses import replace

from priorly.data.files.delimited import NO_SEPARATOR, delimited_rows
from priorly.data.files.layout import table_rows
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source, text_blocks
from priorly.data.files.structured import json_rows, parquet_rows, workbook_rows
from priorly.data.schema import match_names

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*("[^\n]*"\s*:|\})')


def is_parquet(source: Source) -> bool:
    return _start(source).startswith(b"PAR1\x15") or source.name.lower().endswith(".parquet")


def source_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    """The data rows of one file under the file's own names; always at least one batch."""
    start = _start(source)
    if is_parquet(source):
        return parquet_rows(source)
    if start.startswith(_WORKBOOK_STARTS):
        grid = workbook_rows(source, options, wanted.names)
    elif _is_json(source, start):
        return json_rows(source, options)
    elif _has_one_column(source, options, wanted):
        quote = '"' if options.header else "none"
        alone = replace(options, separator=NO_SEPARATOR, quote=options.quote or quote)
        grid = delimited_rows(source, alone)
    else:
        grid = delimited_rows(source, options)
    return table_rows(grid, source, options.header, wanted)


def _is_json(source: Source, start: bytes) -> bool:
    if source.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        return True
    return bool(_JSON_START.match(start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")))


def _start(source: Source) -> bytes:
    return next(source.blocks(1000), b"")


def _has_one_column(source: Source, options: FileOptions, wanted: Wanted) -> bool:
    """For a model of one column, whether each line is one cell, whatever commas it holds."""
    schema = wanted.schema
    if schema is None or len(schema.used) != 1 or wanted.target is not None or options.separator:
        return False
    head = next(text_blocks(source, options.encoding), b"")[:65_536].decode(errors="ignore")
    lines = [line.strip() for line in head.split("\n")[:50] if line.strip()]
    if options.header:
        return match_names([line.strip('"') for line in lines[:1]], wanted.names) == [0]
    if not schema.of_kind("text"):
        return False
    fields = [[cell.strip('" ') for cell in re.split(r"[,;\t|]", line)] for line in lines]
    labelled = sum(len(row) > 1 and max(match_names(row, wanted.classes)) >= 0 for row in fields)
    return 2 * labelled <= len(lines)
