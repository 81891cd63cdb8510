"""Independent Gaussian columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section, cell_text
from priorly.data.schema import Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.table import LARGEST, refuse_huge, refuse_overflow
from priorly.errors import listing
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section
from priorly.model.forms.quadratic import DiagonalGaussian
from priorly.model.statistics.base import ratio
from priorly.model.statistics.moments import Moments


@dataclass(frozen=True)
class GaussianFamily(Family[Moments], tag="gaussian-family"):
    unbiased: bool = False
    # The fraction of each column's total variance that is added to its class variances.
    smoothing: float = 0.0

    record = Moments

    def summarise(self, batch: Table, labels: Labels) -> Moments:
        return checked_moments(batch.numbers(self.columns), labels, self.columns)

    def estimate(self, statistics: Moments, classes: Classes) -> "Gaussians":
        variance, borrows = self.variances(statistics)
        notices = variance_notices(statistics, self.columns, classes)
        borrows &= statistics.squares.any(axis=0)
        if borrows.any():
            notices += (
                f"Columns {named(self.columns, borrows.any(axis=0))} do not vary in classes "
                f"{listing(classes.labels[borrows.any(axis=1)].tolist())}, which borrow one "
                "degree of freedom from the pooled variance.",
            )
        filled = statistics.filled
        empty = statistics.weight.sum(axis=0) == 0
        form = DiagonalGaussian(self.columns, filled.origin, filled.offset, variance)
        return Gaussians(form, empty, notices=notices)

    def variances(self, moments: Moments) -> tuple[Floats, Flags]:
        """Class variances (0 for a constant column), and which borrow from the pooled one."""
        degrees = np.maximum(moments.weight - self.unbiased, 0)
        regular = (moments.squares > 0) & (degrees > 0)
        variance = ratio(moments.squares, degrees)
        if not regular.all():
            borrowed = (moments.squares + moments.pooled_variance) / np.maximum(moments.weight, 1)
            fallback = np.where(moments.weight > 0, borrowed, moments.total_variance)
            variance = np.where(regular, variance, fallback)
        if self.smoothing:
            variance = variance + self.smoothing * moments.total_variance
        return variance, ~regular & (moments.weight > 0)


@dataclass(frozen=True)
class Gaussians(Likelihood[DiagonalGaussian]):
    # The columns that had no value in training.
    empty: Flags

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        draws = random.standard_normal((len(labels), len(self.columns)))
        draws *= np.sqrt(self.form.variance)[labels]
        draws += (self.form.origin + self.form.offset)[labels]
        draws[:, self.empty] = np.nan
        return draws

    def sections(self, labels: Array) -> Sequence[Section]:
        return [gaussian_section(self.form, labels)]


def gaussian_section(form: DiagonalGaussian, labels: Array) -> Section:
    shown = slice(0, 41)
    means, deviations = (form.origin + form.offset).T[shown], np.sqrt(form.variance.T[shown])
    describe = np.frompyfunc(lambda mean, sd: f"{cell_text(mean)} ± {cell_text(sd)}", 2, 1)
    title = "Gaussian columns: mean ± standard deviation"
    return by_class_section(title, "column", form.columns, describe(means, deviations), labels)


def checked_moments(X: Floats, labels: Labels, columns: Names) -> Moments:
    """The moments of a block, or an error naming a column that overflows."""
    moments = Moments.of(X, labels.codes, labels.kernel_weights, len(labels.classes))
    if not moments.squares.max(initial=0) < np.inf:
        refuse_overflow(X, columns, np.nan_to_num(moments.squares, nan=np.inf).max(axis=0))
    if np.abs(moments.origin).max(initial=0) > LARGEST:
        refuse_huge(X, columns)
    return moments


def variance_notices(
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
            "disguise. Each is given its total variance over the row count as its variance.",
        ),
        (lacking, "Some classes have no value in {} and take the overall mean and variance."),
    ]
    return tuple(text.format(named(columns, found)) for found, text in findings if found.any())


def named(columns: Sequence[object], chosen: Any) -> str:
    return listing(compress(columns, chosen))
