"""Standardised numbers with missing cells imputed, and dummies: what Gaussian terms read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, UNKNOWN
from priorly._runtime.kernels.missing import Scratch, impute
from priorly._runtime.kernels.mixtures import standardise
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly.data.tables import Table
from priorly.model.features.grid import Grid


class Points(NamedTuple):
    """A standardised batch. Rows are the last axis of each array."""

    # The numbers, then the dummies.
    variables: Floats
    # The same, with the numbers replaced by their principal components if there are `axes`.
    coordinates: Floats
    present: Flags


@dataclass(frozen=True, eq=False)
class Standardiser(Stored, tag="standardiser", shared=True):
    """Variable v is (x - origin) * scale + `tables[v, code]`, clipped to ±`limit`.

    x and code belong to the grid's feature `sources[v]`, and `lines[v]` is (origin, scale). The
    first `n_numbers` variables are numbers and the rest dummies. With a `precision`, a missing
    number is imputed by its regression on the others; without, by 0. With `axes` (numbers,
    components), the numbers are projected on them, which leaves each a `leftover` variance.
    """

    grid: Grid
    sources: Integers
    lines: Floats
    tables: Floats
    n_numbers: int
    limit: float
    precision: Floats | None = None
    axes: Floats | None = None
    leftover: Floats | None = None

    @property
    def n_axes(self) -> int:
        """The coordinates that stand for the numbers."""
        return self.n_numbers if self.axes is None else self.axes.shape[1]

    @property
    def n_coordinates(self) -> int:
        return self.n_axes + len(self.sources) - self.n_numbers

    def points(self, batch: Table) -> Points:
        return batch.derived((Standardiser.points, self), lambda: self.read(batch))

    def numeric_rows(self, batch: Table) -> Floats:
        """The first `n_axes` coordinates, as (rows, axes)."""

        def transposed() -> Floats:
            return np.ascontiguousarray(self.points(batch).coordinates[: self.n_axes].T)

        return batch.derived((Standardiser.numeric_rows, self), transposed)

    def lifted(self, coordinates: Floats) -> Floats:
        """From coordinates (the last axis) back to variables."""
        if self.axes is None:
            return coordinates
        numbers = coordinates[..., : self.n_axes] @ self.axes.T
        return np.concatenate([numbers, coordinates[..., self.n_axes :]], axis=-1)

    def lifted_covariance(self, covariance: Floats) -> Floats:
        """From a covariance of the first coordinates to one of the variables."""
        if self.leftover is None:
            return covariance
        lifted = self.lifted(self.lifted(covariance).T)
        lifted[np.diag_indices(self.n_numbers)] += self.leftover
        return lifted

    def by_column(self, parts: Floats) -> Floats:
        """From (classes, rows, the first variables) to (rows, classes, columns)."""
        totals = np.zeros((self.grid.n_features, *parts.shape[:2]))
        for feature, part in zip(self.sources.tolist(), parts.transpose(2, 0, 1), strict=False):
            totals[feature] += part
        return self.grid.by_column(totals.transpose(2, 0, 1))

    def check(self) -> None:
        self.grid.check()
        count, numbers = len(self.sources), self.n_numbers
        expect_positions(self.sources, (count,), self.grid.n_features)
        expect_array(self.lines, (count, 2), signed=True)
        expect(0 <= numbers <= count and self.tables.shape == (count, CODES), "array shapes")
        expect_array(self.tables[:, :BINS], (count, BINS), signed=True)
        expect_array(self.tables[numbers:], (count - numbers, CODES), signed=True)
        reads_numbers = (self.lines[:, 1] > 0) | (np.arange(count) < numbers)
        expect((self.sources[reads_numbers] < len(self.grid.numbers)).all(), "columns")
        expect(self.limit > 0, "settings")
        if self.precision is not None:
            expect_array(self.precision, (numbers, numbers), signed=True)
        if self.axes is not None:
            expect_array(self.axes, (numbers, self.axes.shape[-1]), signed=True)
            expect_array(self.leftover, (numbers,))

    def read(self, batch: Table) -> Points:
        """As `points`, but not kept with the batch."""
        X, codes = self.grid.values(batch), self.grid.codes(batch)
        variables = np.empty((len(self.sources), batch.n_rows))
        standardise(X, codes, self.sources, self.lines, self.tables, float(self.limit), variables)
        numbers, dummies = np.split(variables, [self.n_numbers])
        present = codes[self.sources] < UNKNOWN
        present[: self.n_numbers] = ~np.isnan(numbers)
        if not present.all():
            np.nan_to_num(numbers, copy=False)
            if self.precision is not None:
                impute(numbers, present[: self.n_numbers], self.precision, Scratch.of(len(numbers)))
        if self.axes is None:
            return Points(variables, variables, present)
        return Points(variables, np.vstack([self.axes.T @ numbers, dummies]), present)
