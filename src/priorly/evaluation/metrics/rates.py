"""Shares of right and wrong predictions. The arguments are those of `confusion_matrix`."""

from typing import Any

from priorly.errors import PriorlyError
from priorly.evaluation.metrics.confusion import Average, Rate, confusion_matrix
from priorly.evaluation.metrics.measure import Measure


def accuracy(y: Any, predicted: Any, *, sample_weight: Any = None) -> float:
    """The share of rows that are predicted rightly.

    Examples
    --------
    >>> accuracy(["a", "a", "b", "c"], ["a", "b", "b", "c"])
    0.75
    """
    return confusion_matrix(y, predicted, sample_weight=sample_weight).accuracy


def error_rate(y: Any, predicted: Any, *, sample_weight: Any = None) -> float:
    """The share of rows that are predicted wrongly.

    Examples
    --------
    >>> error_rate(["a", "a", "b", "c"], ["a", "b", "b", "c"])
    0.25
    """
    return confusion_matrix(y, predicted, sample_weight=sample_weight).error_rate


def sensitivity(
    y: Any,
    predicted: Any,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: Any = None,
) -> Measure:
    """TP / (TP + FN): the share of positive rows that are found. Also called recall.

    Parameters
    ----------
    positive
        Of two classes the second in sorted order, unless chosen. If the rate is 0/0 for this
        class, the result is NaN and a notice gives the reason.
    average
        Over all classes, each against the rest: "macro" (equally; the default for more than two
        classes), "weighted" (by their rows) or "micro" (pooling the counts). Here 0/0 is 0.

    Examples
    --------
    >>> sensitivity(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    1.0 (positive class 'spam')
    """
    return _rate("sensitivity", y, predicted, positive, average, sample_weight)


def specificity(
    y: Any,
    predicted: Any,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: Any = None,
) -> Measure:
    """TN / (TN + FP): the share of negative rows that are cleared. See `sensitivity`.

    Examples
    --------
    >>> specificity(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.5 (positive class 'spam')
    """
    return _rate("specificity", y, predicted, positive, average, sample_weight)


def precision(
    y: Any,
    predicted: Any,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: Any = None,
) -> Measure:
    """TP / (TP + FP): the share of predicted positives that are right. See `sensitivity`.

    Examples
    --------
    >>> precision(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.5 (positive class 'spam')
    """
    return _rate("precision", y, predicted, positive, average, sample_weight)


def f1(
    y: Any,
    predicted: Any,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: Any = None,
) -> Measure:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall. See `sensitivity`.

    Examples
    --------
    >>> f1(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.6666666666666666 (positive class 'spam')
    """
    return _rate("f1", y, predicted, positive, average, sample_weight)


recall = sensitivity


def _rate(
    rate: Rate, y: Any, predicted: Any, positive: object, average: Average | None, weights: Any
) -> Measure:
    if positive is not None and average is not None:
        raise PriorlyError("Give either a positive class or an average over classes, not both.")
    confusion = confusion_matrix(y, predicted, positive=positive, sample_weight=weights)
    return confusion.rate(rate, average).announced()
