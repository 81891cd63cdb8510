"""Finding the column that puts the rows in time order."""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples
from priorly.errors import PriorlyError, listing
from priorly.training.settings import column_named, with_kind

# Dates that span more than this are dates of birth or the like, not the times of the rows.
_LONGEST_SECONDS = 30 * 365 * 86_400
# At either end, this fraction of the dates may be strays that say nothing of the table's period.
STRAY_FRACTION = 0.01


def find_time(examples: Examples, schema: Schema, named: Name | None = None) -> Name | None:
    """The `named` column of dates or numbers, or else the column of dates that come latest."""
    if named is not None:
        name = column_named(schema, named, "time")
        column = examples.table.column(name)
        if name not in date_columns(schema) and column.numbers is None:
            raise PriorlyError(
                f"The times are strings ({listing(column.texts, 2)}), whose order is unknown. "
                "Convert them to dates or numbers."
            )
        return name
    medians = {}
    for name in date_columns(schema):
        cells = examples.table.aligned(schema).numbers((name,)).ravel()
        times = cells[~np.isnan(cells)]
        if len(times) > 0.9 * len(cells) and 0 < span(times) < _LONGEST_SECONDS:
            medians[name] = np.median(times)
    return max(medians, key=medians.__getitem__, default=None)


def named_times(examples: Examples, schema: Schema, named: Name) -> Floats:
    """A column of dates or numbers as numbers, with NaN for a missing one."""
    name = find_time(examples, schema, named)
    assert name is not None
    return examples.table.aligned(with_kind(schema, name, "gaussian")).numbers((name,))[:, 0]


def span(times: Floats) -> float:
    """From the earliest to the latest, strays aside."""
    first, last = np.quantile(times, [STRAY_FRACTION, 1 - STRAY_FRACTION], method="nearest")
    return float(last - first)


def date_columns(schema: Schema) -> list[Name]:
    """The columns of dates, with or without times of day, that are read as numbers."""
    if "date" not in schema.types and "datetime" not in schema.types:
        return []
    return [
        name
        for name, kind, cell_type in zip(schema.names, schema.kinds, schema.types, strict=True)
        if cell_type in ("date", "datetime") and kind not in ("ignore", "categorical", "text")
    ]
