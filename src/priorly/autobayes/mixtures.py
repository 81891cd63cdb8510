"""The numbers as a mixture in each class, of components with covariances of their own.

A row belongs to the nearest of its class's fixed centres, so the components' sums add up like any
other statistics. Components have Student's t tails and are shrunk towards the pooled covariance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.mixtures import expand_quadratic, nearest_centres
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.block import Block, Gaps, Points, softened
from priorly.autobayes.grid import Grid, Reading, expect_positions
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.shared import cross_products, pooled_covariance
from priorly.autobayes.terms import Offer, Scorer, Setting, Term, class_places
from priorly.data.tables import Labels
from priorly.data.tables.labels import rows_by_code
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.cross_products import CrossProducts
from priorly.model.statistics.moments import Moments

_FREEDOM = 6.0
# The pooled covariance counts for this many rows for each column.
_PSEUDO_ROWS = 0.3
_ROWS_FOR_COMPONENT = 40
_ROWS_CLUSTERED = 10_000
_MOST_CELLS = 1_000_000
_TILE_CELLS = 2**16


@dataclass(frozen=True)
class Components(Statistics):
    """Cross-products in which each class takes `slots` places."""

    record: CrossProducts
    slots: int

    def merge(self, other: Self) -> "Components":
        return Components(self.record.merge(other.record), self.slots)

    def with_classes(self, positions: Integers, n_classes: int) -> "Components":
        places = (positions[:, None] * self.slots + np.arange(self.slots)).ravel()
        return Components(self.record.with_classes(places, n_classes * self.slots), self.slots)

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(not self.record.pooled, "cross-products")
        self.record.check(n_classes * self.slots, n_columns)


@dataclass(frozen=True)
class Mixture(Term):
    """Class `classes[k]` has the first `sizes[k]` of `centres[k]`; a later class has one."""

    block: Block
    classes: Array
    centres: Floats
    sizes: Integers
    weight: float = 1.0

    @property
    def slots(self) -> int:
        return self.centres.shape[1]

    def components(self, rows: Floats, labels: Labels) -> Labels:
        """The rows labelled by class and slot."""
        owners = class_places(labels.classes, self.classes)[labels.codes]
        slots = np.empty(len(rows), np.int32)
        nearest_centres(rows, owners, self.centres, self.sizes, slots)
        every = np.arange(len(labels.classes) * self.slots)
        return Labels(every, labels.codes * np.int32(self.slots) + slots, labels.weights)

    def summarise(self, reading: Reading, labels: Labels) -> Components:
        rows = _numbers(self.block, reading)
        record = cross_products(rows, self.components(rows, labels), pooled=False)
        return Components(record, self.slots)

    def estimate(self, record: Components, setting: Setting) -> "MixtureScorer":
        moments, live = record.record.moments, np.flatnonzero(record.record.moments.weight[:, 0])
        pooled, pooled_rows = pooled_covariance(record.record, setting)
        pseudo, rows = _PSEUDO_ROWS * (len(pooled) + 2) * setting.unit, moments.weight[live, 0]
        covariances = (record.record.products[live] + pseudo * pooled) / (rows + pseudo)[
            :, None, None
        ]
        covariances += (1e-7 + setting.doubt) * np.eye(len(pooled))
        means = (moments.origin + moments.offset)[live]
        weights = setting.classes.weights
        return MixtureScorer(
            self, weights, live, rows, means, covariances, pseudo, pooled_rows, setting.doubt
        )

    def record_cells(self, n_classes: int) -> int:
        return n_classes * self.slots * self.block.n_axes * (self.block.n_axes + 4)

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        self.block.check(grid)
        expect(isinstance(record, Components) and record.slots == self.slots > 0, "components")
        expect_array(self.centres, (len(self.classes), self.slots, self.block.n_axes), signed=True)
        expect_positions(self.sizes, self.classes.shape, self.slots + 1)
        record.check(n_classes, self.block.n_axes)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        shape = f"up to {self.slots} clusters in" if self.slots > 1 else "a covariance for"
        words = f"{self.block.n_numbers:,} numeric columns together: {shape} each class"
        return [(words, self.weight)] if self.weight else []


@dataclass(frozen=True)
class MixtureScorer(Scorer):
    """The components that have rows; `places` are their positions in the record."""

    term: Mixture
    class_weights: Floats
    places: Integers
    rows: Floats
    means: Floats
    covariances: Floats
    pseudo: float
    pooled_rows: float
    doubt: float

    @cached_property
    def owners(self) -> Integers:
        return self.places // self.term.slots

    @cached_property
    def precisions(self) -> Floats:
        return np.linalg.inv(self.covariances)

    @cached_property
    def slopes(self) -> Floats:
        return np.einsum("cab,cb->ca", self.precisions, self.means)

    @cached_property
    def log_heights(self) -> Floats:
        shares = self.rows / self.class_weights[self.owners]
        return (np.log(shares) - 0.5 * np.linalg.slogdet(self.covariances)[1])[:, None]

    @cached_property
    def _coefficients(self) -> Floats:
        """Squared distances as a linear map of `expand_quadratic`: one product serves them all."""
        down, across = np.triu_indices(self.means.shape[1])
        squares = self.precisions[:, down, across] * np.where(down == across, 1, 2)
        constants = (self.slopes * self.means).sum(axis=1, keepdims=True)
        return np.hstack([squares, -2 * self.slopes, constants])

    def _distances(self, Z: Floats) -> Floats:
        """(components, rows)."""
        distances = np.empty((len(self.means), Z.shape[1]))
        width = self._coefficients.shape[1]
        step = max(256, _TILE_CELLS // width)
        scratch = np.empty(width * step)
        for rows in spans(Z.shape[1], step):
            terms = scratch[: width * (rows.stop - rows.start)].reshape(width, -1)
            expand_quadratic(Z, rows.start, terms)
            np.matmul(self._coefficients, terms, out=distances[:, rows])
        return distances

    def measure(self, points: Points) -> tuple[Floats, Gaps]:
        """Squared distances (components, rows) over the numbers that each row has."""
        gaps = self.term.block.gaps(points, self.precisions, self.slopes[:, None])
        distances = self._distances(points.coordinates[: self.means.shape[1]])
        distances -= gaps.distance
        return distances, gaps

    def log_densities(self, distances: Floats, gaps: Gaps) -> Floats:
        logs = np.log(distances + _FREEDOM)
        logs *= -0.5 * (_FREEDOM + gaps.width)
        logs += self.log_heights - gaps.log_height
        return logs

    def finished(self, logs: Floats, gaps: Gaps) -> Floats:
        """(classes, rows), using up the components' log densities."""
        logs -= logs.max(axis=0)
        densities = np.zeros((len(self.class_weights), logs.shape[1]))
        for owner, density in zip(self.owners.tolist(), np.exp(logs, out=logs), strict=True):
            densities[owner] += density
        return softened(densities, self.class_weights, self.doubt) * (self.term.weight * gaps.share)

    def add_scores(self, reading: Reading, scores: Floats) -> None:
        if self.term.weight:
            distances, gaps = self.measure(self.term.block.points(reading))
            scores += self.finished(self.log_densities(distances, gaps), gaps).T

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        """A feature's share is its part in the distance to each class's likeliest component."""
        block = self.term.block
        if not self.term.weight:
            return
        points = block.points(reading)
        Z, features = points.coordinates[: block.n_axes].T, points.features[: block.n_numbers].T
        distances, gaps = self.measure(points)
        logs = self.log_densities(distances, gaps)
        shares = np.zeros((len(Z), block.n_numbers, len(self.class_weights)))
        for owner in np.unique(self.owners):
            own = np.flatnonzero(self.owners == owner)
            likeliest = own[logs[own].argmax(axis=0)]
            for c in np.unique(likeliest):
                rows = np.flatnonzero(likeliest == c)
                shares[rows, :, owner] = self._feature_logs(c, Z[rows], features[rows])
        scores = self.finished(logs, gaps).T
        block.add_parts(points, self.term.weight * shares, scores, parts)

    def _feature_logs(self, c: int, Z: Floats, features: Floats) -> Floats:
        lifted = self.term.block.lifted
        pulls = lifted((Z - self.means[c]) @ self.precisions[c])
        squares = (features - lifted(self.means[c])) * pulls
        distance = np.maximum(squares.sum(axis=1, keepdims=True), 1e-12)
        tails = (_FREEDOM + Z.shape[1]) * np.log1p(distance / _FREEDOM) / distance
        narrowness = np.log(self.precisions[c].diagonal()) if self.term.block.axes is None else 0
        return 0.5 * (narrowness - tails * squares)


def _numbers(block: Block, reading: Reading) -> Floats:
    if "rows" not in reading.kept:
        coordinates = block.points(reading).coordinates
        reading.kept["rows"] = np.ascontiguousarray(coordinates[: block.n_axes].T)
    return reading.kept["rows"]


def plan_mixtures(survey: Survey, block: Block) -> list[Mixture]:
    """Mixtures of up to 1, 4 and 16 components, as far as rows and memory allow."""
    affordable = _MOST_CELLS // (survey.n_classes * block.n_axes**2)
    members = rows_by_code(survey.labels.codes[:_ROWS_CLUSTERED], survey.n_classes)
    supported = np.array([len(rows) // _ROWS_FOR_COMPONENT for rows in members])
    counts = [1] * (affordable > 0)
    for most in (4, 16):
        if counts and (slots := min(most, affordable, int(supported.max()))) >= 2 * counts[-1]:
            counts.append(slots)
    return [_clustered(survey, block, members, supported.clip(1, slots)) for slots in counts]


def _clustered(survey: Survey, block: Block, members: list[Integers], sizes: Integers) -> Mixture:
    """A few steps of k-means within each class, from its first rows, which are random."""
    rows = _numbers(block, survey.reading)[:_ROWS_CLUSTERED]
    labels = survey.labels.rows(slice(_ROWS_CLUSTERED))
    centres = np.zeros((len(sizes), sizes.max(), block.n_axes))
    for own, first, size in zip(centres, members, sizes, strict=True):
        own[: min(size, len(first))] = rows[first[:size]]
    term = Mixture(block, labels.classes, centres, sizes)
    for _ in range(5 * (term.slots > 1)):
        found = term.components(rows, labels)
        moments = Moments.of(rows, found.codes, found.kernel_weights, len(found.classes))
        term = replace(term, centres=(moments.origin + moments.offset).reshape(centres.shape))
    return term


def offer_mixture(survey: Survey, trial: Trial, term: Mixture, *, keep: bool) -> Offer:
    """Holding a row out changes its own component only. Sampling needs one mixture `keep`t."""
    rows = _numbers(term.block, survey.reading)
    found = term.components(rows, survey.labels)
    record = Components(cross_products(rows, found, pooled=False), term.slots)
    model = term.estimate(record, Setting(survey.grid, survey.classes, survey.unit))
    distances, gaps = model.measure(term.block.points(survey.reading).rows(trial.rows))
    logs, held, width = model.log_densities(distances, gaps), trial.held, gaps.width
    own = np.searchsorted(model.places, found.codes[trial.rows]), np.arange(len(held))
    weight, distance = model.rows[own[0]], np.maximum(distances[own], 0)
    stretch = weight / np.maximum(weight - held, 1e-6 * weight)
    change = held * stretch * (1 + model.pseudo / model.pooled_rows) / (weight + model.pseudo)
    growth = (weight + model.pseudo) / (weight + model.pseudo - held)
    shrink = np.maximum(1 - change * distance, 1e-3)
    farther = (_FREEDOM + distance * stretch**2 / shrink / growth) / (_FREEDOM + distance)
    logs[own] -= 0.5 * ((_FREEDOM + width) * np.log(farther) + np.log(shrink * growth**width))
    logs[own] -= np.log(stretch) + np.log1p(-held / model.class_weights[trial.labels.codes])
    logs[own] = np.where(held < weight * (1 - 1e-6), logs[own], -np.inf)
    scores = model.finished(logs, gaps)

    def accept(weights: Floats) -> Term | None:
        return replace(term, weight=float(weights[0])) if weights[0] or keep else None

    return Offer(scores[None], accept, [True])
