"""A full Gaussian's scores for complete rows, split among the columns by the rule of `Sharing`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.contributions import write_linear
from priorly.model.forms.sharing import Sharing


@dataclass(frozen=True)
class LinearSplit:
    """Of the discriminants slopes · (x - mean / 2). `x` and the `means` start at the `centre`."""

    centre: Floats
    means: Floats
    slopes: Floats
    sharing: Sharing

    def write(self, X: Floats, parts: Floats) -> None:
        if self.sharing.is_plain:
            write_linear(X, self.centre, self.slopes, self._bases, parts)
        else:
            varying = self.sharing.split(self.slopes, (X - self.centre)[:, None])
            np.add(varying, self._bases, out=parts)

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

    def write(self, X: Floats, parts: Floats) -> None:
        pooled = self.pooled
        centred = X - pooled.centre
        pooled_slopes = centred @ self.pooled_precision
        for k, sharing in enumerate(self.sharings):
            deviations = centred - pooled.means[k]
            own = sharing.split(deviations @ (-0.5 * self.precisions[k]), deviations)
            # That gives half of the cross term as (P mean) · x and half as (P x) · mean, which
            # would credit a column for merely correlating with one that matters. The next two
            # lines add up to 0, and turn the second half into the first.
            own += pooled.sharing.split(pooled.slopes[k] / 2, centred)
            own -= pooled.sharing.split(pooled_slopes, pooled.means[k] / 2)
            np.add(own, self._log_norms[k], out=parts[:, k])

    @cached_property
    def _log_norms(self) -> Floats:
        pairs = zip(self.sharings, self.covariances, strict=True)
        parts = np.array([sharing.log_determinant_parts(own) for sharing, own in pairs])
        return -0.5 * (parts + np.log(2 * np.pi))
