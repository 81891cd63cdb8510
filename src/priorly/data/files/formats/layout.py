"""Finding the table in a grid of cells: titles, the header, blank rows and totals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from priorly.data.files.options import Wanted
from priorly.data.files.rows import Rows, filled_counts, is_filled, picked
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns
from priorly.errors import listing

_HEAD_ROWS = 200
_UNIT = re.compile(r"-+|[(\[][^\d]{1,12}[)\]]")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    # The text above each of the grid's columns, and the name of those that are read.
    texts: list[str]
    names: dict[int, str]


def table_rows(
    grid: Iterator[Rows], source: Source, has_header: bool, wanted: Wanted
) -> Iterator[Rows]:
    """The data rows under their names; always at least one batch."""
    batches = filter(len, (_without_blanks(rows, source) for rows in grid))
    if (first := next(batches, None)) is None:
        raise source.error("the file is empty.")
    if has_header:
        row = _header_row(first[:_HEAD_ROWS], source, wanted.names)
        header, first = _named_header(first[row:], source), first[row + 1 :]
        first = _without_units(first, source)
    else:
        header = _numbered_header(first, trim=wanted.schema is None)
    source.positions = {name: position for position, name in header.names.items()}
    previous, last = None, _named(first, header, source)
    for rows in batches:
        yield (previous := last)
        last = _named(rows, header, source)
    yield _without_total(last, last[:-1] if len(last) > 2 or not previous else previous, source)


def _without_blanks(rows: Rows, source: Source) -> Rows:
    if not len(rows) or pl.Float64 in rows.cells.dtypes or is_filled(rows.cells[:, 0]).all():
        return rows
    filled = filled_counts(rows.cells) > 0
    if rows.cells.width == 1 and rows.widths is not None:
        # A lone column's missing cell is written "", to tell it from a blank line.
        filled |= (rows.cells[:, 0] == "").fill_null(False)
    if rows.widths is None or rows.widths.filter(~filled).gt(1).any():
        between = rows.lines.filter(~filled & filled.cum_max() & filled.cum_max(reverse=True))
        if len(between) and rows.cells.width > 1:
            source.tell("blank", "rows with every cell empty are skipped as blank.", between[0])
    return rows.where(filled)


def _header_row(head: Rows, source: Source, expected: Sequence[str]) -> int:
    """The first row that is no title. A title has fewer filled cells than the body."""
    filled = filled_counts(head.cells).to_list()
    lower_half = sorted(filled[len(filled) // 2 :])
    body = lower_half[len(lower_half) * 3 // 4]
    full = next(row for row, count in enumerate(filled) if count >= body)
    above = [_texts(head, row) for row in range(full + 1)]
    naming = [
        r for r, texts in enumerate(above) if min(match_columns(expected, texts), default=-1) >= 0
    ]
    # A header may itself have gaps, as over a saved index.
    gapped = [
        row
        for row in range(full)
        if (row in naming and filled[row] > body // 2)
        or (filled[row] == body - 1 and _lacks_only_index(above[row], head[row + 1 :]))
    ]
    row = gapped[0] if gapped else naming[-1] if naming else full
    if row:
        source.tell("titles", "the header is here; the rows above are skipped.", head.lines[row])
    return row


def _lacks_only_index(texts: list[str], below: Rows) -> bool:
    if not texts[0] and any(map(_is_number, _texts(below, 0)[1:])):
        return True
    return len(texts) > 1 and all(texts[1:]) and _is_index(below.cells[:, 0])


def _named_header(rows: Rows, source: Source) -> Header:
    texts, body = _texts(rows, 0), rows[1 : _HEAD_ROWS + 1]
    if _has_row_numbers(body, len(texts)):
        source.tell("numbered", "the header is one cell short, so rows are taken to be numbered.")
        texts.insert(0, "")
    names: dict[int, str] = {}
    taken, firsts = set(texts), {text: i for i, text in reversed(list(enumerate(texts)))}
    for position, text in enumerate(texts):
        if text and firsts[text] == position:
            names[position] = text
        elif text:
            names[position] = _unused_name(text, taken)
            source.tell(f"twice {text}", f"the next column named {text!r} is {names[position]!r}.")
        elif 2 * is_filled(body.cells[:, position]).sum() > len(body):
            names[position] = _unused_name(f"Unnamed: {position}", taken)
    if not names:
        raise source.error("the header names no column. If there is none, give --no-header.")
    if not texts[0] and len(names) > 1 and _is_index(body.cells[:, 0]):
        names.pop(0, None)
    return Header(texts, names)


def _has_row_numbers(body: Rows, named: int) -> bool:
    """R writes no header cell above them."""
    if named < 2 or body.widths is None or not (body.widths == named + 1).all():
        return False
    first = body.cells[:, 0]
    return _is_index(first) and first.is_unique().all() and is_filled(body.cells[:, named]).any()


def _unused_name(name: str, taken: set[str]) -> str:
    candidates = chain([name], (f"{name} ({number})" for number in range(2, len(taken) + 3)))
    taken.add(unused := next(candidate for candidate in candidates if candidate not in taken))
    return unused


def _numbered_header(rows: Rows, *, trim: bool) -> Header:
    usual = rows.cells.width if rows.widths is None else max(rows.widths.mode())
    # A separator at the end of every line does not make a column.
    while trim and usual > 1 and len(rows) > 1 and not is_filled(rows.cells[:, usual - 1]).any():
        usual -= 1
    return Header([""] * usual, {position: str(position + 1) for position in range(usual)})


def _named(rows: Rows, header: Header, source: Source) -> Rows:
    _check_widths(rows, header, source)
    rows = _without_repeated_header(rows, header, source)
    absent = range(rows.cells.width, max(header.names, default=0) + 1)
    gaps = pl.Series(dtype=pl.String).extend_constant(None, len(rows))
    cells = rows.cells.hstack([gaps.alias(str(position)) for position in absent])
    return Rows(picked(cells, source.positions), rows.lines)


def _check_widths(rows: Rows, header: Header, source: Source) -> None:
    width = len(header.texts)
    for position in sorted(set(range(1, rows.cells.width)) - set(header.names)):
        if not len(extra := rows.where(is_filled(rows.cells[:, position]))):
            continue
        found, line = listing([extra.cells[0, position]]), extra.lines[0]
        if position >= width:
            raise source.error(
                f"{found} is in cell {position + 1}, past the table's last column. Put quotes "
                "around a cell that holds the separator, or give the right --separator.",
                line,
            )
        source.tell("unnamed", f"stray cells under no name, such as {found}, are left out.", line)
    needed = max(header.names, default=0) + 1
    widths = pl.repeat(rows.cells.width, len(rows), eager=True)
    widths = widths if rows.widths is None else rows.widths
    if len(alone := rows.where(widths == 1)) and needed > 1:
        raise source.error(
            f"{listing([alone.cells[0, 0]])} stands alone in a table with {needed} columns. "
            "Remove the line if it is a note.",
            alone.lines[0],
        )
    if len(short := rows.lines.filter(widths < needed)):
        message = f"fewer than {needed} cells. The last ones of such lines count as missing."
        source.tell("short", message, short[0])


def _without_repeated_header(rows: Rows, header: Header, source: Source) -> Rows:
    """Files joined end to end repeat their header."""
    named = [(i, text) for i, text in enumerate(header.texts[: rows.cells.width]) if text]
    if len(named) < 2 or pl.Float64 in rows.cells.dtypes:
        return rows
    if not (rows.cells[:, named[0][0]] == named[0][1]).any():
        return rows
    same = pl.all_horizontal(pl.nth(i).str.strip_chars() == text for i, text in named)
    repeats = rows.cells.select(same.fill_null(False)).to_series()
    if repeats.any():
        source.tell("repeat", "repeats of the header are skipped.", rows.lines.filter(repeats)[0])
    return rows.where(~repeats)


def _without_units(rows: Rows, source: Source) -> Rows:
    """A first row of dashes and bracketed units belongs to the header."""
    texts = [text for text in _texts(rows, 0) if text] if len(rows) > 2 else []
    if len(texts) < 2 or not all(map(_UNIT.fullmatch, texts)):
        return rows
    if all(_UNIT.fullmatch(text) for text in _texts(rows, 1) if text):
        return rows
    if not any(map(_is_number, _texts(rows, 1) + _texts(rows, 2))):
        return rows
    source.tell("units", "this row of units or dashes is skipped.", rows.lines[0])
    return rows[1:]


def _without_total(rows: Rows, earlier: Rows, source: Source) -> Rows:
    """A last row of "Total" and sums, with a gap or a word where no other row has one."""
    if not rows or len(earlier) < 2:
        return rows
    texts, above = _texts(rows, len(rows) - 1), earlier.cells
    filled = [text for text in texts if text]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0]) or not all(map(_is_number, filled[1:])):
        return rows
    new_gap = any(is_filled(above[:, i]).all() for i, text in enumerate(texts) if not text)
    if not new_gap and not all(map(_is_number, above[:, texts.index(filled[0])].drop_nulls()[:50])):
        return rows
    source.tell("total", "this row of totals is skipped.", rows.lines[-1])
    return rows[:-1]


def _texts(rows: Rows, row: int) -> list[str]:
    width = None if rows.widths is None else rows.widths[row]
    texts = ["" if cell is None else str(cell).strip() for cell in rows.cells.row(row)[:width]]
    return pl.Series(texts).str.normalize("NFC").to_list()


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"\W*\d[\d\W]*(e[-+]?\d+)?", str(cell), re.IGNORECASE))


def _is_index(cells: pl.Series) -> bool:
    return len(cells) > 0 and not cells.str.strip_chars().cast(pl.Int64, strict=False).has_nulls()
