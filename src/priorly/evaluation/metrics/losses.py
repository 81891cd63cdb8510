"""Proper scoring rules: how good the probabilities themselves are."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats, TableLike
from priorly._runtime.kernels.metrics import judge_rows
from priorly._runtime.threads import parallel_map, spans
from priorly.errors import PriorlyError, listing
from priorly.evaluation.metrics.inputs import BATCH_ROWS, Scored, Truth, as_scored
from priorly.evaluation.metrics.measure import Measure


def cross_entropy(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    clip: float | None = None,
    log: bool = False,
) -> Measure:
    """The mean of -ln p(true class), also called log loss.

    It is infinite, with a notice of the reason, if a true class has probability 0 or no column.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    probabilities : array-like of shape (rows, classes) or (rows,)
        The probabilities of every class, or of the positive one.
    positive : label, optional
        The class that counts as positive. Of two classes it is the second.
    classes : array-like, optional
        The class of each column. The default is a frame's column names, or else the sorted
        labels.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.
    clip : float, optional
        The least probability that a true class is credited with, such as 1e-15.
    log : bool, default False
        Whether `probabilities` holds logarithms, which do not round to 0 in the far tails.

    Returns
    -------
    Measure
        A float in nats. Lower is better.

    Examples
    --------
    >>> rows = [[0.9, 0.1], [0.2, 0.8]]
    >>> round(cross_entropy(["spam", "ham"], rows, classes=["spam", "ham"]), 6)
    0.164252
    """
    if clip is not None and not 0 < clip < 1:
        raise PriorlyError(f"clip is {clip}. Give a small probability, such as 1e-15.")
    scored = as_scored(y, probabilities, positive, classes, sample_weight)
    value = _mean(partial(_loss_from_logs if log else _loss, least=clip or 0.0), scored)
    reason = infinite_loss_reason(scored.truth.classes[scored.truth.known :].tolist())
    return _measure(value, scored, reason if math.isinf(value) else "").with_notice()


def brier_score(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Measure:
    """The mean squared error of the probabilities.

    With two classes it is the mean of (p - [y is positive])^2, from 0 to 1. With more and
    no `positive`, the squared errors are summed over the classes, from 0 to 2.

    Parameters
    ----------
    y, probabilities, positive, classes, sample_weight
        As for `cross_entropy`.

    Returns
    -------
    Measure
        A float. Lower is better.

    Examples
    --------
    >>> brier_score(["ham", "spam"], [0.5, 1.0])
    0.125 (positive class 'spam')
    """
    scored = as_scored(y, probabilities, positive, classes, sample_weight)
    if positive is not None and scored.scores.ndim == 2:
        scored = Scored(scored.truth, *scored.one_class())
    return _measure(_mean(lambda batch: batch.truth.sum_of(squared_errors(batch)), scored), scored)


def log_odds(log_probabilities: TableLike) -> Floats:
    """ln(p / (1 - p)) of each class, from rows of log probabilities.

    These keep their order where the probabilities have all rounded to 0 or 1, so they are the
    better score for ROC and precision-recall curves.

    Parameters
    ----------
    log_probabilities : array-like of shape (rows, classes)
        As from `predict_log_proba`.

    Returns
    -------
    ndarray of shape (rows, classes)
        A frame gives a frame with the same column names.

    Examples
    --------
    >>> log_odds([[-60.0, 0.0], [-50.0, 0.0]])[:, 1]
    array([60., 50.])
    """
    if hasattr(log_probabilities, "columns"):  # a frame's names say whose column is whose
        import narwhals as nw

        frame = nw.from_native(log_probabilities, eager_only=True)
        columns = dict(zip(frame.columns, log_odds(frame.to_numpy()).T, strict=True))
        return nw.from_dict(columns, backend=frame.implementation).to_native()
    logs = np.asarray(log_probabilities, np.float64)
    if logs.ndim != 2:
        raise PriorlyError(f"Log probabilities must be rows by classes, not {logs.shape}.")
    if logs.shape[1] < 3:
        return logs - logs[:, ::-1] if logs.shape[1] == 2 else np.full_like(logs, np.inf)
    # ln p_k - ln(sum of the other p). The sums are scaled by the second largest p, so that the
    # top class's odds do not underflow.
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    second = others[top[0], others.argmax(axis=1)]
    shift = np.where(np.isfinite(second), second, 0)
    powers = np.exp(others - shift[:, None], out=others)
    rest = powers @ np.ones(logs.shape[1])
    with np.errstate(divide="ignore"):
        top_odds = logs[top] - shift - np.log(rest)
    # Any other class faces the top one and the rest but itself; nothing large cancels.
    scale = np.exp(second - logs[top])[:, None]
    odds = logs - logs[top][:, None] - np.log(1 + (rest[:, None] - powers) * scale)
    odds[top] = top_odds
    return odds


def squared_errors(scored: Scored) -> Floats:
    """Each row's part of the Brier score."""
    if scored.scores.ndim == 1:
        probabilities, positive = checked_vector(scored)
        return np.square(np.subtract(probabilities, scored.truth.codes == positive, dtype=float))
    errors = checked_rows(scored.scores, scored.truth, squared=True)
    return errors / 2 if scored.truth.known == 2 else errors


def true_class_logs(log_probabilities: Floats, truth: Truth) -> Floats:
    """Each row's log probability of its own class: minus infinity for a label without a column."""
    known = truth.codes < truth.known
    logs = log_probabilities[np.arange(len(known)), np.where(known, truth.codes, 0)]
    return np.where(known, logs, -np.inf).astype(np.float64, copy=False)


def infinite_loss_reason(unseen: list[Any]) -> str:
    if unseen:
        return f"Cross entropy is infinite: the model has no class {listing(unseen)}."
    return "Cross entropy is infinite: a row's true class was given probability 0."


def checked_rows(probabilities: Floats, truth: Truth, squared: bool = False) -> Floats:
    """Check rows of probabilities, and give each one's true-class entry or squared error."""
    out = np.empty(len(probabilities))
    row = judge_rows(probabilities, truth.codes, squared, out)
    if row >= 0:
        raise PriorlyError(
            f"A row of probabilities holds {listing(probabilities[row].tolist())}. "
            "Each must be between 0 and 1, and each row must sum to 1."
        )
    return out


def checked_vector(scored: Scored) -> tuple[Floats, int]:
    """The positive class's probabilities, known to be between 0 and 1, and its position."""
    probabilities, positive = scored.one_class()
    for value in (probabilities.min(), probabilities.max()):
        if not 0 <= value <= 1:
            raise PriorlyError(f"A probability is {value}. Each must be between 0 and 1.")
    return probabilities, positive


def _loss(scored: Scored, least: float) -> float:
    truth = scored.truth
    if scored.scores.ndim == 2:
        of_true_class = checked_rows(scored.scores, truth)
    else:
        probabilities, positive = checked_vector(scored)
        of_true_class = np.subtract(truth.codes != positive, probabilities, dtype=float)
        of_true_class = np.abs(of_true_class, out=of_true_class)
        of_true_class[truth.codes >= truth.known] = 0
    if least:
        np.maximum(of_true_class, least, out=of_true_class)
    if truth.weights is None and len(of_true_class) > 1000 and of_true_class.min() > 1e-19:
        # One logarithm serves sixteen rows, whose product cannot underflow.
        spare = len(of_true_class) % 16
        of_true_class = np.append(
            of_true_class[:spare], of_true_class[spare:].reshape(16, -1).prod(axis=0)
        )
    with np.errstate(divide="ignore"):
        return -truth.sum_of(np.log(of_true_class, out=of_true_class))


@np.errstate(over="ignore", divide="ignore")
def _loss_from_logs(scored: Scored, least: float) -> float:
    logs, truth = scored.scores, scored.truth
    if logs.ndim == 2:
        checked_rows(np.exp(logs), truth)
        of_true_class = true_class_logs(logs, truth)
    else:
        positive = checked_vector(Scored(truth, np.exp(logs), scored.positive))[1]
        of_true_class = np.where(truth.codes == positive, logs, np.log(-np.expm1(logs))).astype(
            float
        )
        of_true_class[truth.codes >= truth.known] = -np.inf
    return -truth.sum_of(np.maximum(of_true_class, np.log(least)))


def _mean(total: Callable[[Scored], float], scored: Scored) -> float:
    def batch_total(rows: slice) -> float:
        return total(Scored(scored.truth.rows(rows), scored.scores[rows], scored.positive))

    batches = spans(len(scored.scores), BATCH_ROWS)
    return (math.fsum(parallel_map(batch_total, batches)) + 0.0) / scored.truth.total


def _measure(value: float, scored: Scored, reason: str = "") -> Measure:
    positive = scored.positive_label if scored.scores.ndim == 1 else None
    return Measure(value, positive=positive, reason=reason)
