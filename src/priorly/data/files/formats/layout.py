"""From a grid of cells to the rows of its table: no blank rows, repeated headers or totals."""

import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from priorly.data.files.formats.header import Header, is_number, numbered_header, split_header
from priorly.data.files.options import Wanted
from priorly.data.files.rows import Rows, filled_counts, is_filled, missing_cells, picked
from priorly.data.files.sources import Source
from priorly.errors import listing

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def table_rows(
    grid: Iterator[Rows], source: Source, has_header: bool, wanted: Wanted
) -> Iterator[Rows]:
    """The data rows under their names; always at least one batch."""
    batches = filter(len, _data_rows(grid, source, has_header, wanted))
    first = next(batches, None)
    if first is None:
        raise source.error("the file is empty.")
    if has_header:
        header, first = split_header(first, source, wanted.names)
    else:
        header, first = numbered_header(first, source, trim=wanted.schema is None)
    source.positions = {name: position for position, name in header.names.items()}
    # Only the last batch can end in a row of totals, so one that seems to waits for the next.
    previous = waiting = None
    for batch in chain([first], batches):
        if waiting:
            yield waiting
        rows = _named(batch, header, source)
        waiting = rows if _ends_in_total(rows, previous) else None
        previous = rows
        if not waiting:
            yield rows
    if waiting:
        source.tell("total", "this row of totals is skipped.", waiting.lines[-1])
        yield waiting[:-1]


def _data_rows(
    grid: Iterator[Rows], source: Source, has_header: bool, wanted: Wanted
) -> Iterator[Rows]:
    """Blank lines are skipped, unless a lone column is read for a model: each line then counts."""
    held: list[Rows] = []  # blank lines, which count only if a filled one follows
    has_begun = not has_header
    for rows in grid:
        filled = _filled_rows(rows)
        if wanted.schema is None or rows.cells.width != 1:
            yield rows if filled is None else _without_blanks(rows, filled, source)
        elif filled is None or filled.any():
            places = range(len(rows)) if filled is None else filled.arg_true()
            yield from held if has_begun else ()
            yield rows[0 if has_begun else places[0] : places[-1] + 1]
            held, has_begun = [rows[places[-1] + 1 :]], True
        else:
            held.append(rows)


def _filled_rows(rows: Rows) -> pl.Series | None:
    """None if no row is blank."""
    if not len(rows) or rows.has_numbers or is_filled(rows.cells[:, 0]).all():
        return None
    filled = filled_counts(rows.cells) > 0
    if rows.cells.width == 1 and rows.widths is not None:
        # A lone column's missing cell is written "", to tell it from a blank line.
        filled |= (rows.cells[:, 0] == "").fill_null(False)
    return filled


def _without_blanks(rows: Rows, filled: pl.Series, source: Source) -> Rows:
    """A notice tells of blank rows inside the table that could have been rows of missing values."""
    inside = ~filled & filled.cum_max() & filled.cum_max(reverse=True)
    if rows.widths is not None and rows.cells.width > 1:
        inside &= rows.widths > 1
    if inside.any():
        message = "rows with every cell empty are skipped as blank."
        source.tell("blank", message, rows.lines.filter(inside)[0])
    return rows.where(filled)


def _named(rows: Rows, header: Header, source: Source) -> Rows:
    _check_extra_cells(rows, header, source)
    _check_short_rows(rows, header, source)
    rows = _without_repeated_header(rows, header, source)
    absent = range(rows.cells.width, max(header.names, default=0) + 1)
    cells = rows.cells.hstack([missing_cells(len(rows)).alias(str(place)) for place in absent])
    return Rows(picked(cells, source.positions), rows.lines)


def _check_extra_cells(rows: Rows, header: Header, source: Source) -> None:
    for position in sorted(set(range(1, rows.cells.width)) - set(header.names)):
        is_left_out = position < len(header.texts) and header.texts[position]
        extra = rows.where(is_filled(rows.cells[:, position]))
        if is_left_out or not len(extra):
            continue
        found, line = listing([extra.cells[0, position]]), extra.lines[0]
        if position >= len(header.texts):
            raise source.error(
                f"{found} is in cell {position + 1}, past the table's last column. Put quotes "
                "around a cell that holds the separator, or give the right --separator.",
                line,
            )
        source.tell("unnamed", f"stray cells under no name, such as {found}, are left out.", line)


def _check_short_rows(rows: Rows, header: Header, source: Source) -> None:
    needed, widths = max(header.names, default=0) + 1, rows.widths
    if widths is None and rows.cells.width >= needed:
        return
    if widths is None:
        widths = pl.repeat(rows.cells.width, len(rows), eager=True)
    alone = rows.where(widths == 1)
    if len(alone) and needed > 1:
        raise source.error(
            f"{listing([alone.cells[0, 0]])} stands alone in a table with {needed} columns. "
            "Remove the line if it is a note.",
            alone.lines[0],
        )
    short = rows.lines.filter(widths < needed)
    if len(short):
        message = f"fewer than {needed} cells. The last ones of such lines count as missing."
        source.tell("short", message, short[0])


def _without_repeated_header(rows: Rows, header: Header, source: Source) -> Rows:
    """Files joined end to end repeat their header."""
    named = [(i, text) for i, text in enumerate(header.texts[: rows.cells.width]) if text]
    if len(named) < 2 or rows.has_numbers:
        return rows
    position, text = named[0]
    if not (rows.cells[:, position] == text).any():
        return rows
    same = pl.all_horizontal(pl.nth(i).str.strip_chars() == text for i, text in named)
    repeats = rows.cells.select(same.fill_null(False)).to_series()
    if repeats.any():
        source.tell("repeat", "repeats of the header are skipped.", rows.lines.filter(repeats)[0])
    return rows.where(~repeats)


def _ends_in_total(rows: Rows, previous: Rows | None) -> bool:
    """A last row of "Total" and sums, with an empty cell or a word where no other row has one."""
    if not rows:
        return False
    texts = rows.texts(len(rows) - 1)
    filled = [text for text in texts if text]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0]) or not all(map(is_number, filled[1:])):
        return False
    above = (previous if previous and len(rows) <= 2 else rows[:-1]).cells
    newly_empty = any(is_filled(above[:, i]).all() for i, text in enumerate(texts) if not text)
    under_numbers = all(map(is_number, above[:, texts.index(filled[0])].drop_nulls()[:50]))
    return len(above) >= 2 and (newly_empty or under_numbers)
