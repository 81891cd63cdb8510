"""Building an evaluation one batch of predictions at a time."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly import limits
from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.metrics import count_pairs
from priorly.errors import PriorlyError, listing
from priorly.evaluation.decision import ABSTAIN, Decision, cost_matrix
from priorly.evaluation.metrics.confusion import Confusion
from priorly.evaluation.metrics.inputs import (
    Scored,
    Truth,
    as_classes,
    as_truth,
    find_positive,
    require_rows,
)
from priorly.evaluation.metrics.losses import infinite_loss_reason, squared_errors, true_class_logs
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.metrics.running import RunningAuc
from priorly.evaluation.result import Evaluation


class Evaluator:
    """Evaluate predictions one batch at a time.

    It keeps running totals and, for the AUC, one score for each row.

    Parameters
    ----------
    classes : array-like
        The class of each column of the log probabilities.
    decision : Decision, optional
        The rule that chooses a class. The default is the most probable one.

    Examples
    --------
    >>> evaluator = Evaluator(["ham", "spam"])
    >>> evaluator.add(np.log([[0.9, 0.1], [0.4, 0.6]]), ["ham", "ham"])
    >>> evaluator.add(np.log([[0.2, 0.8]]), ["spam"])
    >>> evaluator.result().confusion.tolist()
    [[1, 1], [0, 1]]
    """

    def __init__(self, classes: Any, decision: Decision | None = None) -> None:
        self.classes, self.decision = as_classes(classes), decision or Decision()
        # A rule that does not fit these classes fails here, before any row is read.
        self.decision.choose(np.empty((0, len(self.classes))), self.classes)
        self.positive = find_positive(self.decision.positive, self.classes)
        # The classes, then any labels that the model never saw.
        self.labels = self.classes
        self.counts = np.zeros((len(self.classes), len(self.classes)))
        self.auc = RunningAuc(self.classes, self.positive)
        self.rows = self.abstained = 0
        self.weight = self.loss = self.squares = 0.0
        self.weighted = False

    def add(
        self,
        log_probabilities: Floats,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        predicted: ArrayLike | None = None,
    ) -> None:
        """Count a batch.

        Parameters
        ----------
        log_probabilities : array-like of shape (rows, classes)
            As from `predict_log_proba`.
        y : array-like of shape (rows,)
            The true labels.
        sample_weight : array-like of shape (rows,), optional
            How many times each row counts.
        predicted : array-like of shape (rows,), optional
            Labels to use in place of the rule's choices.
        """
        logs = np.asarray(log_probabilities, np.float64)
        if not len(logs) and not np.size(y):
            return
        truth = replace(as_truth(y, sample_weight, self.labels), known=len(self.classes))
        require_rows(len(logs), len(truth.codes), "rows")
        limits.enforce(len(truth.classes), limits.CLASSES, "Labels", "Is this the right target?")
        choices = self._choose(logs, predicted)
        self.squares += truth.sum_of(self._squared_errors(logs, truth))
        self.loss -= truth.sum_of(true_class_logs(logs, truth))
        self.auc.add(truth, logs)
        self._count(truth, choices)

    def result(self) -> Evaluation:
        """Give the evaluation of the rows so far.

        Returns
        -------
        Evaluation
            The confusion matrix, accuracy, cross entropy, Brier score, ROC AUC and rates.
        """
        if not self.rows:
            raise PriorlyError("There are no rows to evaluate.")
        unseen = self.labels[len(self.classes) :]
        if unseen and self.counts.any() and not self.counts[: len(self.classes)].any():
            raise PriorlyError(
                f"The labels are {listing(unseen)}, but the model's classes are "
                f"{listing(self.classes)}. Give the labels as they were in training."
            )
        reason = infinite_loss_reason(unseen) if math.isinf(self.loss) else ""
        return Evaluation(
            self.rows,
            self._confusion(),
            Measure(self.loss / self.weight, reason=reason),
            self.squares / self.weight,
            *self.auc.result(),
            self.abstained,
            None if self.decision.abstain is None else float(self.counts.sum()) / self.weight,
            None if self.decision.costs is None else self._mean_cost(),
            self.decision.threshold,
        )

    def _choose(self, logs: Floats, predicted: ArrayLike | None) -> Integers:
        choices = self.decision.choose(logs, self.classes)
        if predicted is None:
            return choices
        given = as_truth(predicted, classes=self.classes)
        require_rows(len(given.codes), len(logs), "predictions")
        if len(given.classes) > given.known:
            raise PriorlyError(f"The prediction {given.classes[-1]!r} is not one of the classes.")
        return given.codes

    def _squared_errors(self, logs: Floats, truth: Truth) -> Floats:
        with np.errstate(over="ignore"):
            return squared_errors(Scored(truth, np.exp(logs), self.positive))

    def _count(self, truth: Truth, choices: Integers) -> None:
        if added := len(truth.classes) - len(self.labels):
            self.labels, self.counts = truth.classes.tolist(), np.pad(self.counts, (0, added))
        self.rows += len(choices)
        self.weight += truth.total
        self.weighted |= truth.weights is not None
        if self.decision.abstain:
            answered = choices != ABSTAIN
            self.abstained += len(choices) - int(np.count_nonzero(answered))
            truth, choices = truth.rows(answered), choices[answered]
        count_pairs(truth.codes, choices, truth.weights, self.counts)

    def _confusion(self) -> Confusion:
        counts = self.counts.astype(np.float64 if self.weighted else np.int64)
        positive = None if self.positive is None else self.classes[self.positive]
        return Confusion(self.labels, counts, positive)

    def _mean_cost(self) -> float:
        known = len(self.classes)
        costs = cost_matrix(self.decision.costs, self.classes)
        # The costs cannot name a label that the model lacks: it costs the worst mistake.
        total = (
            np.vdot(costs, self.counts[:known, :known]) + costs.max() * self.counts[known:].sum()
        )
        return float(total / self.counts.sum()) if self.counts.any() else math.nan
