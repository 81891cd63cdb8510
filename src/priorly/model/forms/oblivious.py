"""Scores that are looked up at the ends of oblivious trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.oblivious import add_steps, add_values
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
        sums, nodes = np.zeros((self.values.shape[1], batch.n_rows)), np.empty(batch.n_rows, "u1")
        add_values(self.forest.ranks(batch), self.forest.questions, self.values, nodes, sums)
        scores[:, 1:] += sums.T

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
