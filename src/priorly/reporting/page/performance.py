"""How the models did on rows that they never saw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.evaluation import metrics
from priorly.reporting import style
from priorly.reporting.page.study import Study

MOST_CLASSES = 30
_THRESHOLDS = np.arange(1001) / 1000
_MOST_CURVES, _MOST_MIX_UPS = 5, 3
_CURVE_STEPS = 300


@dataclass(frozen=True)
class ClassFigures:
    position: int
    label: Any
    rows: int
    recall: float
    precision: float
    roc_auc: float


@dataclass(frozen=True)
class Performance:
    """The winner's figures. Of very many classes, the largest are shown."""

    study: Study

    @cached_property
    def confusion(self) -> metrics.Confusion:
        return self.study.comparison.best.evaluation.confusion

    @cached_property
    def by_class(self) -> list[ClassFigures]:
        tested = self.confusion.counts.sum(axis=1)
        recall = self.confusion.by_class("sensitivity")
        precision = self.confusion.by_class("precision")
        return [
            ClassFigures(k, self.study.classes[k], tested[k], recall[k], precision[k], self._auc(k))
            for k in self.study.largest_classes(MOST_CLASSES)
        ]

    @property
    def mix_ups(self) -> list[tuple[Any, Any, int]]:
        """(actual, predicted, rows), most frequent first."""
        counts, classes = self.confusion.counts, self.study.classes
        wrong = [(a, p) for a, p in np.argwhere(counts) if a != p]
        wrong.sort(key=lambda place: -counts[place])
        return [(classes[a], classes[p], counts[a, p]) for a, p in wrong[:_MOST_MIX_UPS]]

    @cached_property
    def curved(self) -> list[ClassFigures]:
        """The classes that get curves: the positive one, or else those hardest to tell apart."""
        defined = [each for each in self.by_class if not np.isnan(each.roc_auc)]
        if self.study.positive is not None:
            return [each for each in defined if each.position == self.study.positive]
        taught = [each for each in defined if each.label not in self.study.untaught_classes]
        hardest = sorted(taught, key=lambda each: each.roc_auc)[:_MOST_CURVES]
        return [each for each in defined if each in hardest]

    @cached_property
    def curve_colours(self) -> list[str]:
        own = [self.study.colour(each.position) for each in self.curved]
        return list(style.COLOURS) if style.GREY in own else own

    @cached_property
    def calibration(self) -> metrics.Calibration:
        found, place = self.study.comparison, self.study.positive
        positive = None if place is None else self.study.classes[place]
        probabilities = np.exp(found.best.log_probabilities)
        return metrics.calibration_curve(
            found.y, probabilities, classes=found.classes, positive=positive
        )

    def slider(self) -> list[dict[str, Any]]:
        """For each class, its rows and the others that score above each threshold."""
        logs, codes = self.study.comparison.best.log_probabilities, self.study.codes
        return [
            {
                "own": _above(logs[codes == each.position, each.position]),
                "others": _above(logs[codes != each.position, each.position]),
            }
            for each in self.by_class
        ]

    def roc_points(self, position: int) -> str:
        """The class's ROC curve, as an SVG polyline's points in the unit square."""
        own = self.study.codes == position
        curve = metrics.roc_curve(own, self.study.log_odds[:, position])
        x, y = style.thinned(curve.false_positive_rate, curve.true_positive_rate, _CURVE_STEPS)
        return " ".join(f"{across:.3f},{up:.3f}" for across, up in zip(x, y, strict=True))

    def _auc(self, position: int) -> float:
        own = self.study.codes == position
        has_both = 0 < own.sum() < len(own)
        return metrics.roc_auc(own, self.study.log_odds[:, position]) if has_both else np.nan


def _above(logs: Floats) -> list[int]:
    """As `Decision` counts: every row at threshold 0, and elsewhere those strictly above."""
    below = np.searchsorted(np.sort(logs), np.log(_THRESHOLDS[1:]), "right")
    return [len(logs), *(len(logs) - below).tolist()]
