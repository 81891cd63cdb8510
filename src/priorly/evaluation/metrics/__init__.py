"""What users import as `priorly.metrics`."""

from priorly.evaluation.metrics.calibration import Calibration, calibration_curve
from priorly.evaluation.metrics.confusion import Confusion, confusion_matrix
from priorly.evaluation.metrics.curves import (
    PrecisionRecallCurve,
    RocCurve,
    average_precision,
    precision_recall_curve,
    roc_auc,
    roc_curve,
)
from priorly.evaluation.metrics.delong import AucInterval, AucTest, auc_interval, auc_test
from priorly.evaluation.metrics.losses import brier_score, cross_entropy, log_odds
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.metrics.rates import (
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
