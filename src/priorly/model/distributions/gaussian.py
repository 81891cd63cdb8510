"""The normal distribution, in one or many dimensions."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats
from priorly.data.tables import Labels
from priorly.errors import PriorlyError
from priorly.model.distributions.base import (
    Dimensions,
    Distribution,
    as_finite,
    as_observations,
    freeze,
)
from priorly.model.statistics.correlation import correlation, log_normaliser, whitening
from priorly.model.statistics.cross_products import CrossProducts

# A dimension with less than this fraction of its variance left to itself is redundant.
_LEAST_OWN_VARIANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Gaussian(Distribution, tag="gaussian-distribution"):
    """The normal distribution.

    p(x) = exp(-(x - m)' S^-1 (x - m) / 2) / sqrt(det(2 pi S)), for mean m and covariance S.

    Parameters
    ----------
    mean : float or array-like of shape (d,)
        A number, or a vector of d.
    covariance : float or array-like of shape (d,) or (d, d)
        The variance (never the standard deviation), d variances, or a symmetric positive
        definite matrix. A singular matrix has no density and is refused.

    Examples
    --------
    >>> round(Gaussian(0, 5).pdf(0), 4)
    0.1784
    >>> pair = Gaussian([0, 0], [[2, -1], [-1, 2]])
    >>> pair.pdf(np.zeros((30, 40, 2))).shape
    (30, 40)
    >>> pair.condition({0: 1})
    Gaussian(mean=-0.5, covariance=1.5)
    """

    mean: Any
    covariance: Any

    def __post_init__(self) -> None:
        mean = as_finite(self.mean, "The mean")
        if mean.ndim > 1 or not mean.size:
            raise PriorlyError(f"The mean has shape {mean.shape}. Give a number or a vector.")
        matrix = _as_matrix(as_finite(self.covariance, "The covariance"), mean.size)
        freeze(self, mean=mean, covariance=matrix.reshape(mean.shape * 2))
        self._whitening  # noqa: B018  (a matrix that has none is refused now, not on first use)

    @classmethod
    def fit(cls, data: ArrayLike, unbiased: bool = False) -> "Gaussian":
        """Estimate the mean and the covariance.

        Parameters
        ----------
        data : array-like of shape (rows,) or (rows, d)
            Missing values are refused, and so are data that do not vary in some direction.
        unbiased : bool, default False
            Whether to divide by the number of rows less one, rather than by that number.

        Returns
        -------
        Gaussian
            The estimate.

        Examples
        --------
        >>> Gaussian.fit([12, 9, 15, 10, 13, 13])
        Gaussian(mean=12.0, covariance=4.0)
        """
        points = as_observations(data)
        rows = points.reshape(len(points), -1)
        if len(rows) <= rows.shape[1]:
            raise PriorlyError(f"This Gaussian needs {rows.shape[1] + 1} rows, not {len(rows)}.")
        rows = np.ascontiguousarray(rows, np.float64)
        one_class = Labels(np.zeros(1), np.zeros(len(rows), np.int32))
        with np.errstate(over="ignore", invalid="ignore"):
            record = CrossProducts.of_rows(rows, one_class, pooled=True)
        if record.pairs or not np.isfinite(record.products).all():
            raise PriorlyError("The data hold missing, infinite or huge values. Drop those rows.")
        mean = (record.moments.origin + record.moments.offset).reshape(points.shape[1:])
        return cls(mean, record.products[0] / (len(rows) - unbiased))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if isinstance(self.mean, float) else self.mean.shape

    def mahalanobis(self, x: ArrayLike) -> Any:
        """Give each point's distance from the mean, sqrt((x - m)' S^-1 (x - m)).

        Parameters
        ----------
        x : array-like
            Points, as for `logpdf`.

        Returns
        -------
        float or ndarray
            The distances, in standard deviations.

        Examples
        --------
        >>> Gaussian([0, 0], [1, 4]).mahalanobis([3, 8])
        5.0
        """
        return self._at_points(x, lambda points: np.sqrt(self._squared_distances(points)))

    def marginal(self, dimensions: Dimensions) -> "Gaussian":
        chosen = self._positions(dimensions)
        mean = np.atleast_1d(self.mean)[chosen].reshape(np.shape(dimensions))
        return Gaussian(mean, self._matrix[np.ix_(chosen, chosen)])

    def condition(self, observed: Mapping[int, float]) -> "Gaussian":
        """Give the distribution of the other dimensions a, once dimensions b are observed.

        Its mean is m_a + S_ab S_bb^-1 (x_b - m_b), and its covariance S_aa - S_ab S_bb^-1 S_ba.

        Parameters
        ----------
        observed : dict
            Values by the positions of their dimensions, as in {0: 1.5}.

        Returns
        -------
        Gaussian
            It is scalar if one dimension is left.
        """
        known, values, others = self._split(observed)
        free = np.atleast_1d(others)
        across = self._matrix[np.ix_(free, known)]
        # S_ab S_bb^-1, solved on the correlation scale so that units cost no digits.
        correlations, deviations = correlation(self._matrix[np.ix_(known, known)])
        slopes = np.linalg.solve(correlations, (across / deviations).T).T / deviations
        mean = self.mean[free] + slopes @ (values - self.mean[known])
        covariance = self._matrix[np.ix_(free, free)] - slopes @ across.T
        return Gaussian(mean.reshape(np.shape(others)), (covariance + covariance.T) / 2)

    @property
    def _matrix(self) -> Floats:
        return np.atleast_2d(self.covariance)

    @cached_property
    def _whitening(self) -> Floats:
        with suppress(np.linalg.LinAlgError):
            found = whitening(self._matrix)
            # The fraction of each variance that the earlier dimensions leave unexplained.
            own_fractions = 1 / (found.diagonal() * np.sqrt(self._matrix.diagonal())) ** 2
            if own_fractions.min() >= _LEAST_OWN_VARIANCE:
                return found
        raise PriorlyError(
            "The covariance is not positive definite: a dimension is a combination of the "
            "others, or the correlations contradict each other. Drop one, or add to the diagonal."
        )

    @cached_property
    def _log_peak(self) -> float:
        return float(log_normaliser(self._whitening))

    def _squared_distances(self, points: Array) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.dimensions == 1:
                white = np.subtract(points[:, 0], self.mean, dtype=np.float64)
                white *= self._whitening[0, 0]
                return np.square(white, out=white)
            # With few dimensions, this layout makes NumPy's loops run along the points.
            order: Literal["C", "K"] = "C" if self.dimensions < 8 else "K"
            white = self._whitening @ np.subtract(points.T, self.mean[:, None], order=order)
            squares = np.einsum("ij,ij->j", white, white)
            if math.isnan(squares.dot(squares)):
                # An infinite coordinate times a zero is NaN too, but the point is only far away.
                squares[np.isnan(squares) & ~np.isnan(points).any(axis=1)] = np.inf
        return squares

    def _log_density(self, points: Array) -> Floats:
        logs = self._squared_distances(points)
        logs *= -0.5
        logs += self._log_peak
        return logs

    def _draw(self, n: int, generator: np.random.Generator) -> Floats:
        mean = np.atleast_1d(self.mean)
        return generator.multivariate_normal(mean, self._matrix, n, method="cholesky")


def _as_matrix(covariance: Floats, size: int) -> Floats:
    if covariance.shape not in ((), (size,), (size, size)):
        raise PriorlyError(
            f"The covariance has shape {covariance.shape}, but the mean has {size} values. "
            f"Give one variance, {size} variances or a {size} by {size} matrix."
        )
    matrix = covariance if covariance.ndim == 2 else np.eye(size) * covariance
    if (least := matrix.diagonal().min()) <= 0:
        raise PriorlyError(
            f"The variance of dimension {matrix.diagonal().argmin()} is {least:g}. "
            "A Gaussian needs a positive variance in every dimension."
        )
    correlations, _ = correlation(matrix)
    if np.abs(correlations - correlations.T).max() > 1e-6:
        raise PriorlyError("The covariance is not symmetric. Entry (i, j) must equal (j, i).")
    return matrix / 2 + matrix.T / 2
