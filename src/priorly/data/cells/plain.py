"""Mere words, and numbers as programs write them, for a whole stack of columns at once.

This only spares work: a column that it passes over is profiled and parsed on its own.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from priorly._runtime.arrays import Array, Floats
from priorly.data.cells.notation import (
    DATE_STYLES,
    DTYPES,
    NUMBER_STYLES,
    Notation,
    is_placeholder,
    parse_plain,
    parse_style,
    tidied,
)
from priorly.data.cells.numbers import PADDED, WITH_UNIT, are_codes
from priorly.data.cells.parsing import outgrows, parse_column

# Only a point before three last digits could be meant to group thousands.
_GROUPED = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_FEW_WORDS = 2000


class Search(NamedTuple):
    """Columns of strings that may hold numbers."""

    missing: tuple[str, ...] | None


class NumberReading(NamedTuple):
    """Columns of numbers that are all read in one way."""

    notation: Notation
    dtype: pl.DataType
    missing: tuple[str, ...] | None
    kind: str | None
    is_fixed: bool


class Plain(NamedTuple):
    """A column whose filled cells are all numbers, or else all words."""

    filled: int
    numbers: Floats | None = None
    # How many have a decimal point, and the first that does.
    pointed: int = 0
    example: str = ""
    are_codes: bool = False
    # The numbers if the points group thousands, where every one of them could.
    thousands: Floats | None = None
    # All the cells as floats, so that they need not be parsed again.
    values: pl.Series | None = None


def find_plain(search: Search, cells: pl.Series, height: int) -> list[Plain | None]:
    """None for a column that needs a closer look."""
    parsed = parse_plain(cells, Notation("float", "."))
    if search.missing is not None or parsed.null_count() > cells.null_count():
        cells = tidied(cells, search.missing)
        parsed = parse_plain(cells, Notation("float", "."))
    numbers, filled = parsed.to_numpy().reshape(-1, height), _by_column(cells.is_not_null(), height)
    are_numbers = ~(filled & np.isnan(numbers)).any(1)
    are_words = np.isnan(numbers).all(1) & ~are_numbers
    found: dict[int, Plain] = {}
    if are_numbers.any():
        found |= _numbers(cells, parsed, filled, are_numbers)
    if are_words.sum() > 1:  # a lone column is as quick on its own
        words = cells.filter(np.repeat(are_words, height))
        has_value = _by_column(words.is_in(_possible_values(words).implode()), height).any(1)
        found |= {i: Plain(int(filled[i].sum())) for i in np.flatnonzero(are_words)[~has_value]}
    return [found.get(i) for i in range(len(numbers))]


def _numbers(cells: pl.Series, parsed: pl.Series, filled: Array, chosen: Array) -> dict[int, Plain]:
    numbers = parsed.to_numpy().reshape(filled.shape)
    height, sizes = filled.shape[1], np.abs(numbers)

    def matching(pattern: str) -> Array:
        return _by_column(cells.str.contains(pattern), height)

    pointed = _by_column(cells.str.contains(".", literal=True), height)
    points = pointed.sum(1)
    may_group = chosen & (points > 0) & ~(pointed & ((sizes < 1) | (sizes >= 1000))).any(1)
    if may_group.any():
        may_group &= (matching(_GROUPED) == pointed).all(1)
    # Leading zeros and overlong numbers are rare, so a cheap look comes before the close one.
    codes = np.zeros(len(numbers), bool)
    zero_led = _by_column(cells.str.starts_with("0"), height) & ((sizes >= 1) | ~pointed)
    if zero_led.any():
        zero_led &= matching(PADDED)
    for i in np.flatnonzero(chosen & zero_led.any(1)).tolist():
        codes[i] = are_codes(cells.slice(i * height, height))
    too_long = (sizes >= 2**63) & (points == 0)[:, None]
    if too_long.any():
        codes |= (too_long & matching("^[0-9]+$")).any(1)
    examples = cells.gather(pointed.argmax(1) + np.arange(0, len(cells), height)).to_list()

    def column(i: int) -> Plain:
        own, thousands = numbers[i][filled[i]], None
        if may_group[i]:
            thousands = np.rint(own * np.where(pointed[i][filled[i]], 1000, 1))
        values = parsed.slice(i * height, height)
        return Plain(len(own), own, int(points[i]), examples[i], bool(codes[i]), thousands, values)

    return {i: column(i) for i in np.flatnonzero(chosen).tolist()}


def _possible_values(words: pl.Series) -> pl.Series:
    """The words that may be missing values, booleans, numbers or dates; all, if they are many."""
    words = words.drop_nulls().unique()
    if len(words) > _FEW_WORDS:
        return words
    found = [words.filter(is_placeholder(words) | parse_style(words, "boolean").is_not_null())]
    if len(words := words.filter(words.str.contains(r"\d"))):
        found.append(words.filter(words.str.contains(WITH_UNIT)))
        styles = *NUMBER_STYLES, *DATE_STYLES, "time", "duration"
        found += [words.filter(parse_style(words, style).is_not_null()) for style in styles]
    return pl.concat(found)


def _by_column(marks: pl.Series, height: int) -> Array:
    return (marks.fill_null(False) if marks.has_nulls() else marks).to_numpy().reshape(-1, height)


def read_numbers(way: NumberReading, cells: pl.Series, height: int) -> list[pl.Series | None]:
    """None for a column with something to report, which must be read on its own."""
    values, *odd = parse_column(cells, way.notation, way.missing)
    if values.dtype != DTYPES[way.notation.type] or (
        not way.is_fixed and outgrows(cells, values, way.notation, way.kind)
    ):
        return [None] * (len(cells) // height)
    troubled = set(np.concatenate([places.to_numpy() for places in odd]) // height)
    starts = enumerate(range(0, len(cells), height))
    return [None if i in troubled else values.slice(start, height) for i, start in starts]
