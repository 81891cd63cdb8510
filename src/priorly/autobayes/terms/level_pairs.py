"""Two categorical columns of which one has many levels: every combination, counted by name.

Most combinations are rare, so each is shrunk towards what its two levels say separately.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import parallel_map
from priorly.autobayes.held_out import cell_counts
from priorly.autobayes.naive import shrunken_log_ratios
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.signatures import key_index
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.autobayes.terms.pairs import MOST_GROUPS
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.features.indexes import tally
from priorly.model.features.keys import KeyIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.base import centred, ratio, totals_by
from priorly.model.statistics.totals import Totals, remainders
from priorly.training.ranks import RankedColumn

_PSEUDO_ROWS = (1.0, 8.0)
_LEVEL_PSEUDO_ROWS = 8.0
# A pair is offered if its gain on held-out rows is so many standard errors. Two rows of a cell
# vouch for each other, so the true error is larger by the square root of 2.
_LEAST_STANDARD_ERRORS = 4.5
# Rows times classes, over all the pairs that are tried.
_SEARCH_CELLS = 10_000_000
_FOLDS_WITHIN_GROUPS = 10

_Pair: TypeAlias = tuple[RankedColumn, RankedColumn]


class _Counts(NamedTuple):
    """The (any, classes) counts of some combinations, of their two levels, and of all rows."""

    both: Floats
    first: Floats
    second: Floats
    overall: Floats

    def expected(self, level_pseudo_rows: float) -> Floats:
        """The geometric mean of P(class | level) for the two, which may say the same thing."""
        priors = ratio(self.overall, self.overall.sum(axis=1, keepdims=True))
        first, second = (own + level_pseudo_rows * priors for own in (self.first, self.second))
        means = np.sqrt(first * second)
        return ratio(means, means.sum(axis=1, keepdims=True))


@dataclass(frozen=True, kw_only=True)
class LevelPairTerm(Term[Totals], tag="level-pair-term"):
    """log(P(class | combination) / expected), with a weight for each amount of shrinkage.

    A combination that the planning sample lacked scores 0.
    """

    index: KeyIndex
    weights: Floats
    pseudo_rows: tuple[float, ...] = _PSEUDO_ROWS
    level_pseudo_rows: float = _LEVEL_PSEUDO_ROWS

    record = Totals

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return Totals(tally(self.index.cells(batch), labels, self.index.n_cells))

    def estimate(self, statistics: Totals, classes: Classes) -> WeightedScore[Lookup]:
        both = statistics.sums[:-1] / self.row_weight
        first, second = (totals_by(levels, both)[levels] for levels in self.index.keys.T)
        counts = _Counts(both, first, second, both.sum(axis=0, keepdims=True))
        logs = shrunken_log_ratios(both, counts.expected(self.level_pseudo_rows), self.pseudo_rows)
        table = centred(np.tensordot(self.weights, logs, 1))
        return WeightedScore(Lookup(self.index, np.pad(table, ((0, 1), (0, 0)))))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        words = "{} together with {}: level by level".format(*self.columns)
        return [(words, float(self.weights.sum()))]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.index.n_cells * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.index.check()
        expect(self.columns == self.index.columns and len(self.columns) == 2, "columns")
        expect_array(self.weights, (len(self.pseudo_rows),))
        expect(min(*self.pseudo_rows, self.level_pseudo_rows) > 0, "settings")
        statistics.check(n_classes, self.index.n_cells)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    """Pairs that the coarse groups of `PairTerm` cannot tell apart, the richest first."""
    pairs = combinations(_categories(sample), 2)
    crowded = [pair for pair in pairs if len(pair[0].values) > MOST_GROUPS]
    crowded.sort(key=lambda pair: -len(pair[1].values))
    yield from _best_candidates(sample, crowded, sample.folds, sample.row_weight)


def propose_with_key(sample: PlanningSample, row_weight: float) -> Iterator[Candidates]:
    """The key with each other column, as a customer with a product. It is silent for a new group,
    so it is judged with single rows and their copies held out."""
    grouping = sample.grouping
    if grouping.key is None or sample.interactions == "none":
        return
    [key] = [column for column in sample.columns if column.name == grouping.key]
    pairs = [(key, column) for column in _categories(sample)]
    folds = grouping.patterns % _FOLDS_WITHIN_GROUPS
    yield from _best_candidates(sample, pairs, folds, row_weight)


def _categories(sample: PlanningSample) -> list[RankedColumn]:
    """Those that vary, from the most levels to the fewest."""
    general = set(sample.grid.categories)
    varied = [c for c in sample.columns if c.name in general and len(c.values) > 1]
    return sorted(varied, key=lambda column: -len(column.values))


def _best_candidates(
    sample: PlanningSample, pairs: list[_Pair], folds: Integers, row_weight: float
) -> Iterator[Candidates]:
    rows, labels = sample.held_out
    pairs = pairs[: _SEARCH_CELLS // (sample.table.n_rows * sample.n_classes)]
    if not pairs or not len(rows):
        return

    def in_other_folds(cells: Integers) -> Floats:
        own_fold = cells * (folds.max() + 1) + folds
        return remainders(cell_counts(cells, sample), cell_counts(own_fold, sample)) / row_weight

    overall = in_other_folds(np.zeros(len(folds), np.int64))
    columns = {column.name: column for pair in pairs for column in pair}
    singles = {name: in_other_folds(column.ranks) for name, column in columns.items()}

    def judge(pair: _Pair) -> tuple[float, Floats]:
        """Rao's score test of a weight above 0, and the held-out scores."""
        first, second = pair
        both = in_other_folds(first.ranks * np.int64(len(second.values) + 1) + second.ranks)
        counts = _Counts(both, singles[first.name], singles[second.name], overall)
        expected = counts.expected(_LEVEL_PSEUDO_ROWS)
        logs = shrunken_log_ratios(both, expected, _PSEUDO_ROWS)
        deviations = logs[0] - (expected * logs[0]).sum(axis=1, keepdims=True)
        slope = labels.row_weights @ deviations[np.arange(len(rows)), labels.codes]
        variance = labels.row_weights**2 @ (expected * deviations**2).sum(axis=1)
        return float(ratio(slope, np.sqrt(variance))), logs.swapaxes(1, 2)

    judged = zip(pairs, parallel_map(judge, pairs), strict=True)
    telling = [(pair, z, scores) for pair, (z, scores) in judged if z > _LEAST_STANDARD_ERRORS]
    telling.sort(key=lambda found: -round(found[1], 6))
    for pair, _, scores in telling[: sample.most_single_columns // 3]:
        weighted = partial(_weighted, pair, row_weight)
        yield Candidates(scores, weighted, [False] * len(scores), len(pairs), row_weight)


def _weighted(pair: _Pair, row_weight: float, weights: Floats) -> LevelPairTerm | None:
    if not weights.any():
        return None
    index = key_index(list(pair))
    return LevelPairTerm(index.columns, row_weight=row_weight, index=index, weights=weights)
