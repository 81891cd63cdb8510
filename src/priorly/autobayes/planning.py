"""The bounded sample of rows on which the structure and the weights are chosen.

Identical rows are collapsed into weights, and rows, columns and levels are then put in an order
that depends on their content alone. So repeating a row equals weighting it, and neither units nor
the order of the input changes a random choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.autobayes.binning import choose_grid
from priorly.autobayes.calendar import calendar_features
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.families.base import Classes
from priorly.model.features.binning import equal_weight_bins
from priorly.model.features.encoder import Encoder
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import tally
from priorly.model.statistics.base import ratio, sums_by
from priorly.training.groups.finding import group_rows
from priorly.training.ranks import RankedColumn
from priorly.training.times import date_columns
from priorly.training.validation.folds import deal_folds

_MOST_ROWS, _FEWEST_ROWS = 100_000, 2_000
_MOST_CELLS, _MOST_CHARACTERS = 10_000_000, 60_000_000
# Thinning leaves a rare class this many rows, if there is room.
_ROWS_OF_RARE_CLASS = 200
_MOST_HELD_OUT_ROWS = 20_000
# Held-out scores kept at once, as candidates times classes times rows.
_MOST_SCORES = 12_000_000
_FOLDS, _FOLDS_FOR_MANY_ROWS = 10, 5
_PERIODS = 50

Interactions: TypeAlias = Literal["all", "pairs", "none"]
Result = TypeVar("Result")


class HeldOutRows(NamedTuple):
    """Positions in the sample of the rows on which terms are weighed."""

    rows: Integers
    labels: Labels


class Fold(NamedTuple):
    """Some of the sample's `rows`. Those that are judged stand at `places` in `held_out`."""

    rows: Integers
    table: Table
    labels: Labels
    places: Integers
    held_out_table: Table


class Grouping(NamedTuple):
    """What `GroupedRows` and `DistinctRows` say, for each of the sample's rows."""

    codes: Integers
    patterns: Integers
    by_chance: Flags
    # The weight of one of the row's repeats.
    repeat_weights: Floats
    key: Name | None
    description: str | None


@dataclass(frozen=True)
class PlanningSample:
    """Rows in a shuffled order. Those of one unit (a group, copies or a period) share a fold."""

    # The features that general terms may read: no key, and no date as it stands.
    grid: Grid
    table: Table
    labels: Labels
    # Every column, keys and dates included.
    columns: list[RankedColumn]
    dates: tuple[Name, ...]
    grouping: Grouping
    # How many independent observations each row stands for, if not in a group.
    draws: Floats
    # Numbered from 0. `units` also joins rows of one short period, where there are no groups.
    independent_units: Integers
    units: Integers
    # The weight of an independent row, in which all pseudo-counts and penalties are measured.
    row_weight: float
    # The key or the time that makes the units, if a column does.
    unit_column: RankedColumn | None
    # All the rows that were offered, and the positions of those that the sample had no room for.
    source: Examples
    undrawn: Integers
    random: np.random.Generator
    # How many columns may act together in one term.
    interactions: Interactions = "all"
    encoder: Encoder | None = None

    @property
    def texts(self) -> tuple[Name, ...]:
        return tuple(column.name for column in self.columns if column.kind == "text")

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
        """Each row's fold."""
        n_folds = _FOLDS if self.table.n_rows <= _MOST_HELD_OUT_ROWS else _FOLDS_FOR_MANY_ROWS
        return deal_units(self.units, self.labels, n_folds)[self.units]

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


def deal_units(units: Integers, labels: Labels, n_folds: int) -> Integers:
    """Each unit's fold. They are dealt like cards, class by class."""
    _, firsts = np.unique(units, return_index=True)
    return deal_folds(labels.codes[firsts], firsts, n_folds)


def once_for_each_sample(
    function: Callable[[PlanningSample], Result],
) -> Callable[[PlanningSample], Result]:
    """Keep a function's result with the sample, for the several terms that need it."""

    @wraps(function)
    def kept(sample: PlanningSample) -> Result:
        return sample.table.derived(function, lambda: function(sample))

    return kept


def draw_sample(
    examples: Examples,
    schema: Schema,
    random: np.random.Generator,
    key: Name | None = None,
    time: Name | None = None,
) -> PlanningSample:
    """`key` names the groups, if the user did. `time` puts the rows in order."""
    source = examples.aligned(schema)
    drawn = thin(source.labels, _affordable_rows(source.table, schema), random)
    undrawn = np.delete(np.arange(source.table.n_rows), drawn)
    examples = source.rows(drawn) if len(undrawn) else source
    grouped = group_rows(examples, schema, key, time, random)
    distinct, weights = grouped.distinct, grouped.distinct.labels.row_weights

    # A row that chance repeats is cut into pieces, so that every fold can have some.
    draws = np.where(grouped.groups < 0, distinct.repeats, 1)
    pieces = np.minimum(draws, _FOLDS).astype(np.int64)
    rows = np.arange(len(pieces)).repeat(pieces)
    grouping = Grouping(
        grouped.groups[rows],
        distinct.patterns[rows],
        distinct.by_chance[rows],
        (weights / distinct.repeats)[rows],
        grouped.key,
        grouped.description,
    )
    table, draws = examples.table.rows(distinct.firsts[rows]), (draws / pieces)[rows]
    labels = Labels(distinct.labels.classes, distinct.labels.codes[rows], (weights / pieces)[rows])
    columns = [column.rows(rows) for column in grouped.columns]

    calendar = date_columns(schema)
    dates = tuple(c.name for c in columns if c.name in calendar or c.name == time)
    general = [column for column in columns if column.name not in (*dates, grouped.key)]
    derived = calendar_features([column for column in columns if column.name in calendar], table)
    units = number_rows(np.where(grouping.codes < 0, -1 - np.arange(len(rows)), grouping.codes))[1]
    periods = None if grouping.description else _short_periods(columns, time, draws)
    unit_name = grouped.key if periods is None else time
    return PlanningSample(
        grid=choose_grid(general, draws, derived),
        table=table,
        labels=labels,
        columns=columns,
        dates=dates,
        grouping=grouping,
        draws=draws,
        independent_units=units,
        units=units if periods is None else periods,
        row_weight=_row_weight(grouping, labels),
        unit_column=next((column for column in columns if column.name == unit_name), None),
        source=source,
        undrawn=undrawn,
        random=random,
    )


def _short_periods(
    columns: list[RankedColumn], time: Name | None, draws: Floats
) -> Integers | None:
    """Rows of one time share its accidents, such as a storm, so they are held out together."""
    for column in columns:
        if column.name == time and len(column.values) >= 2 * _FOLDS:
            period_of = equal_weight_bins(column.weights_by_rank(draws), _PERIODS)
            return number_rows(period_of[column.ranks + 1])[1]
    return None


def _row_weight(grouping: Grouping, labels: Labels) -> float:
    """The weight of one repeat, times Kish's design effect for the groups.

    With intraclass correlation r, a group of m rows is worth m / (1 + (m - 1) r) independent ones.
    """
    of_one_repeat = np.average(grouping.repeat_weights, weights=labels.row_weights)
    repeats, members = labels.row_weights / grouping.repeat_weights, grouping.codes >= 0
    if not members.any():
        return float(of_one_repeat)
    firsts, groups = number_rows(grouping.codes[members])
    by_class = Labels(labels.classes, labels.codes[members], repeats[members])
    counts = tally(groups[None], by_class, len(firsts))
    sizes, proportions = counts.sum(axis=1), sums_by(labels.codes, repeats) / repeats.sum()
    disagreeing = ratio(sizes**2 - (counts**2).sum(axis=1), sizes - 1).sum()
    by_chance = sizes[sizes > 1].sum() * (1 - proportions @ proportions)
    correlation = np.clip(1 - disagreeing / by_chance, 0, 1) if by_chance else 1
    independent = repeats[~members].sum() + (sizes / (1 + (sizes - 1) * correlation)).sum()
    return float(of_one_repeat * repeats.sum() / independent)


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
