"""What users import as `priorly.baselines`."""

from priorly.estimators.baselines.coefficients import Coefficients
from priorly.estimators.baselines.logistic import LogisticRegression
from priorly.estimators.baselines.neighbours import KNeighborsClassifier

__all__ = ["Coefficients", "KNeighborsClassifier", "LogisticRegression"]
