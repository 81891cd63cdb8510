"""The standardised numbers and dummies as one Gaussian for each class, with one covariance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.stored import expect
from priorly.autobayes.gaussians import GaussianTerm, choose_standardiser
from priorly.autobayes.held_out import whole_model
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, WeightedScore
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.forms.mixture import LinearDiscriminants
from priorly.model.statistics.base import ratio
from priorly.model.statistics.cross_products import CrossProducts
from priorly.model.statistics.moments import Moments
from priorly.model.statistics.subtraction import HoldsMoments, difference


@dataclass(frozen=True, kw_only=True)
class DiscriminantTerm(GaussianTerm[CrossProducts], tag="discriminant-term"):
    """Linear discriminant analysis."""

    record = CrossProducts

    def summarise(self, batch: Table, labels: Labels) -> CrossProducts:
        rows = np.ascontiguousarray(self.standardiser.points(batch).coordinates.T)
        return CrossProducts.of_rows(rows, labels, pooled=True)

    def estimate(
        self, statistics: CrossProducts, classes: Classes
    ) -> WeightedScore[LinearDiscriminants]:
        form = LinearDiscriminants(
            self.standardiser,
            statistics.moments.weight[:, 0],
            self.floor + self.small_sample_ridge(statistics),
            self.weight,
            means=statistics.moments.origin + statistics.moments.offset,
            precision=np.linalg.inv(self.pooled_covariance(statistics)),
        )
        return WeightedScore(form)

    def without(
        self, statistics: CrossProducts, removed: CrossProducts, kept: Integers
    ) -> CrossProducts:
        """The sums of dummies and of their products are counts of levels and of pairs, rescaled.

        So they subtract as counts do. Those of numbers do not.
        """
        if self.standardiser.n_numbers:
            raise HoldsMoments
        pairs = zip(_raw_sums(statistics), _raw_sums(removed), strict=True)
        sums, squares, products = (own - theirs for own, theirs in pairs)
        weights = difference(statistics.moments.weight, removed.moments.weight)[kept]
        sums, squares = sums[kept], squares[kept]
        means = ratio(sums, weights)
        moments = Moments(weights, means, np.zeros(means.shape), (squares - sums * means).clip(0))
        products -= sums.T @ means
        np.fill_diagonal(products, moments.squares.sum(axis=0))
        return CrossProducts(moments, products[None], pooled=True)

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


def _raw_sums(record: CrossProducts) -> tuple[Floats, Floats, Floats]:
    """About zero: each class's sums and squares, and the products over all classes."""
    moments = record.moments
    means = moments.origin + moments.offset
    sums = moments.weight * means
    return sums, moments.squares + sums * means, record.products[0] + sums.T @ means


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    standardiser = choose_standardiser(sample)
    if not standardiser.n_numbers and standardiser.n_coordinates <= 1:
        return
    term = DiscriminantTerm(
        sample.grid.columns, row_weight=sample.row_weight, standardiser=standardiser
    )

    yield whole_model(term, sample)
