"""Polars lazy queries, run in batches and never collected whole."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from priorly._runtime.arrays import Array
from priorly.data.files.formats.parquet import frame_batches
from priorly.errors import PriorlyError, notify
from priorly.training.streaming.batch import TrainingBatch

# The steps of a query plan that may give their rows in another order on every run.
_UNORDERED_STEP = re.compile(r"maintain_order: false| JOIN\b|\.(shuffle|sample|unique)\(")


def map_lazy(function: Callable[[pl.DataFrame], Array], X: pl.LazyFrame) -> Array:
    """Stack the results for each batch, such as those of `Model.predict_proba`."""
    if not _has_fixed_order(X):
        notify(
            "The query's rows may come in another order each time that it runs. To match these "
            "results with rows, collect it first."
        )
    return np.concatenate([function(frame) for frame in frame_batches(X)])


def query_batches(X: pl.LazyFrame, y: Any, sample_weight: Any) -> Iterator[TrainingBatch | None]:
    """Run the query. `y` names one of its columns, or holds a label for each row."""
    if y is None:
        raise PriorlyError("A classifier requires y to be passed, but the target y is None.")
    if any(map(_is_by_row, (y, sample_weight))):
        _refuse_unordered(X, y, sample_weight)
    y, sample_weight = _collected(y), _collected(sample_weight)
    lengths = {len(cells) for cells in (y, sample_weight) if _is_by_row(cells)}
    done = 0
    for frame in frame_batches(X):
        rows = slice(done, done + frame.height)
        done = rows.stop
        if all(done <= length for length in lengths):
            yield TrainingBatch.of(frame, _sliced(y, rows), _sliced(sample_weight, rows))
    wrong = lengths - {done}
    if wrong:
        raise PriorlyError(f"X has {done:,} rows, but there are {min(wrong):,} labels or weights.")


def _has_fixed_order(query: pl.LazyFrame) -> bool:
    return not _UNORDERED_STEP.search(query.explain(optimized=False))


def _refuse_unordered(*inputs: Any) -> None:
    if not all(_has_fixed_order(query) for query in inputs if isinstance(query, pl.LazyFrame)):
        raise PriorlyError(
            "The query groups, joins, shuffles or drops duplicates, so its rows have no fixed "
            "order, and separate labels or weights cannot be matched with them. Keep the labels "
            "in the query and name their column, as in fit(query, 'label'), or collect it first."
        )


def _collected(cells: Any) -> Any:
    return cells.collect().to_series() if isinstance(cells, pl.LazyFrame) else cells


def _is_by_row(cells: Any) -> bool:
    if isinstance(cells, pl.LazyFrame):
        return True
    return hasattr(cells, "__len__") and not isinstance(cells, str)


def _sliced(cells: Any, rows: slice) -> Any:
    return getattr(cells, "iloc", cells)[rows] if _is_by_row(cells) else cells
