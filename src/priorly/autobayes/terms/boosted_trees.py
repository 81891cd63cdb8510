"""All the columns together, by gradient boosting of oblivious trees.

Each tree corrects those before it, so the values are not sums over rows. They are fixed with the
structure, and later rows leave them as they are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.binning import with_derived, with_finer_bins
from priorly.autobayes.boosting.bag import Schedule, boost, random_columns
from priorly.autobayes.boosting.ratios import find_ratios
from priorly.autobayes.boosting.rows import boosting_rows, is_worth_boosting
from priorly.autobayes.held_out import whole_model
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore, class_places
from priorly.autobayes.terms.histograms import bandwidths_and_gains
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.features.grid import Grid
from priorly.model.features.oblivious import ObliviousForest
from priorly.model.forms.oblivious import ObliviousTrees
from priorly.model.statistics.base import NoStatistics

# By the number of members in the bag. Only very many rows are given to few members.
# Otherwise the rate rises, since a table that needs many rounds has little noise.
_FOR_MANY = Schedule(0.12, 0.4, most_rounds=24, trees_a_round=12, further_rounds=4)
_FOR_FEW = Schedule(0.15, 0.1, most_rounds=20, trees_a_round=24, further_rounds=2)
_BREADTHS, _BREADTH_FOR_FEW = (1, 4), 1.5
_MANY_CLASSES, _ROWS_FOR_DEPTH = 8, 4000
# In nats, for the column alone.
_GAIN_WORTH_CUTS = 20
_MOST_CUTS, _ROWS_FOR_A_CUT = 4, 15_000


@dataclass(frozen=True, kw_only=True)
class BoostedTerm(Term[NoStatistics]):
    """`values` (any, classes but the first, any) are log odds against the first of `classes`.

    They are single precision, which halves the model file.
    """

    classes: Array
    values: Floats
    weight: float = 1.0

    record = NoStatistics

    def summarise(self, batch: Table, labels: Labels) -> NoStatistics:
        return NoStatistics()

    def scores(self, classes: Classes) -> Floats:
        """The weighted values for every class. One that came later has the mean of the others."""
        known = np.pad(self.values.astype(float), ((0, 0), (1, 0), (0, 0)))
        every = np.concatenate([known, known.mean(axis=1, keepdims=True)], axis=1)
        return self.weight * every[:, class_places(classes.labels, self.classes)]

    def check_values(self, n_first: int, n_last: int) -> None:
        expect(self.classes.ndim == 1 and self.values.dtype == np.float32, "settings")
        shape = n_first, len(self.classes) - 1, n_last
        expect_array(self.values.astype(float), shape, signed=True)


@dataclass(frozen=True, kw_only=True)
class BoostedTreeTerm(BoostedTerm, tag="boosted-tree-term"):
    forest: ObliviousForest

    def estimate(self, statistics: NoStatistics, classes: Classes) -> WeightedScore[ObliviousTrees]:
        scores = self.scores(classes)
        values = np.ascontiguousarray(scores[:, 1:] - scores[:, :1])
        return WeightedScore(ObliviousTrees(self.forest, values))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        n_trees, depth, _ = self.forest.questions.shape
        return [(f"all columns: {n_trees:,} boosted trees of depth {depth}", self.weight)]

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.forest.check()
        expect(self.columns == self.forest.grid.columns and self.weight >= 0, "settings")
        self.check_values(len(self.forest.questions), self.forest.n_nodes)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    if not is_worth_boosting(sample):
        return
    grid = with_derived(sample.grid, find_ratios(sample), sample.draws)
    grid = _refined(grid, sample)
    rows = boosting_rows(sample, grid)
    if len(rows.subsamples) == 2:
        schedule, breadth = _FOR_FEW, _BREADTH_FOR_FEW
    else:  # few rows would favour the luckiest of many questions
        schedule, breadth = _FOR_MANY, np.clip(np.sqrt(sample.table.n_rows) / 50, *_BREADTHS)
    boosted = boost(rows, random_columns(_depth(sample), breadth), schedule, sample.random)
    (features, orderings), questions, values = boosted.trees
    term = BoostedTreeTerm(
        grid.columns,
        row_weight=sample.row_weight,
        classes=sample.labels.classes,
        values=values.astype(np.float32),
        forest=ObliviousForest(grid, features, orderings.astype(np.int64), questions),
    )
    yield whole_model(term, sample, boosted.scores)


def _depth(sample: PlanningSample) -> int:
    """Each level doubles a tree's values, of which every class has its own."""
    if sample.n_classes > _MANY_CLASSES:
        return 5
    return 7 if sample.n_classes <= 3 and sample.table.n_rows >= _ROWS_FOR_DEPTH else 6


def _refined(grid: Grid, sample: PlanningSample) -> Grid:
    """With finer bins for the telling numbers, as far as the rows can place a threshold."""
    n_cuts = min(_MOST_CUTS, 1 + sample.table.n_rows // _ROWS_FOR_A_CUT)
    gains = dict(zip(sample.grid.features, bandwidths_and_gains(sample)[1], strict=True))
    telling = [column for column in sample.columns if gains.get(column.name, 0) > _GAIN_WORTH_CUTS]
    return with_finer_bins(grid, telling, sample.draws, n_cuts)
