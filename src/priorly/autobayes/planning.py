"""The bounded sample of rows on which the structure and the weights are chosen.

Identical rows are collapsed into weights, and rows, columns and levels are then put in an order
that depends on their content alone. So repeating a row equals weighting it, and neither units nor
the order of the input changes a random choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, MISSING, UNKNOWN
from priorly._runtime.threads import parallel_map
from priorly.autobayes.copies import count_draws
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows, sorted_places
from priorly.data.tables.table import refuse_huge
from priorly.model.families.base import Classes
from priorly.model.features.binning import equal_weight_bins
from priorly.model.features.derived import Derived, lengths
from priorly.model.features.grid import Grid
from priorly.model.statistics.base import sums_by

_MOST_ROWS, _FEWEST_ROWS = 100_000, 2_000
_MOST_CELLS, _MOST_CHARACTERS = 10_000_000, 20_000_000
# Thinning leaves a rare class this many rows, if there is room.
_ROWS_OF_RARE_CLASS = 200
_MISSING_CELLS_FOR_EVIDENCE = 3
_CELLS_WORTH_THREADS = 100_000

_MOST_HELD_OUT_ROWS = 20_000
# Held-out scores kept at once, as candidates times classes times rows.
_MOST_SCORES = 12_000_000
# Just off the middle, where rounded data would fall and the units would decide the side.
_EDGE_PLACE = 0.50031

Result = TypeVar("Result")


class HeldOutRows(NamedTuple):
    """Positions in the sample of the rows on which terms are weighed, one row at a time."""

    rows: Integers
    labels: Labels
    # The weight that leaves the counts when the row is held out.
    weights: Floats


@dataclass(frozen=True)
class PlanningSample:
    """Distinct rows in a shuffled order. `held` is the weight that leaves when one is held out."""

    grid: Grid
    table: Table
    labels: Labels
    texts: tuple[Name, ...]
    held: Floats
    # The weight of a typical row, in which all pseudo-counts and penalties are measured.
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
    def held_out(self) -> HeldOutRows:
        """The last row of a class cannot be held out."""
        singles = min(self.most_single_columns, len(self.grid.varied))
        candidates = 8 + 4 * len(self.texts) + 3 * singles // 2
        most = min(_MOST_HELD_OUT_ROWS, _MOST_SCORES // (candidates * self.n_classes))
        class_weights = self.labels.class_weights[self.labels.codes]
        rows = np.flatnonzero(self.held < class_weights * (1 - 1e-9))
        rows = rows[thin(self.labels.rows(rows), most, self.random)]
        return HeldOutRows(rows, self.labels.rows(rows), self.held[rows])


def once_for_each_sample(
    function: Callable[[PlanningSample], Result],
) -> Callable[[PlanningSample], Result]:
    """Keep a function's result with the sample, for the several terms that need it."""

    @wraps(function)
    def kept(sample: PlanningSample) -> Result:
        return sample.table.derived(function, lambda: function(sample))

    return kept


class _Column(NamedTuple):
    """Each row's position among the distinct `values`, or -1 if it is missing."""

    name: Name
    values: Any
    ranks: Integers


def draw_sample(examples: Examples, schema: Schema, random: np.random.Generator) -> PlanningSample:
    examples = examples.aligned(schema)
    most = _affordable_rows(examples.table, schema)
    if examples.table.n_rows > most:
        examples = examples.rows(thin(examples.labels, most, random))
    kinds = _ranked_columns(examples.table, schema)
    ranks = [column.ranks for kind in kinds for column in kind]
    rows, copies = number_rows(np.array([examples.labels.codes, *ranks], np.int32).T)
    given = examples.labels.row_weights
    labels = Labels(examples.labels.classes, examples.labels.codes[rows], sums_by(copies, given))
    kinds = [[c._replace(ranks=c.ranks[rows]) for c in kind] for kind in kinds]
    kinds[2] = [_commonest_first(column, labels) for column in kinds[2]]
    kinds = [sorted(kind, key=lambda column: _signature(column, labels)) for kind in kinds]
    ranks = [column.ranks for kind in kinds for column in kind if np.ptp(column.ranks)]
    # Whole weights are counts of rows; any others say how much a single row matters.
    repeats = labels.row_weights if (given % 1 == 0).all() else np.bincount(copies).astype(float)
    draws = count_draws(ranks, labels.codes, repeats)
    order = _shuffled(ranks, labels, random)
    grid, labels, held = _grid(*kinds, draws=draws), labels.rows(order), labels.row_weights / draws
    row_weight = float(np.average(held[order], weights=labels.row_weights))
    table, texts = examples.table.rows(rows[order]), tuple(column.name for column in kinds[1])
    return PlanningSample(grid, table, labels, texts, held[order], row_weight, random)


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


def _ranked_columns(table: Table, schema: Schema) -> list[list[_Column]]:
    """The numbers, the texts and the categories."""
    texts, categories = schema.of_kind("text"), schema.of_kind("categorical")
    names = schema.of_kind(*set(schema.kinds) - {"text", "categorical", "ignore"})
    numbers = table.numbers(names) if names else np.empty((0, 0))
    refuse_huge(numbers, names)

    def rank_numbers(j: int) -> _Column:
        column = numbers[:, j].astype(np.float64)
        values, ranks = np.unique(column, return_inverse=True)
        return _Column(names[j], values[values == values], np.where(column == column, ranks, -1))

    def rank_texts(name: Name) -> _Column:
        column = table.texts(name)
        rank_of = {text: rank for rank, text in enumerate(sorted({"", *column}), -1)}
        ranks = np.fromiter(map(rank_of.__getitem__, column), np.int64, len(column))
        return _Column(name, lengths(list(rank_of)[1:]), ranks)

    def rank_levels(name: Name) -> _Column:
        coded = table.coded((name,))
        return _Column(name, coded.levels[0], coded.codes[:, 0])

    threads = None if numbers.size > _CELLS_WORTH_THREADS else 1
    ranked = list(parallel_map(rank_numbers, range(len(names)), threads))
    return [ranked, list(map(rank_texts, texts)), list(map(rank_levels, categories))]


def _weights_by_rank(column: _Column, weights: Floats) -> Floats:
    """The weight of the missing cells, then of each value."""
    return sums_by(column.ranks + 1, weights, len(column.values) + 1)


def _commonest_first(column: _Column, labels: Labels) -> _Column:
    """Without unused levels. Ties go by the levels' classes, and only then by name."""
    weights = _weights_by_rank(column, labels.row_weights)[1:]
    classes = _weights_by_rank(column, labels.codes * (labels.codes + 1.0))[1:]
    used = np.flatnonzero(weights)
    used = used[sorted_places([column.values[place] for place in used.tolist()])]
    used = used[np.lexsort((classes[used], -(weights[used] / weights.sum()).astype(np.float32)))]
    ranks = np.full(len(weights) + 1, -1)
    ranks[used] = np.arange(len(used))
    return _Column(column.name, [column.values[p] for p in used.tolist()], ranks[column.ranks])


def _scrambled(keys: Array) -> Array:
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    return (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(1)


def _signature(column: _Column, labels: Labels) -> int:
    keys = (column.ranks + 1) * len(labels.classes) + labels.codes
    return int(_scrambled(keys.astype(np.uint64)).sum())


def _shuffled(columns: list[Integers], labels: Labels, random: np.random.Generator) -> Integers:
    keys = labels.codes.astype(np.uint64) + random.integers(2**62, dtype=np.uint64)
    for ranks in columns:
        keys = _scrambled(keys) + (ranks + 1).astype(np.uint64)
    return np.argsort(_scrambled(keys))


def _grid(*kinds: list[_Column], draws: Floats) -> Grid:
    """By draws, not weight: a bin made for one heavy row would give its class away."""
    numbers, texts, categories = kinds
    described, outside = [], []
    for position, column in enumerate([*numbers, *texts, *categories]):
        totals, values = _weights_by_rank(column, draws), column.values
        if position >= len(numbers) + len(texts):
            outside.append(totals[0] + totals[1 + BINS :].sum())
            continue
        outside.append(totals[0])
        if position >= len(numbers):
            values, places = np.unique(values, return_inverse=True)
            totals = sums_by(np.append(0, places + 1), totals)
        described.append(_describe_bins(values, totals[1:]))
    levels = tuple(tuple(column.values[:BINS]) for column in categories)
    bins = np.array([bins for bins, _ in described]).reshape(-1, 3, BINS)
    sizes = np.array([*(size for _, size in described), *map(len, levels)], np.int64)
    return Grid(
        numbers=tuple(column.name for column in numbers),
        derived=tuple(Derived("length", (column.name,)) for column in texts),
        categories=tuple(column.name for column in categories),
        edges=_edges(bins, sizes[: len(bins)]),
        bins=bins,
        levels=levels,
        sizes=sizes,
        missing_codes=np.where(
            np.array(outside) > _MISSING_CELLS_FOR_EVIDENCE - 0.5, MISSING, UNKNOWN
        ),
    )


def _describe_bins(values: Floats, weights: Floats) -> tuple[Floats, int]:
    """A column's entry in `Grid.bins`, and its size, from its sorted distinct values."""
    bins = np.zeros((3, BINS))
    if not len(values):
        return bins, 0
    runs = equal_weight_bins(weights, BINS)
    size = int(runs[-1]) + 1
    firsts = np.searchsorted(runs, np.arange(size + 1))
    least = values[firsts[:-1]]
    rise = np.bincount(runs, weights * (values - least[runs])) / np.bincount(runs, weights)
    bins[:, :size] = least, least + rise, values[firsts[1:] - 1]
    return bins, size


def _edges(bins: Floats, sizes: Integers) -> Floats:
    below, above = bins[:, 2, :-1], bins[:, 0, 1:]
    between = np.minimum(below + _EDGE_PLACE * (above - below), np.nextafter(above, -np.inf))
    edges = np.full((len(bins), CODES), np.inf)
    edges[:, : BINS - 1] = np.where(np.arange(1, BINS) < sizes[:, None], between, np.inf)
    return edges
