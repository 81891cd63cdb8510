"""Excel and OpenDocument workbooks, as rows."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from io import BytesIO
from typing import TYPE_CHECKING

import polars as pl

from priorly.data.cells.mixed import with_numbers
from priorly.data.files.formats.layout import table_rows
from priorly.data.files.formats.workbook_limits import workbook_bytes
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns
from priorly.errors import listing

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_HEAD_ROWS = 30


def is_workbook(source: Source) -> bool:
    return source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(workbook_bytes(source)))
        name = _chosen_sheet(source, book, options.sheet, wanted.names)
        cells = _cells(book, name)
    except CalamineError as error:
        raise source.error(f"this is not a workbook that can be read ({error}).") from None
    columns = [_texts_and_numbers(column) for column in zip(*cells, strict=True)]
    grid = pl.DataFrame({str(position): texts for position, (texts, _) in enumerate(columns)})
    for rows in table_rows(iter([Rows.starting_at(1, grid)]), source, options.header, wanted):
        typed = {
            name: with_numbers(rows.cells[name], columns[position][1].gather(rows.lines - 1))
            for name, position in source.positions.items()
        }
        yield Rows(pl.DataFrame(typed), rows.lines)


def _cells(
    book: "CalamineWorkbook", name: str, rows: int | None = None
) -> Sequence[Sequence[object]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=rows)


def _chosen_sheet(
    source: Source, book: "CalamineWorkbook", wanted: str | None, expected: Sequence[str]
) -> str:
    names = book.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.casefold(): name for name in names}
        if str(wanted).casefold() not in known:
            raise source.error(f"there is no sheet {wanted!r}. It has {listing(names, 20)}.")
        return known[str(wanted).casefold()]
    if not names:
        raise source.error("the workbook has no sheet.")
    if len(names) == 1:
        return names[0]
    best = max(names, key=lambda name: _promise(book, name, expected))
    source.tell("sheet", f"read sheet {best!r} of {listing(names)}. --sheet chooses another.")
    return best


def _promise(book: "CalamineWorkbook", name: str, expected: Sequence[str]) -> tuple[bool, ...]:
    """Ranks sheets: those that name the expected columns, then visible ones, then tables."""
    from python_calamine import SheetVisibleEnum

    head = _cells(book, name, _HEAD_ROWS)
    has_names = any(-1 not in match_columns(expected, list(map(_text, row))) for row in head)
    visibility = book.sheets_metadata[book.sheet_names.index(name)].visible
    widths = [sum(cell != "" for cell in row) for row in head]
    is_visible = visibility == SheetVisibleEnum.Visible
    return has_names, is_visible, len(head) > 1, max(widths, default=0) > 1


def _texts_and_numbers(cells: Sequence[object]) -> tuple[pl.Series, pl.Series]:
    """Every cell as text, and the cells that are stored as numbers as such."""
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    others = [None if type(cell) is float else _text(cell) or None for cell in cells]
    digits = numbers.cast(pl.String).str.strip_suffix(".0")
    return digits.zip_with(numbers.is_not_null(), pl.Series(others, dtype=pl.String)), numbers


def _text(cell: object) -> str:
    """Dates, times and durations get spellings that have only one reading."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        return f"{cell.days} days {cell - timedelta(days=cell.days)}"
    return str(cell).lower().removesuffix(".0")
