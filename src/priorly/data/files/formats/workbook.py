"""Excel and OpenDocument workbooks, as rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from priorly.data.files.formats.layout import table_rows
from priorly.data.files.formats.workbook_limits import workbook_bytes
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns
from priorly.errors import listing


def is_workbook(source: Source) -> bool:
    return source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    return table_rows(_grid(source, options, wanted.names), source, options.header, wanted)


def _grid(source: Source, options: FileOptions, expected: Sequence[str]) -> Iterator[Rows]:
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
    has_names = -1 not in match_columns(expected, list(cells))
    return has_names, sheet.visible == "visible", sheet.height > 1, sheet.width > 1


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Put back the digits past nine decimals, and take times of day off the sheet's day zero."""
    texts = texts.str.replace("^1899-12-3[01] ", "")
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)
