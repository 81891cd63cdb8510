"""Two columns at a time: how far each class departs from their independence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, MISSING, UNKNOWN
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.held_out import counts_without_each_fold, entries_by_class
from priorly.autobayes.planning import PlanningSample, once_for_each_sample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.autobayes.terms.histograms import bandwidths_and_gains, code_counts
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.features.binning import equal_weight_bins
from priorly.model.features.indexes import PairIndex, tally
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.base import centred, ratio
from priorly.model.statistics.totals import Totals

MOST_GROUPS = 16
_ROWS_SEARCHED = 20_000
# Rows counted plus cells judged, over all the pairs that are tried.
_SEARCH_STEPS = 40_000_000
_BATCH_CELLS = 2**18


@dataclass(frozen=True, kw_only=True)
class PairTerm(Term[Totals], tag="pair-term"):
    """log((observed + pseudo rows) / (expected + pseudo rows)), with a weight for each pair."""

    index: PairIndex
    weights: Floats
    pseudo_rows: float = 3.0

    record = Totals

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return count_pairs(self.index, batch, labels)

    def estimate(self, statistics: Totals, classes: Classes) -> WeightedScore[Lookup]:
        live = np.flatnonzero(self.weights)
        squares = self.index.squares(statistics.sums)[live]
        logs = _log_ratios(squares, self.pseudo_rows * self.row_weight)
        table = centred(logs) * self.weights[live].repeat(self.index.side**2)[:, None]
        return WeightedScore(Lookup(self.index.only(live), table))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        names = self.index.grid.features
        return [
            (f"{names[first]} together with {names[second]}", weight)
            for (first, second), weight in zip(
                self.index.features, self.weights.tolist(), strict=True
            )
            if weight
        ]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.index.n_cells * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.index.check()
        expect(self.columns == self.index.columns and self.pseudo_rows > 0, "settings")
        expect_array(self.weights, (self.index.n_tables,))
        statistics.check(n_classes, self.index.n_cells)


def count_pairs(index: PairIndex, batch: Table, labels: Labels) -> Totals:
    return Totals(tally(index.cells(batch), labels, index.n_cells))


def _margins(squares: Floats) -> tuple[Floats, Floats, Floats]:
    down = np.einsum("tabk->tak", squares)
    return down, squares.sum(axis=1), down.sum(axis=1)


def _log_ratios(squares: Floats, pseudo: float) -> Floats:
    down, across, totals = _margins(squares)
    expected = down[:, :, None] * ratio(across, totals[:, None])[:, None]
    return np.log((squares + pseudo) / (expected + pseudo)).reshape(-1, squares.shape[3])


class PairSearch(NamedTuple):
    """The pairs that were tried, and `_judge`'s two measures of each."""

    tried: PairIndex
    dependence: Floats
    interaction: Floats


@once_for_each_sample
def search_pairs(sample: PlanningSample) -> PairSearch:
    index = _affordable_pairs(sample)
    return PairSearch(index, *_judge(index, sample))


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    """The pairs that interact most."""
    if len(sample.grid.varied) < 2:
        return
    tried, _, interaction = search_pairs(sample)
    most = min(sample.most_single_columns // 3, 2 * len(sample.grid.varied))
    best = np.argsort(-interaction.round(6), kind="stable")[:most]
    index = tried.only(best[interaction[best] > 0])

    def weighted(weights: Floats) -> PairTerm | None:
        if not len(live := np.flatnonzero(weights)):
            return None
        return PairTerm(
            index.columns,
            row_weight=sample.row_weight,
            index=index.only(live),
            weights=weights[live],
        )

    scores = _held_out_scores(index, sample)
    yield Candidates(scores, weighted, [False] * len(scores), tried.n_tables)


def _affordable_pairs(sample: PlanningSample) -> PairIndex:
    """Every pair of as many of the most telling columns as can be afforded."""
    grid, rows = sample.grid, sample.labels.class_weights.sum() / sample.row_weight
    _, gains = bandwidths_and_gains(sample)
    per_class = rows / sample.n_classes
    n_groups = 4 if per_class < 400 else 8 if per_class < 5000 else MOST_GROUPS
    groups, side = group_codes(sample, n_groups, MOST_GROUPS)
    steps = min(sample.table.n_rows, _ROWS_SEARCHED) + 10 * side**2 * sample.n_classes
    ranked = grid.varied[np.argsort(-gains[grid.varied].round(6), kind="stable")]
    columns = ranked[: int(np.sqrt(2 * _SEARCH_STEPS / steps))]
    pairs = columns[np.stack(np.triu_indices(len(columns), 1), axis=1)]
    return PairIndex(grid, pairs, groups, side)


def group_codes(sample: PlanningSample, n_groups: int, n_levels: int) -> tuple[Integers, int]:
    """The `groups` and `side` of a `PairIndex`, with so many lines for numbers and for levels."""
    grid, counts = sample.grid, code_counts(sample)
    groups = np.zeros((len(counts), CODES), np.int64)
    for j, size in enumerate(grid.sizes.tolist()):
        if j < grid.n_ordered:
            groups[j, :size] = equal_weight_bins(counts[j, :size].sum(axis=1), n_groups)
        else:
            groups[j, :size] = np.minimum(np.arange(size), n_levels - 1)
    side = int(groups[:, :BINS].max()) + 3
    groups[:, MISSING], groups[:, UNKNOWN] = side - 2, side - 1
    return groups, side


def _judge(tried: PairIndex, sample: PlanningSample) -> tuple[Floats, Floats]:
    """In nats above chance: each pair's dependence within classes, and how much of that is
    particular to the classes (the interaction information)."""
    codes = np.ascontiguousarray(sample.codes[:, :_ROWS_SEARCHED])
    labels = sample.labels.rows(slice(_ROWS_SEARCHED))
    within, overall = np.zeros((2, 2, tried.n_tables))
    step = _BATCH_CELLS // max(codes.shape[1], tried.side**2 * sample.n_classes)
    for part in spans(tried.n_tables, step):
        some = tried.only(part)
        squares = (
            some.squares(tally(some.cells_of(codes), labels, some.n_cells)) / sample.row_weight
        )
        within[:, part] = _information(squares)
        overall[:, part] = _information(squares @ np.ones((sample.n_classes, 1)))
    gain, freedom = within - overall
    # The best of many idle pairs looks good on the very rows that will weigh it.
    rivals = np.log(tried.n_tables + 1)
    return within[0], gain - np.sqrt(np.maximum(freedom, 0) * rivals) - rivals / 2


def _information(squares: Floats) -> Floats:
    """Mutual information times rows, less what chance gives; and its degrees of freedom."""

    def entropy(counts: Floats) -> Floats:
        flat = counts.reshape(len(counts), int(np.prod(counts.shape[1:])))
        return np.einsum("tc,tc->t", flat, np.log(flat + 1e-300))

    down, across, totals = _margins(squares)
    lines = [np.maximum(np.count_nonzero(margin, axis=1) - 1, 0) for margin in (down, across)]
    freedom = (lines[0] * lines[1]).sum(axis=1)
    nats = entropy(squares) - entropy(down) - entropy(across) + entropy(totals)
    return np.array([nats - freedom / 2, freedom])


def _held_out_scores(index: PairIndex, sample: PlanningSample) -> Floats:
    scores = np.zeros((index.n_tables, sample.n_classes, len(sample.held_out.rows)))
    every = index.cells(sample.table)
    for fold, counts, cells in counts_without_each_fold(every, index.n_cells, sample):
        table = _log_ratios(index.squares(counts), PairTerm.pseudo_rows * sample.row_weight)
        scores[:, :, fold.places] = entries_by_class(table, cells)
    return scores
