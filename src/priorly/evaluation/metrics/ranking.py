"""Scores split by class and sorted, from which every curve and area follows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.kernels.metrics import place_among, split_scores, sweep_down
from priorly._runtime.threads import parallel_map
from priorly.errors import PriorlyError
from priorly.evaluation.metrics.inputs import BATCH_ROWS, Scored, Truth


@dataclass(frozen=True)
class Side:
    """The scores of the positive or of the negative rows, upwards, with their weights."""

    scores: Floats
    weights: Floats | None = None
    # Where each score came from, for pairing two rankings of the same rows.
    rows: Integers | None = None

    @property
    def total(self) -> float:
        return len(self.scores) if self.weights is None else float(self.weights.sum())

    def mean(self, values: Floats) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights) / self.total

    def variance_of_mean(self, values: Floats) -> float:
        if self.total <= 1:
            return math.nan
        return self.mean(np.square(values - self.mean(values))) / (self.total - 1)

    def weight_below(self, other: "Side") -> Floats:
        """For each score, the other side's weight below it. Ties count half."""
        out = np.empty(len(self.scores))
        place_among(self.scores, other.scores, other.weights, out)
        return out


@dataclass(frozen=True)
class SortedScores:
    """One class against the rest."""

    negatives: Side
    positives: Side

    @property
    def has_both_sides(self) -> bool:
        return len(self.negatives.scores) > 0 and len(self.positives.scores) > 0

    def auc(self) -> float:
        if not self.has_both_sides:
            return math.nan
        below = self.positives.mean(self.positives.weight_below(self.negatives))
        return min(1.0, below / self.negatives.total)

    def placements(self) -> tuple[Floats, Floats]:
        """For each negative and each positive row, the fraction of the other side below it."""
        negatives, positives = self.negatives, self.positives
        return (
            negatives.weight_below(positives) / positives.total,
            positives.weight_below(negatives) / negatives.total,
        )

    def variance(self, of_negatives: Floats, of_positives: Floats) -> float:
        """DeLong's variance, from placements or from their differences."""
        sides = (self.negatives, of_negatives), (self.positives, of_positives)
        return sum(side.variance_of_mean(values) for side, values in sides)

    def sweep(self) -> tuple[Floats, Floats, Floats]:
        """Distinct scores downwards, with the negative and the positive weight at or above each.

        The first step, at infinity, takes in no row.
        """
        negatives, positives = self.negatives, self.positives
        out = np.empty((3, len(negatives.scores) + len(positives.scores) + 1))
        out[:, 0] = np.inf, 0, 0
        steps = sweep_down(
            negatives.scores, positives.scores, negatives.weights, positives.weights, out
        )
        return out[0, :steps], out[1, :steps], out[2, :steps]


def rank(truth: Truth, scores: Floats, positive: int, keep_rows: bool = False) -> SortedScores:
    """Rank one class's scores. Rows of weight 0 take no part."""
    plain = truth.weights is None and not keep_rows
    sides = (_sorted_sides if plain else _ordered_sides)(truth, scores, positive)
    # Sorting has put any NaN last.
    if any(len(side.scores) and math.isnan(side.scores[-1]) for side in sides):
        raise PriorlyError("A score is NaN, so it cannot be ranked. Drop or rescore that row.")
    return SortedScores(*sides)


def rank_positive(scored: Scored, keep_rows: bool = False) -> SortedScores:
    """Rank the positive class. A lone label needs no choosing: one side is empty either way."""
    if scored.positive is None and len(scored.truth.classes) == 1:
        return rank(scored.truth, scored.scores, 0, keep_rows)
    return rank(scored.truth, *scored.one_class(), keep_rows)


def _sorted_sides(truth: Truth, scores: Floats, positive: int) -> list[Side]:
    out = np.empty(len(scores), scores.dtype)
    count = split_scores(scores, truth.codes, positive, out)
    parts = [out[:count], out[count:]]
    return _both(_sorted_side, parts)


def _sorted_side(scores: Floats) -> Side:
    scores.sort()
    return Side(scores)


def _ordered_sides(truth: Truth, scores: Floats, positive: int) -> list[Side]:
    weights, hits = truth.weights, truth.codes == positive

    def side(chosen: Flags) -> Side:
        rows = np.flatnonzero(chosen if weights is None else chosen & (weights > 0))
        values = scores[rows]
        order = values.argsort()
        rows = rows.take(order)
        return Side(values.take(order), None if weights is None else weights.take(rows), rows)

    return _both(side, [~hits, hits])


def _both(make_side: Callable[[Array], Side], parts: list[Array]) -> list[Side]:
    return list(parallel_map(make_side, parts, 2 if max(map(len, parts)) > BATCH_ROWS else 1))
