"""Two columns at a time: how far each class departs from their independence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, GAP, UNKNOWN, pair_cells
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.grid import Grid, Reading, cut, expect_positions
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.terms import (
    CellScorer,
    CellTerm,
    Offer,
    Scorer,
    Setting,
    Term,
    by_class,
    centred,
    tally,
)
from priorly.model.statistics.base import Statistics, ratio
from priorly.model.statistics.totals import Totals

_MOST_GROUPS = 16
_PSEUDO_ROWS = 3.0
_ROWS_SEARCHED = 20_000
# Rows counted plus cells judged, over all the pairs that are tried.
_SEARCH_STEPS = 40_000_000
_BATCH_CELLS = 2**18


@dataclass(frozen=True)
class PairTables(CellTerm):
    """log((observed + 3) / (expected + 3)) in each class, over coarse `groups` of codes.

    A table's last two lines are for gaps and for unknown cells. The first `n_links` pairs are
    (parent, child) in the order in which sampling draws them; they may have no weight.
    """

    groups: Integers
    side: int
    pairs: Integers
    weights: Floats
    n_links: int = 0

    @property
    def n_cells(self) -> int:
        return len(self.pairs) * self.side**2

    def cells(self, reading: Reading) -> Integers:
        return self.cells_of(reading.codes)

    def cells_of(self, codes: Integers) -> Integers:
        cells = np.empty((len(self.pairs), codes.shape[1]), np.int32)
        pair_cells(codes, self.pairs, self.groups, self.side, cells)
        return cells

    def squares(self, counts: Floats) -> Floats:
        """(pairs, side, side, classes), leaving out the rows with an unknown cell."""
        squares = counts.reshape(-1, self.side, self.side, counts.shape[1]).copy()
        squares[:, -1] = squares[:, :, -1] = 0
        return squares

    def only(self, places: Integers | slice) -> "PairTables":
        return replace(self, pairs=self.pairs[places], weights=self.weights[places], n_links=0)

    def estimate(self, record: Totals, setting: Setting) -> Scorer:
        live = np.flatnonzero(self.weights)
        logs = _log_ratios(self.squares(record.sums)[live], setting.unit)
        table = centred(logs) * self.weights[live].repeat(self.side**2)[:, None]
        return CellScorer(self.only(live).cells, table, self.pairs[live])

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        width, count = len(grid.columns), len(self.pairs)
        expect(2 < self.side <= _MOST_GROUPS + 2 and 0 <= self.n_links <= count, "pairs")
        expect_positions(self.groups, (width, CODES), self.side)
        expect_positions(self.pairs, (count, 2), width)
        expect_array(self.weights, (count,))
        super().check(record, grid, n_classes)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        return [
            (f"{grid.columns[first]} together with {grid.columns[second]}", weight)
            for (first, second), weight in zip(self.pairs, self.weights, strict=True)
            if weight
        ]


def _margins(squares: Floats) -> tuple[Floats, Floats, Floats]:
    down = np.einsum("tabk->tak", squares)
    return down, squares.sum(axis=1), down.sum(axis=1)


def _log_ratios(squares: Floats, unit: float) -> Floats:
    down, across, totals = _margins(squares)
    expected = down[:, :, None] * ratio(across, totals[:, None])[:, None]
    pseudo = _PSEUDO_ROWS * unit
    return np.log((squares + pseudo) / (expected + pseudo)).reshape(-1, squares.shape[3])


def offer_pairs(
    survey: Survey, trial: Trial, counts: Floats, gains: Floats, roots: Integers, most: int
) -> Offer:
    """Offer the pairs that interact most. Sampling links the other columns to the `roots`."""
    tried = _candidates(survey, counts, gains)
    dependence, interaction = _judge(tried, survey)
    best = np.argsort(-interaction.round(6), kind="stable")[:most]
    offered = tried.only(best[interaction[best] > 0])
    links = _links(tried.pairs, dependence, roots, survey.grid)

    def accept(weights: Floats) -> Term | None:
        pairs = np.concatenate([links, offered.pairs[weights > 0]])
        weights = np.concatenate([np.zeros(len(links)), weights[weights > 0]])
        term = replace(tried, pairs=pairs, weights=weights, n_links=len(links))
        return term if len(pairs) else None

    scores = _held_out(offered, survey, trial)
    return Offer(scores, accept, [False] * len(scores), len(tried.pairs))


def _candidates(survey: Survey, counts: Floats, gains: Floats) -> PairTables:
    """Every pair of as many of the most telling columns as can be afforded."""
    grid, rows = survey.grid, survey.labels.class_weights.sum() / survey.unit
    per_class = rows / survey.n_classes
    n_groups = 4 if per_class < 400 else 8 if per_class < 5000 else _MOST_GROUPS
    groups = np.zeros((len(counts), CODES), np.int64)
    for j, size in enumerate(grid.sizes.tolist()):
        if j < grid.n_ordered:
            groups[j, :size] = cut(counts[j, :size].sum(axis=1), n_groups)
        else:
            groups[j, :size] = np.minimum(np.arange(size), _MOST_GROUPS - 1)
    side = int(groups[:, :BINS].max()) + 3
    groups[:, GAP], groups[:, UNKNOWN] = side - 2, side - 1
    steps = min(survey.reading.n_rows, _ROWS_SEARCHED) + 10 * side**2 * survey.n_classes
    ranked = grid.varied[np.argsort(-gains[grid.varied].round(6), kind="stable")]
    columns = ranked[: int(np.sqrt(2 * _SEARCH_STEPS / steps))]
    pairs = columns[np.stack(np.triu_indices(len(columns), 1), axis=1)]
    return PairTables(groups, side, pairs, np.zeros(len(pairs)))


def _judge(tried: PairTables, survey: Survey) -> tuple[Floats, Floats]:
    """In nats above chance: each pair's dependence within classes, and how much of that is
    particular to the classes (the interaction information)."""
    codes = np.ascontiguousarray(survey.reading.codes[:, :_ROWS_SEARCHED])
    labels = survey.labels.rows(slice(_ROWS_SEARCHED))
    within, overall = np.zeros((2, 2, len(tried.pairs)))
    step = _BATCH_CELLS // max(codes.shape[1], tried.side**2 * survey.n_classes)
    for part in spans(len(tried.pairs), step):
        some = tried.only(part)
        squares = some.squares(tally(some.cells_of(codes), labels, some.n_cells)) / survey.unit
        within[:, part] = _information(squares)
        overall[:, part] = _information(squares @ np.ones((survey.n_classes, 1)))
    gain, freedom = within - overall
    # The best of many idle pairs looks good on the very rows that will weigh it.
    rivals = np.log(len(tried.pairs) + 1)
    return within[0], gain - np.sqrt(np.maximum(freedom, 0) * rivals) - rivals / 2


def _information(squares: Floats) -> Floats:
    """Mutual information times rows, over all classes and above chance; and its freedom."""

    def entropy(counts: Floats) -> Floats:
        flat = counts.reshape(len(counts), int(np.prod(counts.shape[1:])))
        return np.einsum("tc,tc->t", flat, np.log(flat + 1e-300))

    down, across, totals = _margins(squares)
    lines = [np.maximum(np.count_nonzero(margin, axis=1) - 1, 0) for margin in (down, across)]
    freedom = (lines[0] * lines[1]).sum(axis=1)
    nats = entropy(squares) - entropy(down) - entropy(across) + entropy(totals)
    return np.array([nats - freedom / 2, freedom])


def _links(pairs: Integers, dependence: Floats, roots: Integers, grid: Grid) -> Integers:
    """Chow and Liu's tree, grown by Prim's method from the columns that are drawn together."""
    lengths = np.arange(len(grid.numbers), grid.n_ordered)
    useful = np.flatnonzero((dependence > 0) & ~np.isin(pairs, lengths).any(axis=1))
    pairs = pairs[useful[np.argsort(-dependence[useful].round(6), kind="stable")]]
    reached = np.isin(np.arange(len(grid.columns)), roots)
    links = []
    while len(pairs := pairs[~reached[pairs].all(axis=1)]):
        first, second = pairs[reached[pairs].any(axis=1).argmax()]
        links.append((second, first) if reached[second] else (first, second))
        reached[[first, second]] = True
    return np.array(links, np.int64).reshape(-1, 2)


def _held_out(term: PairTables, survey: Survey, trial: Trial) -> Floats:
    cells = term.cells(survey.reading)
    counts = tally(cells, survey.labels, term.n_cells)
    squares, cells = term.squares(counts), cells.take(trial.rows, axis=1)
    labels, held = trial.labels.codes, trial.held
    down, across, totals = _margins(squares)
    pseudo = _PSEUDO_ROWS * survey.unit
    places = cells * survey.n_classes + labels

    def without(margin: Floats) -> Floats:
        return np.maximum(np.broadcast_to(margin, squares.shape).ravel().take(places) - held, 0)

    rest = np.maximum(totals[:, labels] - held, held)
    expected = without(down[:, :, None]) * without(across[:, None]) / rest
    own = np.log((without(squares) + pseudo) / (expected + pseudo))
    return by_class(_log_ratios(squares, survey.unit), cells, labels, own)
