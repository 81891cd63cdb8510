"""From out-of-fold predictions to figures with standard errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.tables import Labels
from priorly.estimators.comparison.result import Result
from priorly.estimators.comparison.trial import Trial
from priorly.evaluation import Evaluator
from priorly.evaluation.decision import Decision

_LARGEST_LOSS = -math.log(1e-15)


@dataclass(frozen=True)
class Judge:
    """`tested` lists the rows in the order of the splits; results have them in the table's."""

    labels: Labels
    tested: Integers
    groups: Integers | None
    decision: Decision

    @cached_property
    def rows(self) -> Integers:
        return np.sort(self.tested)

    def result(self, name: str, trial: Trial) -> Result:
        logs, held = trial.log_probabilities[np.argsort(self.tested)], self.labels.rows(self.rows)
        evaluator = Evaluator(held.classes, self.decision)
        evaluator.add(logs, held.classes[held.codes], held.weights)
        wrong = trial.training_choices != self.labels.codes
        return Result(
            name,
            *self._mean(self._losses(logs)),
            *self._mean(logs.argmax(axis=1) != held.codes),
            float(np.average(wrong, weights=self.labels.weights)),
            trial.seconds,
            trial.model,
            logs,
            evaluator.result(),
        )

    def ranked(self, results: list[Result]) -> list[Result]:
        """Best first, each with its gap to the best, taken row by row."""
        results = sorted(results, key=lambda result: result.log_loss)
        least = self._losses(results[0].log_probabilities)
        gaps = (self._mean(self._losses(r.log_probabilities) - least) for r in results)
        return [replace(r, gap=gap, gap_se=se) for r, (gap, se) in zip(results, gaps, strict=True)]

    def _losses(self, logs: Floats) -> Floats:
        return np.minimum(-logs[np.arange(len(logs)), self.labels.codes[self.rows]], _LARGEST_LOSS)

    def _mean(self, values: Floats) -> tuple[float, float]:
        """The weighted mean and its standard error. A row, or else a group, is one observation."""
        weights = self.labels.row_weights[self.rows]
        mean = float(np.average(values, weights=weights))
        parts = weights / weights.sum() * (values - mean)
        if self.groups is not None:
            parts = np.bincount(np.unique(self.groups[self.rows], return_inverse=True)[1], parts)
        count = len(parts)
        return mean, math.sqrt(parts @ parts * count / (count - 1)) if count > 1 else math.nan
