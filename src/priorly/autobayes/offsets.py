"""A constant for each class, which makes up for the other terms' biases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import Section
from priorly._runtime.kernels.cells import CODES, UNKNOWN
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.terms.base import Term, WeightedScore, class_places
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import CodeIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.base import NoStatistics


@dataclass(frozen=True, kw_only=True)
class OffsetTerm(Term[NoStatistics], tag="offset-term"):
    """Each feature that a row has brings an equal share, so a row of unknown cells gets none.

    `offsets` belong to `classes`; a class that comes later has none.
    """

    grid: Grid
    classes: Array
    offsets: Floats

    record = NoStatistics

    def summarise(self, batch: Table, labels: Labels) -> NoStatistics:
        return NoStatistics()

    def offsets_of(self, classes: Classes) -> Floats:
        return np.append(self.offsets, 0)[class_places(classes.labels, self.classes)]

    def estimate(self, statistics: NoStatistics, classes: Classes) -> "Offsets":
        offsets = self.offsets_of(classes)
        index = CodeIndex.of(self.grid, self.grid.varied)
        table = np.tile(offsets / max(1, index.n_tables), (index.n_cells, 1))
        table[UNKNOWN::CODES] = 0
        return Offsets(Lookup(index, table), offsets)

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        self.grid.check()
        expect(self.columns == self.grid.columns and self.classes.ndim == 1, "settings")
        expect_array(self.offsets, self.classes.shape, signed=True)


@dataclass(frozen=True)
class Offsets(WeightedScore[Lookup]):
    """An explanation gives these to the columns whose evidence they correct."""

    offsets: Floats

    is_offset = True

    def sections(self, labels: Array) -> Sequence[Section]:
        rows = list(zip(labels.tolist(), self.offsets.tolist(), strict=True))
        return [Section("Added to the log priors", ["class", "offset"], rows)]
