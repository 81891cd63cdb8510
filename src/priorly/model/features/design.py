"""Dummy coding: numbers and levels as the one matrix that linear models read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Table
from priorly.data.tables.levels import LevelLookup, sort_key
from priorly.model.statistics.dummy_products import with_dummies

Levels: TypeAlias = tuple[tuple[Level, ...], ...]
# A baseline that no cell has.
_NO_LEVEL = "\0"


def sorted_levels(levels: Levels) -> Levels:
    """The first level in sorted order is then the baseline, as in R."""
    return tuple(tuple(sorted(column, key=sort_key)) for column in levels)


def without_baseline(levels: tuple[Level, ...]) -> tuple[Level, ...]:
    """A column's levels, such that every one of them gets a dummy."""
    return (_NO_LEVEL, *levels)


@dataclass(frozen=True)
class Design:
    """The numbers, then a dummy for each level but the first of each categorical column."""

    numeric: Names
    categorical: Names
    levels: Levels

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

    def dummy_places(self, batch: Table) -> Integers:
        """For each categorical cell, the position of its 1 among the dummies, or -1 for none."""
        n_numbers, n_levels = len(self.numeric), sum(map(len, self.levels))
        coded_levels = self._not_baselines[n_numbers:] - n_numbers
        places = np.full(n_levels + 1, -1)  # the last serves missing cells and unseen levels
        places[coded_levels] = np.arange(len(coded_levels))
        return places[self.lookup.rows(batch.coded(self.categorical))]

    def unseen(self, batch: Table) -> Mapping[Name, int]:
        coded = batch.coded(self.categorical)
        counts = ((self.lookup.rows(coded) < 0) & (coded.codes >= 0)).sum(axis=0)
        return {name: int(n) for name, n in zip(self.categorical, counts, strict=True) if n}
