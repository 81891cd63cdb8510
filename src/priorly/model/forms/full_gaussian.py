"""Gaussian classes with full covariances, as functions of a matrix of rows."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.gaussian import subtract_squares
from priorly._runtime.kernels.linear import BAD, CENTRED, CLEAN, INCOMPLETE
from priorly._runtime.kernels.missing import Scratch, add_marginal_corrections
from priorly._runtime.threads import single_threaded_blas
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.features.cells import read_cells
from priorly.model.forms.gaussian_split import LinearSplit, QuadraticSplit
from priorly.model.forms.linear import LinearMap
from priorly.model.forms.sharing import Sharing, likeness, twin_groups
from priorly.model.statistics.correlation import (
    correlation,
    log_normaliser,
    redundancy_fill,
    square_root,
    whitening,
)

_TILE_CELLS = 2**17
# Rows that miss the same columns get a marginal of their own once they need this many steps.
_STEPS_WORTH_A_MARGINAL = 2e5
_FEW_MISSING = 12
_CELLS_OF_KEPT_MARGINALS = 2**18


@dataclass(frozen=True)
class FullGaussian:
    """`means` (classes, columns) are measured from `centre`. One covariance is a shared one."""

    centre: Floats
    means: Floats
    covariances: Floats
    # The total covariance, if it shows some columns to be exact combinations of others: it then
    # has eigenvalues below `tolerance` on the correlation scale.
    total: Floats | None = None
    tolerance: float = 0.0
    # The fraction by which the correlations were shrunk towards 0.
    shrinkage: float = 0.0

    @property
    def is_linear(self) -> bool:
        return len(self.covariances) == 1

    @cached_property
    def regular(self) -> Floats:
        if self.total is None:
            return self.covariances
        within = self.covariances.mean(axis=0)
        return self.covariances + redundancy_fill(self.total, within, self.tolerance)

    @cached_property
    def whitening(self) -> Floats:
        """Lower triangular matrices A, with A @ covariance @ A.T the identity."""
        return whitening(self.regular)

    @cached_property
    def log_norms(self) -> Floats:
        return log_normaliser(self.whitening)

    @cached_property
    def precisions(self) -> Floats:
        return self.whitening.swapaxes(1, 2) @ self.whitening

    @cached_property
    def slopes(self) -> Floats:
        """Each class's precision times its mean: the slopes of the linear discriminants."""
        if not self.is_linear:
            return (self.precisions @ self.means[:, :, None])[:, :, 0]
        correlations, deviations = correlation(self.regular[0])
        return np.ascontiguousarray(
            np.linalg.solve(correlations, (self.means / deviations).T).T / deviations
        )

    @cached_property
    def discriminants(self) -> LinearMap:
        return LinearMap(self.slopes.T, -0.5 * (self.slopes * self.means).sum(axis=1))

    @cached_property
    def twins(self) -> list[Integers]:
        """Near copies, by their correlations within the classes before any shrinkage."""
        if self.shrinkage >= 1:
            return []
        correlations, deviations = correlation(self.covariances.mean(axis=0))
        return twin_groups(likeness(correlations / (1 - self.shrinkage), self.means / deviations))

    def about(self, centre: Floats) -> "FullGaussian":
        """The same classes, measured from another point."""
        return replace(self, centre=centre, means=self.means + (self.centre - centre))

    def marginal(self, columns: Flags) -> "FullGaussian":
        total = None if self.total is None else self.total[columns][:, columns]
        covariances = self.covariances[:, columns][:, :, columns]
        centre, means = self.centre[columns], self.means[:, columns]
        return FullGaussian(centre, means, covariances, total, self.tolerance, self.shrinkage)

    def add_scores(self, X: Floats, scores: Floats, *, shared: bool = False) -> bool:
        """Add log densities, with NaNs integrated out; False if a cell is too large.

        With one covariance, the term that classes share is added only if asked for.
        """
        if not len(self.centre):
            return True
        state = self._add_filled(X, scores, shared)
        if state == INCOMPLETE:
            most = min(_FEW_MISSING, X.shape[1] - 1) if self.total is None else 0
            rows = self._integrate(X, most, scores)
            if len(rows):
                scores[rows] += self._corrections_by_pattern(X[rows], shared)
        return state != BAD

    def write_contributions(self, X: Floats, parts: Floats) -> None:
        """(rows, classes, columns), by the rule of `Sharing`, under each row's marginal."""
        if X.size and self._split.write(X, parts):
            return
        parts[:] = 0
        for present, rows in _patterns(X):
            if present.any():
                marginal = self if present.all() else self._kept_marginal(present)
                own = np.empty((len(rows), *marginal.means.shape))
                marginal._split.write(X[rows].compress(present, axis=1), own)
                parts[np.ix_(rows, np.arange(len(self.means)), present)] = own

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        """Draws, measured from the centre."""
        roots = square_root(self.covariances)
        draws = random.standard_normal((len(labels), len(self.centre)))
        for k, rows in enumerate(rows_by_code(labels, len(self.means))):
            draws[rows] = draws[rows] @ roots[0 if self.is_linear else k].T + self.means[k]
        return draws

    def _add_filled(self, X: Floats, scores: Floats, shared: bool) -> int:
        """Add log densities with each missing cell taken to be at the centre."""
        if not self.is_linear:
            return self._add_quadratic(X, scores)
        if shared:
            common = np.zeros((len(X), 1))
            self._add_quadratic(X, common)
            scores += common
        return self.discriminants.add(X, CENTRED, self.centre, scores)

    def _add_quadratic(self, X: Floats, scores: Floats) -> int:
        step = max(256, _TILE_CELLS // max(X.shape[1], len(self._bands[0][0])))
        scratch = np.empty((min(step, len(X)), X.shape[1]))
        worst = CLEAN
        for start in range(0, len(X), step):
            rows, out = X[start : start + step], scores[start : start + step]
            centred = scratch[: len(rows)]
            if (worst := max(worst, read_cells(rows, CENTRED, self.centre, centred))) == BAD:
                return BAD
            for axes, shifts in self._bands:
                whitened = axes @ centred[:, : axes.shape[1]].T
                subtract_squares(whitened, shifts, np.empty(len(out)), out)
        scores += self.log_norms
        return worst

    @cached_property
    def _bands(self) -> list[tuple[Floats, Floats]]:
        """Bands of whitened axes for all classes, and the means along them (0 if linear).

        Whitening is triangular, so bands skip most of its zeros.
        """
        means = self.means[:1] * 0 if self.is_linear else self.means
        shifts = (self.whitening @ means[:, :, None])[:, :, 0]
        count = max(1, round(len(self.centre) ** 0.5 / 2))
        edges = np.linspace(0, len(self.centre), count + 1).astype(int)
        return [
            (self.whitening[:, a:b, :b].reshape(-1, b), shifts[:, a:b].copy())
            for a, b in pairwise(edges)
        ]

    @cached_property
    def _redundant(self) -> Flags:
        """The columns that take part in an exact combination."""
        variances = self.covariances[0].diagonal()
        return self.regular[0].diagonal() - variances > 1e-12 * variances

    def _integrate(self, X: Floats, most: int, scores: Floats) -> Integers:
        """Correct the scores of rows with up to `most` missing cells, and list the others."""
        left, gaussian = np.empty(len(X), bool), (self.centre, self.precisions, self.slopes)
        add_marginal_corrections(X, *gaussian, most, left, scores, Scratch.of(X.shape[1]))
        return np.flatnonzero(left)

    def _corrections_by_pattern(self, X: Floats, shared: bool) -> Floats:
        """For rows whose patterns of missing cells may deserve marginals of their own."""
        corrections = np.zeros((len(X), len(self.means)))
        is_missing = np.isnan(X)
        firsts, codes = number_rows(np.packbits(is_missing, axis=1))
        patterns, width = is_missing[firsts], X.shape[1]
        # Row by row, m missing cells cost a Cholesky factor and a product: m³ / 6 + m * width.
        n_missing = patterns.sum(axis=1)
        steps = np.bincount(codes) * (n_missing**3 / 6 + n_missing * width) * len(self.covariances)
        is_common = steps > _STEPS_WORTH_A_MARGINAL + width**3 * len(self.covariances)
        apart = is_common | (n_missing == width) | patterns[:, self._redundant].any(axis=1)
        if (together := np.flatnonzero(~apart[codes])).size:
            part = np.zeros((len(together), len(self.means)))
            self._integrate(X[together], X.shape[1], part)
            corrections[together] = part
        others = np.flatnonzero(apart[codes])
        for present, rows in _patterns(X[others]):
            some = X[others[rows]]
            marginal, filled = np.zeros((2, len(rows), len(self.means)))
            self.marginal(present).add_scores(some[:, present].copy(), marginal, shared=shared)
            self._add_filled(some, filled, shared)
            corrections[others[rows]] = marginal - filled
        return corrections

    @cached_property
    def _marginals(self) -> dict[bytes, "FullGaussian"]:
        return {}

    def _kept_marginal(self, present: Flags) -> "FullGaussian":
        """`marginal`, kept while there is room: patterns recur from batch to batch."""
        found = self._marginals.get(present.tobytes()) or self.marginal(present)
        if len(self._marginals) * self.covariances.size < _CELLS_OF_KEPT_MARGINALS:
            self._marginals[present.tobytes()] = found
        return found

    @cached_property
    def _split(self) -> LinearSplit | QuadraticSplit:
        pooled = Sharing(self.covariances.mean(axis=0), self.twins)
        if self.is_linear:
            return LinearSplit(self.centre, self.means, self.slopes, pooled)
        sharings = [Sharing(covariance, self.twins) for covariance in self.covariances]
        shared = replace(self, covariances=pooled.covariance[None])
        return QuadraticSplit(
            LinearSplit(self.centre, self.means, shared.slopes, pooled),
            shared.precisions[0],
            sharings,
            self.regular,
            self.precisions,
        )


def _patterns(X: Floats) -> Iterator[tuple[Flags, Integers]]:
    """Each pattern of present columns, with the rows that have it."""
    if not X.size:
        return
    present = ~np.isnan(X)
    firsts, codes = number_rows(np.packbits(present, axis=1))
    # On many small matrices, BLAS threads only wait for each other.
    with single_threaded_blas if len(firsts) > 1 else nullcontext():
        yield from zip(present[firsts], rows_by_code(codes, len(firsts)), strict=True)
