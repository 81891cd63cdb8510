"""The numeric block as one Gaussian for each class, all with the same covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import expect
from priorly.autobayes.block import Block, Points, softened
from priorly.autobayes.grid import Grid, Reading
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.terms import Offer, Scorer, Setting, Term
from priorly.data.tables import Labels
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.cross_products import CrossProducts
from priorly.model.statistics.moments import Moments


def cross_products(rows: Floats, labels: Labels, *, pooled: bool) -> CrossProducts:
    moments = Moments.of(rows, labels.codes, labels.kernel_weights, len(labels.classes))
    return CrossProducts.of(rows, labels, moments, pooled=pooled)


def pooled_covariance(record: CrossProducts, setting: Setting) -> tuple[Floats, float]:
    """The covariance within groups, shrunk towards its diagonal, and the weight behind it."""
    scatter, rows = record.products.sum(axis=0), record.moments.weight[:, 0].sum()
    pseudo = setting.unit * np.sqrt(len(scatter)) / 2
    # The features are standardised, so a small constant is in every column's own units.
    diagonal = np.diag(scatter.diagonal() / rows + 0.01)
    covariance = (scatter + pseudo * diagonal) / (rows + pseudo)
    return covariance + (1e-7 + setting.doubt) * np.eye(len(scatter)), rows + pseudo


@dataclass(frozen=True)
class SharedCovariance(Term):
    """Linear discriminant analysis on the numbers and the dummies."""

    block: Block
    weight: float = 1.0

    def summarise(self, reading: Reading, labels: Labels) -> CrossProducts:
        rows = np.ascontiguousarray(self.block.points(reading).coordinates.T)
        return cross_products(rows, labels, pooled=True)

    def estimate(self, record: CrossProducts, setting: Setting) -> "_Linear":
        covariance, rows = pooled_covariance(record, setting)
        means, precision = record.moments.origin + record.moments.offset, np.linalg.inv(covariance)
        slopes, weights = means @ precision, setting.classes.weights
        intercepts = np.where(weights > 0, -0.5 * (slopes * means).sum(axis=1), -np.inf)
        return _Linear(
            self, weights, means, precision, rows, slopes, intercepts[:, None], setting.doubt
        )

    def record_cells(self, n_classes: int) -> int:
        return self.block.width * (self.block.width + 4 * n_classes)

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        self.block.check(grid)
        expect(isinstance(record, CrossProducts) and record.pooled, "settings and statistics")
        record.check(n_classes, self.block.width)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        count = len(set(self.block.sources.tolist()))
        return [(f"{count:,} columns together: one covariance for all classes", self.weight)]


@dataclass(frozen=True)
class _Linear(Scorer):
    term: SharedCovariance
    class_weights: Floats
    means: Floats
    precision: Floats
    rows: float
    slopes: Floats
    intercepts: Floats
    doubt: float

    def finished(self, logs: Floats, points: Points) -> Floats:
        gaps = self.term.block.gaps(points, self.precision[None], self.slopes[None])
        logs += gaps.distance / 2
        scores = softened(np.exp(logs - logs.max(axis=0)), self.class_weights, self.doubt)
        return scores * (self.term.weight * gaps.share)

    def scores(self, points: Points) -> Floats:
        return self.finished(self.slopes @ points.coordinates + self.intercepts, points).T

    def add_scores(self, reading: Reading, scores: Floats) -> None:
        scores += self.scores(self.term.block.points(reading))

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        block = self.term.block
        points = block.points(reading)
        shares = points.features.T[:, :, None] * (self.term.weight * block.lifted(self.slopes).T)
        block.add_parts(points, shares, self.scores(points), parts)


def offer_shared(survey: Survey, trial: Trial, block: Block) -> Offer:
    """Holding a row out moves its class's mean, and the covariance by a matrix of rank one."""
    term = SharedCovariance(block)
    setting = Setting(survey.grid, survey.classes, survey.unit)
    model = term.estimate(term.summarise(survey.reading, survey.labels), setting)
    points, labels = block.points(survey.reading).rows(trial.rows), trial.labels.codes
    Z, own = points.coordinates, (labels, np.arange(len(labels)))
    residuals = Z - model.means.T.take(labels, axis=1)
    pulls = model.precision @ residuals
    inside = np.einsum("ji,ji->i", pulls, residuals)
    stretch = model.class_weights[labels] / (model.class_weights[labels] - trial.held)
    logs = model.slopes @ Z + model.intercepts
    overlaps = np.einsum("ji,ji->i", pulls, Z) - model.means @ pulls
    logs[own] -= 0.5 * inside * (stretch**2 - 1)
    overlaps[own] = inside * stretch
    change = trial.held * stretch / model.rows
    logs -= 0.5 * change / np.maximum(1 - change * inside, 1e-3) * overlaps**2
    scores = model.finished(logs, points)[None]
    return Offer(scores, lambda w: replace(term, weight=float(w[0])) if w[0] else None, [True])
