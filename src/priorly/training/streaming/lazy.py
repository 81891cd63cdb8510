"""Polars lazy queries, run in batches and never collected whole."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from priorly._runtime.arrays import Array
from priorly.data.files.formats.parquet import frame_batches
from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.training.streaming.batches import count_parts, fit_parts
from priorly.training.streaming.parts import Part


def fit_lazy(recipe: Recipe, X: pl.LazyFrame, y: Any, sample_weight: Any = None) -> Classifier:
    """`y` names a column of `X`, or holds a label for each row. The query may run twice."""
    return fit_parts(recipe, lambda: _parts(X, y, sample_weight))


def count_lazy(plan: Plan, X: pl.LazyFrame, y: Any, sample_weight: Any = None) -> Summary:
    return count_parts(plan, _parts(X, y, sample_weight))


def map_lazy(function: Callable[[pl.DataFrame], Array], X: pl.LazyFrame) -> Array:
    """Stack the results for each batch, such as those of `Model.predict_proba`."""
    return np.concatenate([function(frame) for frame in frame_batches(X)])


def _parts(X: pl.LazyFrame, y: Any, sample_weight: Any) -> Iterator[Part | None]:
    if y is None:
        raise PriorlyError("A classifier requires y to be passed, but the target y is None.")
    y = y.collect().to_series() if isinstance(y, pl.LazyFrame) else y
    lengths = {len(cells) for cells in (y, sample_weight) if _is_by_row(cells)}
    start = 0
    for frame in frame_batches(X):
        rows = slice(start, start := start + frame.height)
        if start <= min(lengths, default=start):
            yield Part.of(frame, _sliced(y, rows), _sliced(sample_weight, rows))
    if wrong := lengths - {start}:
        raise PriorlyError(f"X has {start:,} rows, but there are {min(wrong):,} labels or weights.")


def _is_by_row(cells: Any) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str)


def _sliced(cells: Any, rows: slice) -> Any:
    return getattr(cells, "iloc", cells)[rows] if _is_by_row(cells) else cells
