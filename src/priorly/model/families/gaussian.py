"""Independent Gaussian columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.compiling import narrow
from priorly._runtime.display import Section, cell_text
from priorly._runtime.kernels.gaussian import score_diagonal
from priorly.data.schema import Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.table import LARGEST, refuse_huge, refuse_overflow
from priorly.errors import listing
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section
from priorly.model.statistics.base import ratio
from priorly.model.statistics.moments import Moments


@dataclass(frozen=True)
class GaussianFamily(Family):
    unbiased: bool = False
    # The share of each column's total variance that is added to its class variances.
    smoothing: float = 0.0

    record = Moments

    def summarise(self, batch: Table, labels: Labels) -> Moments:
        return checked_moments(batch.numbers(self.columns), labels, self.columns)

    def estimate(self, statistics: Moments, classes: Classes) -> "DiagonalGaussian":
        variance, borrows = self.variances(statistics)
        notices = spread_notices(statistics, self.columns, classes)
        borrows &= statistics.squares.any(axis=0)
        if borrows.any():
            notices += (
                f"Columns {named(self.columns, borrows.any(axis=0))} have no spread in classes "
                f"{listing(classes.labels[borrows.any(axis=1)].tolist())}, which borrow one "
                "degree of freedom from the pooled spread.",
            )
        filled = statistics.filled
        empty = statistics.weight.sum(axis=0) == 0
        return DiagonalGaussian(
            self.columns, filled.origin, filled.offset, variance, notices, empty
        )

    def variances(self, moments: Moments) -> tuple[Floats, Flags]:
        """Class variances (0 for a constant column), and which borrow from the pooled one."""
        freedom = np.maximum(moments.weight - self.unbiased, 0)
        regular = (moments.squares > 0) & (freedom > 0)
        variance = ratio(moments.squares, freedom)
        if not regular.all():
            borrowed = (moments.squares + moments.pooled_variance) / np.maximum(moments.weight, 1)
            fallback = np.where(moments.weight > 0, borrowed, moments.total_variance)
            variance = np.where(regular, variance, fallback)
        if self.smoothing:
            variance = variance + self.smoothing * moments.total_variance
        return variance, ~regular & (moments.weight > 0)


@dataclass(frozen=True)
class DiagonalGaussian(Likelihood):
    """Arrays of (classes, columns). A column of variance 0 is constant and says nothing."""

    columns: Names
    origin: Floats
    offset: Floats
    variance: Floats
    notices: tuple[str, ...] = ()
    # The columns that had no value in training.
    empty: Flags | None = None

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        varies = self.variance > 0
        variance = np.where(varies, self.variance, 1)
        scale = varies / np.sqrt(2 * variance)
        log_norm = -0.5 * varies * np.log(2 * np.pi * variance)
        return self.origin, scale, self.offset * scale, log_norm, log_norm.sum(axis=-1)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        X = batch.numbers(self.columns)
        if not score_diagonal(X, *self._terms, scores, narrow(X)):
            with np.errstate(all="ignore"):
                sizes = np.nanmax(np.abs(X - self.origin[0]) * self._terms[1].max(axis=0), axis=0)
            refuse_overflow(X, self.columns, sizes)

    def contributions(self, batch: Table) -> Floats:
        return self.log_densities(batch.numbers(self.columns))

    def log_densities(self, X: Floats) -> Floats:
        origin, scale, shift, log_norm, _ = self._terms
        z = (X[:, None, :] - origin) * scale - shift
        return np.where(np.isnan(z), 0, log_norm - z * z)

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        draws = random.standard_normal((len(labels), len(self.columns)))
        draws *= np.sqrt(self.variance)[labels]
        draws += (self.origin + self.offset)[labels]
        if self.empty is not None:
            draws[:, self.empty] = np.nan
        return draws

    def sections(self, labels: Array) -> Sequence[Section]:
        shown = slice(0, 41)
        means, spreads = (self.origin + self.offset).T[shown], np.sqrt(self.variance.T[shown])
        describe = np.frompyfunc(lambda mean, sd: f"{cell_text(mean)} ± {cell_text(sd)}", 2, 1)
        title = "Gaussian columns: mean ± standard deviation"
        return [by_class_section(title, "column", self.columns, describe(means, spreads), labels)]


def checked_moments(X: Floats, labels: Labels, columns: Names) -> Moments:
    """The moments of a block, or an error naming a column that overflows."""
    moments = Moments.of(X, labels.codes, labels.kernel_weights, len(labels.classes))
    if not moments.squares.max(initial=0) < np.inf:
        refuse_overflow(X, columns, np.nan_to_num(moments.squares, nan=np.inf).max(axis=0))
    if np.abs(moments.origin).max(initial=0) > LARGEST:
        refuse_huge(X, columns)
    return moments


def spread_notices(
    moments: Moments, columns: Sequence[object], classes: Classes
) -> tuple[str, ...]:
    """Notices of columns that are constant, separate the classes, or are missing in a class."""
    if (moments.squares > 0).all():
        return ()
    constant = moments.total_variance[0] == 0
    separating = ~constant & ~moments.squares.any(axis=0)
    lacking = ~constant & (moments.weight[classes.weights > 0] == 0).any(axis=0)
    findings = [
        (constant, "Left out as constant or empty: {}."),
        (
            separating,
            "Columns {} vary between classes but not inside any: they may be the label in "
            "disguise. Each is given its total variance over the row count as its spread.",
        ),
        (lacking, "Some classes have no value in {} and take the overall mean and variance."),
    ]
    return tuple(text.format(named(columns, found)) for found, text in findings if found.any())


def named(columns: Sequence[object], chosen: Any) -> str:
    return listing(compress(columns, chosen))
