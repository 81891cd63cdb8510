"""Groups and times that are given as one value for each row, rather than by a column's name."""

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.tables import Examples, Labels, as_table, infer_schema
from priorly.data.tables.columns import Column, as_column
from priorly.data.tables.levels import sorted_places
from priorly.errors import PriorlyError
from priorly.training.times import named_times


def group_numbers(values: object, n_rows: int, kept: Integers | slice = slice(None)) -> Integers:
    """The groups of the `kept` rows, numbered from 0 in their sorted order."""
    levels, codes = _one_for_each_row(values, n_rows, "groups").coded
    codes = codes[kept]
    missing = np.count_nonzero(codes < 0)
    if missing:
        raise PriorlyError(f"The group is missing in {missing:,} rows. Fill it in.")
    # Sorting makes the folds independent of the container, which decides the order of the levels.
    ranks = np.argsort(sorted_places(levels))
    return np.unique(ranks[codes], return_inverse=True)[1]


def row_times(values: object, labels: Labels) -> Array:
    """They are read as a column of a table would be, so dates may be written as text."""
    _one_for_each_row(values, len(labels.codes), "times")
    examples = Examples(as_table({"time": values}), labels)
    return named_times(examples, infer_schema(examples), "time")


def _one_for_each_row(values: object, n_rows: int, what: str) -> Column:
    column = as_column(values)
    if len(column.source.shape) != 1:
        raise PriorlyError(f"The {what} must be a column's name, or one value for each row.")
    if len(column.source) != n_rows:
        raise PriorlyError(
            f"There are {n_rows:,} labels but {len(column.source):,} {what}. Give one per row."
        )
    return column
