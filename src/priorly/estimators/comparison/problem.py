"""The rows of a comparison, in the form that each contestant reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import Name, match_names
from priorly.data.tables import Examples, Table, as_examples, as_table
from priorly.data.tables.columns import Column, as_column
from priorly.data.tables.inputs import find_column, table_without
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError, listing
from priorly.estimators.baselines.base import Baseline
from priorly.estimators.predictor import Predictor
from priorly.evaluation.metrics.inputs import require_rows
from priorly.evaluation.models import log_probabilities_of, without_columns


@dataclass(frozen=True)
class Problem:
    """Rows of weight 0 are left out; `positions` says where the others were in the input."""

    examples: Examples
    positions: Integers
    groups: Integers | None
    times: Array | None
    # The user's own X, and its columns that are not evidence.
    source: Any
    set_aside: list[Name]

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> "Problem":
        X = X.collect() if hasattr(X, "collect") else X
        table = as_table(X, by_column=any(map(_is_name, (y, groups, time))))
        names = [find_column(table, given) for given in (groups, time) if _is_name(given)]
        examples = as_examples(table_without(table, names), y, sample_weight)
        refuse_measurements(examples.labels)
        kept = np.flatnonzero(examples.labels.row_weights)
        if np.count_nonzero(examples.labels.class_weights) < 2:
            raise PriorlyError("There is nothing to compare: the rows need two classes or more.")
        group_codes = (
            None if groups is None else _group_codes(_column(table, groups, "groups"), kept)
        )
        times = kept if time is True else None
        if time is not None and not isinstance(time, bool):
            times = _moments(_column(table, time, "times"), kept)
        names += [examples.target] if examples.target is not None and _is_name(y) else []
        return cls(examples.counted(), kept, group_codes, times, X, names)

    @cached_property
    def y(self) -> Array:
        return self.examples.labels.classes[self.examples.labels.codes]

    def fitted(self, model: Any, rows: Integers) -> Any:
        """A copy of the model, fitted on these rows."""
        weights = self.examples.labels.weights
        options = {} if weights is None else {"sample_weight": weights[rows]}
        y = _NamedLabels(self.y[rows], self.examples.target) if _is_ours(model) else self.y[rows]
        return clone(model).fit(self._rows(model, rows), y, **options)

    def log_probabilities(self, model: Any, rows: Integers) -> Floats:
        """Over all the classes. Those that the model never saw have probability 0."""
        classes = self.examples.labels.classes.tolist()
        places = match_names(np.asarray(model.classes_).tolist(), classes)
        if min(places) < 0:
            raise PriorlyError(
                f"Its classes are {listing(model.classes_)}, not {listing(classes)}."
            )
        logs = np.full((len(rows), len(classes)), -np.inf)
        logs[:, places] = log_probabilities_of(model, self._rows(model, rows))
        return logs

    def _rows(self, model: Any, rows: Integers) -> Any:
        table = self.examples.table
        if _is_ours(model):
            return table if len(rows) == table.n_rows else table.rows(rows)
        return _safe_indexing(self._native, self.positions[rows])

    @cached_property
    def _native(self) -> Any:
        native = without_columns(self.source, self.set_aside)
        if isinstance(native, Mapping):
            import polars as pl

            return pl.DataFrame(native)
        return native.tocsr() if hasattr(native, "tocsr") else native


class _NamedLabels(Column):
    """Labels that tell a model what its target is called."""

    def __init__(self, labels: Array, name: Name | None) -> None:
        super().__init__(labels)
        self.name = name


def _is_ours(model: Any) -> bool:
    return isinstance(model, Predictor | Baseline)


def _is_name(given: Any) -> bool:
    return isinstance(given, str | Integral) and not isinstance(given, bool)


def _column(table: Table, given: Any, what: str) -> Column:
    column = table.column(find_column(table, given)) if _is_name(given) else as_column(given)
    if len(column.source.shape) != 1:
        raise PriorlyError(f"The {what} must be a column's name, or one value for each row.")
    require_rows(len(column.source), table.n_rows, what)
    return column


def _group_codes(column: Column, kept: Integers) -> Integers:
    codes = column.coded[1][kept]
    if (codes < 0).any():
        raise PriorlyError(f"The group is missing in {(codes < 0).sum():,} rows. Fill it in.")
    # Numbered by first appearance, so that the folds do not depend on the container.
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]


def _moments(column: Column, kept: Integers) -> Array:
    if column.numbers is None:
        raise PriorlyError(
            f"The times are strings ({listing(column.texts, 2)}), whose order is unknown. "
            "Convert them to dates or numbers."
        )
    times = column.numbers[kept]
    if (gaps := times != times).any():
        raise PriorlyError(f"The time is missing in {gaps.sum():,} rows. Fill it in or drop them.")
    return times
