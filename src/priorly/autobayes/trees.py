"""Many columns at a time: histograms whose cells are the leaves of random trees.

A tree factors P(leaf | class) into one question after another, each about one column and
conditional on the earlier answers. The term is the mean of log P(leaf | class) over the trees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels import trees as kernels
from priorly._runtime.kernels.cells import UNKNOWN, score_cells
from priorly._runtime.stored import expect
from priorly._runtime.threads import parallel_map
from priorly.autobayes.grid import Grid, Reading, expect_positions
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.terms import CellTerm, Offer, Scorer, Setting, tally
from priorly.model.statistics.base import Statistics, ratio
from priorly.model.statistics.totals import Totals

_PSEUDO_ROWS = 0.3
# Added to P(leaf | class) / P(leaf), so that no one tree can rule a class out.
_FLOOR = 0.01
_DEEPEST = 24
_MOST_NODES, _MOST_COUNTS = 300_000, 8_000_000
_ROWS_WORTH_THREADS = 1000


@dataclass(frozen=True)
class Trees(CellTerm):
    """`nodes` are rows of (column, mask, child); see `priorly._runtime.kernels.trees`."""

    roots: Integers
    nodes: Integers
    weight: float = 1.0

    @property
    def n_cells(self) -> int:
        return len(self.nodes)

    @cached_property
    def parents(self) -> Integers:
        children = self.nodes[:, 2]
        inner = np.flatnonzero(children != np.arange(len(children)))
        parents = np.full(len(children), -1)
        parents[children[inner]] = parents[children[inner] + 1] = inner
        return parents

    def cells(self, reading: Reading) -> Integers:
        ends = np.empty((len(self.roots), reading.n_rows), np.int32)
        kernels.descend(reading.codes, self.roots, self.nodes, ends)
        return ends

    def estimate(self, record: Totals, setting: Setting) -> Scorer:
        counts, shares = record.sums.copy(), np.empty(record.sums.shape)
        kernels.shrink_to_parents(self.parents, counts, _PSEUDO_ROWS * setting.unit, shares)
        table = np.log(ratio(shares, shares[0]) + _FLOOR)
        table -= table[0].copy()
        table *= self.weight / len(self.roots)
        return _TreeScorer(self, table)

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        count = len(self.nodes)
        expect(self.nodes.shape == (count, 3) and len(self.roots) and self.weight >= 0, "trees")
        columns, masks, children = self.nodes.T
        expect_positions(self.roots, (len(self.roots),), count)
        expect_positions(columns, (count,), len(grid.columns))
        expect_positions(masks, (count,), 1 << UNKNOWN)
        steps = children - np.arange(count)
        expect(
            np.where(steps == 0, masks == 0, (steps > 0) & (children < count - 1)).all(), "trees"
        )
        super().check(record, grid, n_classes)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        leaves = (len(self.nodes) // len(self.roots) + 1) // 2
        words = f"all columns: {len(self.roots)} random partitions into about {leaves:,} cells"
        return [(words, self.weight)]


@dataclass(frozen=True)
class _TreeScorer(Scorer):
    trees: Trees
    table: Floats

    def add_scores(self, reading: Reading, scores: Floats) -> None:
        score_cells(self.trees.cells(reading), self.table, scores)

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        trees = self.trees
        kernels.credit_steps(
            trees.cells(reading), trees.parents, trees.nodes[:, 0], self.table, parts
        )


def offer_trees(survey: Survey, trial: Trial, random: np.random.Generator) -> Offer:
    """Each tree grows on half of the rows, and is judged on the other half."""
    n_rows = survey.reading.n_rows
    n_trees = 48 if n_rows < 10_000 else 32
    halves = random.permuted(np.tile(np.arange(n_rows) % 2 == 0, (n_trees // 2, 1)), axis=1)
    halves = np.concatenate([halves, ~halves])
    trees = _grow(survey, halves, random)
    ends = trees.cells(survey.reading)
    counts, pseudo = tally(ends, survey.labels, trees.n_cells), _PSEUDO_ROWS * survey.unit
    kernels.shrink_to_parents(trees.parents, counts, pseudo, np.empty_like(counts))
    products = np.ones((len(trial.rows), survey.n_classes))
    fixed = trial.labels.codes, trial.held, trees.parents, counts, pseudo, _FLOOR, products
    for half, own in zip(halves, ends, strict=True):
        kernels.multiply_held_out(np.where(half, -1, own)[trial.rows], *fixed)
    scores = np.log(products.T[None]) / (n_trees // 2)
    return Offer(scores, lambda w: replace(trees, weight=float(w[0])) if w[0] else None, [True])


def _grow(survey: Survey, halves: Integers, random: np.random.Generator) -> Trees:
    varied, labels = survey.grid.varied, survey.labels
    codes, n_ordered = survey.reading.codes[varied], int((varied < survey.grid.n_ordered).sum())
    room = min(_MOST_NODES, _MOST_COUNTS // survey.n_classes) // len(halves)
    room = max(3, min(room, 2 * codes.shape[1]))
    tries = int(3 + 2.25 * np.sqrt(len(codes)))
    settings = tries, max(2, codes.shape[1] // room), _DEEPEST
    fixed = codes, n_ordered, labels.codes, survey.n_classes, settings
    # A row that chance repeats lends every tree the copies that are not held out.
    spare = labels.row_weights - survey.held
    spare[spare < survey.held * (1 - 1e-9)] = 0
    seeds = random.integers(1, 2**31 - 1, (len(halves), 1))

    def grow(tree: int) -> Integers:
        weights = np.where(halves[tree], labels.row_weights, spare)
        nodes, rows = np.zeros((room, 3), np.int64), np.flatnonzero(weights).astype(np.uint32)
        return nodes[: kernels.grow_tree(*fixed, weights, rows, seeds[tree], nodes)]

    threads = None if codes.shape[1] > _ROWS_WORTH_THREADS else 1
    grown = list(parallel_map(grow, range(len(halves)), threads))
    sizes = np.array([len(nodes) for nodes in grown])
    roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(grown)
    nodes[:, 0] = varied[nodes[:, 0]]
    nodes[:, 2] += roots.repeat(sizes)
    return Trees(roots, nodes)
