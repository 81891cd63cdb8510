"""The likelihood of a block of jointly Gaussian columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.kernels.linear import BAD, CENTRED
from priorly._runtime.threads import parallel_each, spans
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.data.tables.table import refuse_overflow
from priorly.model.families.base import Likelihood, by_class_section, draw_by_class
from priorly.model.families.discriminant.design import Design
from priorly.model.families.discriminant.full_gaussian import FullGaussian
from priorly.model.families.discriminant.projection import Projection, fisher_projection
from priorly.model.families.gaussian import DiagonalGaussian
from priorly.model.families.linear import LinearMap

# The rows are read twice, so a batch should stay in the last cache.
BATCH_CELLS = 2**20


@dataclass(frozen=True)
class Discriminant(Likelihood):
    """`gaussian` covers the `kept` design columns; the others are constant at their `centre`."""

    design: Design
    kept: Integers
    centre: Floats
    gaussian: FullGaussian
    shrinkage: float
    # Whether the covariances are plain scatter over degrees of freedom, untouched by any policy.
    is_textbook: bool
    notices: tuple[str, ...] = ()

    @property
    def columns(self) -> Names:  # type: ignore[override]
        design = self.design
        return (*design.numeric, *design.categorical) if design.categorical else design.numeric

    def matrix(self, batch: Table) -> Floats:
        X = self.design.matrix(batch)
        return X if len(self.kept) == X.shape[1] else X.take(self.kept, axis=1)

    def add_scores(self, batch: Table, scores: Floats) -> Mapping[Name, int] | None:
        X = self.matrix(batch)
        if not self.gaussian.add_scores(X, scores):
            self.refuse(X)
        return self.design.unseen(batch) if self.design.categorical else None

    def refuse(self, X: Floats) -> None:
        refuse_overflow(X, self._diagonal.columns, np.abs(X).max(axis=0))

    def add_shared(self, batch: Table, scores: Floats) -> None:
        if self.gaussian.is_linear:
            X, (whole, part) = self.matrix(batch), np.zeros((2, *scores.shape))
            self.gaussian.add_scores(X, whole, shared=True)
            self.gaussian.add_scores(X, part)
            scores += whole[:, :1] - part[:, :1]

    def contributions(self, batch: Table) -> Floats:
        return self._by_column(self.gaussian.contributions(self.matrix(batch)))

    def separate_scores(self, batch: Table) -> Floats:
        return self._by_column(self._diagonal.log_densities(self.matrix(batch)))

    def batch_rows(self, table: Table) -> int:
        return max(256, min(table.batch_rows(), BATCH_CELLS // max(1, len(self.centre))))

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        """Levels are drawn by their class frequencies, and then the numbers given the levels."""
        draws = np.tile(self.centre, (len(labels), 1))
        draws[:, self.kept] += self.gaussian.sample(labels, random)
        if not self.design.categorical:
            return draws
        means = self.widened(self.gaussian.means) + self.centre
        n_numbers, sources = len(self.design.numeric), self.design.sources
        table = np.full((len(labels), len(self.columns)), None, object)
        dummies = draws.copy()
        for j, levels in enumerate(self.design.levels, n_numbers):
            shares = means[:, sources == j].T
            probabilities = np.maximum(np.vstack([1 - shares.sum(axis=0), shares]), 0)
            chosen = draw_by_class(probabilities, labels, random)
            dummies[:, sources == j] = chosen[:, None] == np.arange(1, len(levels))
            table[:, j] = np.array(levels or [None], object)[chosen]
        covariance = self.widened(self.widened(self.gaussian.covariances[0]).T)
        given = covariance[n_numbers:]
        slopes = np.linalg.pinv(given[:, n_numbers:], 1e-10, hermitian=True) @ given[:, :n_numbers]
        table[:, :n_numbers] = draws[:, :n_numbers] + (dummies - draws)[:, n_numbers:] @ slopes
        return table

    def sections(self, labels: Array) -> Sequence[Section]:
        names = self._diagonal.columns
        [spreads] = self._diagonal.sections(labels)
        if not self.gaussian.is_linear:
            return [spreads]
        title = "Linear discriminants: log score for each unit above the overall mean"
        return [spreads, by_class_section(title, "column", names, self.gaussian.pulls.T, labels)]

    def projection(self, priors: Floats) -> Projection:
        if (key := priors.tobytes()) not in self._projections:
            self._projections[key] = fisher_projection(self.gaussian, priors)
        return self._projections[key]

    def project(self, table: Table, centre: Floats, axes: Floats) -> Floats:
        """The rows' coordinates, taking a missing cell to be at the centre."""
        coordinates = np.zeros((table.n_rows, axes.shape[1]))
        onto_axes = LinearMap(axes, np.zeros(axes.shape[1]))

        def fill(rows: slice) -> None:
            X = self.matrix(table.rows(rows))
            if onto_axes.add(X, CENTRED, centre, coordinates[rows]) == BAD:
                self.refuse(X)

        parallel_each(fill, spans(table.n_rows, self.batch_rows(table)))
        return coordinates

    @cached_property
    def _projections(self) -> dict[bytes, Projection]:
        return {}

    def widened(self, array: Floats) -> Floats:
        """From the kept columns to all design columns, along the last axis, with zeros."""
        wide = np.zeros((*array.shape[:-1], len(self.centre)))
        wide[..., self.kept] = array
        return wide

    @cached_property
    def _diagonal(self) -> DiagonalGaussian:
        means = self.gaussian.means
        variances = self.gaussian.covariances.diagonal(axis1=1, axis2=2) + 0 * means
        return DiagonalGaussian(
            tuple(self.design.names[j] for j in self.kept),
            self.gaussian.centre + 0 * means,
            means,
            variances,
        )

    def _by_column(self, terms: Floats) -> Floats:
        if len(self.kept) == len(self.columns) and not self.design.categorical:
            return terms
        return terms @ (self.design.sources[self.kept, None] == np.arange(len(self.columns)))
