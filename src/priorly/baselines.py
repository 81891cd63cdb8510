"""scikit-learn's k-NN and logistic regression on any table: what a Bayes model has to beat."""

from priorly.estimators.baselines import *  # noqa: F403
from priorly.estimators.baselines import __all__ as __all__
