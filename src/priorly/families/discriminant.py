"""Discriminant analysis: jointly Gaussian numbers and, if asked, dummy-coded levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly import limits
from priorly._arrays import Array, Floats, Integers
from priorly._stored import expect
from priorly.display import Section
from priorly.errors import listing
from priorly.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.families.covariance import Covariances, Shrinkage, estimate_covariances
from priorly.families.full_gaussian import FullGaussian
from priorly.families.gaussian import DiagonalGaussian, checked_moments, spread_notices
from priorly.schema import Level, Name, Names
from priorly.statistics.base import Statistics
from priorly.statistics.cross_products import CrossProducts, has_gaps
from priorly.statistics.dummy_products import DummyProducts, dummy_width, with_dummies
from priorly.statistics.level_counts import LevelCounts
from priorly.tables import Labels, Table
from priorly.tables.frames import FrameTable
from priorly.tables.levels import Coded, LevelLookup, sort_key
from priorly.tables.table import refuse_overflow

_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class DiscriminantFamily(Family):
    """`pooling` 1 is LDA and 0 is QDA. The last `n_categorical` columns are dummy-coded."""

    pooling: float = 1.0
    shrinkage: Shrinkage = 0.0
    unbiased: bool = False
    n_categorical: int = 0

    record = DummyProducts

    @property
    def numeric(self) -> Names:
        return self.columns[: len(self.columns) - self.n_categorical]

    @property
    def categorical(self) -> Names:
        return self.columns[len(self.columns) - self.n_categorical :]

    def summarise(self, batch: Table, labels: Labels) -> DummyProducts:
        X, names = batch.numbers(self.numeric), self.numeric
        levels: tuple[tuple[Level, ...], ...] = ()
        if self.n_categorical:
            coded = batch.coded(self.categorical)
            used = Coded(coded.codes, coded.levels, (False,) * self.n_categorical)
            levels = LevelCounts.of(used, labels).levels
        width, n_classes = X.shape[1] + dummy_width(levels), len(labels.classes)
        self._enforce_size(width, 1 if self.pooling == 1 else n_classes)
        X = with_dummies(X, coded, LevelLookup(levels)) if levels else X
        moments = checked_moments(X, labels, names)
        if has_gaps(moments, labels.class_weights):
            self._enforce_size(width, 3 * n_classes)
        return DummyProducts(levels, CrossProducts.of(X, labels, moments, pooled=self.pooling == 1))

    def estimate(self, statistics: DummyProducts, classes: Classes) -> "Discriminant":
        levels = tuple(tuple(sorted(column, key=sort_key)) for column in statistics.levels)
        # As in R, the first level is the baseline and has no dummy.
        record = statistics.laid_out(tuple(column[1:] for column in levels), blanks=False)
        design = Design(self.numeric, self.categorical, levels)
        moments = record.moments.filled
        kept = np.flatnonzero(moments.total_variance[0] > 0)
        found = estimate_covariances(
            record.take_columns(kept), self.pooling, self.shrinkage, self.unbiased
        )
        centre = (moments.overall.origin + moments.overall.offset)[0]
        means = (moments.origin - centre) + moments.offset
        gaussian = FullGaussian(centre[kept], means[:, kept], found.matrices, found.total)
        notices = spread_notices(record.moments, design.names, classes) + _notices(found, classes)
        textbook = (
            self.pooling in (0, 1)
            and not (found.shrinkage or found.borrowing.any() or record.pairs)
            and bool(moments.squares[:, kept].any(axis=0).all())
        )
        return Discriminant(design, kept, centre, gaussian, found.shrinkage, textbook, notices)

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self._width(table) ** 2 * (1 if self.pooling == 1 else n_classes)

    def batch_rows(self, table: Table) -> int:
        # The rows are read twice, so a batch should stay in the last cache.
        return max(1, min(table.batch_rows(), _BATCH_CELLS // self._width(table)))

    def enforce_limits(self, statistics: DummyProducts) -> None:
        self._enforce_size(statistics.record.products.shape[1], len(statistics.record.products))

    def check(self, statistics: Statistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        assert isinstance(statistics, DummyProducts)
        expect(len(statistics.levels) == self.n_categorical <= len(self.columns), "columns")
        expect(statistics.record.pooled == (self.pooling == 1), "settings and statistics")
        amount = 0 if self.shrinkage == "auto" else self.shrinkage
        expect(0 <= self.pooling <= 1 and 0 <= amount <= 1, "settings")

    def _width(self, table: Table) -> int:
        framed = self.categorical if isinstance(table, FrameTable) else ()
        return len(self.columns) + sum(len(table.column(name).coded[0]) for name in framed)

    def _enforce_size(self, width: int, matrices: int) -> None:
        what = "Columns in a covariance, counting a dummy for each level"
        remedy = "Drop columns with many levels, or use naive Bayes."
        limits.enforce(width, limits.COVARIANCE_COLUMNS, what, remedy)
        limits.enforce_record(matrices * width**2)


@dataclass(frozen=True)
class Design:
    """The numbers, then a dummy for each level but the first of each categorical column."""

    numeric: Names
    categorical: Names
    levels: tuple[tuple[Level, ...], ...]

    @cached_property
    def names(self) -> Sequence[Name]:
        pairs = zip(self.categorical, self.levels, strict=True)
        dummies = [f"{name}={level}" for name, levels in pairs for level in levels[1:]]
        return [*self.numeric, *dummies] if dummies else self.numeric

    @cached_property
    def sources(self) -> Integers:
        """Which of the block's columns each design column comes from."""
        sizes = [1] * len(self.numeric) + [len(levels[1:]) for levels in self.levels]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def lookup(self) -> LevelLookup:
        return LevelLookup(self.levels)

    @cached_property
    def _not_baselines(self) -> Integers:
        later = [place > 0 for levels in self.levels for place in range(len(levels))]
        return np.flatnonzero([True] * len(self.numeric) + later)

    def matrix(self, batch: Table) -> Floats:
        numbers = batch.numbers(self.numeric)
        if not self.categorical:
            return numbers
        full = with_dummies(numbers, batch.coded(self.categorical), self.lookup)
        return full.take(self._not_baselines, axis=1)

    def unseen(self, batch: Table) -> Mapping[Name, int]:
        coded = batch.coded(self.categorical)
        counts = ((self.lookup.rows(coded) < 0) & (coded.codes >= 0)).sum(axis=0)
        return {name: int(n) for name, n in zip(self.categorical, counts, strict=True) if n}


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
        return max(256, min(table.batch_rows(), _BATCH_CELLS // max(1, len(self.centre))))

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
            chances = np.maximum(np.vstack([1 - shares.sum(axis=0), shares]), 0)
            chosen = draw_by_class(chances, labels, random)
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
