"""Class densities of standardised numbers, capped so that they cannot rule a class out."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.missing import marginal_corrections
from priorly._runtime.kernels.mixtures import expand_quadratic
from priorly._runtime.threads import spans
from priorly.data.schema import Names
from priorly.data.tables import Table
from priorly.model.features.standardiser import Points, Standardiser
from priorly.model.forms.base import Form
from priorly.model.statistics.base import centred, ratio

_TILE_CELLS = 2**16


class Marginal(NamedTuple):
    """How integrating out each row's missing cells changes Gaussians, as (Gaussians, rows)."""

    # To take from the squared distance, and from the log of the normalising constant.
    distance: Floats | float
    log_norm: Floats | float
    dimensions: Integers | int
    # Principal components cannot be integrated out. The score is then multiplied by the
    # fraction of cells that are present.
    trust: Floats | float = 1.0


@dataclass(frozen=True)
class CappedDensities(Form):
    """weight * log(p(row | class) / p(row) + floor), where p(row) mixes by `class_weights`."""

    standardiser: Standardiser
    class_weights: Floats
    floor: float
    weight: float

    @property
    def columns(self) -> Names:
        return self.standardiser.grid.columns

    @property
    def is_empty(self) -> bool:
        return not self.weight

    @abstractmethod
    def scores(self, points: Points) -> Floats:
        """(classes, rows)."""

    @abstractmethod
    def scores_and_parts(self, points: Points) -> tuple[Floats, Floats]:
        """The scores, and their split before the cap, as (rows, the first variables, classes)."""

    def add_scores(self, batch: Table, scores: Floats) -> None:
        scores += self.scores(self.standardiser.points(batch)).T

    def contributions(self, batch: Table) -> Floats:
        """The parts shrink as far as the cap shrinks their sum, by least squares.

        What is then left goes to the variables in proportion to the size of their parts.
        """
        points = self.standardiser.points(batch)
        scores, parts = self.scores_and_parts(points)
        present = points.present[: parts.shape[1]].T
        scores, parts = centred(scores.T), centred(parts) * present[:, :, None]
        total = parts.sum(axis=1)
        scale = ratio((total * scores).sum(axis=1), (total * total).sum(axis=1)).clip(0, 1)
        rest = _in_proportion(scores - scale[:, None] * total, parts, present)
        return self.standardiser.by_column(scale[:, None, None] * parts + rest)

    def batch_rows(self, table: Table) -> int:
        return self.standardiser.grid.batch_rows(table)

    def capped(self, densities: Floats, marginal: Marginal) -> Floats:
        """The scores, from (classes, rows) densities on any scale."""
        overall = self.class_weights / self.class_weights.sum() @ densities
        return np.log(densities / overall + self.floor) * (self.weight * marginal.trust)

    def marginal(self, points: Points, precisions: Floats, slopes: Floats) -> Marginal:
        """For Gaussians of the first coordinates; see `marginal_corrections` for the arguments."""
        width = precisions.shape[1]
        if points.present.all():
            return Marginal(0.0, 0.0, width)
        if self.standardiser.axes is not None:
            return Marginal(0.0, 0.0, width, points.present.mean(axis=0))
        Z, present = points.coordinates[:width], points.present[:width]
        distances = np.zeros((*slopes.shape[:2], Z.shape[1]))
        log_norms = np.zeros((len(slopes), Z.shape[1]))
        marginal_corrections(Z, present, precisions, slopes, distances, log_norms)
        return Marginal(distances.reshape(-1, Z.shape[1]), log_norms, present.sum(axis=0))


@dataclass(frozen=True)
class LinearDiscriminants(CappedDensities):
    """One Gaussian for each class, with `means` (classes, coordinates) and one `precision`."""

    means: Floats
    precision: Floats

    @cached_property
    def slopes(self) -> Floats:
        return self.means @ self.precision

    @cached_property
    def intercepts(self) -> Floats:
        squares = (self.slopes * self.means).sum(axis=1)
        return np.where(self.class_weights > 0, -0.5 * squares, -np.inf)

    def discriminants(self, points: Points) -> Floats:
        return self.slopes @ points.coordinates + self.intercepts[:, None]

    def scores(self, points: Points) -> Floats:
        return self.finished(self.discriminants(points), points)

    def finished(self, discriminants: Floats, points: Points) -> Floats:
        marginal = self.marginal(points, self.precision[None], self.slopes[None])
        logs = discriminants + marginal.distance / 2
        return self.capped(np.exp(logs - logs.max(axis=0)), marginal)

    def scores_and_parts(self, points: Points) -> tuple[Floats, Floats]:
        slopes = self.weight * self.standardiser.lifted(self.slopes)
        return self.scores(points), points.variables.T[:, :, None] * slopes.T


@dataclass(frozen=True)
class StudentMixture(CappedDensities):
    """Each class is a mixture of multivariate Student's t components, over the numbers alone.

    Component c belongs to class `owners[c]`, of whose weight it has `component_weights[c]`. At
    squared distance D in d dimensions its density is proportional to
    det(covariance)^(-1/2) (degrees of freedom + D)^(-(degrees of freedom + d) / 2).
    """

    owners: Integers
    component_weights: Floats
    means: Floats
    covariances: Floats
    degrees_of_freedom: float

    @cached_property
    def precisions(self) -> Floats:
        return np.linalg.inv(self.covariances)

    @cached_property
    def slopes(self) -> Floats:
        return np.einsum("cab,cb->ca", self.precisions, self.means)

    @cached_property
    def log_norms(self) -> Floats:
        fractions = self.component_weights / self.class_weights[self.owners]
        return np.log(fractions) - 0.5 * np.linalg.slogdet(self.covariances)[1]

    def scores(self, points: Points) -> Floats:
        distances, marginal = self.distances(points)
        return self.finished(self.log_densities(distances, marginal), marginal)

    def distances(self, points: Points) -> tuple[Floats, Marginal]:
        """Squared distances (components, rows) over the numbers that each row has."""
        marginal = self.marginal(points, self.precisions, self.slopes[:, None])
        Z = points.coordinates[: self.means.shape[1]]
        distances = np.empty((len(self.means), Z.shape[1]))
        width = self._coefficients.shape[1]
        step = max(256, _TILE_CELLS // width)
        scratch = np.empty(width * min(step, Z.shape[1]))
        for rows in spans(Z.shape[1], step):
            terms = scratch[: width * (rows.stop - rows.start)].reshape(width, -1)
            expand_quadratic(Z, rows.start, terms)
            np.matmul(self._coefficients, terms, out=distances[:, rows])
        distances -= marginal.distance
        return distances, marginal

    def log_densities(self, distances: Floats, marginal: Marginal) -> Floats:
        logs = np.log(distances + self.degrees_of_freedom)
        logs *= -0.5 * (self.degrees_of_freedom + marginal.dimensions)
        logs += self.log_norms[:, None] - marginal.log_norm
        return logs

    def finished(self, logs: Floats, marginal: Marginal) -> Floats:
        """The scores, from the components' log densities, which are overwritten."""
        logs -= logs.max(axis=0)
        densities = np.zeros((len(self.class_weights), logs.shape[1]))
        for owner, density in zip(self.owners.tolist(), np.exp(logs, out=logs), strict=True):
            densities[owner] += density
        return self.capped(densities, marginal)

    def scores_and_parts(self, points: Points) -> tuple[Floats, Floats]:
        """A number's part is its share of the distance to each class's likeliest component."""
        Z = points.coordinates[: self.standardiser.n_axes].T
        numbers = points.variables[: self.standardiser.n_numbers].T
        distances, marginal = self.distances(points)
        logs = self.log_densities(distances, marginal)
        parts = np.zeros((*numbers.shape, len(self.class_weights)))
        for owner in np.unique(self.owners):
            own = np.flatnonzero(self.owners == owner)
            likeliest = own[logs[own].argmax(axis=0)]
            for component in np.unique(likeliest):
                rows = np.flatnonzero(likeliest == component)
                parts[rows, :, owner] = self._split_log_density(component, Z[rows], numbers[rows])
        return self.finished(logs, marginal), self.weight * parts

    @cached_property
    def _coefficients(self) -> Floats:
        """Squared distances as a linear map of `expand_quadratic`: one product serves them all."""
        down, across = np.triu_indices(self.means.shape[1])
        squares = self.precisions[:, down, across] * np.where(down == across, 1, 2)
        constants = (self.slopes * self.means).sum(axis=1, keepdims=True)
        return np.hstack([squares, -2 * self.slopes, constants])

    def _split_log_density(self, component: int, Z: Floats, numbers: Floats) -> Floats:
        """With r the deviation and P the precision, number j has r_j (P r)_j of the distance."""
        lifted, freedom = self.standardiser.lifted, self.degrees_of_freedom
        mean, precision = self.means[component], self.precisions[component]
        squares = (numbers - lifted(mean)) * lifted((Z - mean) @ precision)
        distance = np.maximum(squares.sum(axis=1, keepdims=True), 1e-12)
        per_square = (freedom + Z.shape[1]) * np.log1p(distance / freedom) / distance
        log_precisions = np.log(precision.diagonal()) if self.standardiser.axes is None else 0
        return 0.5 * (log_precisions - per_square * squares)


def _in_proportion(rest: Floats, parts: Floats, present: Flags) -> Floats:
    """Share `rest` (rows, classes) among the present variables, by the size of their parts."""
    sizes = (np.abs(parts).sum(axis=2) + 1e-12) * present
    return ratio(sizes, sizes.sum(axis=1, keepdims=True))[:, :, None] * rest[:, None, :]
