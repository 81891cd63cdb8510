"""Class labels and row weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.codes import mark_codes, order_by_code, weigh_codes
from priorly.data.tables.columns import Column, as_column
from priorly.data.tables.levels import as_small_codes, is_missing
from priorly.data.tables.table import Selection
from priorly.errors import PriorlyError, listing

_UNWEIGHTED = np.empty(0)


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class, as a position in the sorted `classes`, and its weight."""

    classes: Array
    codes: Integers
    weights: Floats | None = None

    @property
    def kernel_weights(self) -> Floats:
        """Kernels take an empty array for unit weights."""
        return _UNWEIGHTED if self.weights is None else self.weights

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    @cached_property
    def class_weights(self) -> Floats:
        totals = np.zeros(len(self.classes))
        weigh_codes(self.codes, self.kernel_weights, totals)
        return totals

    def rows(self, selection: Selection) -> Self:
        weights = None if self.weights is None else self.weights[selection]
        return replace(self, codes=self.codes[selection], weights=weights)

    def with_classes(self, classes: Array) -> "Labels":
        """The same labels coded into a wider, sorted list of classes."""
        positions = np.searchsorted(classes, self.classes).astype(np.int32)
        unchanged = len(classes) == len(self.classes)
        return Labels(classes, self.codes if unchanged else positions[self.codes], self.weights)


def as_labels(y: Any, sample_weight: Any, n_rows: int) -> Labels:
    classes, codes = encode_labels(y)
    if len(codes) != n_rows:
        raise PriorlyError(
            f"X and y have inconsistent numbers of samples: {n_rows:,} rows, {len(codes):,} labels."
        )
    return Labels(classes, codes, as_weights(sample_weight, n_rows))


def encode_labels(y: Any) -> tuple[Array, Integers]:
    """The sorted distinct labels, in the type given, and each row's position among them.

    >>> encode_labels(["b", "a", "b"])
    (array(['a', 'b'], dtype='<U1'), array([1, 0, 1], dtype=int32))
    """
    column = y if isinstance(y, Column) else _label_column(y)
    if column.declared or column.cell_type == "string":
        distinct, codes = column.factorised()
        values = _label_array(distinct, as_text=isinstance(y, list | tuple))
        if isinstance(column.source, np.ndarray) and column.source.dtype.kind in "US":
            values = values.astype(column.source.dtype)
    else:
        values, codes = _factorise_numbers(column)
    seen = np.zeros(len(values) + 1, bool)
    mark_codes(codes, seen)
    if seen[-1]:
        raise _missing_label(codes < 0)
    [used] = seen.nonzero()
    _check_classes(values[used], used, codes)
    order = used[np.argsort(values[used])]
    if (order != np.arange(len(order))).any():
        ranks = np.zeros(len(values), np.int32)
        ranks[order] = np.arange(len(order))
        codes = ranks.take(codes)
    return values[order], codes


def as_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Checked row weights, or None for none."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        raise PriorlyError(f"sample_weight is {sample_weight!r}. Give the weights, not a name.")
    weights = np.asarray(sample_weight, np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else np.ascontiguousarray(weights)
    if weights.shape != (n_rows,):
        raise PriorlyError(
            f"sample_weight has shape {weights.shape}; give one weight for each row."
        )
    if n_rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
        raise PriorlyError(
            f"The weight of row {row} is {weights[row]}. Weights must be finite and not negative."
        )
    if n_rows and not weights.any():
        raise PriorlyError("Every weight is zero. Sample weights must hold a non-zero number.")
    return weights


def union_of_classes(first: Array, second: Array) -> Array:
    """The sorted labels that are in either list."""
    if set(second.tolist()) <= set(first.tolist()):
        return first
    if not len(first):
        return second
    _check_one_type([*first[:1].tolist(), *second[:1].tolist()])
    return np.union1d(first, second)


def concatenate_labels(batches: Sequence[Labels]) -> Labels:
    """The labels of several batches in order, coded into the union of their classes."""
    classes = reduce(union_of_classes, (labels.classes for labels in batches))
    enforce_class_limit(len(classes))
    codes = np.concatenate([labels.with_classes(classes).codes for labels in batches])
    if all(labels.weights is None for labels in batches):
        return Labels(classes, codes)
    return Labels(classes, codes, np.concatenate([labels.row_weights for labels in batches]))


def rows_by_code(codes: Integers, n_codes: int) -> list[Integers]:
    """The positions of each code's rows, in order."""
    sizes = Labels(np.empty(n_codes), codes).class_weights.astype(np.int64)
    places = np.cumsum(sizes) - sizes
    order = np.empty(len(codes), np.int64)
    order_by_code(codes, places, order)
    return [order[end - size : end] for end, size in zip(places, sizes, strict=True)]


def enforce_class_limit(count: int) -> None:
    remedy = "Is the target a measurement or an identifier? Choose a column of classes, or bin it."
    limits.enforce(count, limits.CLASSES, "Classes in the target", remedy)


def _label_column(y: Any) -> Column:
    column = as_column(np.asarray(y) if hasattr(y, "columns") else y)
    source = column.source
    if isinstance(source, np.ndarray) and source.ndim != 1:
        if source.ndim != 2 or source.shape[1] != 1:
            raise PriorlyError(f"y should be a 1d array of labels, but has shape {source.shape}.")
        return Column(source.ravel())
    return column


def _factorise_numbers(column: Column) -> tuple[Array, Integers]:
    values = column.array()
    if small := as_small_codes(values):
        return np.arange(len(small[0])).astype(values.dtype), small[1]
    distinct, codes = Column(values + 0 if values.dtype.kind == "f" else values).factorised()
    if values.dtype == object:
        return _label_array(distinct, as_text=False), codes
    return np.array(distinct, values.dtype), codes


def _label_array(distinct: list[Any], *, as_text: bool) -> Array:
    values = np.fromiter(distinct, object, len(distinct))
    if any(map(is_missing, distinct)):
        return values
    _check_one_type(distinct)
    strings = any(isinstance(label, str) for label in distinct)
    return values if strings and not as_text else np.array(distinct)


def _check_one_type(labels: list[Any]) -> None:
    examples = {isinstance(label, str): label for label in labels}
    if len(examples) > 1:
        raise PriorlyError(
            f"The labels mix strings and numbers ({listing(examples.values())}). Use one type."
        )


def _check_classes(classes: Array, used: Integers, codes: Integers) -> None:
    if classes.dtype.kind in "OfMm":
        missing = [is_missing(label) for label in classes.tolist()]
        if any(missing):
            raise _missing_label(np.isin(codes, used[missing]))
    if classes.dtype.kind == "f":
        odd = classes[np.isinf(classes) | (classes != np.floor(classes))]
        if len(odd):
            raise PriorlyError(
                f"Unknown label type: continuous. The target holds {listing(odd.tolist(), 3)}, "
                "but classes are strings, booleans or whole numbers. Choose another column, "
                "bin it, or turn its values into strings."
            )


def _missing_label(missing: Array) -> PriorlyError:
    return PriorlyError(
        f"The label is missing (None or NaN) in {missing.sum():,} of {len(missing):,} rows, "
        f"first in row {missing.argmax()}, counting from 0. Fill those labels in or drop the rows."
    )
