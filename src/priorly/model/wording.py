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


def length_remark(text: str | None) -> str:
    return f"(length of the text: {_counted(len(text or ''), 'character')})"


def described_cells(roles: Roles, rows: Table, name: Name) -> list[Any]:
    """A column's cells, where a date comes with what the model makes of it."""
    schema = roles.model.schema
    cells = cell_values(rows, name, schema)
    if schema.types[schema.positions[name]] not in ("date", "datetime"):
        return cells
    zone = " UTC" if name in (schema.zoned or ()) else ""
    readings = {feature: feature.values(rows) for feature in roles.date_readings(name)}
    for row, cell in enumerate(cells):
        if cell is not None:
            known = [(f, own[row]) for f, own in readings.items() if not np.isnan(own[row])]
            words = ", ".join(_reading(feature, name, cell, number) for feature, number in known)
            written = f"{cell}{zone}".removesuffix(" 00:00:00")
            cells[row] = f"{written} ({words})" if words else written
    return cells


def _reading(feature: Derived, name: Name, cell: date, number: float) -> str:
    if feature.rule == "weekday":
        return f"a {WEEKDAYS[int(number)]}"
    if feature.rule == "hour":
        return "by its time of day"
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
