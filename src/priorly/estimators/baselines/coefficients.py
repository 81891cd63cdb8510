"""The table of an unpenalised logistic regression, as a statistician expects it."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.special import ndtr, xlogy

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import Displayable, Section
from priorly.data.tables import Labels
from priorly.errors import PriorlyError, listing
from priorly.estimators.baselines.encoding import Encoding, Matrix, Numbers, SparseNumbers
from priorly.model.statistics.correlation import correlation


@dataclass(frozen=True)
class Curvature:
    """The likelihood at its peak. The first class is the baseline."""

    # (classes - 1, terms, classes - 1, terms)
    information: Floats
    deviance: float
    null_deviance: float
    is_certain: bool

    @classmethod
    def at(cls, log_probabilities: Floats, X: Matrix, labels: Labels) -> "Curvature":
        """Fisher's information for classes a and b is X' diag(w p_a ([a = b] - p_b)) X."""
        ones, weights = np.ones((X.shape[0], 1)), labels.row_weights
        design = sparse.hstack([ones, X], "csr") if sparse.issparse(X) else np.hstack([ones, X])
        probabilities = np.exp(log_probabilities[:, 1:].T)
        information = np.zeros((len(probabilities), design.shape[1]) * 2)
        for a, b in combinations_with_replacement(range(len(probabilities)), 2):
            covariances = probabilities[a] * ((a == b) - probabilities[b])
            block = design.T @ (sparse.diags_array(weights * covariances) @ design)
            block = block.toarray() if sparse.issparse(block) else block
            information[a, :, b] = information[b, :, a] = block
        own = log_probabilities[np.arange(len(weights)), labels.codes]
        null = xlogy(labels.class_weights, labels.class_weights / weights.sum()).sum()
        return cls(information, -2 * float(own @ weights), -2 * float(null), own.max() > -1e-10)


@dataclass(frozen=True, repr=False, eq=False)
class Coefficients(Displayable):
    """The change in log-odds over the first class for one unit of each term.

    The arrays have one entry for each of `terms`, and with more than two classes one such row
    for each class but the first.
    """

    classes: Array
    terms: list[str]
    estimates: Floats
    standard_errors: Floats
    deviance: float
    null_deviance: float
    remarks: tuple[str, ...] = ()

    @property
    def z(self) -> Floats:
        return self.estimates / self.standard_errors

    @property
    def p_values(self) -> Floats:
        return 2 * ndtr(-np.abs(self.z))

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.estimates.size

    def sections(self) -> list[Section]:
        baseline, *others = self.classes.tolist()
        arrays = map(np.atleast_2d, (self.estimates, self.standard_errors, self.z, self.p_values))
        header = ["term", "estimate", "standard error", "z", "p"]
        tables = [
            Section(
                f"Log-odds of {label!r} over {baseline!r}",
                header,
                list(zip(self.terms, *rows, strict=True)),
            )
            for label, *rows in zip(others, *arrays, strict=True)
        ]
        fit = (
            f"Deviance {self.deviance:,.2f} (null {self.null_deviance:,.2f}), AIC {self.aic:,.2f}."
        )
        return [*tables, Section(remarks=[fit, *self.remarks])]


def coefficient_table(
    weights: Floats, curvature: Curvature, encoding: Encoding, classes: Array
) -> Coefficients:
    """From (classes, 1 + encoded columns) weights. Constant columns have no coefficient."""
    names = ["(intercept)", *encoding.names]
    units = _to_own_units(encoding, len(names))
    kept = np.flatnonzero(units.diagonal())
    terms, units = [names[j] for j in kept], units[np.ix_(kept, kept)]
    covariance = _inverse(curvature.information[:, kept][:, :, :, kept], terms)
    errors = np.sqrt(
        [(units @ covariance[k, :, k] * units).sum(axis=1) for k in range(len(covariance))]
    )
    estimates = (weights[1:] - weights[0])[:, kept] @ units.T
    if len(classes) == 2:
        estimates, errors = estimates[0], errors[0]
    warning = (
        "Some rows are fitted with certainty. If the columns separate the classes, the estimates "
        "are unbounded and their errors mean nothing."
    )
    remarks = (warning,) if curvature.is_certain else ()
    deviances = curvature.deviance, curvature.null_deviance
    return Coefficients(classes, terms, estimates, errors, *deviances, remarks)


def _to_own_units(encoding: Encoding, size: int) -> Floats:
    """The matrix that undoes the standardising of a vector of coefficients."""
    units, first = np.eye(size), encoding.parts[0]
    if isinstance(first, Numbers | SparseNumbers):
        places = 1 + np.arange(len(first.columns))
        units[places, places] = 1 / first.scale if isinstance(first, Numbers) else first.factors
        if isinstance(first, Numbers):
            units[0, places] = -(first.origin + first.mean) / first.scale
    return units


def _inverse(information: Floats, terms: list[str]) -> Floats:
    matrix = information.reshape(len(information) * len(terms), -1)
    correlations, scale = correlation(matrix)
    values, vectors = np.linalg.eigh(correlations)
    if values[0] < 1e-12:
        involved = np.flatnonzero(np.abs(vectors[:, 0]) > 0.01) % len(terms)
        raise PriorlyError(
            f"The coefficients of {listing(terms[j] for j in np.unique(involved))} are not "
            "determined: these terms repeat each other or separate the classes. Drop one."
        )
    return ((vectors / values) @ vectors.T / scale / scale[:, None]).reshape(information.shape)
