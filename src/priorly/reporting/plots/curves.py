"""ROC, precision-recall and calibration curves, for any classifier's scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly.evaluation import metrics
from priorly.evaluation.metrics.inputs import Scored, as_scored
from priorly.reporting import style


@dataclass(frozen=True)
class _Series:
    """One curve's place in the palette, its name, and its scores."""

    position: int
    name: str
    scored: Scored

    def measured(self, metric: Any, **options: Any) -> Any:
        truth, positive = self.scored.truth, self.scored.positive
        known = {"classes": range(truth.known), "sample_weight": truth.weights}
        return metric(truth.codes, self.scored.scores, positive=positive, **known, **options)


def roc_curve(
    y: ArrayLike,
    score: Any,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw sensitivity against the false positive rate as the threshold falls, with the area.

    With more than two classes and no positive one, each class gets a curve against the rest.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    score : array-like or dict
        Scores for the positive class or for every class, or a dict of them by the model's
        name.
    positive, classes, sample_weight
        As for `metrics.roc_auc`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = roc_curve([0, 0, 1, 1], {"first": [1, 3, 2, 4], "second": [1, 2, 3, 4]})
    """
    every = list(_each_class(_each_model(y, score, positive, classes, sample_weight)))
    curves = [series.measured(metrics.roc_curve) for series in every]
    ax, entries = _unit_square(ax, len(every)), []
    _diagonal(ax)
    for series, curve in zip(every, curves, strict=True):
        points = style.thinned(curve.false_positive_rate, curve.true_positive_rate)
        [drawn] = ax.plot(*points, **style.line(series.position))
        entries.append((drawn, f"{series.name}, AUC {curve.area:.3f}"))
    style.label_axes(ax, "false positive rate", f"sensitivity{_subject(every, score)}")
    style.legend(ax, entries, "lower right")
    return ax


def precision_recall_curve(
    y: ArrayLike,
    score: Any,
    *,
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall, with the average precision (AP).

    With one positive class, a dotted line marks its proportion of the rows, which is the
    precision of guessing.

    Parameters
    ----------
    y, score, positive, classes, sample_weight
        As for `roc_curve`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = precision_recall_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    """
    every = list(_each_class(_each_model(y, score, positive, classes, sample_weight)))
    curves = [series.measured(metrics.precision_recall_curve) for series in every]
    ax, entries = _unit_square(ax, len(every)), []
    for series, curve in zip(every, curves, strict=True):
        points = style.thinned(np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision])
        [drawn] = ax.plot(*points, drawstyle="steps-pre", **style.line(series.position))
        entries.append((drawn, f"{series.name}, AP {curve.area:.3f}"))
    if len({series.scored.positive for series in every}) == 1:
        ax.axhline(curves[0].precision[-1], **style.GUIDE)
    style.label_axes(ax, "recall", f"precision{_subject(every, score)}")
    style.legend(ax, entries)
    return ax


def calibration_curve(
    y: ArrayLike,
    probabilities: Any,
    *,
    bins: int = 10,
    strategy: str = "uniform",
    positive: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed frequency against the predicted probability, with 95% Wilson intervals.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels.
    probabilities : array-like or dict
        The probabilities, or a dict of them by the model's name.
    bins, strategy, positive, classes, sample_weight
        As for `metrics.calibration_curve`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = calibration_curve([0, 0, 1, 1], [0.25, 0.75, 0.75, 0.75], bins=2)
    """
    every = _each_model(y, probabilities, positive, classes, sample_weight)
    curves = [s.measured(metrics.calibration_curve, bins=bins, strategy=strategy) for s in every]
    ax, entries = _unit_square(ax, len(every)), []
    _diagonal(ax)
    for series, curve in zip(every, curves, strict=True):
        look: Any = style.point(series.position) | {
            "linestyle": "-",
            "linewidth": 0.6,
            "markersize": 7,
        }
        ax.vlines(curve.predicted, *_wilson(curve), color=look["color"], alpha=0.35)
        [drawn] = ax.plot(curve.predicted, curve.observed, **look)
        entries.append((drawn, f"{series.name}, mean gap {curve.error:.3f}"))
    style.label_axes(ax, f"probability given{_subject(every, probabilities)}", "share observed")
    style.legend(ax, entries, "upper left")
    return ax


def _each_model(
    y: ArrayLike, score: Any, positive: object, classes: ArrayLike | None, weights: Any
) -> list[_Series]:
    if isinstance(score, Mapping):
        return [
            _Series(position, style.shown(name), as_scored(y, each, positive, classes, weights))
            for position, (name, each) in enumerate(score.items())
        ]
    scored = as_scored(y, score, positive, classes, weights)
    name = (
        "predicted class" if scored.positive is None else style.class_title(scored.positive_label)
    )
    return [_Series(scored.positive or 0, name, scored)]


def _each_class(models: list[_Series]) -> Iterator[_Series]:
    for model in models:
        truth, scores = model.scored.truth, model.scored.scores
        if model.scored.positive is not None or scores.ndim == 1 or len(models) > 1:
            model.scored.one_class()  # asks for a positive class if there is none
            yield model
            continue
        for k in np.unique(truth.codes[truth.codes < truth.known]).tolist():
            yield _Series(k, style.class_title(truth.classes[k]), Scored(truth, scores, k))


def _subject(every: list[_Series], score: Any) -> str:
    """The positive class, where the legend names models instead."""
    named = isinstance(score, Mapping) and len({s.scored.positive for s in every}) == 1
    label = every[0].scored.positive_label if named else None
    return "" if label is None else f" ({style.class_title(label)})"


def _unit_square(ax: Axes | None, curves: int) -> Axes:
    ax = style.axes(ax, 4.2, style.width_for(curves, 4.8))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _diagonal(ax: Axes) -> None:
    if not ax.lines:  # else an earlier call has drawn it
        ax.plot([0, 1], [0, 1], **style.GUIDE)


def _wilson(curve: metrics.Calibration) -> tuple[Floats, Floats]:
    share, slack = curve.observed, 1.96**2 / curve.rows
    reach = np.sqrt(slack * share * (1 - share) + slack**2 / 4)
    return (share + slack / 2 - reach) / (1 + slack), (share + slack / 2 + reach) / (1 + slack)
