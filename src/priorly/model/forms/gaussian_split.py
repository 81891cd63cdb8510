"""A full Gaussian's scores for complete rows, split among the columns by the rule of `Sharing`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.contributions import (
    write_linear,
    write_quadratic,
    write_shared_linear,
)
from priorly._runtime.threads import spans
from priorly.model.forms.sharing import Sharing

_TILE_CELLS = 2**15


@dataclass(frozen=True)
class LinearSplit:
    """Of the discriminants slopes · (x - mean / 2). `x` and the `means` start at the `centre`."""

    centre: Floats
    means: Floats
    slopes: Floats
    sharing: Sharing

    def write(self, X: Floats, parts: Floats) -> bool:
        """False if a cell is missing, which leaves the `parts` of no use."""
        if self.sharing.is_plain:
            return write_linear(X, self.centre, self.slopes, self._bases, parts)
        if np.isnan(X.max()):
            return False
        for rows in _tiles(X):
            factors = np.array(self.sharing.deviation_factors(X[rows] - self.centre))
            write_shared_linear(factors, self._slope_factors, self._bases, *self.twins, parts[rows])
        return True

    @cached_property
    def _slope_factors(self) -> Floats:
        return np.array(self.sharing.slope_factors(self.slopes))

    @cached_property
    def twins(self) -> tuple[Integers, Integers]:
        """The members of all the groups, and where each group ends."""
        groups = self.sharing.twins
        members = np.array([column for group in groups for column in group], np.int64)
        return members, np.cumsum([len(group) for group in groups], dtype=np.int64)

    @cached_property
    def _bases(self) -> Floats:
        return self.sharing.split(self.slopes, -self.means / 2)


@dataclass(frozen=True)
class QuadraticSplit:
    """Of the log densities -(log det(2 pi C) + (P d) · d) / 2, for d = x - mean and P = inv(C).

    `pooled` and `pooled_precision` are for the mean of the classes' `covariances`.
    """

    pooled: LinearSplit
    pooled_precision: Floats
    sharings: list[Sharing]
    covariances: Floats
    precisions: Floats

    def write(self, X: Floats, parts: Floats) -> bool:
        """False if a cell is missing, which leaves the `parts` of no use."""
        if np.isnan(X.max()):
            return False
        is_plain = all(sharing.is_plain for sharing in (self.pooled.sharing, *self.sharings))
        write = self._write_plain if is_plain else self._write_shared
        for rows in _tiles(X):
            write(X[rows] - self.pooled.centre, parts[rows])
        return True

    def _write_plain(self, centred: Floats, parts: Floats) -> None:
        """`_write_shared` multiplied out, so that one product of matrices serves all classes."""
        precisions, slopes, bases = self._multiplied_out
        products = (centred @ precisions).reshape(len(centred), -1, centred.shape[1])
        write_quadratic(centred, products, self.pooled.means, slopes, bases, parts)

    @cached_property
    def _multiplied_out(self) -> tuple[Floats, Floats, Floats]:
        means = self.pooled.means
        own_slopes = np.einsum("kab,kb->ka", self.precisions, means)
        precisions = np.hstack([*self.precisions, self.pooled_precision])
        slopes = (own_slopes + self.pooled.slopes) / 2
        return precisions, slopes, self._log_norms - own_slopes * means / 2

    def _write_shared(self, centred: Floats, parts: Floats) -> None:
        """Splitting (P d) · d gives the cross term half as (P mean) · x, half as (P x) · mean.

        The second half would credit a column for merely correlating with one that matters. So the
        pooled model's (P mean) · x / 2 - (P x) · mean / 2, which adds up to 0, is split as well.
        """
        pooled, shared = self.pooled, self.pooled.sharing
        of_rows = shared.deviation_factors(centred)
        of_rows += shared.slope_factors(centred @ self.pooled_precision)
        of_classes = self._transfer_factors
        write_shared_linear(np.array(of_rows), of_classes, self._log_norms, *pooled.twins, parts)
        for k, sharing in enumerate(self.sharings):
            deviations = centred - pooled.means[k]
            parts[:, k] += sharing.split(deviations @ (-0.5 * self.precisions[k]), deviations)

    @cached_property
    def _transfer_factors(self) -> Floats:
        pooled, shared = self.pooled, self.pooled.sharing
        halves = shared.slope_factors(pooled.slopes / 2)
        return np.array(halves + shared.deviation_factors(-pooled.means / 2))

    @cached_property
    def _log_norms(self) -> Floats:
        pairs = zip(self.sharings, self.covariances, strict=True)
        parts = np.array([sharing.log_determinant_parts(own) for sharing, own in pairs])
        return -0.5 * (parts + np.log(2 * np.pi))


def _tiles(X: Floats) -> list[slice]:
    return spans(len(X), max(256, _TILE_CELLS // X.shape[1]))
