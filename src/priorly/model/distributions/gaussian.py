"""The normal distribution, in one or many dimensions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.threads import parallel_map, spans
from priorly.errors import PriorlyError
from priorly.model.distributions.base import (
    BATCH_CELLS,
    Distribution,
    as_finite,
    as_observations,
    freeze,
)

# A dimension with less than this share of its variance left to itself is redundant.
_LEAST_OWN_VARIANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Gaussian(Distribution, tag="gaussian-distribution"):
    """p(x) = exp(-(x - m)' S^-1 (x - m) / 2) / sqrt(det(2 pi S)), for mean m and covariance S.

    Parameters
    ----------
    mean
        A number, or a vector of d.
    covariance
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
        self._root  # noqa: B018  (a matrix that has none is refused now, not on first use)

    @classmethod
    def fit(cls, data: Any, unbiased: bool = False) -> "Gaussian":
        """Estimate from values, or rows of values: dividing by n, or by n - 1 if `unbiased`.

        Missing values, and data without spread in some direction, are refused.

        Examples
        --------
        >>> Gaussian.fit([12, 9, 15, 10, 13, 13])
        Gaussian(mean=12.0, covariance=4.0)
        """
        points = as_observations(data)
        rows = points.reshape(len(points), -1)
        if len(rows) <= rows.shape[1]:
            raise PriorlyError(f"This Gaussian needs {rows.shape[1] + 1} rows, not {len(rows)}.")
        mean, scatter = _moments(rows)
        if not np.isfinite(scatter).all():
            raise PriorlyError("The data hold missing, infinite or huge values. Drop those rows.")
        return cls(mean.reshape(points.shape[1:]), scatter / (len(rows) - unbiased))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if isinstance(self.mean, float) else self.mean.shape

    def mahalanobis(self, x: Any) -> Any:
        """sqrt((x - m)' S^-1 (x - m)): each point's distance in standard deviations.

        Examples
        --------
        >>> Gaussian([0, 0], [1, 4]).mahalanobis([3, 8])
        5.0
        """
        return self._at_points(x, lambda points: np.sqrt(self._squared_distances(points)))

    def marginal(self, dimensions: Any) -> "Gaussian":
        """The distribution of some dimensions, in the order given; scalar for a single index."""
        chosen = self._positions(dimensions)
        mean = np.atleast_1d(self.mean)[chosen].reshape(np.shape(dimensions))
        return Gaussian(mean, self._matrix[np.ix_(chosen, chosen)])

    def condition(self, observed: Mapping[int, float]) -> "Gaussian":
        """The other dimensions, given values of some; scalar if one is left.

        Its mean is m_a + S_ab S_bb^-1 (x_b - m_b), and its covariance S_aa - S_ab S_bb^-1 S_ba.
        """
        known, values, others = self._split(observed)
        free, scale = np.atleast_1d(others), np.sqrt(self._matrix.diagonal()[known])
        across = self._matrix[np.ix_(free, known)]
        slopes = np.linalg.solve(
            _correlation(self._matrix[np.ix_(known, known)]), (across / scale).T
        )
        slopes = slopes.T / scale
        mean = self.mean[free] + slopes @ (values - self.mean[known])
        left = self._matrix[np.ix_(free, free)] - slopes @ across.T
        return Gaussian(mean.reshape(np.shape(others)), (left + left.T) / 2)

    @property
    def _matrix(self) -> Floats:
        return np.atleast_2d(self.covariance)

    @cached_property
    def _root(self) -> Floats:
        """Cholesky's factor of the correlations, so that units play no part in any tolerance."""
        try:
            root = np.linalg.cholesky(_correlation(self._matrix))
            if root.diagonal().min() ** 2 >= _LEAST_OWN_VARIANCE:
                return root
        except np.linalg.LinAlgError:
            pass
        raise PriorlyError(
            "The covariance is not positive definite: a dimension is a combination of the "
            "others, or the correlations contradict each other. Drop one, or add to the diagonal."
        )

    @cached_property
    def _whitener(self) -> Floats:
        return np.linalg.inv(self._root).T / np.sqrt(self._matrix.diagonal())[:, None]

    @cached_property
    def _log_peak(self) -> float:
        log_variances = np.log(self._matrix.diagonal()) + 2 * np.log(self._root.diagonal())
        return -0.5 * float(log_variances.sum() + self.dimensions * math.log(2 * math.pi))

    def _squared_distances(self, points: Array) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.dimensions == 1:
                white = np.subtract(points[:, 0], self.mean, dtype=np.float64)
                white *= self._whitener[0, 0]
                return np.square(white, out=white)
            white = self._whitener.T @ _offsets(points, self.mean)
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

    def _draw(self, generator: np.random.Generator, out: Array) -> None:
        scale = np.sqrt(self._matrix.diagonal())
        if self.dimensions == 1:
            np.multiply(generator.standard_normal(out=out), scale[0], out=out)
        else:
            np.matmul(generator.standard_normal(out.shape), self._root.T * scale, out=out)
        out += self.mean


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
    correlation = _correlation(matrix)
    if np.abs(correlation - correlation.T).max() > 1e-6:
        raise PriorlyError("The covariance is not symmetric. Entry (i, j) must equal (j, i).")
    return matrix / 2 + matrix.T / 2


def _correlation(matrix: Floats) -> Floats:
    scale = np.sqrt(matrix.diagonal())
    return matrix / scale / scale[:, None]


def _offsets(points: Array, origin: Floats) -> Floats:
    """Dimensions by points. Few dimensions are laid out so that loops run along the points."""
    return np.subtract(points.T, origin[:, None], order="C" if len(origin) < 8 else "K")


def _moments(rows: Array) -> tuple[Floats, Floats]:
    """The mean, and the cross-products about it, in one read of the rows."""
    # Measuring from the first row keeps a constant column's spread exactly 0.
    origin = rows[0].astype(np.float64)

    @np.errstate(over="ignore", invalid="ignore")
    def summarise(batch: slice) -> tuple[Floats, Floats]:
        centred = _offsets(rows[batch], origin)
        mean = centred @ np.ones(centred.shape[1]) / centred.shape[1]
        centred -= mean[:, None]
        return mean, centred @ centred.T

    batches = spans(len(rows), max(2048, BATCH_CELLS // rows.shape[1]))
    mean, scatter = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for batch, (own_mean, own) in zip(batches, parallel_map(summarise, batches), strict=True):
        if not np.isfinite(own).all():
            return own_mean, own
        share, step = (batch.stop - batch.start) / batch.stop, own_mean - mean
        scatter += own + np.outer(step, step * share * batch.start)
        mean += step * share
    return mean + origin, scatter
