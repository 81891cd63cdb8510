"""Logistic regression, with a tuned penalty or none."""

import math
import warnings
from collections.abc import Iterator
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.special import log_softmax
from sklearn import config_context, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from priorly._runtime.arrays import Floats
from priorly.data.tables import Labels
from priorly.errors import PriorlyError, notify
from priorly.estimators.baselines.base import Baseline
from priorly.estimators.baselines.coefficients import Coefficients, Curvature, coefficient_table
from priorly.estimators.baselines.encoding import Matrix
from priorly.estimators.options import KindsLike
from priorly.training.validation.folds import deal_folds, fold_splits
from priorly.training.validation.loss import clipped_losses

_STRENGTHS = 10 ** np.arange(-3, 4.1, 0.5)
_FIRST_STRENGTH = 0.3
_INNER_FOLDS = 4
# Inner folds are tried until this many rows have been held out.
_ROWS_TO_HOLD_OUT = 1000
_MOST_TUNING_ROWS = 50_000
_MOST_NEWTON_PARAMETERS = 300
_MOST_TABULATED_PARAMETERS = 2000


class LogisticRegression(Baseline):
    """Multinomial logistic regression on standardised numbers, dummies and tf-idf words.

    It minimises the summed log loss plus |coefficients|^2 / (2 C).

    Parameters
    ----------
    C : float, "auto" or None, default "auto"
        The inverse of the penalty's strength.
        "auto" chooses it by the log loss on folds of the training rows. None or infinity gives
        plain maximum likelihood, with each column's first level as its baseline, as R's `glm`.
    kinds : dict, optional
        As for `NaiveBayes`.

    Attributes
    ----------
    C_ : float
        The value that was used.

    Examples
    --------
    >>> from priorly import datasets
    >>> table = datasets.default().select("balance", "default")
    >>> found = LogisticRegression(C=None).fit(table, "default").coefficients()
    >>> found.terms, found.estimates.round(4).tolist()
    (['(intercept)', 'balance'], [-10.6513, 0.0055])
    """

    def __init__(self, C: float | str | None = "auto", *, kinds: KindsLike = None) -> None:
        self.C = C
        self.kinds = kinds

    def coefficients(self) -> Coefficients:
        """Give the table of an unpenalised fit, as R's `summary` does.

        Returns
        -------
        Coefficients
            The estimates in the columns' own units, with Wald standard errors and p-values.
        """
        check_is_fitted(self, "classes_")
        if self.curvature_ is None:
            raise PriorlyError(
                "A coefficient table needs a fit with C=None, two classes or more, and at most "
                f"{_MOST_TABULATED_PARAMETERS:,} coefficients."
            )
        return coefficient_table(self.weights_, self.curvature_, self.encoding_, self.classes_)

    @property
    def _is_unpenalised(self) -> bool:
        return self.C is None or math.inf == self.C

    def _encoding_options(self) -> dict[str, bool]:
        return {"baselines": self._is_unpenalised}

    def _fit_encoded(self, X: Matrix, labels: Labels) -> None:
        if self._is_unpenalised:
            strength = math.inf
        elif self.C == "auto":
            strength = _tuned_strength(X, labels)
        elif isinstance(self.C, Real) and float(self.C) > 0:
            strength = float(self.C)
        else:
            raise PriorlyError(f"C is {self.C!r}. Give 'auto', a positive number, or None.")
        solver = _solver(X, labels, 1e-12 if self._is_unpenalised else 1e-6, 2000)
        self.C_, self.weights_ = strength, _solve(solver, strength, X, labels)
        if np.max(getattr(solver, "n_iter_", 0)) >= solver.max_iter:
            notify("Logistic regression stopped before it converged. A smaller C would help.")
        size = (len(labels.classes) - 1) * (X.shape[1] + 1)
        self.curvature_ = None
        if self._is_unpenalised and 0 < size <= _MOST_TABULATED_PARAMETERS:
            self.curvature_ = Curvature.at(self._log_probabilities(X), X, labels)

    def _log_probabilities(self, X: Matrix) -> Floats:
        return _log_probabilities(self.weights_, X)


def _log_probabilities(weights: Floats, X: Matrix) -> Floats:
    return log_softmax(X @ weights[:, 1:].T + weights[:, 0], axis=1)


def _solver(
    X: Matrix, labels: Labels, tolerance: float, steps: int
) -> linear_model.LogisticRegression:
    rows = len(labels.classes) if len(labels.classes) > 2 else 1
    method = "newton-cholesky" if rows * X.shape[1] <= _MOST_NEWTON_PARAMETERS else "lbfgs"
    return linear_model.LogisticRegression(
        solver=method, tol=tolerance, max_iter=steps, warm_start=True
    )


def _solve(
    solver: linear_model.LogisticRegression, strength: float, X: Matrix, labels: Labels
) -> Floats:
    """(classes, 1 + columns), intercept first. A class without rows is impossible."""
    weights = np.zeros((len(labels.classes), 1 + X.shape[1]))
    present = np.flatnonzero(labels.class_weights)
    weights[labels.class_weights == 0, 0] = -np.inf
    if len(present) > 1:
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        with unchecked, warnings.catch_warnings():
            # These announce a change of solver; the caller checks whether that one converged.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.simplefilter("ignore", LinAlgWarning)
            solver.set_params(**_penalty(solver, strength)).fit(X, labels.codes, labels.weights)
        weights[present[-len(solver.coef_) :]] = np.column_stack([solver.intercept_, solver.coef_])
    return weights


def _penalty(solver: linear_model.LogisticRegression, strength: float) -> dict[str, float]:
    # scikit-learn 1.10 replaces C by its inverse.
    return {"alpha": 1 / strength} if hasattr(solver, "alpha") else {"C": strength}


class _InnerFold(NamedTuple):
    solver: linear_model.LogisticRegression
    train_X: Matrix
    train_labels: Labels
    test_X: Matrix
    test_labels: Labels


def _tuned_strength(X: Matrix, labels: Labels) -> float:
    """Step along `_STRENGTHS` while the held-out loss falls, each fit starting from the last."""
    folds = list(_inner_folds(X, labels))
    if not folds:
        return 1.0

    @cache
    def loss(place: int) -> float:
        if not 0 <= place < len(_STRENGTHS):
            return math.inf
        return sum(_held_out_loss(_STRENGTHS[place], fold) for fold in folds)

    place = int(np.searchsorted(_STRENGTHS, _FIRST_STRENGTH))
    for step in (1, -1):
        while loss(place) > loss(place + step):
            place += step
    return float(_STRENGTHS[place])


def _held_out_loss(strength: float, fold: _InnerFold) -> float:
    weights = _solve(fold.solver, strength, fold.train_X, fold.train_labels)
    losses = clipped_losses(_log_probabilities(weights, fold.test_X), fold.test_labels)
    return float(losses @ fold.test_labels.row_weights)


def _inner_folds(X: Matrix, labels: Labels) -> Iterator[_InnerFold]:
    """Stratified folds of a bounded sample."""
    sample = np.random.default_rng(0).permutation(len(labels.codes))[:_MOST_TUNING_ROWS]
    if len(sample) < 2:
        return
    folds = deal_folds(labels.codes[sample], np.arange(len(sample)), _INNER_FOLDS)
    needed = math.ceil(_INNER_FOLDS * _ROWS_TO_HOLD_OUT / len(sample))
    for split in fold_splits(folds)[:needed]:
        train, test = sample[split.train], sample[split.test]
        # No penalty helps a row whose class is absent from training.
        test = test[np.isin(labels.codes[test], labels.codes[train])]
        if len(test):
            solver = _solver(X, labels, 1e-5, 200)
            yield _InnerFold(solver, X[train], labels.rows(train), X[test], labels.rows(test))
