"""The structure of oblivious trees, in which all the nodes of one depth ask the same question."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Integers
from priorly._runtime.kernels.cells import CODES, UNKNOWN
from priorly._runtime.kernels.oblivious import NO_RANK, rank_codes
from priorly._runtime.stored import Stored, expect, expect_positions
from priorly.data.tables import Table
from priorly.model.features.grid import Grid

# A node's number must fit in a byte.
_DEEPEST = 7


@dataclass(frozen=True)
class ObliviousForest(Stored, tag="oblivious-forest"):
    """Ordering o gives each code of the grid's feature `features[o]` the rank `orderings[o, code]`.

    `questions` is (trees, depth, 2): an ordering and a threshold. Node n leads to node 2n + 1, or
    to 2n + 2 if the rank exceeds the threshold. A row ends early where its code is UNKNOWN.
    """

    grid: Grid
    features: Integers
    orderings: Integers
    questions: Integers

    @property
    def n_nodes(self) -> int:
        """In each tree."""
        return (2 << self.questions.shape[1]) - 1

    def ranks(self, batch: Table) -> Integers:
        """Bytes, as (orderings, rows)."""
        return ranks_of(self.grid.codes(batch), self.features, self._orderings_as_bytes)

    def check(self) -> None:
        self.grid.check()
        count, shape = len(self.features), self.questions.shape
        expect(len(shape) == 3 and shape[0] and 0 < shape[1] <= _DEEPEST and shape[2] == 2, "trees")
        expect_positions(self.features, (count,), self.grid.n_features)
        expect_positions(self.orderings, (count, CODES), CODES)
        expect_positions(self.questions[:, :, 0], shape[:2], count)
        expect_positions(self.questions[:, :, 1], shape[:2], CODES)

    @cached_property
    def _orderings_as_bytes(self) -> Integers:
        orderings = self.orderings.astype(np.uint8)
        orderings[:, UNKNOWN] = NO_RANK
        return orderings


def ranks_of(codes: Integers, features: Integers, orderings: Integers) -> Integers:
    """From (features, rows) codes to (orderings, rows) ranks. The `orderings` are bytes."""
    ranks = np.empty((len(features), codes.shape[1]), np.uint8)
    rank_codes(codes, features, orderings, ranks)
    return ranks
