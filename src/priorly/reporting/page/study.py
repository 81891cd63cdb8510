"""A comparison together with the rows behind it: what every part of the page is made from."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Schema
from priorly.data.tables import Table, infer_schema
from priorly.estimators.comparison import Comparison, Result, compare
from priorly.estimators.comparison.folds import Split, split_rows
from priorly.estimators.comparison.problem import Problem
from priorly.evaluation.metrics import log_odds
from priorly.evaluation.metrics.inputs import find_positive
from priorly.model.explanation import Explanation
from priorly.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `compare`."""

    models: Any = None
    folds: int = 5
    groups: Any = None
    time: Any = None
    positive: object = None
    kinds: Any = None
    time_limit: float | None = 60
    random_state: int = 0

    def as_keywords(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True)
class Study:
    comparison: Comparison
    settings: Settings
    problem: Problem = field(repr=False)
    _fold_models: dict[int, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, X: Any, y: Any, settings: Settings, progress: Callable[[str], object] | None
    ) -> "Study":
        problem = Problem.of(X, y, None, settings.groups, settings.time)
        found = compare(problem.source, y, **settings.as_keywords(), progress=progress)
        return cls(found, settings, problem)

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
        return infer_schema(self.problem.examples, self.settings.kinds)

    @cached_property
    def table(self) -> Table:
        return self.problem.examples.table.aligned(self.schema)

    @cached_property
    def explainer(self) -> Result | None:
        """The best contestant whose predictions are sums of evidence."""
        ours = (r for r in self.comparison if isinstance(getattr(r.model, "model_", None), Model))
        return next(ours, None)

    @cached_property
    def splits(self) -> list[Split]:
        """The comparison's own folds, which follow from its seed."""
        problem, settings = self.problem, self.settings
        labels, seed = problem.examples.labels, settings.random_state
        return split_rows(labels, settings.folds, problem.groups, problem.times, seed)[0]

    def explain(self, fold: int, rows: Integers) -> Explanation:
        """Some of a fold's test rows, by the explainer as it was fitted for that fold."""
        assert self.explainer is not None
        if fold not in self._fold_models:
            train = self.splits[fold].train
            self._fold_models[fold] = self.problem.fitted(self.explainer.model, train)
        return self._fold_models[fold].explain(self.problem.examples.table.rows(rows))

    def largest_classes(self, most: int) -> list[int]:
        """Positions of the classes with most rows, the positive one included, in sorted order."""
        sizes = np.where(np.arange(len(self.classes)) == self.positive, np.inf, self.class_rows)
        return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())
