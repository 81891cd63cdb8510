"""The rows that boosting learns from: the planning sample, and many of those beyond it."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Integers
from priorly._runtime.threads import parallel_map, spans
from priorly.autobayes.planning import PlanningSample, deal_units, thin
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.levels import number_rows
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import LevelIndex

_MEMBERS, _PILOT_MEMBERS = 6, 4
# Beyond this many rows two members are enough, and each learns from half of the most.
_MANY_ROWS, _MOST_ROWS = 200_000, 1_000_000
_MOST_CODES, _MOST_PROBABILITIES = 50_000_000, 8_000_000
# Below this the other terms do as well, and small jobs stay free of compiling.
_FEWEST_CELLS, _FEWEST_ROWS = 4000, 200
_MOST_CLASSES = 64
_BATCH_ROWS = 16_384
# More rows than this with the same codes are a common kind of row, not copies of one.
_MOST_COPIES = 50


class Subsample(NamedTuple):
    """The rows that one member of a bag learns from, and the held-out rows that it scores."""

    learnt: Integers
    places: Integers


class BoostingRows(NamedTuple):
    """The sample's rows come first. Weights are in independent rows."""

    grid: Grid
    codes: Integers
    labels: Labels
    held_out: Integers
    subsamples: list[Subsample]


def is_worth_boosting(sample: PlanningSample) -> bool:
    n_judged, width = len(sample.held_out.rows), len(sample.grid.varied)
    return bool(
        width > 0
        and n_judged >= _FEWEST_ROWS
        and n_judged * (width + sample.n_classes) > _FEWEST_CELLS
        and np.count_nonzero(sample.held_out.labels.class_weights) > 1
        and sample.units.max() >= _MEMBERS
        and sample.n_classes <= _MOST_CLASSES
    )


def boosting_rows(sample: PlanningSample, grid: Grid) -> BoostingRows:
    """No member scores a held-out row if it has learnt from any row of the same unit."""
    codes, units, held_out = grid.codes(sample.table), sample.units, sample.held_out.rows
    classes, weights = sample.labels.codes, sample.labels.row_weights
    if further := _further_rows(sample, grid):
        codes = np.hstack([codes, *_codes_by_batch(grid, further.table)])
        units = np.concatenate([units, _units_of(further.table, codes, sample)])
        classes = np.concatenate([classes, further.labels.codes])
        weights = np.concatenate([weights, further.labels.row_weights])
    labels = Labels(sample.labels.classes, classes, weights / sample.row_weight)

    # The last entry serves the rows of no unit.
    is_judged = np.zeros(sample.units.max() + 2, bool)
    is_judged[units[held_out]] = True
    if len(units) > _MANY_ROWS and is_judged[units].mean() < 1 / _MEMBERS:
        subsamples = _two_subsamples(~is_judged[units], len(held_out), sample.random)
    else:
        folds = np.append(deal_units(sample.units, sample.labels, _MEMBERS), -1)[units]
        subsamples = _all_but_each_fold(folds, held_out)
    return BoostingRows(grid, codes, labels, held_out, subsamples)


def pilot_rows(sample: PlanningSample, most: int) -> BoostingRows:
    """The first held-out rows alone, for a quick bag of few members."""
    rows = sample.held_out.rows[:most]
    labels, every = sample.labels.rows(rows), np.arange(len(rows))
    labels = Labels(labels.classes, labels.codes, labels.row_weights / sample.row_weight)
    units = number_rows(sample.units[rows])[1]
    subsamples = _all_but_each_fold(deal_units(units, labels, _PILOT_MEMBERS)[units], every)
    return BoostingRows(sample.grid, sample.codes.take(rows, axis=1), labels, every, subsamples)


def _all_but_each_fold(folds: Integers, held_out: Integers) -> list[Subsample]:
    return [
        Subsample(np.flatnonzero(folds != fold), np.flatnonzero(folds[held_out] == fold))
        for fold in range(folds.max() + 1)
    ]


def _two_subsamples(
    is_free: Flags, n_held_out: int, random: np.random.Generator
) -> list[Subsample]:
    """Both score all the held-out rows. They overlap no more than they must."""
    lots, fraction = random.random(len(is_free)), _MOST_ROWS / 2 / len(is_free)
    chosen = lots < fraction, lots >= 1 - fraction
    return [Subsample(np.flatnonzero(is_free & own), np.arange(n_held_out)) for own in chosen]


def _further_rows(sample: PlanningSample, grid: Grid) -> Examples | None:
    """None where the rows are in groups that only a search among all of them could tell."""
    if not len(sample.undrawn) or (sample.grouping.description and sample.unit_column is None):
        return None
    most = min(_MOST_ROWS, _MOST_CODES // grid.n_features, _MOST_PROBABILITIES // sample.n_classes)
    room = most - (sample.source.table.n_rows - len(sample.undrawn))
    if room <= 0:
        return None
    labels = sample.source.labels.rows(sample.undrawn)
    return sample.source.rows(sample.undrawn[thin(labels, room, sample.random)])


def _codes_by_batch(grid: Grid, table: Table) -> list[Integers]:
    batches = spans(table.n_rows, _BATCH_ROWS)
    return list(parallel_map(lambda rows: grid.codes(table.rows(rows)), batches))


def _units_of(further: Table, codes: Integers, sample: PlanningSample) -> Integers:
    """The sample's unit to which each further row belongs, or -1.

    That is the unit with its key or its time, or else of a row with all the same codes.
    """
    n_sampled, column = sample.table.n_rows, sample.unit_column
    firsts, patterns = number_rows(codes.T)
    firsts[np.bincount(patterns) > _MOST_COPIES] = n_sampled
    units = np.append(sample.units, -1)[np.minimum(firsts[patterns[n_sampled:]], n_sampled)]
    if column is None:
        return units
    unit_of_rank = np.full(len(column.values) + 1, -1)
    unit_of_rank[column.ranks] = sample.units
    unit_of_rank[-1] = -1
    if column.kind == "category":
        [ranks] = LevelIndex((column.name,), (tuple(column.values),)).cells(further)
    else:
        cells = further.numbers((column.name,))[:, 0]
        ranks = np.where(np.isnan(cells), -1, np.searchsorted(column.values[:-1], cells))
    return np.where(ranks < 0, units, unit_of_rank[ranks])
