"""How one file writes one column, and reading its cells accordingly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from priorly.data.cells.dates import (
    parse_durations,
    parse_moments,
    parse_times,
    parse_uniform_moments,
)
from priorly.data.cells.numbers import finite, parse_booleans, parse_numbers
from priorly.data.schema import CellType

_SHEET_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC!"
MISSING = f"NA N/A n/a N/a NaN nan NULL Null null <NA> ? {_SHEET_ERRORS}".split()
# Among words these are levels. Among numbers or dates they can only be missing values.
PLACEHOLDERS = "na n.a. nan nat none nil missing - -- – — . \\n".split()  # noqa: SIM905

NUMBER_STYLES = (".", ",")
# The first two are the usual ones. The third is considered only on some sign of it.
DATE_STYLES = ("day-first", "month-first", "year-first")
STYLES: dict[CellType | None, tuple[str, ...]] = {
    "integer": NUMBER_STYLES,
    "float": NUMBER_STYLES,
    "date": DATE_STYLES,
    "datetime": DATE_STYLES,
    "boolean": ("boolean",),
    "time": ("time",),
    "duration": ("duration",),
}
DTYPES: dict[CellType | None, pl.DataType] = {
    None: pl.Float64(),
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "date": pl.Date(),
    "datetime": pl.Datetime("us"),
    "boolean": pl.Boolean(),
    "time": pl.Time(),
    "duration": pl.Duration("us"),
    "string": pl.String(),
}


@dataclass(frozen=True)
class Notation:
    # None while every cell seen is missing.
    type: CellType | None
    # One of the type's STYLES; empty while every cell seen reads alike in all of them.
    style: str = ""
    unit: str = ""
    # The worth of 1%.
    percent: float = 1

    def extends(self, earlier: "Notation") -> bool:
        """Whether the cells read with `earlier` have the same values in this notation."""
        return self.type == earlier.type and earlier.style in ("", self.style)


@lru_cache(maxsize=64)
def own_type(dtype: pl.DataType) -> CellType | None:
    """The type of a column that came with one; None for strings, whose meaning is still open."""
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "float"
    names = (name for name, own in DTYPES.items() if isinstance(dtype, type(own)))
    return next((name for name in names if name != "string"), None)


def tidied(cells: pl.Series, missing: Sequence[str] | None) -> pl.Series:
    """Strings without spaces around them, null where missing."""
    cells = cells.str.strip_chars()
    is_missing = cells.is_in(["", *(MISSING if missing is None else missing)], nulls_equal=True)
    return cells.set(is_missing, None) if is_missing.any() else cells


def is_placeholder(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(PLACEHOLDERS)


def parse_style(cells: pl.Series, style: str, percent: float = 1) -> pl.Series:
    """Tidied cells in one style, null where they do not fit it."""
    if style in NUMBER_STYLES:
        return parse_numbers(cells, style, percent)
    if style in DATE_STYLES:
        return parse_moments(cells, style)
    if style == "time":
        return parse_times(cells)
    if style == "duration":
        return parse_durations(cells)
    return parse_booleans(cells, loosely=style == "loose")


def parse_plain(cells: pl.Series, notation: Notation) -> pl.Series:
    """The cells that a program wrote, at full speed. The others come back null."""
    if notation.type == "float" and notation.style == ".":
        return finite(cells.cast(pl.Float64, strict=False))
    if notation.type == "float" and notation.style == ",":
        swapped = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return finite(swapped.cast(pl.Float64, strict=False))
    if notation.type in ("integer", "float"):
        return cells.cast(pl.Int64, strict=False).cast(DTYPES[notation.type])
    if notation.type in ("date", "datetime"):
        return parse_uniform_moments(cells, notation.style)
    return pl.Series(cells.name, dtype=DTYPES[notation.type]).clear(len(cells))


def parse_written(cells: pl.Series, notation: Notation) -> pl.Series:
    """Tidied cells, null where they do not fit or where a style not yet chosen would matter."""
    distinct = cells.unique()
    bare = distinct.str.strip_suffix(notation.unit).str.strip_chars_end()
    styles = [notation.style] if notation.style else STYLES.get(notation.type, ())[:2]
    readings = [parse_style(bare, style, notation.percent) for style in styles]
    if not readings:
        return pl.Series(cells.name, dtype=DTYPES[notation.type]).clear(len(cells))
    first, last = readings[0], readings[-1]
    values = first.zip_with(first == last, first.clear(len(first)))
    return cells.replace_strict(distinct, values, return_dtype=values.dtype)
