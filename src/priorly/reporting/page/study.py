"""A comparison together with the rows behind it: what every part of the page is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers, TableLike
from priorly.data.schema import Name, Schema
from priorly.data.tables import Table, infer_schema
from priorly.estimators.comparison import Comparison, Result
from priorly.estimators.comparison.contest import Progress, run_comparison
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.options import ColumnOrValues, ComparisonOptions
from priorly.estimators.predictor import Predictor
from priorly.evaluation.metrics import log_odds
from priorly.evaluation.metrics.inputs import find_positive
from priorly.model.explanation import Explanation
from priorly.model.model import Model
from priorly.training.settings import with_kind
from priorly.training.validation.folds import Split


@dataclass(frozen=True)
class Study:
    comparison: Comparison
    settings: ComparisonOptions
    problem: Problem = field(repr=False)
    _fold_models: dict[int, Predictor] = field(default_factory=dict, repr=False)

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

    @property
    def positive(self) -> int | None:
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
        if fold not in self._fold_models:
            train = self.splits[fold].train
            self._fold_models[fold] = self.problem.fitted(self.explainer.model, train)
        model = self._fold_models[fold]
        return model.explain(self.problem.examples_for(model).table.rows(rows))

    def largest_classes(self, most: int) -> list[int]:
        """Positions of the classes with most rows, the positive one included, in sorted order."""
        sizes = np.where(np.arange(len(self.classes)) == self.positive, np.inf, self.class_rows)
        return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())
