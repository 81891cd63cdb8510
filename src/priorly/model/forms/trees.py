"""Scores that are looked up at the ends of decision trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import score_cells
from priorly._runtime.kernels.trees import credit_steps
from priorly.data.schema import Names
from priorly.data.tables import Table
from priorly.model.features.forest import Forest
from priorly.model.forms.base import Form


@dataclass(frozen=True)
class Trees(Form):
    """The sum over trees of `table` (nodes, classes) at the row's end. Roots hold 0."""

    forest: Forest
    table: Floats

    is_joint = True

    @property
    def columns(self) -> Names:
        return self.forest.grid.columns

    def add_scores(self, batch: Table, scores: Floats) -> None:
        score_cells(self.forest.ends(batch), self.table, scores)

    def contributions(self, batch: Table) -> Floats:
        """Each step down a tree changes the score; the change goes to the feature asked about."""
        forest = self.forest
        parts = np.zeros((batch.n_rows, forest.grid.n_features, self.table.shape[1]))
        credit_steps(forest.ends(batch), *self._steps, parts, np.empty((512, 2), np.uint32))
        return forest.grid.by_column(parts)

    def batch_rows(self, table: Table) -> int:
        return self.forest.grid.batch_rows(table)

    @cached_property
    def _steps(self) -> tuple[Integers, Floats]:
        """Each node's parent with that one's feature, and the change in the scores from there."""
        parents = self.forest.parents
        links = np.stack([parents, self.forest.nodes[parents, 0]], axis=1).astype(np.int32)
        return links, (self.table - self.table[parents]) * (parents >= 0)[:, None]
