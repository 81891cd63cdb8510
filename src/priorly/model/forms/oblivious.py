"""Scores that are looked up at the ends of oblivious trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.oblivious import BLOCK, add_steps, add_values
from priorly.data.schema import Names
from priorly.data.tables import Table
from priorly.model.features.oblivious import ObliviousForest
from priorly.model.forms.base import Form


@dataclass(frozen=True)
class ObliviousTrees(Form):
    """The sum over trees of `values` (trees, classes but the first, nodes) at the row's end.

    The first class scores 0, and so do the roots.
    """

    forest: ObliviousForest
    values: Floats

    is_joint = True

    @property
    def columns(self) -> Names:
        return self.forest.grid.columns

    def add_scores(self, batch: Table, scores: Floats) -> None:
        scores[:, 1:] += sum_of_trees(
            self.forest.ranks(batch), self.forest.questions, self.values
        ).T

    def contributions(self, batch: Table) -> Floats:
        """Each step down a tree changes the score; the change goes to the feature asked about."""
        forest, nodes = self.forest, np.empty(batch.n_rows, np.uint8)
        parts = np.zeros((forest.grid.n_features, self.values.shape[1], batch.n_rows))
        add_steps(forest.ranks(batch), forest.features, forest.questions, self._steps, nodes, parts)
        by_column = forest.grid.by_column(parts.transpose(2, 0, 1))
        return np.pad(by_column, ((0, 0), (1, 0), (0, 0)))

    def batch_rows(self, table: Table) -> int:
        return self.forest.grid.batch_rows(table)

    @cached_property
    def _steps(self) -> Floats:
        parents = np.maximum(np.arange(self.forest.n_nodes) - 1, 0) // 2
        return np.ascontiguousarray(self.values - self.values[:, :, parents])


def sum_of_trees(ranks: Integers, questions: Integers, values: Floats) -> Floats:
    """From (orderings, rows) ranks to (classes but the first, rows) scores."""
    n_rows = ranks.shape[1]
    sums = np.zeros((values.shape[1], n_rows))
    add_values(ranks, questions, values, np.empty((BLOCK, n_rows), np.uint8), sums)
    return sums
