"""Bayes classifiers for real tables and text."""

from importlib import import_module
from typing import Any

# Names load on first use: the command line must start without scikit-learn or Numba.
_HOMES = {
    "priorly.comparison": ["compare"],
    "priorly.decision": ["Decision"],
    "priorly.distributions": ["Bernoulli", "Categorical", "Gaussian"],
    "priorly.errors": ["Notice", "PriorlyError"],
    "priorly.estimators.auto": ["AutoBayes"],
    "priorly.estimators.base": ["load"],
    "priorly.estimators.bayes": ["BayesClassifier"],
    "priorly.estimators.cross_validation": ["cross_val_predict"],
    "priorly.estimators.discriminant": [
        "LinearDiscriminantAnalysis",
        "QuadraticDiscriminantAnalysis",
        "RegularizedDiscriminantAnalysis",
    ],
    "priorly.estimators.discrete": [
        "BernoulliNB",
        "CategoricalNB",
        "ComplementNB",
        "MultinomialNB",
    ],
    "priorly.estimators.naive": ["GaussianNB", "NaiveBayes"],
    "priorly.evaluation": ["evaluate"],
    "priorly.files": ["read_table"],
    "priorly.thresholds": ["choose_threshold"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ["baselines", "datasets", "metrics", "plots"]

__all__ = sorted([*_HOME_OF, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"priorly.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'priorly' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOME_OF[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
