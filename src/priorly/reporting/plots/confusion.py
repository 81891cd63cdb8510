"""The confusion matrix as a shaded table."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from priorly._runtime.arrays import Floats
from priorly._runtime.display import cell_text
from priorly.errors import PriorlyError
from priorly.evaluation import metrics
from priorly.reporting import style

_MOST_NUMBERED, _MOST_NAMED = 30, 60


def confusion_matrix(
    y: Any,
    predicted: Any = None,
    *,
    classes: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Counts by actual class (down) and predicted class (across), shaded by share of their row.

    Give labels and predictions, or else only an `Evaluation` or a `metrics.Confusion`.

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
    shares = found.counts / np.where(totals > 0, totals, 1)
    side = float(np.clip(2.6 + 0.25 * size, 3.6, 10))
    ax = style.axes(ax, side, side + 0.4)
    ax.imshow(shares, cmap="Blues", vmin=-0.08, vmax=1)
    _name_classes(ax, found.classes)
    if size <= _MOST_NUMBERED:
        _write_counts(ax, found.counts, shares)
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


def _write_counts(ax: Axes, counts: Floats, shares: Floats) -> None:
    texts = {place: cell_text(count) for place, count in np.ndenumerate(counts)}
    cell_points = 72 * min(ax.bbox.size) / ax.figure.dpi / len(counts)
    size = min(11, 1.4 * cell_points / max(2, *map(len, texts.values())))
    for (actual, predicted), text in texts.items():
        if counts[actual, predicted] or len(counts) <= 6:
            ink = "white" if shares[actual, predicted] > 0.55 else style.INK
            ax.text(predicted, actual, text, ha="center", va="center", color=ink, size=size)
