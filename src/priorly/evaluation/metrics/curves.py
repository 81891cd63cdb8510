"""ROC and precision-recall curves, and the areas under them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly._runtime.threads import parallel_map
from priorly.errors import PriorlyError, listing
from priorly.evaluation.metrics.inputs import BATCH_ROWS, Scored, as_scored
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.metrics.ranking import SortedScores, rank, rank_positive


@dataclass(frozen=True, eq=False)
class RocCurve:
    """The rates when scores at or above each threshold count as positive, from (0, 0) to (1, 1)."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats
    area: float
    positive: Any

    def __iter__(self) -> Iterator[Floats]:
        return iter((self.false_positive_rate, self.true_positive_rate, self.thresholds))


@dataclass(frozen=True, eq=False)
class PrecisionRecallCurve:
    """Precision and recall when scores at or above each threshold count as positive."""

    precision: Floats
    recall: Floats
    thresholds: Floats
    area: float
    positive: Any

    def __iter__(self) -> Iterator[Floats]:
        return iter((self.precision, self.recall, self.thresholds))


def roc_auc(
    y: ArrayLike,
    score: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """The probability that a positive row outscores a negative one. Ties count half.

    A higher score always means "more positive": the direction is never guessed. Infinite scores
    are ranked and NaN is an error. With one class present the result is NaN, with a notice.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    score : array-like of shape (rows,) or (rows, classes)
        Scores for the positive class, or for every class.
    positive : label, optional
        The class that counts as positive. Of two classes it is the second. With more
        classes and none chosen, the result is the mean over the classes of each against the
        rest.
    classes : array-like, optional
        The class of each column. The default is a frame's column names, or else the sorted
        labels.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> roc_auc(["no", "no", "yes", "yes"], [0.1, 0.6, 0.6, 0.9])
    0.875 (positive class 'yes')
    """
    scored = as_scored(y, score, positive, classes, sample_weight)
    return _area("ROC AUC", SortedScores.auc, scored).with_notice()


def average_precision(
    y: ArrayLike,
    score: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """The mean, over the positive rows, of the precision at their score.

    This is the area under the precision-recall curve taken in steps, without interpolation.

    Parameters
    ----------
    y, score, positive, classes, sample_weight
        As for `roc_auc`.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> average_precision([1, 0, 0, 1], [0.9, 0.8, 0.7, 0.1])
    0.75 (positive class 1)
    """
    scored = as_scored(y, score, positive, classes, sample_weight)
    return _area("Average precision", _average_precision, scored).with_notice()


def roc_curve(
    y: ArrayLike,
    score: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> RocCurve:
    """Trace the ROC curve: (0, 0), then one point for each distinct score from the highest down.

    There must be positive and negative rows. With more than two classes, choose the positive one.

    Parameters
    ----------
    y, score, positive, classes, sample_weight
        As for `roc_auc`.

    Returns
    -------
    RocCurve
        It unpacks into the false positive rates, the true positive rates and the
        thresholds.

    Examples
    --------
    >>> false, true, thresholds = roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9])
    >>> false.tolist(), true.tolist()
    ([0.0, 0.0, 0.5, 1.0], [0.0, 0.5, 1.0, 1.0])
    """
    scored = as_scored(y, score, positive, classes, sample_weight)
    ranking = two_sided(scored)
    thresholds, false, true = ranking.sweep()
    false /= false[-1]
    true /= true[-1]
    return RocCurve(false, true, thresholds, ranking.auc(), scored.positive_label)


def precision_recall_curve(
    y: ArrayLike,
    score: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> PrecisionRecallCurve:
    """Trace precision and recall, with one point for each distinct score from the highest down.

    There must be positive and negative rows. With more than two classes, choose the positive one.

    Parameters
    ----------
    y, score, positive, classes, sample_weight
        As for `roc_auc`.

    Returns
    -------
    PrecisionRecallCurve
        It unpacks into the precisions, the recalls and the thresholds.

    Examples
    --------
    >>> curve = precision_recall_curve([0, 1, 0, 1], [0.1, 0.1, 0.6, 0.9])
    >>> curve.precision.tolist(), curve.recall.tolist()
    ([1.0, 0.5, 0.5], [0.5, 0.5, 1.0])
    """
    scored = as_scored(y, score, positive, classes, sample_weight)
    return _precision_recall(two_sided(scored), scored.positive_label)


def two_sided(scored: Scored) -> SortedScores:
    """The positive class's ranking, for results that mean nothing without both sides."""
    ranking = rank_positive(scored)
    if not ranking.has_both_sides:
        raise PriorlyError("The rows are all positive or all negative. Give rows of both kinds.")
    return ranking


def one_sided_reason(name: str) -> str:
    return f"{name} is undefined: it needs both positive and negative rows."


def mean_over_classes(name: str, areas: Sequence[float], classes: Sequence[Any]) -> Measure:
    """The mean of those classes' areas that are defined."""
    defined = [area for area in areas if not math.isnan(area)]
    if not defined:
        return Measure(math.nan, reason=one_sided_reason(name))
    absent = [label for label, area in zip(classes, areas, strict=True) if math.isnan(area)]
    reason = f"{name} leaves out the classes without rows: {listing(absent)}." if absent else ""
    return Measure(math.fsum(defined) / len(defined), reason=reason)


def _area(name: str, area: Callable[[SortedScores], float], scored: Scored) -> Measure:
    truth, scores = scored.truth, scored.scores
    if scores.ndim == 1 or scored.positive is not None:
        value = area(rank_positive(scored))
        reason = one_sided_reason(name) if math.isnan(value) else ""
        return Measure(value, positive=scored.positive_label, reason=reason)
    areas = parallel_map(
        lambda column: area(rank(truth, scores[:, column], column)),
        range(truth.known),
        None if scores.size > BATCH_ROWS else 1,
    )
    return mean_over_classes(name, list(areas), truth.known_classes)


def _average_precision(ranking: SortedScores) -> float:
    return _precision_recall(ranking, None).area if ranking.has_both_sides else math.nan


def _precision_recall(ranking: SortedScores, positive: Any) -> PrecisionRecallCurve:
    thresholds, false, true = ranking.sweep()
    false += true
    precision = np.divide(true[1:], false[1:], out=false[1:])
    true /= true[-1]
    area = min(1.0, float(precision @ np.diff(true)))
    return PrecisionRecallCurve(precision, true[1:], thresholds[1:], area, positive)
