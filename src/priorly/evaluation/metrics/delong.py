"""How sure an AUC is: DeLong, DeLong and Clarke-Pearson (1988). Weights count as rows."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly.errors import PriorlyError, notify
from priorly.evaluation.metrics.curves import one_sided_reason
from priorly.evaluation.metrics.inputs import Scored, as_scored
from priorly.evaluation.metrics.ranking import SortedScores, rank_positive


@dataclass(frozen=True)
class AucInterval:
    """An AUC with its standard error and confidence interval."""

    auc: float
    standard_error: float
    low: float
    high: float
    level: float
    positive: Any


@dataclass(frozen=True)
class AucTest:
    """The first AUC minus the second, with its interval and a two-sided p-value."""

    first: float
    second: float
    difference: float
    standard_error: float
    low: float
    high: float
    z: float
    p_value: float
    level: float
    positive: Any


def auc_interval(
    y: ArrayLike,
    score: ArrayLike,
    *,
    level: float = 0.95,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> AucInterval:
    """Give the AUC plus and minus a normal quantile times DeLong's standard error.

    Parameters
    ----------
    y, score, positive, classes, sample_weight
        As for `roc_auc`.
    level : float, default 0.95
        The confidence level of the interval.

    Returns
    -------
    AucInterval
        The interval is cut to [0, 1]. It is NaN unless there are two positive and two
        negative rows.

    Examples
    --------
    >>> interval = auc_interval([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> round(interval.auc, 3), round(interval.low, 3), interval.high
    (0.889, 0.581, 1.0)
    """
    scored = as_scored(y, score, positive, classes, sample_weight)
    interval = interval_of(rank_positive(scored), scored.positive_label, level)
    if math.isnan(interval.auc):
        notify(one_sided_reason("ROC AUC"))
    elif math.isnan(interval.standard_error):
        notify("The AUC has no interval: that needs two rows on each side. Weights count as rows.")
    return interval


def auc_test(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    level: float = 0.95,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> AucTest:
    """DeLong's paired test of two scores for the same rows: z = difference / standard error.

    Two scores that order the rows alike give z = 0 and a p-value of 1.

    Parameters
    ----------
    y, positive, classes, sample_weight
        As for `roc_auc`.
    first, second : array-like
        The two scores.
    level : float, default 0.95
        The confidence level of the interval.

    Returns
    -------
    AucTest
        The difference of the AUCs, with its interval and a two-sided p-value.

    Examples
    --------
    >>> test = auc_test([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [1, 5, 4, 3, 2, 6])
    >>> round(test.difference, 3), round(test.p_value, 3)
    (0.333, 0.221)
    """
    both = [as_scored(y, score, positive, classes, sample_weight) for score in (first, second)]
    # Frames may list their columns in different orders, but the positive class must be one.
    label = both[0].positive_label
    if both[1].positive_label != label:
        both[1] = as_scored(y, second, label, classes, sample_weight)
    (ranking, one), (other_ranking, other) = map(_placed_rows, both)
    change = one - other
    sides = ranking.negatives, ranking.positives
    error = math.sqrt(ranking.variance(*(change[side.rows] for side in sides)))
    areas = ranking.auc(), other_ranking.auc()
    difference = ranking.positives.mean(change[ranking.positives.rows])
    z = 0.0
    if difference:
        z = difference / error if error else math.copysign(math.inf, difference)
    margin = _quantile(level) * error
    low, high = difference - margin, difference + margin
    p_value = math.erfc(abs(z) / math.sqrt(2))
    return AucTest(*areas, difference, error, low, high, z, p_value, level, label)


def interval_of(ranking: SortedScores, positive: Any, level: float = 0.95) -> AucInterval:
    auc = error = math.nan
    if ranking.has_both_sides:
        auc, error = ranking.auc(), math.sqrt(ranking.variance(*ranking.placements()))
    low, high = np.clip(auc + _quantile(level) * error * np.array([-1, 1]), 0, 1).tolist()
    return AucInterval(auc, error, low, high, level, positive)


def _placed_rows(scored: Scored) -> tuple[SortedScores, Floats]:
    ranking = rank_positive(scored, keep_rows=True)
    if min(ranking.negatives.total, ranking.positives.total) <= 1:
        raise PriorlyError("The test needs two rows on each side. Weights count as rows.")
    by_row = np.zeros(len(scored.scores))
    by_row[ranking.negatives.rows], by_row[ranking.positives.rows] = ranking.placements()
    return ranking, by_row


def _quantile(level: float) -> float:
    if not 0 < level < 1:
        raise PriorlyError(f"level is {level}. Give a number between 0 and 1, such as 0.95.")
    return NormalDist().inv_cdf((1 + level) / 2)
