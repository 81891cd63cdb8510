"""Scores that are linear in the cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.compiling import constant, narrow
from priorly._runtime.kernels import linear as kernels
from priorly._runtime.kernels.contributions import write_linear
from priorly._runtime.kernels.linear import ABOVE, BAD, CLEAN, COUNT, LANES
from priorly.data.schema import Names
from priorly.data.tables import SparseRows, Table
from priorly.model.features.cells import CellReader, missing_cells, read_cells
from priorly.model.forms.base import Form

# With more classes than this, BLAS repays a separate pass to read the cells.
_MOST_CLASSES_WITHOUT_BLAS = 3 * LANES
_TILE_CELLS = 2**16
_CELLS_OF_A_ROW = 16


@dataclass(frozen=True)
class Linear(Form):
    """A present cell adds `reading * slopes + bases`; both are (columns, classes)."""

    reader: CellReader
    slopes: Floats
    bases: Floats | None = None
    # Whether every class also loses log(count!), as under a Poisson distribution.
    has_factorials: bool = False

    @property
    def columns(self) -> Names:
        return self.reader.columns

    def add_scores(self, batch: Table, scores: Floats) -> None:
        reader = self.reader
        cells = reader.cells(batch)
        state = self._map.add(cells, reader.rule, reader.pivots, scores)
        if state and reader.has_missing(state, cells) and self.bases is not None:
            self._missing_map.add(missing_cells(cells), COUNT, np.zeros(len(self.slopes)), scores)

    def add_shared(self, batch: Table, scores: Floats) -> None:
        if self.has_factorials:
            scores -= _log_factorials(self.reader.dense(batch)).sum(axis=1, keepdims=True)

    def contributions(self, batch: Table) -> Floats:
        return self.written_contributions(batch, self.slopes.shape[1])

    def write_contributions(self, batch: Table, parts: Floats) -> None:
        readings = self.reader.dense(batch)
        write_linear(readings, np.zeros(len(self.slopes)), *self._by_class, parts)
        if self.has_factorials:
            parts -= _log_factorials(readings)[:, None]

    def batch_rows(self, table: Table) -> int:
        return self.reader.batch_rows(table)

    @cached_property
    def _by_class(self) -> tuple[Floats, Floats]:
        """The slopes and the bases, as (classes, columns)."""
        bases = np.zeros(self.slopes.shape) if self.bases is None else self.bases
        return self.slopes.T.copy(), bases.T.copy()

    @cached_property
    def _map(self) -> "LinearMap":
        no_base = np.zeros(self.slopes.shape[1])
        return LinearMap(self.slopes, no_base if self.bases is None else self.bases.sum(axis=0))

    @cached_property
    def _missing_map(self) -> "LinearMap":
        """Takes back the bases of the cells that are missing."""
        assert self.bases is not None
        return LinearMap(-self.bases, np.zeros(self.slopes.shape[1]))


def _log_factorials(counts: Floats) -> Floats:
    from scipy.special import gammaln

    return gammaln(np.nan_to_num(counts) + 1)


@dataclass(frozen=True)
class LinearMap:
    """`readings @ slopes + intercepts`, with `slopes` of (columns, classes)."""

    slopes: Floats
    intercepts: Floats

    @cached_property
    def _lanes(self) -> Floats:
        width, classes = self.slopes.shape
        lanes = np.zeros((-(-classes // LANES) * LANES, width))
        lanes[:classes] = self.slopes.T
        return lanes

    def add(self, cells: Floats | SparseRows, rule: int, pivots: Floats, scores: Floats) -> int:
        """Add to `scores`, reading NaN as 0; return the kernels' verdict on the cells."""
        if isinstance(cells, SparseRows):
            few = constant(len(self.intercepts), len(scores))
            pivot = pivots[0] if rule == ABOVE else 0.0
            return kernels.score_sparse(
                *cells, rule, pivot, self.slopes, self.intercepts, scores, few
            )
        if len(self.intercepts) <= _MOST_CLASSES_WITHOUT_BLAS or len(cells) < 8:
            # A wide row is as much work as many narrow ones.
            work = max(len(cells), cells.size // _CELLS_OF_A_ROW)
            sizes = narrow(cells), constant(len(self.intercepts), work)
            return kernels.score_dense(
                cells, rule, pivots, self._lanes, self.intercepts, scores, *sizes
            )
        step = max(256, _TILE_CELLS // max(self.slopes.shape))
        scratch = np.empty((min(step, len(cells)), len(self.slopes)))
        worst = CLEAN
        for start in range(0, len(cells), step):
            tile, out = cells[start : start + step], scores[start : start + step]
            worst = max(worst, read_cells(tile, rule, pivots, scratch[: len(tile)]))
            if worst != BAD:
                out += scratch[: len(tile)] @ self.slopes
                out += self.intercepts
        return worst
