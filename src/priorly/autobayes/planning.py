"""The bounded sample of rows on which the structure and the weights are chosen.

Identical rows are collapsed into weights, and rows, columns and levels are then put in an order
that depends on their content alone. So repeating a row equals weighting it, and neither units nor
the order of the input changes a random choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.binning import choose_grid
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.families.base import Classes
from priorly.model.features.grid import Grid
from priorly.training.groups.copies import DistinctRows, distinct_rows
from priorly.training.ranks import in_canonical_order, rank_columns, shuffled

_MOST_ROWS, _FEWEST_ROWS = 100_000, 2_000
_MOST_CELLS, _MOST_CHARACTERS = 10_000_000, 20_000_000
# Thinning leaves a rare class this many rows, if there is room.
_ROWS_OF_RARE_CLASS = 200
_MOST_HELD_OUT_ROWS = 20_000
# Held-out scores kept at once, as candidates times classes times rows.
_MOST_SCORES = 12_000_000
_FOLDS, _FOLDS_FOR_MANY_ROWS = 10, 5

Result = TypeVar("Result")


class HeldOutRows(NamedTuple):
    """Positions in the sample of the rows on which terms are weighed."""

    rows: Integers
    labels: Labels


class Fold(NamedTuple):
    """Some of the sample's `rows`. Those of them that are judged stand at `places` in `held_out`."""

    rows: Integers
    table: Table
    labels: Labels
    places: Integers
    held_out_table: Table


@dataclass(frozen=True)
class PlanningSample:
    """Rows in a shuffled order. Those of one unit (a group, or copies) share a fold."""

    grid: Grid
    table: Table
    labels: Labels
    texts: tuple[Name, ...]
    # Numbered from 0. Rows of different units are independent of each other.
    units: Integers
    # The weight of an independent row, in which all pseudo-counts and penalties are measured.
    row_weight: float
    random: np.random.Generator

    @property
    def n_classes(self) -> int:
        return len(self.labels.classes)

    @property
    def codes(self) -> Integers:
        return self.grid.codes(self.table)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.labels.classes, self.labels.class_weights)

    @property
    def most_single_columns(self) -> int:
        """How many columns get a weight of their own. With many classes, rows are worth more."""
        return int(np.clip(2000 // self.n_classes, 4, 96))

    @cached_property
    def folds(self) -> Integers:
        """Each row's fold. Units are dealt like cards, class by class."""
        _, firsts = np.unique(self.units, return_index=True)
        n_folds = _FOLDS if self.table.n_rows <= _MOST_HELD_OUT_ROWS else _FOLDS_FOR_MANY_ROWS
        fold_of = np.empty(len(firsts), np.int32)
        fold_of[np.lexsort((firsts, self.labels.codes[firsts]))] = np.arange(len(firsts)) % n_folds
        return fold_of[self.units]

    @cached_property
    def held_out(self) -> HeldOutRows:
        """Rows of a class that lies wholly in one fold cannot be judged."""
        singles = min(self.most_single_columns, len(self.grid.varied))
        candidates = 8 + 4 * len(self.texts) + 3 * singles // 2
        most = min(_MOST_HELD_OUT_ROWS, _MOST_SCORES // (candidates * self.n_classes))
        is_in_fold = np.zeros((self.n_classes, _FOLDS), bool)
        is_in_fold[self.labels.codes, self.folds] = True
        rows = np.flatnonzero(is_in_fold.sum(axis=1)[self.labels.codes] > 1)
        rows = rows[thin(self.labels.rows(rows), most, self.random)]
        return HeldOutRows(rows, self.labels.rows(rows))

    @cached_property
    def splits(self) -> list[Fold]:
        """The folds, or none if no row can be held out."""
        held_out, splits = self.held_out.rows, []
        for fold in range(self.folds.max() + 1 if len(held_out) else 0):
            rows = np.flatnonzero(self.folds == fold)
            places = np.flatnonzero(self.folds[held_out] == fold)
            table = self.table.rows(rows)
            judged = table if len(places) == len(rows) else self.table.rows(held_out[places])
            splits.append(Fold(rows, table, self.labels.rows(rows), places, judged))
        return splits


def once_for_each_sample(
    function: Callable[[PlanningSample], Result],
) -> Callable[[PlanningSample], Result]:
    """Keep a function's result with the sample, for the several terms that need it."""

    @wraps(function)
    def kept(sample: PlanningSample) -> Result:
        return sample.table.derived(function, lambda: function(sample))

    return kept


def draw_sample(examples: Examples, schema: Schema, random: np.random.Generator) -> PlanningSample:
    examples = examples.aligned(schema)
    most = _affordable_rows(examples.table, schema)
    if examples.table.n_rows > most:
        examples = examples.rows(thin(examples.labels, most, random))
    columns = rank_columns(examples.table, schema)
    distinct = distinct_rows([column.ranks for column in columns], examples.labels)
    labels = distinct.labels
    columns = in_canonical_order([column.rows(distinct.firsts) for column in columns], labels)
    order = shuffled([column.ranks for column in columns if np.ptp(column.ranks)], labels, random)
    draws = np.where(distinct.by_chance, distinct.repeats, 1)

    # A row that chance repeats is cut into pieces, so that every fold can have some.
    pieces = np.minimum(draws, _FOLDS).astype(np.int64)
    rows = order.repeat(pieces[order])
    weights = (labels.row_weights / pieces)[rows]
    own_unit = len(draws) + np.arange(len(rows))
    units = np.where(distinct.by_chance[rows], own_unit, distinct.patterns[rows])
    return PlanningSample(
        choose_grid(columns, draws),
        examples.table.rows(distinct.firsts[rows]),
        Labels(labels.classes, labels.codes[rows], weights),
        tuple(column.name for column in columns if column.kind == "text"),
        number_rows(units)[1],
        _row_weight(distinct, draws),
        random,
    )


def _row_weight(distinct: DistinctRows, draws: Floats) -> float:
    weights = distinct.labels.row_weights
    of_one_repeat = np.average(weights / distinct.repeats, weights=weights)
    return float(of_one_repeat * distinct.repeats.sum() / draws.sum())


def thin(labels: Labels, most: int, random: np.random.Generator) -> Integers:
    """Sorted positions of about `most` rows, each class in proportion but for the rare ones."""
    count, n_classes = len(labels.codes), len(labels.classes)
    if count <= most:
        return np.arange(count)
    if most < 4 * n_classes:
        return np.sort(random.choice(count, most, replace=False))
    fewest = min(_ROWS_OF_RARE_CLASS, most // (2 * n_classes))
    chosen = [
        random.choice(rows, min(len(rows), max(fewest, len(rows) * most // count)), replace=False)
        for rows in rows_by_code(labels.codes, n_classes)
    ]
    return np.sort(np.concatenate(chosen))


def _affordable_rows(table: Table, schema: Schema) -> int:
    some_rows = table.evenly_spaced(200)
    characters = sum(sum(map(len, some_rows.texts(name))) for name in schema.of_kind("text")) / 200
    most = min(_MOST_ROWS, _MOST_CELLS / len(schema.used), _MOST_CHARACTERS / (characters + 1))
    return max(_FEWEST_ROWS, int(most))
