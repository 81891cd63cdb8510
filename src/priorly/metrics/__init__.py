"""Measures of any classifier's output, for two or many classes, with weights.

Labels may be of any type and in any container. A result that depends on a positive class
carries it as `.positive` and shows it.
"""

from priorly.metrics.calibration import Calibration, calibration_curve
from priorly.metrics.confusion import Confusion, confusion_matrix
from priorly.metrics.curves import (
    PrecisionRecallCurve,
    RocCurve,
    average_precision,
    precision_recall_curve,
    roc_auc,
    roc_curve,
)
from priorly.metrics.delong import AucInterval, AucTest, auc_interval, auc_test
from priorly.metrics.losses import brier_score, cross_entropy, log_odds
from priorly.metrics.measure import Measure
from priorly.metrics.rates import (
    accuracy,
    error_rate,
    f1,
    precision,
    recall,
    sensitivity,
    specificity,
)

__all__ = [
    "AucInterval",
    "AucTest",
    "Calibration",
    "Confusion",
    "Measure",
    "PrecisionRecallCurve",
    "RocCurve",
    "accuracy",
    "auc_interval",
    "auc_test",
    "average_precision",
    "brier_score",
    "calibration_curve",
    "confusion_matrix",
    "cross_entropy",
    "error_rate",
    "f1",
    "log_odds",
    "precision",
    "precision_recall_curve",
    "recall",
    "roc_auc",
    "roc_curve",
    "sensitivity",
    "specificity",
]
