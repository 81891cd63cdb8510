"""The ROC AUC of a stream of batches."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.evaluation.metrics.curves import mean_over_classes, one_sided_reason
from priorly.evaluation.metrics.delong import interval_of
from priorly.evaluation.metrics.inputs import Truth
from priorly.evaluation.metrics.losses import log_odds
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.metrics.ranking import Side, SortedScores, rank

# With a score for every class of every row, this many are kept (128 MB) before binning starts.
EXACT_CELLS = 1 << 24
_MOST_BINS = 1 << 16
# Bins are even in asinh(log-odds), which this bounds: log-odds of about 4 million either way.
_REACH = 16.0


class RunningAuc:
    """Keeps one log-odds per row for a positive class, and is then always exact.

    With no positive class it needs a score for every class. A stream too long for that is
    counted in fine bins instead, in constant memory, and the result says so.
    """

    def __init__(self, classes: list[Any], positive: int | None) -> None:
        self.classes, self.positive = classes, positive
        self.kept: list[tuple[Truth, Floats]] = []
        self.cells = 0
        self.bins: Floats | None = None

    def add(self, truth: Truth, log_probabilities: Floats) -> None:
        odds = log_odds(log_probabilities)
        if self.positive is not None:
            odds = np.ascontiguousarray(odds[:, self.positive])
        elif self.bins is None and self.cells > EXACT_CELLS:
            bins = min(_MOST_BINS, EXACT_CELLS // (2 * len(self.classes)))
            self.bins = np.zeros((len(self.classes), 2, bins))
        # A caller may refill its arrays for the next batch.
        weights = None if truth.weights is None else truth.weights.copy()
        self.kept.append(
            (replace(truth, codes=truth.codes.astype(np.int32), weights=weights), odds)
        )
        self.cells += odds.size
        while self.bins is not None and self.kept:
            _add_to_bins(*self.kept.pop(), self.bins)

    def result(self) -> tuple[Measure, tuple[float, float] | None]:
        """The AUC, and its 95% interval if there is a positive class."""
        if self.positive is None:
            return self._mean_over_classes(), None
        label = self.classes[self.positive]
        found = interval_of(rank(*self._joined(), self.positive), label)
        reason = one_sided_reason("ROC AUC") if math.isnan(found.auc) else ""
        auc = Measure(found.auc, positive=label, reason=reason, standard_error=found.standard_error)
        return auc, None if math.isnan(found.low) else (found.low, found.high)

    def _mean_over_classes(self) -> Measure:
        auc = mean_over_classes("ROC AUC", [r.auc() for r in self._rankings()], self.classes)
        if self.bins is None:
            return auc
        note = f"ROC AUC is approximate: the scores were grouped in {self.bins.shape[2]:,} bins."
        return Measure(auc, reason=f"{auc.reason} {note}".strip())

    def _rankings(self) -> Iterator[SortedScores]:
        if self.bins is None:
            truth, odds = self._joined()
            return (rank(truth, odds[:, column], column) for column in range(len(self.classes)))
        return (SortedScores(*map(_binned_side, sides)) for sides in self.bins)

    def _joined(self) -> tuple[Truth, Floats]:
        if len(self.kept) > 1:
            truths, odds = zip(*self.kept, strict=True)
            codes, weights = np.concatenate([truth.codes for truth in truths]), None
            if any(truth.weights is not None for truth in truths):
                weights = np.concatenate([truth.row_weights for truth in truths])
            self.kept = [(replace(truths[-1], codes=codes, weights=weights), np.concatenate(odds))]
        return self.kept[0]


def _add_to_bins(truth: Truth, odds: Floats, bins: Floats) -> None:
    classes, _, count = bins.shape
    places = np.clip((np.arcsinh(odds) / _REACH + 1) * (count / 2), 0, count - 1).astype(np.intp)
    columns = np.arange(classes)
    places += count * (2 * columns + (truth.codes[:, None] == columns))
    np.add.at(bins.reshape(-1), places.ravel(), np.repeat(truth.row_weights, classes))


def _binned_side(weights: Floats) -> Side:
    filled = np.flatnonzero(weights)
    return Side(filled.astype(np.float64), weights[filled])
