"""The structure of some decision trees over a grid's codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Integers
from priorly._runtime.kernels.cells import UNKNOWN
from priorly._runtime.kernels.trees import descend
from priorly._runtime.stored import Stored, expect, expect_positions
from priorly.data.tables import Table
from priorly.model.features.grid import Grid


@dataclass(frozen=True, eq=False)
class Forest(Stored, tag="forest"):
    """`nodes` are rows of (feature, mask, child), for all the trees that start at `roots`.

    A node sends a row to `child`, or to `child + 1` if the feature's code is a bit of `mask`. A
    leaf is its own child. A row also ends at a node that asks for a code that is UNKNOWN.
    """

    grid: Grid
    roots: Integers
    nodes: Integers

    @cached_property
    def parents(self) -> Integers:
        """-1 for a root."""
        children = self.nodes[:, 2]
        inner = np.flatnonzero(children != np.arange(len(children)))
        parents = np.full(len(children), -1)
        parents[children[inner]] = parents[children[inner] + 1] = inner
        return parents

    def ends(self, batch: Table) -> Integers:
        """The node at which each row ends, as (trees, rows)."""
        return batch.derived((Forest.ends, self), lambda: self._ends(batch))

    def _ends(self, batch: Table) -> Integers:
        ends = np.empty((len(self.roots), batch.n_rows), np.int32)
        descend(self.grid.codes(batch), self.roots, self.nodes, ends, np.empty(512, np.uint32))
        return ends

    def check(self) -> None:
        self.grid.check()
        count = len(self.nodes)
        expect(self.nodes.shape == (count, 3) and len(self.roots), "trees")
        features, masks, children = self.nodes.T
        expect_positions(self.roots, (len(self.roots),), count)
        expect_positions(features, (count,), self.grid.n_features)
        expect_positions(masks, (count,), 1 << UNKNOWN)
        is_leaf = (children == np.arange(count)) & (masks == 0)
        leads_on = (children > np.arange(count)) & (children < count - 1)
        expect((is_leaf | leads_on).all(), "trees")
