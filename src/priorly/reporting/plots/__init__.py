"""What users import as `priorly.plots`."""

from priorly.reporting.plots.confusion import confusion_matrix
from priorly.reporting.plots.contests import comparison, learning_curve
from priorly.reporting.plots.curves import calibration_curve, precision_recall_curve, roc_curve
from priorly.reporting.plots.densities import class_densities, contours, density, surface
from priorly.reporting.plots.evidence import evidence_curve, pair_evidence
from priorly.reporting.plots.losses import cost_curve, cross_entropy_curve
from priorly.reporting.plots.reasons import top_columns, top_words, waterfall
from priorly.reporting.plots.regions import decision_regions, projection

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
    "pair_evidence",
    "precision_recall_curve",
    "projection",
    "roc_curve",
    "surface",
    "top_columns",
    "top_words",
    "waterfall",
]
