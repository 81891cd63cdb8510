"""From out-of-fold predictions to figures with standard errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly.data.tables import Labels
from priorly.estimators.comparison.result import Result
from priorly.estimators.comparison.trial import Trial
from priorly.evaluation import Evaluator
from priorly.evaluation.decision import Decision
from priorly.model.statistics.base import sums_by
from priorly.training.validation.loss import clipped_losses
from priorly.training.validation.scheme import Scheme


@dataclass(frozen=True)
class Judge:
    """Scores the rows that the scheme tests. `labels` are those of all the rows."""

    labels: Labels
    scheme: Scheme
    decision: Decision

    @cached_property
    def held_out(self) -> Labels:
        return self.labels.rows(self.scheme.tested)

    def result(self, name: str, trial: Trial) -> Result:
        logs, held_out = trial.log_probabilities, self.held_out
        evaluator = Evaluator(held_out.classes, self.decision)
        evaluator.add(logs, held_out.classes[held_out.codes], held_out.weights)
        log_loss, log_loss_se = self._mean(clipped_losses(logs, held_out))
        test_error, test_error_se = self._mean(logs.argmax(axis=1) != held_out.codes)
        training_mistakes = trial.training_choices != self.labels.codes
        return Result(
            name=name,
            log_loss=log_loss,
            log_loss_se=log_loss_se,
            test_error=test_error,
            test_error_se=test_error_se,
            training_error=float(np.average(training_mistakes, weights=self.labels.weights)),
            seconds=trial.seconds,
            model=trial.model,
            log_probabilities=logs,
            evaluation=evaluator.result(),
            _fold_models=trial.fold_models,
        )

    def ranked(self, results: list[Result]) -> list[Result]:
        """Best first, each with its difference from the best, paired row by row."""
        results = sorted(results, key=lambda result: result.log_loss)
        least = clipped_losses(results[0].log_probabilities, self.held_out)
        ranked = []
        for result in results:
            losses = clipped_losses(result.log_probabilities, self.held_out)
            gap, gap_se = self._mean(losses - least)
            ranked.append(replace(result, gap=gap, gap_se=gap_se))
        return ranked

    def _mean(self, values: Array) -> tuple[float, float]:
        """The weighted mean and its standard error, clustered by group if there are groups.

        With residuals r = w (x - mean) / sum(w), summed within each of n groups, the variance
        of the mean is n / (n - 1) * sum(r^2).
        """
        weights = self.held_out.row_weights
        mean = float(np.average(values, weights=weights))
        residuals: Floats = weights / weights.sum() * (values - mean)
        if self.scheme.groups is not None:
            groups = self.scheme.groups.codes[self.scheme.tested]
            residuals = sums_by(np.unique(groups, return_inverse=True)[1], residuals)
        count = len(residuals)
        if count < 2:
            return mean, math.nan
        return mean, math.sqrt(residuals @ residuals * count / (count - 1))
