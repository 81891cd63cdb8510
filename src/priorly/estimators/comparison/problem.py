"""The rows of a comparison: their folds, and the form in which each contestant reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from priorly._runtime.arrays import Array, Floats, Integers, TableLike
from priorly.data.schema import Name, Schema, match_names
from priorly.data.tables import Examples, as_examples, as_table, infer_schema
from priorly.data.tables.columns import Column
from priorly.data.tables.inputs import find_column, table_without
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError, listing
from priorly.estimators.auto import AutoBayes
from priorly.estimators.baselines.base import Baseline
from priorly.estimators.options import ColumnOrValues, ComparisonOptions
from priorly.estimators.predictor import Predictor
from priorly.evaluation.metrics.inputs import find_positive
from priorly.evaluation.models import log_probabilities_of, without_columns
from priorly.training.routes import labelled_in_memory
from priorly.training.settings import with_kind
from priorly.training.validation.row_values import group_numbers, row_times
from priorly.training.validation.scheme import Scheme, choose_scheme


@dataclass(frozen=True)
class Problem:
    """Rows of weight 0 are left out; `positions` says where the others were in the input."""

    options: ComparisonOptions
    examples: Examples
    schema: Schema
    positions: Integers
    scheme: Scheme
    # The columns that the options name, which only AutoBayes reads.
    group_column: Name | None
    time_column: Name | None
    # The user's own X, and its column of labels if it has one.
    source: TableLike
    target_column: Name | None

    @classmethod
    def of(
        cls,
        X: TableLike,
        y: ColumnOrValues,
        options: ComparisonOptions,
        sample_weight: ArrayLike | None = None,
    ) -> "Problem":
        X, y, sample_weight = labelled_in_memory(X, y, sample_weight)
        table = as_table(X, by_column=any(map(_is_name, (y, options.group, options.time))))
        examples = as_examples(table, y, sample_weight)
        _check_labels(examples, options)
        kept = np.flatnonzero(examples.labels.row_weights)
        every_label, examples = examples.labels, examples.counted()

        group, time = options.group, options.time
        group_column = find_column(examples.table, group) if _is_name(group) else None
        time_column = find_column(examples.table, time) if _is_name(time) else None
        schema = infer_schema(examples, options.kinds, bits=False)
        schema = with_kind(schema, group_column, "categorical")
        groups: Name | Integers | None = group_column
        if group is not None and group_column is None:
            groups = group_numbers(group, table.n_rows, kept)
        times: Name | Array | None = time_column
        if time is True:
            times = kept
        elif time is not None and time is not False and time_column is None:
            times = row_times(time, every_label)[kept]
        scheme = choose_scheme(
            examples,
            schema,
            options.folds,
            group=groups,
            time=times,
            detect=options.detect,
            seed=options.random_state,
        )
        schema = with_kind(schema, time_column, "gaussian")
        target = examples.target if _is_name(y) else None
        return cls(options, examples, schema, kept, scheme, group_column, time_column, X, target)

    @cached_property
    def y(self) -> Array:
        return self.examples.labels.classes[self.examples.labels.codes]

    @property
    def named_columns(self) -> list[Name]:
        return [name for name in (self.group_column, self.time_column) if name is not None]

    def examples_for(self, model: BaseEstimator) -> Examples:
        """The rows as one of our own models reads them."""
        return self.examples if isinstance(model, AutoBayes) else self._without_named_columns

    def fitted(self, model: BaseEstimator, rows: Integers) -> BaseEstimator:
        """A copy of the model, fitted on these rows."""
        weights = self.examples.labels.weights
        options = {} if weights is None else {"sample_weight": weights[rows]}
        y = _NamedLabels(self.y[rows], self.examples.target) if _is_ours(model) else self.y[rows]
        return clone(model).fit(self.rows_for(model, rows), y, **options)

    def log_probabilities(self, model: BaseEstimator, rows: Integers) -> Floats:
        """Over all the classes. Those that the model never saw have probability 0."""
        classes = self.examples.labels.classes.tolist()
        places = match_names(np.asarray(model.classes_).tolist(), classes)
        if min(places) < 0:
            raise PriorlyError(
                f"Its classes are {listing(model.classes_)}, not {listing(classes)}."
            )
        logs = np.full((len(rows), len(classes)), -np.inf)
        logs[:, places] = log_probabilities_of(model, self.rows_for(model, rows))
        return logs

    def rows_for(self, model: BaseEstimator, rows: Integers) -> TableLike:
        if not _is_ours(model):
            return _safe_indexing(self._native, self.positions[rows])
        table = self.examples_for(model).table
        return table if len(rows) == table.n_rows else table.rows(rows)

    @cached_property
    def _without_named_columns(self) -> Examples:
        table = self.examples.table
        if not self.named_columns:
            return self.examples
        # A table's columns are whole, so its selection of rows has to be made again.
        whole = table_without(table, self.named_columns)
        return replace(self.examples, table=whole.changed(selection=table.selection))

    @cached_property
    def _native(self) -> TableLike:
        """The user's own container, for an estimator that is not ours."""
        target = [] if self.target_column is None else [self.target_column]
        native = without_columns(self.source, [*self.named_columns, *target])
        if isinstance(native, Mapping):
            import polars as pl

            return pl.DataFrame(native)
        return native.tocsr() if hasattr(native, "tocsr") else native


class _NamedLabels(Column):
    """Labels that tell a model what its target is called."""

    def __init__(self, labels: Array, name: Name | None) -> None:
        super().__init__(labels)
        self.name = name


def _check_labels(examples: Examples, options: ComparisonOptions) -> None:
    refuse_measurements(examples.labels)
    if np.count_nonzero(examples.labels.class_weights) < 2:
        raise PriorlyError("There is nothing to compare: the rows need two classes or more.")
    find_positive(options.positive, examples.labels.classes.tolist())


def _is_ours(model: BaseEstimator) -> bool:
    return isinstance(model, Predictor | Baseline)


def _is_name(given: object) -> TypeGuard[Name]:
    return isinstance(given, str | Integral) and not isinstance(given, bool)
