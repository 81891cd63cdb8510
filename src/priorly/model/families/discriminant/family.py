"""Discriminant analysis: jointly Gaussian numbers and, if asked, dummy-coded levels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from priorly import limits
from priorly._runtime.stored import expect
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.levels import LevelLookup
from priorly.errors import listing
from priorly.model.families.base import Classes, Family
from priorly.model.families.discriminant.covariance import (
    Covariances,
    Shrinkage,
    estimate_covariances,
)
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.families.gaussian import checked_moments, variance_notices
from priorly.model.features.design import Design, Levels, sorted_levels, without_baseline
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.forms.quadratic import BATCH_CELLS, JointGaussian
from priorly.model.statistics.cross_products import CrossProducts, has_missing
from priorly.model.statistics.dummy_products import (
    DummyProducts,
    dummy_width,
    seen_levels,
    with_dummies,
)

_FEWEST_LONG_BATCHES = 12


@dataclass(frozen=True)
class DiscriminantFamily(Family[DummyProducts], tag="discriminant-family"):
    """`pooling` 1 is LDA and 0 is QDA. The last `n_categorical` columns are dummy-coded."""

    pooling: float = 1.0
    shrinkage: Shrinkage = 0.0
    unbiased: bool = False
    n_categorical: int = 0
    # An eigenvalue below this on the correlation scale counts as zero.
    tolerance: float = 1e-10

    record = DummyProducts

    @property
    def numeric(self) -> Names:
        return self.columns[: len(self.columns) - self.n_categorical]

    @property
    def categorical(self) -> Names:
        return self.columns[len(self.columns) - self.n_categorical :]

    def summarise(self, batch: Table, labels: Labels) -> DummyProducts:
        X, names = batch.numbers(self.numeric), self.numeric
        levels: Levels = ()
        if self.n_categorical:
            coded = batch.coded(self.categorical)
            levels = seen_levels(coded, labels)
        width, n_classes = X.shape[1] + dummy_width(levels), len(labels.classes)
        self._enforce_size(width, 1 if self.pooling == 1 else n_classes)
        X = with_dummies(X, coded, LevelLookup(levels)) if levels else X
        moments = checked_moments(X, labels, names)
        if has_missing(moments, labels.class_weights):
            self._enforce_size(width, 3 * n_classes)
        return DummyProducts(levels, CrossProducts.of(X, labels, moments, pooled=self.pooling == 1))

    def estimate(self, statistics: DummyProducts, classes: Classes) -> Discriminant:
        """The first level is the baseline and has no dummy, as in R. Shrinking would make that
        choice matter, so there every one of three or more levels gets a dummy."""
        levels = sorted_levels(statistics.levels)
        every = tuple(without_baseline(column) if len(column) > 2 else column for column in levels)
        if not self.shrinkage:
            plain = self._estimate(statistics, classes, levels)
            if not plain.shrinkage or every == levels:
                return plain
        return self._estimate(statistics, classes, every)

    def _estimate(
        self, statistics: DummyProducts, classes: Classes, levels: Levels
    ) -> Discriminant:
        record = statistics.laid_out(tuple(column[1:] for column in levels), blanks=False)
        design = Design(self.numeric, self.categorical, levels)
        moments = record.moments.filled
        kept = np.flatnonzero(moments.total_variance[0] > 0)
        found = estimate_covariances(
            record.take_columns(kept), self.pooling, self.shrinkage, self.unbiased, self.tolerance
        )
        centre = (moments.overall.origin + moments.overall.offset)[0]
        means = (moments.origin - centre) + moments.offset
        gaussian = FullGaussian(
            centre[kept],
            means[:, kept],
            found.matrices,
            found.total,
            self.tolerance,
            found.shrinkage,
        )
        centre[moments.overall.weight[0] == 0] = np.nan
        notices = variance_notices(record.moments, design.names, classes) + _notices(found, classes)
        textbook = (
            self.pooling in (0, 1)
            and not (found.shrinkage or found.borrowing.any() or record.pairs)
            and bool(moments.squares[:, kept].any(axis=0).all())
        )
        form = JointGaussian(design, kept, gaussian)
        return Discriminant(form, centre, found.shrinkage, textbook, notices=notices)

    def known_levels(self, statistics: DummyProducts) -> Mapping[Name, tuple[Level, ...]]:
        return dict(zip(self.categorical, statistics.levels, strict=True))

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self._width(table) ** 2 * (1 if self.pooling == 1 else n_classes)

    def batch_rows(self, table: Table) -> int:
        rows = max(1, min(table.batch_rows(), BATCH_CELLS // self._width(table)))
        if table.is_read_in_place and self.numeric == table.names:
            # Longer batches then cost no memory, and spare merges.
            return max(rows, min(4 * rows, -(-table.n_rows // _FEWEST_LONG_BATCHES)))
        return rows

    def enforce_limits(self, statistics: DummyProducts) -> None:
        self._enforce_size(statistics.record.products.shape[1], len(statistics.record.products))

    def check(self, statistics: DummyProducts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(statistics.levels) == self.n_categorical <= len(self.columns), "columns")
        expect(statistics.record.pooled == (self.pooling == 1), "settings and statistics")
        amount = 0 if self.shrinkage == "auto" else self.shrinkage
        expect(0 <= self.pooling <= 1 and 0 <= amount <= 1 and 0 <= self.tolerance < 1, "settings")

    def _width(self, table: Table) -> int:
        framed = self.categorical if isinstance(table, FrameTable) else ()
        return len(self.columns) + sum(len(table.column(name).coded[0]) for name in framed)

    def _enforce_size(self, width: int, matrices: int) -> None:
        what = "Columns in a covariance, counting a dummy for each level"
        remedy = "Drop columns with many levels, or use naive Bayes."
        limits.enforce(width, limits.COVARIANCE_COLUMNS, what, remedy)
        limits.enforce_record(matrices * width**2)


def _notices(found: Covariances, classes: Classes) -> tuple[str, ...]:
    notices = []
    if found.total is not None:
        notices.append("Some columns are exact combinations of others; they count once.")
    if found.forced_shrinkage:
        notices.append(
            "The pooled covariance is singular (too few rows, or a combination of columns "
            f"separates the classes), so it is shrunk to its diagonal by {found.shrinkage:.3g}."
        )
    if found.borrowing.any():
        notices.append(
            f"The covariances of classes {listing(classes.labels[found.borrowing].tolist())} are "
            "singular, so each borrows one degree of freedom from the pooled covariance."
        )
    return tuple(notices)
