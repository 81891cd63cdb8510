"""Every look-up of a model as plain tables over bins and levels, to be shown or exported."""

from collections.abc import Iterable, Iterator
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES
from priorly.model.features.codings import Bins, Coding, Combinations, Levels, Nearest
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import BinIndex, CodeIndex, Index, LevelIndex, PairIndex
from priorly.model.features.keys import KeyIndex, NearestIndex
from priorly.model.forms.lookup import Lookup


class Axis(NamedTuple):
    """`lines[position]` is the line of a table that a cell selects."""

    coding: Coding
    lines: Integers


class ScoreTable(NamedTuple):
    """`scores` has one dimension for each axis, and then one for the classes."""

    axes: tuple[Axis, ...]
    scores: Floats


def score_tables(lookups: Iterable[Lookup]) -> list[ScoreTable]:
    """The tables whose entries add up to the scores. Those of one coding are added into one."""
    singles: dict[Coding, Floats] = {}
    joint = []
    for lookup in lookups:
        for table in _tables(lookup.index, lookup.table):
            if len(table.axes) > 1:
                joint.append(table)
                continue
            coding, lines = table.axes[0]
            singles[coding] = singles.get(coding, 0) + table.scores[lines]
    return [*(_single_table(coding, scores) for coding, scores in singles.items()), *joint]


def grid_axes(grid: Grid) -> list[Axis]:
    """For each of a grid's features, the axis whose lines are its codes."""
    codings: list[Coding] = [
        Bins(feature, tuple(edges[edges < np.inf].tolist()))
        for feature, edges in zip(grid.features, grid.edges, strict=False)
    ]
    codings += map(Levels, grid.categories, grid.levels)
    return [
        Axis(coding, np.append(np.arange(coding.missing), missing_code))
        for coding, missing_code in zip(codings, grid.missing_codes, strict=True)
    ]


def _single_table(coding: Coding, scores: Floats) -> ScoreTable:
    return ScoreTable((Axis(coding, np.arange(len(scores))),), scores)


@singledispatch
def _tables(index: Index, table: Floats) -> Iterator[ScoreTable]:
    raise NotImplementedError(f"no tables are registered for {type(index).__name__}")


@_tables.register
def _level_tables(index: LevelIndex, table: Floats) -> Iterator[ScoreTable]:
    for name, levels, scores in zip(index.names, index.levels, _split(index, table), strict=True):
        yield _single_table(Levels(name, levels), scores)


@_tables.register
def _bin_tables(index: BinIndex, table: Floats) -> Iterator[ScoreTable]:
    parts = zip(index.names, index.edges, index.lookup.indexes, _split(index, table), strict=True)
    for name, edges, known_bins, scores in parts:
        bins = Bins(name, tuple(edges[1:-1].tolist()))
        lines = np.array([*known_bins.find(range(bins.missing)), -1])
        yield _single_table(bins, scores[lines])


@_tables.register
def _code_tables(index: CodeIndex, table: Floats) -> Iterator[ScoreTable]:
    axes = grid_axes(index.grid)
    stacked = table.reshape(-1, CODES, table.shape[1])
    for (feature,), scores in zip(index.features, stacked, strict=True):
        yield ScoreTable((axes[feature],), scores)


@_tables.register
def _pair_tables(index: PairIndex, table: Floats) -> Iterator[ScoreTable]:
    axes = [
        Axis(coding, groups[codes].astype(np.int64))
        for (coding, codes), groups in zip(grid_axes(index.grid), index.groups, strict=True)
    ]
    squares = table.reshape(-1, index.side, index.side, table.shape[1])
    for (first, second), scores in zip(index.features, squares, strict=True):
        yield ScoreTable((axes[first], axes[second]), scores)


@_tables.register
def _key_table(index: KeyIndex, table: Floats) -> Iterator[ScoreTable]:
    levels = [*(tuple(values.tolist()) for values in index.values), *index.levels]
    yield _single_table(
        Combinations(tuple(map(Levels, index.columns, levels)), index.keys - 1), table
    )


@_tables.register
def _nearest_table(index: NearestIndex, table: Floats) -> Iterator[ScoreTable]:
    yield _single_table(Nearest(index), table)


def _split(index: LevelIndex, table: Floats) -> Iterator[Floats]:
    """Each column's part of the stack, with a last line of zeros for a missing cell."""
    ends = np.cumsum([len(levels) for levels in index.levels])
    for part in np.split(table, ends[:-1]):
        yield np.vstack([part, np.zeros(table.shape[1])])
