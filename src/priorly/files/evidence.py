"""What the cells of a column say about its type and style. Evidence adds up over batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import polars as pl

from priorly.files.notation import (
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
from priorly.files.numbers import has_padding, shared_unit
from priorly.schema import CellType

_PROBE_CELLS = 200
_LONGEST_VALUE = 60


@dataclass
class Evidence:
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
                self._add_numbers(".", cells.cast(pl.Float64).drop_nans().drop_nulls())
            self.filled += cells.count()
            self.readable["float" if declared == "integer" else declared] += cells.count()
        elif known not in ("string", "duration"):
            cells = tidied(cells, missing).drop_nulls()
            self.filled += len(cells)
            if len(cells) and not self._add_plain(cells, known):
                self._add_written(cells, known)

    def _add_plain(self, cells: pl.Series, known: CellType | None) -> bool:
        """Count a column as programs write it without trying other styles on every cell."""
        if known in (None, "integer", "float"):
            numbers = parse_plain(cells, Notation("float", "."))
            if not numbers.has_nulls():
                return self._add_plain_numbers(cells, numbers)
        if known in (None, "date", "datetime"):
            moments = parse_plain(cells, Notation("datetime"))
            if not moments.has_nulls():
                self.readable.update(dict.fromkeys(["datetime", *DATE_STYLES], len(cells)))
                self.fine.update(DATE_STYLES if _has_clock(moments) else ())
                return True
        return False

    def _add_plain_numbers(self, cells: pl.Series, numbers: pl.Series) -> bool:
        pointed = cells.filter(cells.str.contains(".", literal=True))
        # Only a point before three last digits could be meant to group thousands.
        if len(pointed) and pointed.str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$").all():
            return False
        self.readable.update({"float": len(cells), ".": len(cells), ",": len(cells) - len(pointed)})
        self._add_numbers(".", numbers)
        if len(pointed):
            self.telling.setdefault(".", pointed[0])
        else:
            too_long = cells.filter(numbers.abs() >= 2**63).str.contains("^[0-9]+$").any()
            self.codes |= has_padding(cells) or bool(too_long)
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
                self._add_numbers(style, reading.drop_nulls())
            elif _has_clock(reading):
                self.fine.add(style)
        if cell_type == "float":
            numbers = values.filter(is_read)
            self.dressed |= bool(self.unit) or numbers.cast(pl.Float64, strict=False).has_nulls()
            self.percent |= bool(numbers.str.contains("%").any())
            self.codes |= has_padding(numbers)
        return read

    def _add_numbers(self, style: str, numbers: pl.Series) -> None:
        if not len(numbers):
            return
        if (numbers != numbers.floor()).any() or (numbers.abs() >= 2**63).any():
            self.fine.add(style)
        self.distinct = max(
            self.distinct, numbers.sample(min(len(numbers), 5000), seed=0).n_unique()
        )
        self.lowest = min(self.lowest, cast(float, numbers.min()))
        self.highest = max(self.highest, cast(float, numbers.max()))

    def best_styles(self, cell_type: CellType | None) -> list[str]:
        """The styles that read the most cells; none if the choice makes no difference."""
        styles = STYLES.get(cell_type, ())
        if not any(style in self.telling for style in styles):
            return []
        most = max(self.readable[style] for style in styles)
        return [style for style in styles if self.readable[style] == most]


def _has_clock(moments: pl.Series) -> bool:
    return bool((moments != moments.dt.truncate("1d")).any())
