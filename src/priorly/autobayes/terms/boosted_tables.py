"""The glass box's tables of one column or two, fitted together by boosting.

Counted tables each tell the whole story again. These correct one another, as in an explainable
boosting machine (Lou, Caruana, Gehrke and Hooker, 2013). Every tree asks about the columns of one
table, so the trees are summed into the tables and then thrown away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import UNKNOWN
from priorly._runtime.stored import expect
from priorly._runtime.threads import spans
from priorly.autobayes.boosting.bag import Boosted, ColumnSampler, Schedule, boost, random_columns
from priorly.autobayes.boosting.errors import Errors
from priorly.autobayes.boosting.orderings import Orderings
from priorly.autobayes.boosting.rows import BoostingRows, boosting_rows, is_worth_boosting
from priorly.autobayes.held_out import whole_model
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, WeightedScore
from priorly.autobayes.terms.boosted_trees import BoostedTerm
from priorly.autobayes.terms.pairs import group_codes, search_pairs
from priorly.model.families.base import Classes
from priorly.model.features.indexes import CodeIndex, PairIndex
from priorly.model.features.oblivious import ranks_of
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.oblivious import sum_of_trees
from priorly.model.statistics.base import NoStatistics

_FOR_COLUMNS = Schedule(first_rate=0.2, last_rate=0.8, most_rounds=20, trees_a_round=32)
_FOR_PAIRS = Schedule(first_rate=0.15, last_rate=1.0, most_rounds=30, trees_a_round=48)
_PAIR_DEPTH, _CHOICES = 4, 8
_MOST_PAIRS = 64
_GROUPS, _LEVELS = 16, 30
_RIDGE = 1.0
_BATCH_CELLS = 2**18


@dataclass(frozen=True, kw_only=True)
class BoostedTableTerm(BoostedTerm, tag="boosted-table-term"):
    """`values` is (tables, classes but the first, a table's cells)."""

    index: CodeIndex | PairIndex

    def estimate(self, statistics: NoStatistics, classes: Classes) -> WeightedScore[Lookup]:
        table = self.scores(classes).swapaxes(1, 2).reshape(self.index.n_cells, -1)
        return WeightedScore(Lookup(self.index, np.ascontiguousarray(table)))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        each = "one column" if isinstance(self.index, CodeIndex) else "two columns"
        return [(f"{self.index.n_tables:,} boosted tables of {each}", self.weight)]

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.index.check()
        expect(self.columns == self.index.columns and self.index.n_tables, "settings")
        self.check_values(self.index.n_tables, self.index.n_cells // self.index.n_tables)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    """Pairs come on top of the single columns. Where trees are allowed, they do both jobs."""
    if sample.interactions == "all" or not is_worth_boosting(sample):
        return
    grid, rows = sample.grid, boosting_rows(sample, sample.grid)
    singles = boost(rows, random_columns(depth=1, breadth=2), _FOR_COLUMNS, sample.random)
    yield _candidates(CodeIndex.of(grid, grid.varied), singles, sample)
    if sample.interactions != "pairs" or len(grid.varied) < 2:
        return
    index, gains = _interacting_pairs(search_pairs(sample).tried, rows, singles)
    if index.n_tables:
        groups, side = group_codes(sample, _GROUPS, _LEVELS)
        index = replace(index, groups=groups, side=side)
        draw_columns = _columns_of_one_pair(index.features, np.sqrt(gains))
        pairs = boost(
            rows, draw_columns, _FOR_PAIRS, sample.random, after=singles, groups=index.groups
        )
        yield _candidates(index, pairs, sample)


def _interacting_pairs(
    tried: PairIndex, rows: BoostingRows, singles: Boosted
) -> tuple[PairIndex, Floats]:
    """The pairs whose cells best explain the held-out errors, and their gains above chance.

    Were there nothing to explain, G² / H would be about 1 in each of a pair's cells.
    """
    errors = Errors.of(singles.held_out_probabilities, rows.labels.rows(rows.held_out))
    codes = rows.codes.take(rows.held_out, axis=1)
    gains = np.zeros(tried.n_tables)
    for part in spans(tried.n_tables, _BATCH_CELLS // codes.shape[1]):
        some = tried.only(part)
        gradients, hessians = errors.totals(some.cells_of(codes) % tried.side**2, tried.side**2)
        gains[part] = ((gradients**2 - hessians) / (hessians + _RIDGE)).sum(axis=(1, 2))
    best = np.argsort(-gains.round(6), kind="stable")[:_MOST_PAIRS]
    best = best[gains[best] > 0]
    return tried.only(best), gains[best]


def _columns_of_one_pair(pairs: Integers, sizes: Floats) -> ColumnSampler:
    """Each tree is given one pair, drawn in proportion to `sizes`, and orderings of its columns."""

    def draw(
        orderings: Orderings, _: Integers, n_trees: int, random: np.random.Generator
    ) -> Integers:
        chosen = pairs[random.choice(len(pairs), n_trees, p=sizes / sizes.sum())]
        features = np.tile(chosen[:, None], (1, _PAIR_DEPTH, _CHOICES // 2))
        firsts = np.searchsorted(orderings.features, features)
        return random.integers(firsts, np.searchsorted(orderings.features, features, "right"))

    return draw


def _candidates(
    index: CodeIndex | PairIndex, boosted: Boosted, sample: PlanningSample
) -> Candidates:
    values = _tables(index, boosted)
    used = np.flatnonzero(values.any(axis=(1, 2))) if values.any() else np.arange(1)
    term = BoostedTableTerm(
        index.columns,
        row_weight=sample.row_weight,
        classes=sample.labels.classes,
        values=values[used].astype(np.float32),
        index=index.only(used),
    )
    return whole_model(term, sample, boosted.scores)


def _tables(index: CodeIndex | PairIndex, boosted: Boosted) -> Floats:
    """Each table's trees, summed at every combination of known codes."""
    (features, orderings), questions, values = boosted.trees
    width, size = index.features.shape[1], index.n_cells // index.n_tables
    combinations = np.indices((UNKNOWN,) * width, np.uint8).reshape(width, -1)
    codes = np.zeros((index.grid.n_features, combinations.shape[1]), np.uint8)
    tables = np.zeros((index.n_tables, values.shape[1], size))
    asked, is_left = features[questions[:, :, 0]], np.ones(len(questions), bool)
    for t, own_features in enumerate(index.features):
        own = is_left & np.isin(asked, own_features).all(axis=1)
        if own.any():
            is_left &= ~own
            codes[own_features] = combinations
            sums = sum_of_trees(ranks_of(codes, features, orderings), questions[own], values[own])
            tables[t][:, index.only(slice(t, t + 1)).cells_of(codes)[0]] = sums
    return tables
