"""What earlier rows of the same group say. The term is silent for a group that is new.

The other terms are weighed with whole groups held out, so they are honest about new groups. This
one is weighed after them, with single rows held out.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.held_out import cell_counts, fitted_scores
from priorly.autobayes.naive import shrunken_log_ratios
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.signatures import index_of_groups
from priorly.autobayes.terms import level_pairs
from priorly.autobayes.terms.base import Candidates, Settled, Term, WeightedScore, class_places
from priorly.autobayes.terms.levels import count_levels, inherited_levels
from priorly.data.schema import Level, Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.levels import number_rows
from priorly.errors import listing
from priorly.model.families.base import Classes, Record
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.features.indexes import LevelIndex, tally
from priorly.model.features.keys import CombinationIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.sparse_lookup import SparseLookup
from priorly.model.statistics.base import centred, ratio, softmax, totals_by
from priorly.model.statistics.class_tables import SparseTable, class_sums, entries_of, is_dense
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import Totals, remainders
from priorly.training.validation.loss import log_loss

# Groups without a key are remembered only if they hold this much of the rows' weight.
_LEAST_FRACTION_GROUPED = 0.05
# Their cells must then be stored. To store every row's, the loss must fall by this fraction; for
# fewer, in proportion.
_GAIN_WORTH_EVERY_ROW = 0.12
PSEUDO_ROWS = (0.1, 2.0, 16.0)


class GroupMemory(WeightedScore[Lookup | SparseLookup]):
    remembers_groups = True


@dataclass(frozen=True, kw_only=True)
class GroupTerm(Term[Record]):
    """log(P(class | group) / expected), with P(class | group) shrunk towards what is expected.

    `expected` (groups, `classes`) is the other terms' mean probability for each group that was
    planned for, so that nothing counts twice. Of any other group the class frequencies are
    expected. There is a weight for each of several amounts of shrinkage.
    """

    classes: Array
    expected: Floats
    weights: Floats
    pseudo_rows: tuple[float, ...] = PSEUDO_ROWS

    def table(self, counts: Floats, planned: Integers, classes: Classes) -> Floats:
        """From the groups' counts, and their rows in `expected` or -1."""
        expected = np.tile(ratio(counts.sum(axis=0), counts.sum()), (len(counts), 1))
        places = class_places(classes.labels, self.classes)
        known = np.ix_(planned >= 0, places >= 0)
        expected[known] = self.expected[np.ix_(planned[planned >= 0], places[places >= 0])]
        logs = shrunken_log_ratios(counts / self.row_weight, expected, self.pseudo_rows)
        return centred(np.tensordot(self.weights, logs, 1))

    def check(self, statistics: Record, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect_array(self.weights, (len(self.pseudo_rows),))
        expect(min(self.pseudo_rows) > 0, "settings")
        expect_array(self.expected, (len(self.expected), len(self.classes)))


@dataclass(frozen=True, kw_only=True)
class KeyTerm(GroupTerm[LevelCounts], tag="key-term"):
    """Groups by the name in one column. Later rows may add groups."""

    # The groups of `expected`.
    planned: tuple[Level, ...]

    record = LevelCounts

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return count_levels(self.columns, batch, labels)

    def estimate(self, statistics: LevelCounts, classes: Classes) -> GroupMemory:
        index = LevelIndex(self.columns, statistics.levels, expects_new_levels=True)
        row_of = {level: row for row, level in enumerate(self.planned)}
        planned = np.array([row_of.get(level, -1) for level in statistics.levels[0]], np.int64)
        counts = statistics.counts
        if isinstance(counts, SparseTable):
            bases = np.zeros((1, counts.n_classes))
            return GroupMemory(SparseLookup(index, bases, self._rises(counts, planned, classes)))
        return GroupMemory(Lookup(index, self.table(counts, planned, classes)))

    def _rises(self, counts: SparseTable, planned: Integers, classes: Classes) -> SparseTable:
        """`table` less what a group's classes share, which leaves 0 wherever the count is."""
        groups, labels, values = entries_of(counts)
        expected = class_sums(counts)[labels] / values.sum()
        rows, places = planned[groups], class_places(classes.labels, self.classes)[labels]
        known = (rows >= 0) & (places >= 0)
        expected[known] = self.expected[rows[known], places[known]]
        amounts = np.array(self.pseudo_rows)[:, None] * self.row_weight
        return replace(counts, values=self.weights @ np.log1p(ratio(values, expected) / amounts))

    def inheriting(
        self, replayed: LevelCounts, level_counts: Mapping[Name, LevelCounts]
    ) -> LevelCounts:
        return inherited_levels(self.columns, replayed, level_counts)

    def known_levels(self, statistics: LevelCounts) -> Mapping[Name, tuple[Level, ...]]:
        return {self.columns[0]: statistics.levels[0]}

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        return [(f"{self.columns[0]}: earlier rows of the same group", float(self.weights.sum()))]

    def enforce_limits(self, statistics: LevelCounts) -> None:
        CategoricalFamily(self.columns).enforce_limits(statistics)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(self.columns) == 1 and len(self.planned) == len(self.expected), "groups")
        statistics.check(n_classes, 1)


@dataclass(frozen=True, kw_only=True)
class SignatureTerm(GroupTerm[Totals], tag="signature-term"):
    """Groups without a key, recognised by their cells. Only those that were planned for count."""

    index: CombinationIndex

    record = Totals

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return Totals(tally(self.index.cells(batch), labels, self.index.n_cells))

    def estimate(self, statistics: Totals, classes: Classes) -> GroupMemory:
        table = self.table(statistics.sums, np.append(np.arange(len(self.expected)), -1), classes)
        table[-1] = 0
        notice = (
            f"To know rows that come again, the model holds the {listing(self.columns)} of "
            f"{len(self.expected):,} rows or groups. Share it as you would the data."
        )
        return GroupMemory(Lookup(self.index, table), notices=(notice,))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        return [(f"earlier rows with the same {listing(self.columns)}", float(self.weights.sum()))]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.index.n_cells * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.index.check()
        expect(self.columns == self.index.columns, "columns")
        statistics.check(n_classes, self.index.n_cells)


def propose(sample: PlanningSample, settled: Settled) -> Iterator[Candidates]:
    grouping, labels = sample.grouping, sample.labels
    make: Callable[..., Term[Any]]
    grouped = np.average(grouping.codes >= 0, weights=labels.row_weights)
    if grouping.key is not None:
        coded = sample.table.coded((grouping.key,))
        used, cells = np.unique(np.append(-1, coded.codes[:, 0]), return_inverse=True)
        levels = tuple(coded.levels[0][code] for code in used[1:].tolist())
        cells, n_groups = cells[1:] - 1, len(levels)
        if not is_dense((n_groups, sample.n_classes), len(cells)):
            levels, n_groups = (), 0  # too many to hold what is expected of each
        make = partial(KeyTerm, (grouping.key,), planned=levels)
    elif sample.interactions != "all":  # a signature is a table of many columns
        return
    elif grouped >= _LEAST_FRACTION_GROUPED and (index := index_of_groups(sample)):
        [cells], n_groups = index.cells(sample.table), index.n_cells - 1
        cells[cells == n_groups] = -1
        make = partial(SignatureTerm, index.columns, index=index)
    else:
        return
    unit = float(np.average(grouping.repeat_weights, weights=labels.row_weights))

    rows, held_out = sample.held_out
    expected = labels.class_weights / labels.class_weights.sum()
    if n_groups:
        expected = _mean_probabilities(settled.scores, cells[rows], held_out, n_groups)[cells[rows]]
    logs = shrunken_log_ratios(_counts_of_other_rows(sample, cells) / unit, expected, PSEUDO_ROWS)

    def loss(weights: Floats) -> float:
        scores = settled.scores.T + np.tensordot(weights, logs, 1)
        return log_loss(np.ascontiguousarray(scores), held_out)

    def weighted(weights: Floats) -> Term[Any] | None:
        if not weights.any():
            return None
        fraction_stored = n_groups * unit / labels.class_weights.sum()
        gain = 1 - loss(weights) / loss(0 * weights)
        if grouping.key is None and gain < _GAIN_WORTH_EVERY_ROW * fraction_stored:
            return None
        expected: Floats = np.empty((0, sample.n_classes))
        if n_groups:
            scores = fitted_scores(settled.terms, sample)
            expected = _mean_probabilities(scores, cells, labels, n_groups)
        return make(row_weight=unit, classes=labels.classes, expected=expected, weights=weights)

    yield Candidates(logs.swapaxes(1, 2), weighted, [False] * len(logs), row_weight=unit)
    yield from level_pairs.propose_with_key(sample, unit)


def _mean_probabilities(scores: Floats, cells: Integers, labels: Labels, n_groups: int) -> Floats:
    """(groups, classes), from (classes, rows) log scores. Rows of cell -1 are in no group."""
    weighted = softmax(scores.T) * labels.row_weights[:, None]
    totals = totals_by(cells + 1, weighted, max(n_groups, 1) + 1)[1:]
    return ratio(totals, totals.sum(axis=1, keepdims=True))


def _counts_of_other_rows(sample: PlanningSample, cells: Integers) -> Floats:
    """For each held-out row, its group's class counts without it.

    Where a group's rows differ, a row's copies leave with it. Where all are identical, as the
    sales of one product are, they are separate observations and leave one at a time.
    """
    grouping, labels, rows = sample.grouping, sample.labels, sample.held_out.rows
    places, patterns = (cells + 1).astype(np.int32), grouping.patterns
    by_group, by_pattern = cell_counts(places, sample), cell_counts(patterns, sample)
    n_patterns = np.bincount(places[number_rows(patterns)[0]])[places[rows]]
    one_repeat = np.zeros(by_group.shape)
    one_repeat[np.arange(len(rows)), labels.codes[rows]] = grouping.repeat_weights[rows]
    with_copies = (n_patterns > 1) & ~grouping.by_chance[rows]
    left = remainders(by_group, np.where(with_copies[:, None], by_pattern, one_repeat))
    return left * (cells[rows, None] >= 0)
