"""The least and greatest value of each numeric column, to notice values far outside them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.layout import count_outside
from priorly._runtime.stored import Stored, expect
from priorly.data.schema import Name, Names, Schema
from priorly.data.tables import Table


@dataclass(frozen=True)
class Ranges(Stored, tag="ranges"):
    """NaN stands for a column without values, and an infinite end for one that is not known."""

    columns: Names
    low: Floats
    high: Floats

    @classmethod
    def of(cls, table: Table, schema: Schema) -> Self | None:
        columns = schema.measured
        if not columns:
            return None
        values = table.by_column(columns)
        low, high = (end.reduce(values, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
        return cls(columns, low, high)

    def merge(self, other: "Ranges") -> "Ranges":
        if other.columns != self.columns:
            shared = tuple(filter(set(other.columns).__contains__, self.columns))
            return self._take(shared).merge(other._take(shared))
        return Ranges(self.columns, np.fmin(self.low, other.low), np.fmax(self.high, other.high))

    def without(self, other: "Ranges") -> "Ranges":
        """For the rows that are not `other`'s. An end that those reached is no longer known."""
        other = other._take(self.columns)
        low = np.where(other.low <= self.low, -np.inf, self.low)
        return Ranges(self.columns, low, np.where(other.high >= self.high, np.inf, self.high))

    def count_far_outside(self, batch: Table) -> dict[Name, int]:
        """By column, the cells that lie outside its range by more than that range's width."""
        counts = np.zeros(len(self.columns), np.int64)
        if not count_outside(batch.by_column(self.columns), *self._bounds, counts):
            return {}
        return {self.columns[j]: int(counts[j]) for j in np.flatnonzero(counts)}

    def describe(self, name: Name) -> str:
        j = list(self.columns).index(name)
        return f"{name!r} (trained on {self.low[j]:,.10g} to {self.high[j]:,.10g})"

    def check(self, schema: Schema) -> None:
        expect(set(self.columns) <= set(schema.used), "columns")
        for ends in self.low, self.high:
            expect(ends.shape == (len(self.columns),) and ends.dtype == np.float64, "array shapes")

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        # A constant column is no evidence, so any value will do.
        width = np.where(self.high > self.low, self.high - self.low, np.inf)
        return self.low - width, self.high + width

    def _take(self, columns: Names) -> "Ranges":
        places = {name: place for place, name in enumerate(self.columns)}
        chosen = [places[name] for name in columns]
        return Ranges(columns, self.low[chosen], self.high[chosen])
