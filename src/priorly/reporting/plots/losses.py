"""What a prediction costs: in cross entropy, and at each threshold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priorly.evaluation.decision import Costs, cost_matrix
from priorly.evaluation.metrics.inputs import as_scored
from priorly.evaluation.metrics.losses import checked_vector
from priorly.evaluation.thresholds import choose_threshold
from priorly.reporting import style


def cross_entropy_curve(*, ax: Axes | None = None) -> Axes:
    """One row's loss against the probability p given to class 1: -ln p, or -ln(1 - p).

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = cross_entropy_curve()
    """
    ax, p = style.axes(ax), np.linspace(0.002, 0.998, 499)
    [zero] = ax.plot(p, -np.log1p(-p), **style.line(0))
    [one] = ax.plot(p, -np.log(p), **style.line(1))
    ax.set(xlim=(0, 1), ylim=(0, 5))
    style.label_axes(ax, "probability given to class 1", "loss")
    style.legend(ax, [(zero, "actual class 0"), (one, "actual class 1")], "upper center")
    return ax


def cost_curve(
    y: ArrayLike,
    probabilities: Any,
    costs: Costs | None = None,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean cost of a row at each threshold, for two classes, and mark the cheapest.

    Parameters
    ----------
    y, probabilities, positive, classes, sample_weight
        As for `metrics.cross_entropy`.
    costs : dict or array-like, optional
        As for `Decision`. By default every mistake costs 1.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = cost_curve(["ok", "ok", "fraud"], [0.1, 0.4, 0.3], {"fraud": 9}, positive="fraud")
    """
    options: dict[str, Any] = {
        "positive": positive,
        "classes": classes,
        "sample_weight": sample_weight,
    }
    costs = {} if costs is None else costs
    best = choose_threshold(y, probabilities, costs=costs, **options)
    scored = as_scored(y, probabilities, **options)
    (probabilities, yes), truth = checked_vector(scored), scored.truth
    matrix = cost_matrix(costs, truth.classes.tolist())
    thresholds = np.union1d(np.linspace(0, 1, 501), [best])
    # A row turns from positive to negative at the first threshold that it does not exceed.
    # At 0 every row is positive, as in `Decision`.
    turns = np.searchsorted(thresholds, probabilities).clip(1)
    changes = (matrix[:, 1 - yes] - matrix[:, yes])[truth.codes]
    changes = changes if truth.weights is None else changes * truth.weights
    totals = np.bincount(turns, changes, len(thresholds)).cumsum()
    ax = style.axes(ax)
    ax.plot(
        thresholds,
        (truth.sum_of(matrix[truth.codes, yes]) + totals) / truth.total,
        **style.line(yes),
    )
    [mark] = ax.plot(float(best), best.cost or 0, "o", color=style.INK, clip_on=False)
    ax.set_xlim(0, 1)
    across = f"threshold on the probability of {style.class_title(scored.positive_label)}"
    style.label_axes(ax, across, "mean cost of a row")
    style.legend(ax, [(mark, f"least cost, {best.cost:.3g}, at {float(best):.3g}")])
    return ax
