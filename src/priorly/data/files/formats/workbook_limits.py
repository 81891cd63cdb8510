"""Refusing a workbook that is small on disk but would not fit in memory."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from string import ascii_uppercase, digits
from typing import IO

import polars as pl

from priorly import limits
from priorly.data.files.archives import UNPACKING_ERRORS
from priorly.data.files.sources import BLOCK_BYTES, Source
from priorly.errors import LimitError

_REMEDY = "Save the table as CSV or Parquet, which are read in batches."
# The opening tag of a cell that holds more than a format.
_FILLED_CELL = r' r="[A-Z]{1,3}[0-9]{1,10}"[^<>/]{0,99}>'


def workbook_bytes(source: Source) -> bytes:
    """The file's bytes, if its sheets are within the limits."""
    content = BytesIO(source.content("workbook"))
    what = f"{source.name}: bytes in the unpacked workbook"
    if not zipfile.is_zipfile(content):
        return content.getvalue()
    with _opened(source, content) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.enforce(size, limits.WORKBOOK_BYTES, what, _REMEDY)
        for member in archive.infolist():
            _check_span(source, archive.open(member))
    return content.getvalue()


@contextmanager
def _opened(source: Source, content: BytesIO) -> Iterator[zipfile.ZipFile]:
    try:
        yield zipfile.ZipFile(content)
    except LimitError:
        raise
    except (*UNPACKING_ERRORS, ValueError) as error:
        raise source.error(f"this is not a workbook that can be read ({error}).") from None


def _check_span(source: Source, member: IO[bytes]) -> None:
    """A sheet is held as a full grid, so one stray cell far away can cost gigabytes."""
    rows, columns, block = 0, 0, b""
    while more := member.read(BLOCK_BYTES):
        block = block[-200:] + more
        tags = pl.Series([block.decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
        places = tags.str.splitn('"', 3).struct[1]
        numbers = places.str.strip_chars_start(ascii_uppercase).cast(pl.Int64)
        rows = max([rows, *numbers.top_k(1)])
        columns = max([columns, *map(_column_number, places.str.strip_chars_end(digits).unique())])
    limits.enforce(
        rows * columns,
        limits.SHEET_CELLS,
        f"{source.name}: cells in a sheet of {rows:,} rows and {columns:,} columns",
        f"Clear any stray cell far from the table. {_REMEDY}",
    )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
