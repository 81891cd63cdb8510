"""A comparison together with the rows behind it: what every part of the page is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers, TableLike
from priorly.data.schema import Kind, Level, Name, Schema
from priorly.data.tables import Table, infer_schema
from priorly.estimators.comparison import Comparison, Result
from priorly.estimators.comparison.contest import Progress, run_comparison
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.options import ColumnOrValues, ComparisonOptions
from priorly.evaluation.metrics import log_odds
from priorly.evaluation.metrics.inputs import find_positive
from priorly.model.explanation import Explanation, explain
from priorly.model.model import Model
from priorly.reporting import style
from priorly.reporting.page import privacy
from priorly.reporting.page.identities import may_hold_names, may_identify
from priorly.training.settings import with_kind
from priorly.training.validation.folds import Split
from priorly.training.validation.scheme import unseen_classes

_RARER = 0.8
# Neither blue nor orange, which on the page mean right and wrong.
_POSITIVE = "#8856A7"


@dataclass(frozen=True)
class Study:
    comparison: Comparison
    settings: ComparisonOptions
    problem: Problem = field(repr=False)
    _fold_models: dict[int, Model] = field(default_factory=dict, repr=False)
    _identifying: dict[Name, bool] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, X: TableLike, y: ColumnOrValues, settings: ComparisonOptions, progress: Progress | None
    ) -> "Study":
        problem = Problem.of(X, y, settings)
        return cls(run_comparison(problem, progress), settings, problem)

    @property
    def key(self) -> Name | None:
        """The column that names the groups, given or found. Its values identify entities."""
        groups = self.problem.scheme.groups
        return None if groups is None else groups.key

    @cached_property
    def classes(self) -> list[Any]:
        return self.comparison.classes.tolist()

    @cached_property
    def class_rows(self) -> Integers:
        return np.bincount(self.problem.examples.labels.codes, minlength=len(self.classes))

    @cached_property
    def positive(self) -> int | None:
        """The class that the page is about. Of two it is the rarer: the other's rates flatter."""
        rows = self.class_rows
        if self.settings.positive is None and len(rows) == 2 and rows[0] < _RARER * rows[1]:
            return 0
        return find_positive(self.settings.positive, self.classes)

    @cached_property
    def codes(self) -> Integers:
        """The actual classes of the rows that were tested."""
        return self.problem.examples.labels.codes[self.comparison.scored_rows]

    @cached_property
    def log_odds(self) -> Floats:
        """The winner's, out of fold."""
        return log_odds(self.comparison.best.log_probabilities)

    @cached_property
    def schema(self) -> Schema:
        schema = infer_schema(self.problem.examples, self.settings.kinds)
        schema = with_kind(schema, self.problem.time_column, "gaussian")
        return with_kind(schema, self.key, "categorical")

    @cached_property
    def table(self) -> Table:
        return self.problem.examples.table.aligned(self.schema)

    def kind_of(self, name: Name) -> Kind:
        return self.schema.kinds[self.schema.positions[name]]

    def identifies(self, name: Name) -> bool:
        """Whether the column's levels or words may name people or groups, and are never shown."""
        if name not in self._identifying:
            kind = self.kind_of(name) if name in self.schema.positions else None
            if kind == "categorical":
                self._identifying[name] = name == self.key or may_identify(self.table, name)
            else:
                self._identifying[name] = kind == "text" and may_hold_names(name)
        return self._identifying[name]

    def common_levels(self, name: Name) -> list[Level]:
        """The levels that may be shown, most common first."""
        if self.identifies(name):
            return []
        coded = self.table.coded((name,))
        counts = np.bincount(coded.codes[coded.codes >= 0])
        order = np.argsort(-counts, kind="stable")
        return [coded.levels[0][code] for code in order[counts[order] >= privacy.CROWD].tolist()]

    @cached_property
    def untaught_classes(self) -> list[Any]:
        """Those that some fold tested without having a row of them to learn from."""
        return unseen_classes(self.problem.examples.labels, self.splits)[0].tolist()

    @cached_property
    def is_in_time_order(self) -> bool:
        """The earliest rows then only train."""
        return len(self.comparison.y) < self.comparison.rows

    @cached_property
    def explainer(self) -> Result | None:
        """The best contestant whose predictions are sums of evidence."""
        ours = (r for r in self.comparison if isinstance(getattr(r.model, "model_", None), Model))
        return next(ours, None)

    @property
    def splits(self) -> list[Split]:
        return self.problem.scheme.splits

    def explain(self, fold: int, rows: Integers) -> Explanation:
        """Some of a fold's test rows, by the explainer as it was fitted for that fold."""
        assert self.explainer is not None
        estimator, kept = self.explainer.model, self.explainer._fold_models
        if fold not in self._fold_models:
            train = self.splits[fold].train
            model = kept[fold] if kept else self.problem.fitted(estimator, train).model_
            self._fold_models[fold] = model
        table = self.problem.examples_for(estimator).table
        return explain(self._fold_models[fold], table.rows(rows))

    def colour(self, position: int) -> str:
        """A class's own colour. It is grey where that would not tell it from another."""
        if self.positive is not None:
            return _POSITIVE if position == self.positive else style.GREY
        return style.colour(position) if len(self.classes) <= len(style.COLOURS) else style.GREY

    def largest_classes(self, most: int) -> list[int]:
        """Positions of the classes with most rows, the positive one included, in sorted order."""
        sizes = np.where(np.arange(len(self.classes)) == self.positive, np.inf, self.class_rows)
        return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())
