"""Proportions of right and wrong predictions."""

from numpy.typing import ArrayLike

from priorly.errors import PriorlyError
from priorly.evaluation.metrics.confusion import Average, Rate, confusion_matrix
from priorly.evaluation.metrics.measure import Measure


def accuracy(
    y: ArrayLike, predicted: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Give the proportion of rows that are predicted rightly.

    Parameters
    ----------
    y, predicted : array-like of shape (rows,)
        The true and the predicted labels, of any type.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> accuracy(["a", "a", "b", "c"], ["a", "b", "b", "c"])
    0.75
    """
    return confusion_matrix(y, predicted, sample_weight=sample_weight).accuracy


def error_rate(
    y: ArrayLike, predicted: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Give the proportion of rows that are predicted wrongly.

    Parameters
    ----------
    y, predicted : array-like of shape (rows,)
        The true and the predicted labels, of any type.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> error_rate(["a", "a", "b", "c"], ["a", "b", "b", "c"])
    0.25
    """
    return confusion_matrix(y, predicted, sample_weight=sample_weight).error_rate


def sensitivity(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """Give TP / (TP + FN), the proportion of positive rows that are found. Also called recall.

    Parameters
    ----------
    y, predicted : array-like of shape (rows,)
        The true and the predicted labels, of any type.
    positive : label, optional
        The class that counts as positive. Of two classes it is the second. If the rate is
        0/0 for this class, the result is NaN and a notice gives the reason.
    average : {"macro", "weighted", "micro"}, optional
        Average over all classes, each against the rest: equally, by their rows, or by
        pooling the counts. Here 0/0 is 0. With more than two classes the default is
        "macro".
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> sensitivity(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    1.0 (positive class 'spam')
    """
    return _rate("sensitivity", y, predicted, positive, average, sample_weight)


def specificity(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """Give TN / (TN + FP), the proportion of negative rows that are predicted as negative.

    Parameters
    ----------
    y, predicted, positive, average, sample_weight
        As for `sensitivity`.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> specificity(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.5 (positive class 'spam')
    """
    return _rate("specificity", y, predicted, positive, average, sample_weight)


def precision(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """Give TP / (TP + FP), the proportion of predicted positives that are right.

    Parameters
    ----------
    y, predicted, positive, average, sample_weight
        As for `sensitivity`.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> precision(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.5 (positive class 'spam')
    """
    return _rate("precision", y, predicted, positive, average, sample_weight)


def f1(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    positive: object = None,
    average: Average | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """Give 2 TP / (2 TP + FP + FN), the harmonic mean of precision and recall.

    Parameters
    ----------
    y, predicted, positive, average, sample_weight
        As for `sensitivity`.

    Returns
    -------
    Measure
        A float from 0 to 1 that names its positive class.

    Examples
    --------
    >>> f1(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    0.6666666666666666 (positive class 'spam')
    """
    return _rate("f1", y, predicted, positive, average, sample_weight)


recall = sensitivity


def _rate(
    rate: Rate,
    y: ArrayLike,
    predicted: ArrayLike,
    positive: object,
    average: Average | None,
    weights: ArrayLike | None,
) -> Measure:
    if positive is not None and average is not None:
        raise PriorlyError("Give either a positive class or an average over classes, not both.")
    confusion = confusion_matrix(y, predicted, positive=positive, sample_weight=weights)
    return confusion.rate(rate, average).with_notice()
