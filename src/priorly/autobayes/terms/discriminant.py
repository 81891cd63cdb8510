"""The standardised numbers and dummies as one Gaussian for each class, with one covariance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import expect
from priorly.autobayes.gaussians import GaussianTerm, choose_standardiser, cross_products
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, WeightedScore
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.forms.mixture import LinearDiscriminants
from priorly.model.statistics.cross_products import CrossProducts


@dataclass(frozen=True, kw_only=True)
class DiscriminantTerm(GaussianTerm[CrossProducts], tag="discriminant-term"):
    """Linear discriminant analysis."""

    record = CrossProducts

    def summarise(self, batch: Table, labels: Labels) -> CrossProducts:
        rows = np.ascontiguousarray(self.standardiser.points(batch).coordinates.T)
        return cross_products(rows, labels, pooled=True)

    def estimate(
        self, statistics: CrossProducts, classes: Classes
    ) -> WeightedScore[LinearDiscriminants]:
        covariance, _ = self.pooled_covariance(statistics, classes)
        form = LinearDiscriminants(
            self.standardiser,
            classes.weights,
            self.floor + self.doubt(classes),
            self.weight,
            means=statistics.moments.origin + statistics.moments.offset,
            precision=np.linalg.inv(covariance),
        )
        return WeightedScore(form)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        count = len(set(self.standardiser.sources.tolist()))
        return [(f"{count:,} columns together: one covariance for all classes", self.weight)]

    def record_cells(self, table: Table, n_classes: int) -> int:
        width = self.standardiser.n_coordinates
        return width * (width + 4 * n_classes)

    def check(self, statistics: CrossProducts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(statistics.pooled, "settings and statistics")
        statistics.check(n_classes, self.standardiser.n_coordinates)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    standardiser = choose_standardiser(sample)
    if not standardiser.n_numbers and standardiser.n_coordinates <= 1:
        return
    term = DiscriminantTerm(
        sample.grid.columns, row_weight=sample.row_weight, standardiser=standardiser
    )

    def weighted(weights: Floats) -> DiscriminantTerm | None:
        return replace(term, weight=float(weights[0])) if weights[0] else None

    yield Candidates(_held_out_scores(term, sample)[None], weighted, [True])


def _held_out_scores(term: DiscriminantTerm, sample: PlanningSample) -> Floats:
    """Holding a row out moves its class's mean, and the covariance by a matrix of rank one.

    With r the row's residual, s = n / (n - held) and c = held * s / rows, Sherman and Morrison
    give each squared distance d' P d an extra c (r' P d)² / (1 - c r' P r).
    """
    record, held_out = term.summarise(sample.table, sample.labels), sample.held_out
    form = term.estimate(record, sample.classes).form
    points = term.standardiser.points(sample.table).rows(held_out.rows)
    Z, labels = points.coordinates, held_out.labels.codes
    own = labels, np.arange(len(labels))
    residuals = Z - form.means.T.take(labels, axis=1)
    solved = form.precision @ residuals
    distance = np.einsum("ji,ji->i", solved, residuals)
    stretch = form.class_weights[labels] / (form.class_weights[labels] - held_out.weights)
    logs = form.discriminants(points)
    logs[own] -= 0.5 * distance * (stretch**2 - 1)
    overlaps = np.einsum("ji,ji->i", solved, Z) - form.means @ solved
    overlaps[own] = distance * stretch
    change = held_out.weights * stretch / term.pooled_covariance(record, sample.classes)[1]
    logs -= 0.5 * change / np.maximum(1 - change * distance, 1e-3) * overlaps**2
    return form.finished(logs, points)
