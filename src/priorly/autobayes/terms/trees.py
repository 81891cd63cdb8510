"""Many columns at a time: histograms whose cells are the leaves of random trees.

A tree factors P(leaf | class) into one question after another, each about one column and
conditional on the earlier answers. The term is the mean of log P(leaf | class) over the trees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels import trees as kernels
from priorly._runtime.stored import expect
from priorly._runtime.threads import parallel_map
from priorly.autobayes.held_out import counts_without_each_fold, whole_model
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.features.forest import Forest
from priorly.model.features.indexes import tally
from priorly.model.forms.trees import Trees
from priorly.model.statistics.base import ratio
from priorly.model.statistics.totals import Totals

_DEEPEST = 24
_MOST_NODES, _MOST_COUNTS = 300_000, 8_000_000
_ROWS_WORTH_THREADS = 1000


@dataclass(frozen=True, kw_only=True)
class RandomTreeTerm(Term[Totals], tag="random-tree-term"):
    """Each node's probabilities are shrunk towards its parent's, worth `pseudo_rows`."""

    forest: Forest
    weight: float = 1.0
    pseudo_rows: float = 0.3
    # Added to P(leaf | class) / P(leaf), so that no one tree can rule a class out.
    floor: float = 0.01

    record = Totals

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return Totals(tally(self.forest.ends(batch), labels, len(self.forest.nodes)))

    def estimate(self, statistics: Totals, classes: Classes) -> WeightedScore[Trees]:
        table = self.log_ratios(self.probabilities(statistics.sums), slice(None))
        table -= table[0].copy()
        table *= self.weight / len(self.forest.roots)
        return WeightedScore(Trees(self.forest, table))

    def probabilities(self, counts: Floats) -> Floats:
        """P(class | node), from the weight of the rows that end at each node."""
        probabilities, pseudo_count = (
            np.empty(counts.shape),
            float(self.pseudo_rows * self.row_weight),
        )
        kernels.shrink_to_parents(self.forest.parents, counts.copy(), pseudo_count, probabilities)
        return probabilities

    def log_ratios(self, probabilities: Floats, nodes: Integers | slice) -> Floats:
        return np.log(ratio(probabilities[nodes], probabilities[0]) + self.floor)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        n_trees = len(self.forest.roots)
        leaves = (len(self.forest.nodes) // n_trees + 1) // 2
        return [(f"all columns: {n_trees} random trees of about {leaves:,} leaves", self.weight)]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return len(self.forest.nodes) * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.forest.check()
        expect(self.columns == self.forest.grid.columns and self.weight >= 0, "settings")
        expect(self.pseudo_rows > 0 and self.floor > 0, "settings")
        statistics.check(n_classes, len(self.forest.nodes))


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    """Each tree grows on half of the units, and is judged on the other half."""
    if len(sample.grid.varied) < 2:
        return
    n_trees = 48 if sample.table.n_rows < 10_000 else 32
    alternate = np.tile(np.arange(sample.units.max() + 1) % 2 == 0, (n_trees // 2, 1))
    halves = sample.random.permuted(alternate, axis=1).take(sample.units, axis=1)
    halves = np.concatenate([halves, ~halves])
    forest = _grow(sample, halves)
    term = RandomTreeTerm(sample.grid.columns, row_weight=sample.row_weight, forest=forest)

    scores = np.zeros((sample.n_classes, len(sample.held_out.rows)))
    every = forest.ends(sample.table)
    for fold, counts, ends in counts_without_each_fold(every, len(forest.nodes), sample):
        # Tree t and tree t + n / 2 grew on opposite halves, so each row takes one of the two.
        grew_on_row = halves[: n_trees // 2, sample.held_out.rows[fold.places]]
        unseen_ends = np.where(grew_on_row, ends[n_trees // 2 :], ends[: n_trees // 2])
        scores[:, fold.places] = (
            term.log_ratios(term.probabilities(counts), unseen_ends).mean(axis=0).T
        )
    yield whole_model(term, sample, scores)


def _grow(sample: PlanningSample, halves: Integers) -> Forest:
    varied, labels = sample.grid.varied, sample.labels
    codes, n_ordered = sample.codes[varied], int((varied < sample.grid.n_ordered).sum())
    room = min(_MOST_NODES, _MOST_COUNTS // sample.n_classes) // len(halves)
    room = max(3, min(room, 2 * codes.shape[1]))
    tries = int(3 + 2.25 * np.sqrt(len(codes)))
    settings = tries, max(2, codes.shape[1] // room), _DEEPEST
    fixed = codes, n_ordered, labels.codes, settings
    seeds = sample.random.integers(1, 2**31 - 1, (len(halves), 1))

    def grow(tree: int) -> Integers:
        weights = halves[tree] * labels.row_weights
        nodes, rows = np.zeros((room, 3), np.int64), np.flatnonzero(weights).astype(np.uint32)
        scratch = kernels.Scratch.of(room, len(rows), sample.n_classes)
        return nodes[: kernels.grow_tree(*fixed, weights, rows, seeds[tree], nodes, scratch)]

    threads = None if codes.shape[1] > _ROWS_WORTH_THREADS else 1
    grown = list(parallel_map(grow, range(len(halves)), threads))
    sizes = np.array([len(nodes) for nodes in grown])
    roots, nodes = np.cumsum(sizes) - sizes, np.concatenate(grown)
    nodes[:, 0] = varied[nodes[:, 0]]
    nodes[:, 2] += roots.repeat(sizes)
    return Forest(sample.grid, roots, nodes)
