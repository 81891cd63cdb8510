"""Finding the header among the first rows of a grid, and the names that it gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile

import polars as pl

from priorly.data.cells.notation import MISSING, PLACEHOLDERS
from priorly.data.files.rows import Rows, filled_counts, is_filled
from priorly.data.files.sources import Source
from priorly.data.schema import match_columns

_HEAD_ROWS = 200
_NUMBER = re.compile(r"\W*\d[\d\W]*(e[-+]?\d+)?", re.IGNORECASE)
_MARKED_UNIT = re.compile(r"-+|[(\[][^\d]{1,12}[23]?[)\]]")
_BARE_UNIT = re.compile(r"[^\d]{1,7}[23]?")
# The second and third lines of an Orange file give each column's type and role.
_ORANGE_TYPE = re.compile(r"[dcst]|discrete|continuous|string|time|\S+( \S+)+|")
_ORANGE_ROLE = re.compile(r"(([cmiw]|class|meta|ignore|weight|\w+=\S+) ?)*")
_ORANGE_UNUSED = {"i", "ignore", "m", "meta", "w", "weight"}


@dataclass(frozen=True)
class Header:
    # The text above each of the grid's columns, and the name of those that are read.
    texts: list[str]
    names: dict[int, str]


def split_header(rows: Rows, source: Source, expected: Sequence[str]) -> tuple[Header, Rows]:
    """The header, and the data below it. Titles, units and Orange's types are skipped."""
    row = _header_row(rows[:_HEAD_ROWS], expected)
    if row:
        source.tell("titles", "the header is here; the rows above are skipped.", rows.lines[row])
    texts, body = rows.texts(row), rows[row + 1 :]
    roles = _orange_roles(body, rows.lines[row]) if source.separator == "\t" else None
    if roles is not None:
        source.tell("orange", "Orange's lines of types and roles are skipped.", body.lines[0])
        body = body.where(body.lines > rows.lines[row] + 2)
    elif _starts_with_units(body):
        source.tell("units", "this row of units or dashes is skipped.", body.lines[0])
        body = body[1:]
    header = _named_header(texts, body[:_HEAD_ROWS], source)
    for position, role in enumerate(roles or ()):
        if _ORANGE_UNUSED.intersection(role.split()) and texts[position] not in expected:
            header.names.pop(position, None)
    return header, body


def numbered_header(rows: Rows, source: Source, *, trim: bool) -> tuple[Header, Rows]:
    """The names 1, 2, ... for a file without a header, and its rows without a note above."""
    usual = rows.cells.width if rows.widths is None else max(rows.widths.mode())
    if usual > 2 and rows.widths is not None and rows.widths[0] == 1:
        source.tell("titles", "this lone cell is skipped as a note.", rows.lines[0])
        rows = rows[1:]
    # A separator at the end of every line does not make a column.
    while trim and usual > 1 and len(rows) > 1 and not is_filled(rows.cells[:, usual - 1]).any():
        usual -= 1
    return Header([""] * usual, {position: str(position + 1) for position in range(usual)}), rows


def is_number(cell: object) -> bool:
    return bool(_NUMBER.fullmatch(str(cell)))


def looks_like_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is no header: it is all numbers, or half of its cells recur below."""
    cells = [cell for cell in row if cell]
    later = {cell for other in below if other != row for cell in other}
    return all(map(is_number, cells)) or 2 * sum(cell in later for cell in cells) >= len(cells)


def _header_row(head: Rows, expected: Sequence[str]) -> int:
    """The first row that is no title. A title has fewer filled cells than the body."""
    if all(first := head.texts(0)) and len(first) == head.cells.width:
        return 0
    filled = filled_counts(head.cells).to_list()
    lower_half = sorted(filled[len(filled) // 2 :])
    usual = lower_half[len(lower_half) * 3 // 4]
    first_full = next(row for row, count in enumerate(filled) if count >= usual)
    naming = [
        row
        for row in range(first_full + 1)
        if expected and -1 not in match_columns(expected, head.texts(row))
    ]
    for row in range(first_full):
        texts, below = head.texts(row), head[row + 1 :]
        if row in naming and filled[row] > usual // 2:
            return row
        if texts[0]:
            if filled[row] == usual - 1 and all(texts) and _is_short_header(texts, below):
                return row
        elif _heads_an_index(texts[:usual], below, usual):
            return row
    return naming[-1] if naming else first_full


def _is_short_header(texts: list[str], below: Rows) -> bool:
    """R's write.table gives the row names no header cell."""
    if len(texts) < 2:
        return False
    if _is_index(below.cells[:, 0]):
        return True
    first, *others = (below.texts(row)[1:] for row in range(min(20, len(below))))
    is_data = any(map(is_number, first)) or looks_like_data(first, others)
    return is_data and not any(map(is_number, texts)) and _has_row_names(below, len(texts))


def _heads_an_index(texts: list[str], below: Rows, width: int) -> bool:
    """pandas and R's write.csv leave the cells above an index empty, and fill all the others."""
    names = list(dropwhile(lambda text: not text, texts))
    if len(texts) < width or not names or not all(names):
        return False
    first, *others = (below.texts(row) for row in range(min(20, len(below))))
    if any(map(is_number, first[len(texts) - len(names) :])) or _is_index(below.cells[:, 0]):
        return True
    # Among words alone, the next row could be the header only if this one could be a title.
    has_numbers = any(is_number(cell) for row in others for cell in row[1:])
    return not has_numbers and (len(names) > 1 or looks_like_data(first[1:], others))


def _has_row_names(body: Rows, named: int) -> bool:
    """R writes no header cell above them."""
    if named < 2 or not len(body) or body.widths is None or (body.widths != named + 1).any():
        return False
    return body.cells[:, 0].is_unique().all() and is_filled(body.cells[:, named]).any()


def _named_header(texts: list[str], body: Rows, source: Source) -> Header:
    has_row_names = _has_row_names(body, len(texts))
    if has_row_names:
        message = "the header is one cell short, so the first cells are left out as row names."
        source.tell("row names", message)
        texts = ["", *texts]
    names: dict[int, str] = {}
    taken, seen = set(texts), set()
    for position, text in enumerate(texts):
        if text in seen:
            names[position] = _unused_name(text, taken)
            source.repeated_names.add(text)
            source.tell(f"twice {text}", f"the next column named {text!r} is {names[position]!r}.")
        elif text:
            names[position] = text
            seen.add(text)
        elif 2 * is_filled(body.cells[:, position]).sum() > len(body):
            names[position] = _unused_name(f"Unnamed: {position}", taken)
    if not names:
        raise source.error("the header names no column. If there is none, give --no-header.")
    if has_row_names or (not texts[0] and len(names) > 1 and _is_index(body.cells[:, 0])):
        names.pop(0, None)
    return Header(texts, names)


def _unused_name(name: str, taken: set[str]) -> str:
    candidates = chain([name], (f"{name} ({number})" for number in range(2, len(taken) + 3)))
    unused = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(unused)
    return unused


def _is_index(cells: pl.Series) -> bool:
    return len(cells) > 0 and not cells.str.strip_chars().cast(pl.Int64, strict=False).has_nulls()


def _starts_with_units(body: Rows) -> bool:
    """Whether each filled cell of the first row is a dash, "(mm)", or "mm" above numbers."""
    if len(body) < 3 or body.cells.width < 2:
        return False
    first, below = body.texts(0), body[1:20]
    over_numbers = False
    for position, text in enumerate(first):
        if not text:
            continue
        is_marked = _MARKED_UNIT.fullmatch(text)
        is_missing = text in MISSING or text.lower() in PLACEHOLDERS
        if not is_marked and (is_missing or not _BARE_UNIT.fullmatch(text) or is_number(text)):
            return False
        cells = [c for c in below.cells[:, position].drop_nulls() if c.strip() not in MISSING]
        are_numbers = bool(cells) and all(map(is_number, cells))
        if not (is_marked or are_numbers):
            return False
        over_numbers |= are_numbers
    return over_numbers


def _orange_roles(body: Rows, header_line: int) -> list[str] | None:
    if len(body) < 2:
        return None
    types = body.texts(0)
    # A line of roles that are all empty has gone with the other blank lines.
    roles = body.texts(1) if body.lines[1] == header_line + 2 else [""]
    if not all(map(_ORANGE_TYPE.fullmatch, types)) or not all(map(_ORANGE_ROLE.fullmatch, roles)):
        return None
    # Data may be single letters too, but it then has neither a role's word nor an empty cell.
    names_types = any(kind and " " not in kind for kind in types)
    return roles[: len(types)] if names_types and any(len(r) != 1 for r in roles) else None
