"""Figures, on matplotlib. Each function takes an optional `ax`, draws on it and returns it.

A class has the same colour, line and marker in every figure, set by its place among the sorted
classes. Names are drawn as typed, never as mathematics. No global setting is changed.
"""

from priorly.plots.confusion import confusion_matrix
from priorly.plots.contests import comparison, learning_curve
from priorly.plots.curves import calibration_curve, precision_recall_curve, roc_curve
from priorly.plots.densities import class_densities, contours, density, surface
from priorly.plots.evidence import evidence_curve
from priorly.plots.losses import cost_curve, cross_entropy_curve
from priorly.plots.reasons import top_columns, top_words, waterfall
from priorly.plots.regions import decision_regions, projection

__all__ = [
    "calibration_curve",
    "class_densities",
    "comparison",
    "confusion_matrix",
    "contours",
    "cost_curve",
    "cross_entropy_curve",
    "decision_regions",
    "density",
    "evidence_curve",
    "learning_curve",
    "precision_recall_curve",
    "projection",
    "roc_curve",
    "surface",
    "top_columns",
    "top_words",
    "waterfall",
]
