"""Column totals, for bits and counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.proportions import fill_remainders
from priorly._runtime.stored import expect_array
from priorly.model.statistics.base import Statistics, widen
from priorly.model.statistics.subtraction import counts_without


@dataclass(frozen=True)
class Totals(Statistics, tag="totals"):
    """Weighted `sums` (columns, classes) and the weight of missing cells, if there are any."""

    sums: Floats
    absent: Floats | None = None

    def merge(self, other: Self) -> "Totals":
        if self.absent is None or other.absent is None:
            absent = other.absent if self.absent is None else self.absent
        else:
            absent = self.absent + other.absent
        return Totals(self.sums + other.sums, absent)

    def without(self, other: Self, kept: Integers) -> "Totals":
        sums = counts_without(self.sums, other.sums, kept)
        if self.absent is None and other.absent is None:
            return Totals(sums)
        own, theirs = (
            np.zeros(self.sums.shape) if absent is None else absent
            for absent in (self.absent, other.absent)
        )
        absent = counts_without(own, theirs, kept)
        return Totals(sums, absent if absent.any() else None)

    def with_classes(self, positions: Integers, n_classes: int) -> "Totals":
        absent = None if self.absent is None else widen(self.absent, positions, n_classes, axis=1)
        return Totals(widen(self.sums, positions, n_classes, axis=1), absent)

    def check(self, n_classes: int, n_columns: int) -> None:
        expect_array(self.sums, (n_columns, n_classes))
        if self.absent is not None:
            expect_array(self.absent, (n_columns, n_classes))

    def present(self, class_weights: Floats) -> Floats:
        """The weight of the cells that are there, as (columns or 1, classes)."""
        weights = class_weights[None]
        return weights if self.absent is None else remainders(weights, self.absent)

    def zeros(self, class_weights: Floats) -> Floats:
        """For bits, the weight of the cells that are 0."""
        return remainders(self.present(class_weights), self.sums)


def remainders(totals: Floats, parts: Floats) -> Floats:
    """`totals - parts`, where rounding error becomes 0."""
    left = np.empty(parts.shape)
    fill_remainders(totals, parts, left)
    return left
