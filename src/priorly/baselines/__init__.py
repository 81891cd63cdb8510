"""scikit-learn's k-NN and logistic regression on any table: what a Bayes model has to beat."""

from priorly.baselines.coefficients import Coefficients
from priorly.baselines.logistic import LogisticRegression
from priorly.baselines.neighbours import KNeighborsClassifier

__all__ = ["Coefficients", "KNeighborsClassifier", "LogisticRegression"]
