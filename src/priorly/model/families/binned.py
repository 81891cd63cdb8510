"""Numeric columns cut into bins, which are then levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section, cell_text
from priorly._runtime.stored import expect
from priorly.data.schema import Level, Names
from priorly.data.tables import Examples, Table
from priorly.data.tables.levels import Coded
from priorly.data.tables.table import refuse_huge
from priorly.errors import listing
from priorly.model.families.base import Classes, by_class_section
from priorly.model.families.categorical import CategoricalFamily, LevelTable
from priorly.model.features.binning import quantile_edges
from priorly.model.features.indexes import BinIndex, binned
from priorly.model.statistics.level_counts import LevelCounts

_BINS = 10


@dataclass(frozen=True)
class BinnedFamily(CategoricalFamily, tag="binned-family"):
    """Each column's `edges` run from its least training value to its greatest; the outer bins
    also take whatever lies beyond them."""

    edges: tuple[Floats, ...] = ()

    @classmethod
    def choose(cls, columns: Names, alpha: float, examples: Examples) -> "BinnedFamily":
        """Bins of about equal weight."""
        found = [distinct_values(examples, name) for name in columns]
        return cls(columns, alpha, edges=tuple(quantile_edges(*pair, _BINS) for pair in found))

    def coded(self, batch: Table) -> Coded:
        return binned(batch, self.columns, self.edges)

    def index(self, levels: tuple[tuple[Level, ...], ...]) -> BinIndex:
        return BinIndex(self.columns, levels, self.edges)

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "BinTable":
        table = super().estimate(statistics, classes)
        lone = [name for name, e in zip(self.columns, self.edges, strict=True) if len(e) == 2]
        notice = f"Columns {listing(lone)} had one value at the first fit, and so have one bin."
        notices = (notice,) if lone else ()
        return BinTable(table.form, table.levels, self.edges, zeros=table.zeros, notices=notices)

    def record_cells(self, table: Table, n_classes: int) -> int:
        return _BINS * n_classes * len(self.columns)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(all(edges.ndim == 1 and len(edges) >= 2 for edges in self.edges), "bins")
        expect(statistics.levels == tuple(tuple(range(len(e) - 1)) for e in self.edges), "bins")


@dataclass(frozen=True)
class BinTable(LevelTable):
    edges: tuple[Floats, ...]

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        """Uniform inside the bin drawn."""
        places = super().sample(labels, random).astype(float)
        places += random.random(places.shape)
        pairs = zip(places.T, self.edges, strict=True)
        return np.stack([np.interp(p, np.arange(len(edges)), edges) for p, edges in pairs], axis=1)

    def sections(self, labels: Array) -> Sequence[Section]:
        sections = []
        for name, edges, logs in zip(self.columns, self.edges, self.log_probabilities, strict=True):
            bins = [f"{cell_text(low)} to {cell_text(high)}" for low, high in pairwise(edges)]
            title = f"{name}: probability of each bin"
            sections.append(by_class_section(title, "bin", bins, np.exp(logs), labels))
        return sections


def distinct_values(examples: Examples, name: str | int) -> tuple[Floats, Array]:
    """A column's sorted distinct values and the weight of each; an empty column has just 0."""
    values = examples.table.numbers((name,))
    refuse_huge(values, (name,))
    present = ~np.isnan(values[:, 0])
    if not present.any():
        return np.zeros(1), np.ones(1)
    distinct, codes = np.unique(values[present, 0], return_inverse=True)
    return distinct.astype(float), np.bincount(codes, examples.labels.row_weights[present])
