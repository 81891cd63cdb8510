"""What the cells of a column say about its type and style. A profile adds up over batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from priorly._runtime.arrays import Floats
from priorly.data.cells import dates
from priorly.data.cells.mixed import MIXED, split_mixed
from priorly.data.cells.notation import (
    DATE_STYLES,
    NUMBER_STYLES,
    STYLES,
    Notation,
    is_placeholder,
    own_type,
    parse_plain,
    parse_style,
    tidied,
)
from priorly.data.cells.numbers import are_codes, are_lettered_codes, shared_unit
from priorly.data.cells.plain import Plain
from priorly.data.schema import CellType

_PROBE_CELLS = 200
_LONGEST_VALUE = 60


@dataclass
class Profile:
    # Distinct numbers are counted among this many of a batch, or among all for None.
    sample_size: int | None = 5000
    filled: int = 0
    placeholders: int = 0
    # Cells that each style can read, and under a type's name those that any of its styles can.
    readable: Counter[str] = field(default_factory=Counter)
    # The styles under which some cell has a fraction: decimals, or a time of day.
    with_fraction: set[str] = field(default_factory=set)
    # For each style, a cell that another style reads differently or not at all.
    examples: dict[str, str] = field(default_factory=dict)
    # Numbers with a currency, a unit, grouped digits or a decimal comma.
    formatted: bool = False
    # Leading zeros, leading letters, or more digits than an integer holds.
    codes: bool = False
    percent: bool = False
    unit: str = ""
    distinct: int = 0
    lowest: float = float("inf")
    highest: float = float("-inf")
    # Whether there is a reason to think that dates such as 24-03-01 start with the year.
    may_be_year_first: bool = False
    # A date whose two-digit year would lie far ahead in this century.
    backdated: str = ""
    # The type that the file itself declares.
    declared: CellType | None = None

    def add(self, cells: pl.Series, missing: Sequence[str] | None, known: CellType | None) -> None:
        """Take in a batch. A `known` type spares the search for others."""
        if cells.dtype == MIXED:
            cells, numbers = split_mixed(cells)
            self._add_stored_numbers(numbers)
        declared = own_type(cells.dtype)
        if declared:
            self.declared = declared
        if declared in ("integer", "float"):
            self._add_stored_numbers(cells)
        elif declared:
            self.filled += cells.count()
            self.readable[declared] += cells.count()
        elif known != "string" and cells.count():
            cells = tidied(cells, missing).drop_nulls()
            self.filled += len(cells)
            if len(cells) and not self._add_plain_moments(cells, known):
                self._add_written(cells, known)

    def add_plain(self, plain: Plain) -> None:
        """Take in a batch that has been looked at together with other columns."""
        count = plain.filled
        self.filled += count
        if plain.numbers is None:
            return
        self.readable.update({"float": count, ".": count, ",": count - plain.pointed})
        self._add_numbers(plain.numbers, ".")
        self.codes |= plain.are_codes
        if plain.pointed:
            self.examples.setdefault(".", plain.example)
        if plain.thousands is not None:
            self.readable[","] += plain.pointed
            self.examples.setdefault(",", plain.example)
            self._add_numbers(plain.thousands, ",")

    def best_styles(self, cell_type: CellType | None) -> list[str]:
        """The styles that read the most cells; none if the choice makes no difference."""
        styles = STYLES.get(cell_type, ())
        if not self.may_be_year_first:
            styles = styles[:2]
        if not any(style in self.examples for style in styles):
            return []
        most = max(self.readable[style] for style in styles)
        return [style for style in styles if self.readable[style] == most]

    @property
    def has_fractions(self) -> bool:
        """Whether some number has decimals, whichever of the best styles is right."""
        styles = self.best_styles("float") or ["."]
        return self.highest < 2**63 and self.with_fraction.issuperset(styles)

    @property
    def is_within_one(self) -> bool:
        return self.lowest >= -1 and self.highest <= 1

    def _add_stored_numbers(self, numbers: pl.Series) -> None:
        """Numbers that the file stores as such are the same in every style."""
        self.filled += numbers.count()
        self.readable.update(dict.fromkeys(["float", *NUMBER_STYLES], numbers.count()))
        self._add_numbers(numbers.cast(pl.Float64).to_numpy(), *NUMBER_STYLES)

    def _add_plain_moments(self, cells: pl.Series, known: CellType | None) -> bool:
        if known not in (None, "date", "datetime"):
            return False
        moments = parse_plain(cells, Notation("datetime"))
        if moments.has_nulls():
            return False
        self.readable.update(dict.fromkeys(["datetime", *DATE_STYLES], len(cells)))
        self._add_moments(moments)
        return True

    def _add_written(self, cells: pl.Series, known: CellType | None) -> None:
        """Try each type on the distinct cells, until one reads them all."""
        short = cells.filter(cells.str.len_bytes() <= _LONGEST_VALUE)
        values, counts = short.rename("value").value_counts(name="rows").sort("value")
        self.placeholders += int(counts.filter(is_placeholder(values)).sum())
        if known in (None, "boolean"):
            is_boolean = parse_style(values, "boolean").is_not_null()
            self.readable["boolean"] += int(counts.filter(is_boolean).sum())
        has_digit = values.str.contains(r"\d")
        values, counts = values.filter(has_digit), counts.filter(has_digit)
        mostly_words = 4 * int(counts.sum()) < len(cells) - self.placeholders
        if not len(values) or (known is None and mostly_words):
            return
        self.codes |= are_lettered_codes(values)
        self.unit = self.unit or shared_unit(values)
        values = values.str.strip_suffix(self.unit).str.strip_chars_end()
        for cell_type in _types_to_try(values, known):
            if self._add_styles(values, counts, cell_type, short) == counts.sum():
                return

    def _add_styles(
        self, values: pl.Series, counts: pl.Series, cell_type: CellType, in_order: pl.Series
    ) -> int:
        """Count the rows that each of the type's styles reads, and return those that any does."""
        readings = {style: parse_style(values, style) for style in STYLES[cell_type][:2]}
        if cell_type == "datetime" and dates.has_short_dates(values):
            readings["year-first"] = parse_style(values, "year-first")
            self.may_be_year_first = self.may_be_year_first or dates.suggest_year_first(in_order)
        usual = list(readings.values())[:2]
        is_read = usual[0].is_not_null() | usual[-1].is_not_null()
        if self.may_be_year_first and "year-first" in readings:
            is_read |= readings["year-first"].is_not_null()
        read = int(counts.filter(is_read).sum())
        self.readable[cell_type] += read
        if not read or len(readings) == 1:
            return read
        for style, reading in readings.items():
            self.readable[style] += int(counts.filter(reading.is_not_null()).sum())
            differs = reading.ne_missing(usual[0]) | reading.ne_missing(usual[-1])
            differing = values.filter(reading.is_not_null() & differs)
            if len(differing):
                self.examples.setdefault(style, differing[0])
            if cell_type == "float":
                self._add_numbers(reading.to_numpy(), style)
            else:
                self._add_moments(reading)
        if cell_type == "float":
            self._add_formatting(values.filter(is_read))
        else:
            self.backdated = self.backdated or dates.backdated(values, usual[0].fill_null(usual[1]))
        return read

    def _add_formatting(self, numbers: pl.Series) -> None:
        self.formatted |= bool(self.unit) or numbers.cast(pl.Float64, strict=False).has_nulls()
        self.percent |= bool(numbers.str.contains("%").any())
        self.codes |= are_codes(numbers)

    def _add_moments(self, moments: pl.Series) -> None:
        if (moments != moments.dt.truncate("1d")).any():
            self.with_fraction.update(DATE_STYLES)

    def _add_numbers(self, numbers: Floats, *styles: str) -> None:
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            return
        lowest, highest = float(numbers.min()), float(numbers.max())
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        if max(-lowest, highest) >= 2**63 or (numbers != np.floor(numbers)).any():
            self.with_fraction.update(styles)
        if self.sample_size and len(numbers) > self.sample_size:
            numbers = pl.Series(numbers).sample(self.sample_size, seed=0).to_numpy()
        ordered = np.sort(numbers)
        self.distinct = max(self.distinct, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])))


def _types_to_try(values: pl.Series, known: CellType | None) -> Iterator[CellType]:
    """Those of the types with styles that some of the values may have."""
    probe = values.gather_every(len(values) // _PROBE_CELLS + 1)
    types: tuple[CellType, ...] = ("float", "datetime", "time", "duration")
    for cell_type in types:
        styles = STYLES[cell_type]
        if known is not None:
            is_possible = STYLES[known] == styles
        else:
            is_possible = not dates.rule_out(values, cell_type)
        if is_possible and (
            len(probe) == len(values) or any(parse_style(probe, style).count() for style in styles)
        ):
            yield cell_type
