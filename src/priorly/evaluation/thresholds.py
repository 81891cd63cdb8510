"""Choosing a threshold from scores that the model was not fitted on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly._runtime.display import Section
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Costs, cost_matrix, require_probability
from priorly.evaluation.metrics.curves import two_sided
from priorly.evaluation.metrics.inputs import Scored, as_scored
from priorly.evaluation.metrics.measure import Measure, json_ready

# A proportion such as 7/10 must count as reaching 0.7, however either was rounded.
_SLACK = 1e-12


class Threshold(Measure):
    """A float to pass as `threshold=`, with what it achieved on the scores it was chosen from.

    Attributes
    ----------
    positive, recall, precision, specificity
        The positive class and its rates.
    cost
        The mean cost of a row, if costs were given.
    """

    recall: float
    precision: float
    specificity: float
    cost: float | None

    def to_dict(self) -> dict[str, Any]:
        """Give the threshold and its rates as plain values.

        Returns
        -------
        dict
            It can be written as strict JSON.
        """
        names = ["positive", "recall", "precision", "specificity", "cost"]
        return json_ready({"threshold": self} | {name: getattr(self, name) for name in names})

    def sections(self) -> list[Section]:
        values = self.to_dict() | {"threshold": str(self), "positive": str(self.positive)}
        return [Section(rows=[item for item in values.items() if item[1] is not None])]


def choose_threshold(
    y: ArrayLike,
    score: ArrayLike,
    *,
    costs: Costs | None = None,
    recall: float | None = None,
    precision: float | None = None,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Threshold:
    """The best threshold for one goal, halfway between two adjacent scores.

    Rows that score above it are positive. With no goal it maximises sensitivity plus specificity
    (Youden's index). Of equally good thresholds it is the highest.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    score : array-like of shape (rows,) or (rows, classes)
        A model's probabilities for rows that it was not fitted on, or any other scores. For
        training rows, take them from `cross_val_predict`.
    costs : dict or array-like, optional
        Choose the least total cost, for two classes. The forms are those of `Decision`.
    recall : float, optional
        Choose the highest threshold that finds at least this proportion of the positive
        rows.
    precision : float, optional
        Choose the most recall with at least this precision. It is an error if no threshold
        reaches it.
    positive, classes, sample_weight
        As for `metrics.roc_auc`.

    Returns
    -------
    Threshold
        A float to pass as `threshold=`, with the recall, precision and specificity that it
        gave.

    Examples
    --------
    >>> threshold = choose_threshold([0, 1, 0, 1], [0.125, 0.25, 0.5, 0.75], recall=1)
    >>> threshold, threshold.specificity
    (0.1875 (positive class 1), 0.5)
    """
    if sum(goal is not None for goal in (costs, recall, precision)) > 1:
        raise PriorlyError("Give one goal: costs, recall or precision.")
    require_probability(recall, "recall")
    require_probability(precision, "precision")
    scored = as_scored(y, score, positive, classes, sample_weight)
    scores, false, true = two_sided(scored).sweep()
    totals = None if costs is None else _total_costs(costs, scored, false, true)
    if totals is not None:
        step = _first_least(totals)
    elif recall is not None:
        step = int(np.argmax(true >= (recall - _SLACK) * true[-1]))
    elif precision is not None:
        step = _step_for_precision(precision, false, true)
    else:
        step = _first_least(false / false[-1] - true / true[-1])
    threshold = Threshold(_cut_below(scores, step), positive=scored.positive_label)
    threshold.recall = float(true[step] / true[-1])
    threshold.precision = float(true[step] / (true[step] + false[step])) if step else np.nan
    threshold.specificity = float(1 - false[step] / false[-1])
    threshold.cost = None if totals is None else float(totals[step] / (false[-1] + true[-1]))
    return threshold


def _total_costs(costs: Any, scored: Scored, false: Floats, true: Floats) -> Floats:
    classes, positive = scored.truth.classes.tolist(), scored.one_class()[1]
    if len(classes) != 2:
        raise PriorlyError(
            f"One threshold cannot weigh the costs of {len(classes)} classes. "
            "Pass the costs to predict instead."
        )
    order = [1 - positive, positive]
    (cleared, alarm), (miss, found) = cost_matrix(costs, classes)[np.ix_(order, order)]
    return cleared * (false[-1] - false) + alarm * false + miss * (true[-1] - true) + found * true


def _first_least(values: Floats) -> int:
    return int(np.argmax(values <= values.min() + _SLACK * np.ptp(values)))


def _step_for_precision(goal: float, false: Floats, true: Floats) -> int:
    precisions = true[1:] / (true[1:] + false[1:])
    reached = precisions >= goal - _SLACK
    if not reached.any():
        raise PriorlyError(
            f"No threshold reaches a precision of {goal}: the best is {precisions.max():.4g}."
        )
    return 1 + int(np.argmax(np.where(reached, true[1:], -1)))


def _cut_below(scores: Floats, step: int) -> float:
    """A value that exactly the scores up to `step` exceed; a probability if they all are."""
    are_probabilities = scores[-1] >= 0 and scores[1] <= 1
    if step == 0:
        return 1.0 if are_probabilities else np.inf
    if step == len(scores) - 1:
        return 0.0 if are_probabilities else -np.inf
    high, low = scores[step : step + 2].tolist()
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
