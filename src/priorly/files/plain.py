"""Numbers as programs write them, found and read for a whole stack of columns at once."""

from typing import NamedTuple

import numpy as np
import polars as pl

from priorly._arrays import Array, Floats
from priorly.files.cells import outgrows, parse_column
from priorly.files.notation import DTYPES, Notation, parse_plain, tidied
from priorly.files.numbers import PADDED

# Only a point before three last digits could be meant to group thousands.
_GROUPED = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"


class Search(NamedTuple):
    """Columns of strings that may hold numbers."""

    missing: tuple[str, ...] | None


class Reading(NamedTuple):
    """Columns of numbers that are all read in one way."""

    notation: Notation
    dtype: pl.DataType
    missing: tuple[str, ...] | None
    kind: str | None
    is_fixed: bool


class PlainNumbers(NamedTuple):
    """A column's filled cells."""

    numbers: Floats
    # How many have a decimal point, and the first that does.
    pointed: int
    example: str
    are_codes: bool


def find_numbers(search: Search, cells: pl.Series, height: int) -> list[PlainNumbers | None]:
    """None for a column that has other cells, or whose points may group thousands."""
    parsed = parse_plain(cells, Notation("float", "."))
    if search.missing is not None or parsed.null_count() > cells.null_count():
        cells = tidied(cells, search.missing)
        parsed = parse_plain(cells, Notation("float", "."))
    numbers = parsed.to_numpy().reshape(-1, height)
    sizes = np.abs(numbers)

    def each(marks: pl.Series) -> Array:
        return marks.fill_null(False).to_numpy().reshape(-1, height)

    filled = each(cells.is_not_null())
    if not (is_plain := ~(filled & np.isnan(numbers)).any(1)).any():
        return [None] * len(numbers)
    pointed = each(cells.str.contains(".", literal=True))
    points = pointed.sum(1)
    may_group = (points > 0) & ~(pointed & ((sizes < 1) | (sizes >= 1000))).any(1)
    if may_group.any():
        is_plain &= ~may_group | (each(cells.str.contains(_GROUPED)) != pointed).any(1)
    if (are_codes := points == 0).any():
        codes = each(cells.str.contains(PADDED))
        if (too_long := sizes >= 2**63).any():
            codes = codes | (too_long & each(cells.str.contains("^[0-9]+$")))
        are_codes &= codes.any(1)
    examples = cells.gather(pointed.argmax(1) + np.arange(0, len(cells), height)).to_list()
    return [
        PlainNumbers(numbers[i][filled[i]], int(points[i]), examples[i], bool(are_codes[i]))
        if is_plain[i]
        else None
        for i in range(len(numbers))
    ]


def read_numbers(way: Reading, cells: pl.Series, height: int) -> list[pl.Series | None]:
    """None for a column with something to report, which must be read on its own."""
    values, *odd = parse_column(cells, way.notation, way.missing)
    if values.dtype != DTYPES[way.notation.type] or (
        not way.is_fixed and outgrows(cells, values, way.notation, way.kind)
    ):
        return [None] * (len(cells) // height)
    troubled = set(np.concatenate([places.to_numpy() for places in odd]) // height)
    starts = enumerate(range(0, len(cells), height))
    return [None if i in troubled else values.slice(start, height) for i, start in starts]
