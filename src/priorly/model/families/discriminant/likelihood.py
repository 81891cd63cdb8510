"""The likelihood of a block of jointly Gaussian columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.kernels.linear import BAD, CENTRED
from priorly._runtime.threads import parallel_each, spans
from priorly.data.tables import Table
from priorly.model.families.base import Likelihood, by_class_section, draw_by_class
from priorly.model.families.discriminant.projection import Projection, fisher_projection
from priorly.model.families.gaussian import gaussian_section
from priorly.model.features.design import Design
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.forms.linear import LinearMap
from priorly.model.forms.quadratic import DiagonalGaussian, JointGaussian


@dataclass(frozen=True)
class Discriminant(Likelihood[JointGaussian]):
    # Every design column's overall mean, which is the value of those that the form leaves out.
    centre: Floats
    shrinkage: float
    # Whether the covariances are plain scatter over degrees of freedom, untouched by any policy.
    is_textbook: bool

    @property
    def design(self) -> Design:
        return self.form.design

    @property
    def kept(self) -> Integers:
        return self.form.kept

    @property
    def gaussian(self) -> FullGaussian:
        return self.form.gaussian

    def separate_scores(self, batch: Table) -> Floats:
        return self.form.by_column(self._diagonal.log_densities(self.form.matrix(batch)))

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
            frequencies = means[:, sources == j].T
            probabilities = np.maximum(np.vstack([1 - frequencies.sum(axis=0), frequencies]), 0)
            chosen = draw_by_class(probabilities, labels, random)
            dummies[:, sources == j] = chosen[:, None] == np.arange(1, len(levels))
            table[:, j] = np.array(levels or [None], object)[chosen]
        # x + (d - drawn d) S_dd⁺ S_dx is a draw of the numbers x, given the dummies d.
        covariance = self.widened(self.widened(self.gaussian.covariances[0]).T)
        given = covariance[n_numbers:]
        slopes = np.linalg.pinv(given[:, n_numbers:], 1e-10, hermitian=True) @ given[:, :n_numbers]
        table[:, :n_numbers] = draws[:, :n_numbers] + (dummies - draws)[:, n_numbers:] @ slopes
        return table

    def sections(self, labels: Array) -> Sequence[Section]:
        names = self._diagonal.columns
        moments = gaussian_section(self._diagonal, labels)
        if not self.gaussian.is_linear:
            return [moments]
        title = "Linear discriminants: log score for each unit above the overall mean"
        return [moments, by_class_section(title, "column", names, self.gaussian.slopes.T, labels)]

    def projection(self, priors: Floats) -> Projection:
        if (key := priors.tobytes()) not in self._projections:
            self._projections[key] = fisher_projection(self.gaussian, priors)
        return self._projections[key]

    def project(self, table: Table, centre: Floats, axes: Floats) -> Floats:
        """The rows' coordinates, taking a missing cell to be at the centre."""
        coordinates = np.zeros((table.n_rows, axes.shape[1]))
        onto_axes = LinearMap(axes, np.zeros(axes.shape[1]))

        def fill(rows: slice) -> None:
            X = self.form.matrix(table.rows(rows))
            if onto_axes.add(X, CENTRED, centre, coordinates[rows]) == BAD:
                self.form.refuse(X)

        parallel_each(fill, spans(table.n_rows, self.form.batch_rows(table)))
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
            self.form.kept_names,
            self.gaussian.centre + 0 * means,
            means,
            variances,
        )
