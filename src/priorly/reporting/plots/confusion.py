"""The confusion matrix as a shaded table."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats
from priorly._runtime.display import cell_text
from priorly.errors import PriorlyError
from priorly.evaluation import metrics
from priorly.reporting import style

_MOST_NUMBERED, _MOST_NAMED = 30, 60


def confusion_matrix(
    y: Any,
    predicted: ArrayLike | None = None,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the counts by actual class (down) and predicted class (across).

    Each cell is shaded by its proportion of the actual class.

    Parameters
    ----------
    y : array-like, Evaluation or Confusion
        The true labels, or a result that already holds the counts.
    predicted : array-like, optional
        The predicted labels, if `y` holds labels.
    classes, sample_weight
        As for `metrics.confusion_matrix`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = confusion_matrix(["ham", "ham", "spam"], ["ham", "spam", "spam"])
    """
    if predicted is not None:
        y = metrics.confusion_matrix(y, predicted, classes=classes, sample_weight=sample_weight)
    found = getattr(y, "confusion", y)
    if not isinstance(found, metrics.Confusion):
        raise PriorlyError("Give labels and predictions, or the result of evaluate.")
    size, totals = len(found.classes), found.counts.sum(axis=1, keepdims=True)
    proportions = found.counts / np.where(totals > 0, totals, 1)
    side = float(np.clip(2.6 + 0.25 * size, 3.6, 10))
    ax = style.axes(ax, side, side + 0.4)
    ax.imshow(proportions, cmap="Blues", vmin=-0.08, vmax=1)
    _name_classes(ax, found.classes)
    if size <= _MOST_NUMBERED:
        _write_counts(ax, found.counts, proportions)
    return ax


def _name_classes(ax: Axes, classes: list[Any]) -> None:
    places = range(0, len(classes), -(-len(classes) // _MOST_NAMED))
    names = [style.shown(classes[place], 24) for place in places]
    options: Any = style.AS_TYPED | {"size": "small" if len(names) > 12 else "medium"}
    crowded = max(map(len, names)) > max(2, 30 / len(names))
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(places, names, **options, **slant)
    ax.set_yticks(places, names, **options)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    style.label_axes(ax, "predicted", "actual")


def _write_counts(ax: Axes, counts: Floats, proportions: Floats) -> None:
    texts = {place: cell_text(count) for place, count in np.ndenumerate(counts)}
    cell_points = 72 * min(ax.bbox.size) / ax.figure.dpi / len(counts)
    size = min(11, 1.4 * cell_points / max(2, *map(len, texts.values())))
    for (actual, predicted), text in texts.items():
        if counts[actual, predicted] or len(counts) <= 6:
            ink = "white" if proportions[actual, predicted] > 0.55 else style.INK
            ax.text(predicted, actual, text, ha="center", va="center", color=ink, size=size)
