"""Cells and pieces of evidence in words."""

from datetime import date
from typing import Any

import numpy as np

from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.values import cell_values
from priorly.model.features.derived import DAY, HOUR, Derived
from priorly.model.roles import Roles

# Stand in the place of a word or a value. A group that has no key stands in that of a column.
LENGTH = "(length)"
EARLIER_ROWS = "(earlier rows of the group)"
GROUP = "(group)"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_LONGEST_VALUE = 80


def is_remark(word: str) -> bool:
    """Whether a text's piece of evidence is a remark, such as on its length, and no quotation."""
    return word.startswith("(") and word.endswith(")") and word[1:2].isalpha()


def value_text(value: Any) -> str:
    """A cell as it would be written in a letter."""
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value:.2f}".removesuffix(".00") if 1e5 <= abs(value) < 1e15 else f"{value:.7g}"
    text = str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def length_remark(text: str) -> str:
    return f"(length of the text: {_counted(len(text), 'character')})"


def described_cells(roles: Roles, rows: Table, name: Name) -> list[Any]:
    """A column's cells, where a date comes with what the model makes of it."""
    cells = cell_values(rows, name, roles.model.schema)
    features = roles.date_readings(name)
    zone = " UTC" if name in (roles.model.schema.zoned or ()) else ""
    readings = [feature.values(rows) for feature in features]
    for row, cell in enumerate(cells if features else ()):
        known = [(f, own[row]) for f, own in zip(features, readings, strict=True)]
        words = [_reading(f, name, cell, number) for f, number in known if not np.isnan(number)]
        if words:
            cells[row] = f"{cell}{zone} ({', '.join(words)})"
    return cells


def _reading(feature: Derived, name: Name, cell: date, number: float) -> str:
    if feature.rule == "weekday":
        return f"a {WEEKDAYS[int(number)]}"
    if feature.rule == "hour":
        return f"between {number:02.0f}:00 and {number + 1:02.0f}:00"
    if feature.rule == "season":
        return f"in {MONTHS[cell.month - 1]}" if isinstance(cell, date) else "by its season"
    first, second = feature.columns
    other, later_by = (first, number) if name == second else (second, -number)
    return f"{_duration(abs(number))} {'before' if later_by < 0 else 'after'} {other}"


def _duration(seconds: float) -> str:
    for unit, size in ("day", DAY), ("hour", HOUR), ("minute", 60):
        if seconds >= 2 * size or seconds % size == 0:
            return _counted(round(seconds / size), unit)
    return _counted(round(seconds), "second")


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
