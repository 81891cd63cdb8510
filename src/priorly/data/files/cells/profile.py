"""What the cells of a column say about its type and style. Profile adds up over batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from priorly._runtime.arrays import Floats
from priorly.data.files.cells.notation import (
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
from priorly.data.files.cells.numbers import has_padding, shared_unit
from priorly.data.files.cells.plain import Plain
from priorly.data.schema import CellType

_PROBE_CELLS = 200
_DISTINCT_SAMPLE = 5000
_LONGEST_VALUE = 60


@dataclass
class Profile:
    filled: int = 0
    placeholders: int = 0
    # Cells that each style can read, and under a type's name those that any of its styles can.
    readable: Counter[str] = field(default_factory=Counter)
    # The styles under which some cell has a fraction or a time of day.
    fine: set[str] = field(default_factory=set)
    # For each style, a cell that the other style reads differently or not at all.
    telling: dict[str, str] = field(default_factory=dict)
    # Numbers with a currency, a unit, grouped digits or a decimal comma.
    dressed: bool = False
    # Leading zeros, or more digits than an integer holds.
    codes: bool = False
    percent: bool = False
    unit: str = ""
    distinct: int = 0
    lowest: float = float("inf")
    highest: float = float("-inf")
    # The type that the file itself declares.
    declared: CellType | None = None

    def add(self, cells: pl.Series, missing: Sequence[str] | None, known: CellType | None) -> None:
        """Take in a batch. A `known` type spares the search for others."""
        if declared := own_type(cells.dtype):
            self.declared = declared
            if declared in ("integer", "float"):
                self._add_numbers(".", cells.cast(pl.Float64).to_numpy())
            self.filled += cells.count()
            self.readable["float" if declared == "integer" else declared] += cells.count()
        elif known not in ("string", "duration"):
            cells = tidied(cells, missing).drop_nulls()
            self.filled += len(cells)
            if len(cells) and not self._add_plain_moments(cells, known):
                self._add_written(cells, known)

    def add_plain(self, plain: Plain) -> None:
        """Take in a batch that has been looked at together with other columns."""
        self.filled += (count := plain.filled)
        if plain.numbers is None:
            return
        self.readable.update({"float": count, ".": count, ",": count - plain.pointed})
        self._add_numbers(".", plain.numbers)
        self.codes |= plain.are_codes
        if plain.pointed:
            self.telling.setdefault(".", plain.example)
        if plain.thousands is not None:
            self.readable[","] += plain.pointed
            self.telling.setdefault(",", plain.example)
            self._add_numbers(",", plain.thousands)

    def _add_plain_moments(self, cells: pl.Series, known: CellType | None) -> bool:
        if known not in (None, "date", "datetime"):
            return False
        if (moments := parse_plain(cells, Notation("datetime"))).has_nulls():
            return False
        self.readable.update(dict.fromkeys(["datetime", *DATE_STYLES], len(cells)))
        self.fine.update(DATE_STYLES if _has_clock(moments) else ())
        return True

    def _add_written(self, cells: pl.Series, known: CellType | None) -> None:
        short = cells.filter(cells.str.len_bytes() <= _LONGEST_VALUE)
        values, counts = short.rename("value").value_counts(name="rows").sort("value")
        self.placeholders += int(counts.filter(is_placeholder(values)).sum())
        if known in (None, "boolean"):
            is_boolean = parse_style(values, "boolean").is_not_null()
            self.readable["boolean"] += int(counts.filter(is_boolean).sum())
        has_digit = values.str.contains(r"\d")
        values, counts = values.filter(has_digit), counts.filter(has_digit)
        if not len(values) or (
            known is None and 4 * int(counts.sum()) < len(cells) - self.placeholders
        ):
            return
        self.unit = self.unit or shared_unit(values)
        values = values.str.strip_suffix(self.unit).str.strip_chars_end()
        probe = values.gather_every(len(values) // _PROBE_CELLS + 1)
        for cell_type in ("float", "datetime", "time"):
            styles = STYLES[cell_type]
            if known is not None and STYLES[known] != styles:
                continue
            may_fit = len(probe) == len(values) or any(
                parse_style(probe, s).count() for s in styles
            )
            if may_fit and self._add_styles(values, counts, cell_type) == counts.sum():
                return

    def _add_styles(self, values: pl.Series, counts: pl.Series, cell_type: CellType) -> int:
        readings = {style: parse_style(values, style) for style in STYLES[cell_type]}
        first, last = (readings[STYLES[cell_type][end]] for end in (0, -1))
        is_read = first.is_not_null() | last.is_not_null()
        if not (read := int(counts.filter(is_read).sum())):
            return 0
        self.readable[cell_type] += read
        for style, reading in readings.items() if len(readings) > 1 else ():
            self.readable[style] += int(counts.filter(reading.is_not_null()).sum())
            if len(telling := values.filter(reading.is_not_null() & first.ne_missing(last))):
                self.telling.setdefault(style, telling[0])
            if style in NUMBER_STYLES:
                self._add_numbers(style, reading.to_numpy())
            elif _has_clock(reading):
                self.fine.add(style)
        if cell_type == "float":
            numbers = values.filter(is_read)
            self.dressed |= bool(self.unit) or numbers.cast(pl.Float64, strict=False).has_nulls()
            self.percent |= bool(numbers.str.contains("%").any())
            self.codes |= has_padding(numbers)
        return read

    def _add_numbers(self, style: str, numbers: Floats) -> None:
        if not len(numbers := numbers[~np.isnan(numbers)]):
            return
        lowest, highest = float(numbers.min()), float(numbers.max())
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        if max(-lowest, highest) >= 2**63 or (numbers != np.floor(numbers)).any():
            self.fine.add(style)
        if len(numbers) > _DISTINCT_SAMPLE:
            numbers = pl.Series(numbers).sample(_DISTINCT_SAMPLE, seed=0).to_numpy()
        ordered = np.sort(numbers)
        self.distinct = max(self.distinct, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])))

    def best_styles(self, cell_type: CellType | None) -> list[str]:
        """The styles that read the most cells; none if the choice makes no difference."""
        styles = STYLES.get(cell_type, ())
        if not any(style in self.telling for style in styles):
            return []
        most = max(self.readable[style] for style in styles)
        return [style for style in styles if self.readable[style] == most]


def _has_clock(moments: pl.Series) -> bool:
    return bool((moments != moments.dt.truncate("1d")).any())
