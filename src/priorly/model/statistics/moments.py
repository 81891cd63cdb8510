"""Means and centred squares, column by column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import narrow
from priorly._runtime.kernels.gaussian import add_moments
from priorly._runtime.stored import expect_array
from priorly.model.statistics.base import Statistics, ratio, widen

# Below this fraction of the raw squares, the centred squares have lost too many digits.
_CANCELLATION = 1e-6


@dataclass(frozen=True)
class Moments(Statistics, tag="moments"):
    """Arrays of (classes, columns), counting only the cells that are present.

    A mean is `origin + offset`, where the origin is one of the values. That keeps timestamps
    exact, and makes `squares` exactly 0 when, and only when, the values are all equal.
    """

    weight: Floats
    origin: Floats
    offset: Floats
    squares: Floats

    @classmethod
    def of(cls, X: Floats, labels: Integers, weights: Floats, n_classes: int) -> "Moments":
        """Summarise rows. Overflow leaves non-finite numbers for the caller to report."""
        origin = np.full((n_classes, X.shape[1]), np.nan)
        with np.errstate(all="ignore"):
            for _ in range(2):
                weight, sums, raw = np.zeros((3, *origin.shape))
                scratch = np.zeros(n_classes), np.ones(n_classes, bool)
                add_moments(X, labels, weights, origin, weight, sums, raw, *scratch, narrow(X))
                offset = ratio(sums, weight)
                squares = raw - sums * offset
                if not (squares < _CANCELLATION * raw).any():
                    break
                origin = origin + offset  # the first value was a lightly weighted outlier
        return cls(weight, np.where(weight > 0, origin, 0), offset, np.maximum(squares, 0))

    def merge(self, other: Self) -> "Moments":
        """Chan, Golub and LeVeque's (1979) update, about the heavier side's origin."""
        weight = self.weight + other.weight
        fraction = ratio(other.weight, weight)
        apart = (other.origin - self.origin) + (other.offset - self.offset)
        other_leads = fraction > 0.5
        return Moments(
            weight,
            np.where(other_leads, other.origin, self.origin),
            np.where(
                other_leads,
                other.offset - apart * ratio(self.weight, weight),
                self.offset + apart * fraction,
            ),
            self.squares + other.squares + self.weight * fraction * apart * apart,
        )

    def with_classes(self, positions: Integers, n_classes: int) -> "Moments":
        return Moments(*(widen(a, positions, n_classes) for a in self.field_values().values()))

    def take_columns(self, columns: Integers) -> "Moments":
        return Moments(*(a.take(columns, axis=1) for a in self.field_values().values()))

    def check(self, n_classes: int, n_columns: int) -> None:
        for name, array in self.field_values().items():
            expect_array(array, (n_classes, n_columns), signed=name in ("origin", "offset"))

    def distance_from(self, other: "Moments") -> Floats:
        """These means less the other's."""
        return (self.origin - other.origin) + (self.offset - other.offset)

    @cached_property
    def overall(self) -> "Moments":
        """All classes as one. Leading axes, as leave-one-out adds, are kept."""
        heaviest = self.weight.argmax(axis=-2)[..., None, :]
        origin = np.take_along_axis(self.origin, heaviest, axis=-2)
        means = (self.origin - origin) + self.offset
        weight = self.weight.sum(axis=-2, keepdims=True)
        offset = ratio((self.weight * means).sum(axis=-2, keepdims=True), weight)
        squares = self.squares + self.weight * (means - offset) * (means - offset)
        return Moments(weight, origin, offset, squares.sum(axis=-2, keepdims=True))

    @cached_property
    def total_variance(self) -> Floats:
        return ratio(self.overall.squares, self.overall.weight)

    @cached_property
    def pooled_variance(self) -> Floats:
        """The variance inside classes; if that is 0, the total variance over the row count."""
        rows = self.overall.weight
        within = ratio(self.squares.sum(axis=-2, keepdims=True), rows)
        return np.where(within > 0, within, self.total_variance / np.maximum(rows, 1))

    @cached_property
    def filled(self) -> "Moments":
        """With the overall mean where a class has no value."""
        seen = self.weight > 0
        if seen.all():
            return self
        origin = np.where(seen, self.origin, self.overall.origin)
        offset = np.where(seen, self.offset, self.overall.offset)
        return Moments(self.weight, origin, offset, self.squares)
