"""Class densities of standardised numbers, capped so that they cannot rule a class out."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.missing import Scratch, marginal_corrections
from priorly._runtime.kernels.mixtures import expand_quadratic
from priorly._runtime.threads import spans
from priorly.data.schema import Names
from priorly.data.tables import Table
from priorly.data.tables.labels import rows_by_code
from priorly.model.features.standardiser import Points, Standardiser
from priorly.model.forms.base import Form
from priorly.model.forms.sharing import Sharing, likeness, named_twins, twin_groups
from priorly.model.statistics.base import centred, ratio
from priorly.model.statistics.correlation import correlation

_TILE_CELLS = 2**16
# The few principal components of more numbers than this leave out the weak directions anyway.
_MOST_NUMBERS_SHARING = 256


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

    is_joint = True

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
        """The scores, and their split before the cap, as (classes, rows, the first variables)."""

    def add_scores(self, batch: Table, scores: Floats) -> None:
        scores += self.scores(self.standardiser.points(batch)).T

    @property
    @abstractmethod
    def within_covariance(self) -> Floats:
        """The covariance of the first coordinates within the classes."""

    @property
    @abstractmethod
    def class_means(self) -> Floats:
        """(classes, the first coordinates)."""

    def contributions(self, batch: Table) -> Floats:
        """The parts shrink as far as the cap shrinks their sum, by least squares.

        What is then left goes to the variables in proportion to the size of their parts.
        """
        points = self.standardiser.points(batch)
        scores, parts = self.scores_and_parts(points)
        present = points.present[: parts.shape[2]].T
        scores, parts = centred(scores.T), parts - parts.mean(axis=0)
        if not present.all():
            self._hand_over(parts, present)
        total = np.einsum("krv->rk", parts)
        scale = ratio((total * scores).sum(axis=1), (total * total).sum(axis=1)).clip(0, 1)
        rest = scores - scale[:, None] * total
        sizes = (np.abs(parts).sum(axis=0) + 1e-12) * present
        parts *= scale[:, None]
        parts += rest.T[:, :, None] * ratio(sizes, sizes.sum(axis=1, keepdims=True))
        return self.standardiser.by_column(parts)

    @cached_property
    def twins(self) -> list[Names]:
        n_numbers, standardiser = self.standardiser.n_numbers, self.standardiser
        groups = [group[group < n_numbers] for group in self._twin_variables]
        return named_twins(groups, standardiser.sources, standardiser.grid.numbers)

    def sharing(self, covariance: Floats) -> Sharing | None:
        """The rule for the variables, from a covariance of the coordinates."""
        if self._correlations is None:
            return None
        return Sharing(self.standardiser.lifted_covariance(covariance), self._twin_variables)

    @cached_property
    def _correlations(self) -> Floats | None:
        """Between the variables, within the classes; None if there are too many to need them."""
        if self.standardiser.n_numbers > _MOST_NUMBERS_SHARING:
            return None
        return correlation(self.standardiser.lifted_covariance(self.within_covariance))[0]

    @cached_property
    def _twin_variables(self) -> list[Integers]:
        if self._correlations is None:
            return []
        _, deviations = correlation(self.standardiser.lifted_covariance(self.within_covariance))
        means = self.standardiser.lifted(self.class_means) / deviations
        return twin_groups(likeness(self._correlations, means, self.class_weights))

    def _hand_over(self, parts: Floats, present: Flags) -> None:
        """A missing variable was imputed from those that correlate with it, which get its part."""
        if self._correlations is not None:
            closeness = self._correlations**4 + 1e-12
            parts += ratio(parts * ~present, present @ closeness) @ closeness
        parts *= present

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
        marginal_corrections(
            Z, present, precisions, slopes, distances, log_norms, Scratch.of(width)
        )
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

    def scores(self, points: Points) -> Floats:
        marginal = self.marginal(points, self.precision[None], self.slopes[None])
        logs = self.slopes @ points.coordinates + self.intercepts[:, None] + marginal.distance / 2
        return self.capped(np.exp(logs - logs.max(axis=0)), marginal)

    @cached_property
    def within_covariance(self) -> Floats:
        return np.linalg.inv(self.precision)

    @property
    def class_means(self) -> Floats:
        return self.means

    def scores_and_parts(self, points: Points) -> tuple[Floats, Floats]:
        """The discriminant is slopes · (x - mean / 2)."""
        lifted = self.standardiser.lifted
        split = self._sharing.split if self._sharing else np.multiply
        slopes = self.weight * lifted(self.slopes)[:, None]
        parts = split(slopes, np.ascontiguousarray(points.variables.T))
        parts -= split(slopes, lifted(self.means)[:, None] / 2)
        return self.scores(points), parts

    @cached_property
    def _sharing(self) -> Sharing | None:
        return self.sharing(self.within_covariance)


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

    @cached_property
    def class_means(self) -> Floats:
        owned = (
            np.arange(len(self.class_weights))[:, None] == self.owners
        ) * self.component_weights
        return ratio(owned @ self.means, owned.sum(axis=1, keepdims=True))

    @cached_property
    def within_covariance(self) -> Floats:
        # The pooled covariance of the components, plus that of their means about their classes'.
        weights = self.component_weights / self.component_weights.sum()
        offsets = self.means - self.class_means[self.owners]
        return np.tensordot(weights, self.covariances, 1) + (offsets.T * weights) @ offsets

    def scores_and_parts(self, points: Points) -> tuple[Floats, Floats]:
        """A number's part is its part of the log density of each class's likeliest component."""
        numbers = np.ascontiguousarray(points.variables[: self.standardiser.n_numbers].T)
        distances, marginal = self.distances(points)
        logs = self.log_densities(distances, marginal)
        parts = np.zeros((len(self.class_weights), *numbers.shape))
        for owner in np.unique(self.owners):
            own = np.flatnonzero(self.owners == owner)
            likeliest = logs[own].argmax(axis=0)
            for component, rows in zip(
                own.tolist(), rows_by_code(likeliest, len(own)), strict=True
            ):
                if len(rows):
                    parts[owner, rows] = self._split_log_density(component, numbers[rows])
        parts *= self.weight
        return self.finished(logs, marginal), parts

    @cached_property
    def _coefficients(self) -> Floats:
        """Squared distances as a linear map of `expand_quadratic`: one product serves them all."""
        down, across = np.triu_indices(self.means.shape[1])
        squares = self.precisions[:, down, across] * np.where(down == across, 1, 2)
        constants = (self.slopes * self.means).sum(axis=1, keepdims=True)
        return np.hstack([squares, -2 * self.slopes, constants])

    @cached_property
    def _sharings(self) -> list[Sharing | None]:
        return [self.sharing(covariance) for covariance in self.covariances]

    @cached_property
    def _log_determinant_parts(self) -> Floats:
        """(components, numbers). Principal components' determinants belong to no one number."""
        parts = np.zeros((len(self.means), self.standardiser.n_numbers))
        for own, sharing in zip(parts, self._sharings, strict=True):
            if sharing and self.standardiser.axes is None:
                own[:] = sharing.log_determinant_parts(sharing.covariance)
        return parts

    def _split_log_density(self, component: int, numbers: Floats) -> Floats:
        """With r the deviation and P the precision, the squared distance is (P r) · r."""
        axes, lifted = self.standardiser.axes, self.standardiser.lifted
        freedom, sharing = self.degrees_of_freedom, self._sharings[component]
        deviations = numbers - lifted(self.means[component])
        projected = deviations if axes is None else deviations @ axes
        slopes = lifted(projected @ self.precisions[component])
        squares = sharing.split(slopes, deviations) if sharing else slopes * deviations
        distance = np.maximum(np.einsum("rv->r", squares), 1e-12)[:, None]
        per_square = (freedom + projected.shape[1]) * np.log1p(distance / freedom) / distance
        return -0.5 * (self._log_determinant_parts[component] + per_square * squares)
