"""What the naive terms share: a table of smoothed counts for each column alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import score_cells
from priorly.autobayes.planning import HeldOutRows
from priorly.autobayes.terms.base import Candidates, Term, by_class
from priorly.model.statistics.base import ratio, sums_by

PSEUDO_ROWS = 0.5


@dataclass(frozen=True)
class SmoothedCounts:
    """Stacked `counts` (cells, classes), with the `totals` (tables, classes) that they are out of.

    Every rate is raised by `pseudo_rows` for each class, so that no count of 0 is decisive.
    """

    counts: Floats
    totals: Floats
    sizes: Integers
    # Multiplies each table's logarithms.
    contrasts: Floats
    row_weight: float
    pseudo_rows: float

    @property
    def floors(self) -> Floats:
        pseudo_count = self.pseudo_rows * self.row_weight * self.totals.shape[1]
        return pseudo_count / np.maximum(self.totals.sum(axis=1), self.row_weight)

    def table(self) -> Floats:
        found = rates(self.counts, self.totals.repeat(self.sizes, axis=0))
        found += self.floors.repeat(self.sizes)[:, None]
        return np.log(found, out=found) * self.contrasts.repeat(self.sizes)[:, None]

    def candidates(
        self,
        cells: Integers,
        held_out: HeldOutRows,
        used: Integers | slice,
        chosen: Integers,
        weighted: Callable[[Floats], Term[Any]],
    ) -> Candidates:
        """The `used` tables together, then each of those `chosen` among them. Cell -1 scores 0."""
        labels, blank = held_out.labels.codes, np.zeros(self.totals.shape[1])
        if not len(cells):
            return Candidates(np.empty((0, len(blank), len(labels))), weighted, [])
        table, counts = np.vstack([self.table(), blank]), np.vstack([self.counts, blank])
        left = rate_without(counts[cells, labels], self.totals[used][:, labels], held_out.weights)
        own = np.log(left + self.floors[used, None]) * self.contrasts[used, None] * (cells >= 0)
        cells = np.where(cells < 0, len(self.counts), cells).astype(np.int32, order="C")
        together = np.zeros((len(labels), len(blank)))
        score_cells(cells, table, together)
        together[np.arange(len(labels)), labels] = own.sum(axis=0)
        alone = by_class(table, cells[chosen], labels, own[chosen])
        scores = np.concatenate([together.T[None] / np.sqrt(len(cells)), alone])
        return Candidates(scores, weighted, [True] + [False] * len(chosen), len(cells))

    def gains(self, raw: Floats) -> Floats:
        """Each table's leave-one-out gain over the prior, in nats; `raw` is unsmoothed."""
        totals = self.totals.repeat(self.sizes, axis=0)
        priors = ratio(self.totals, self.totals.sum(axis=1, keepdims=True)).repeat(self.sizes, 0)
        floors = self.floors.repeat(self.sizes)[:, None]
        contrasts = self.contrasts.repeat(self.sizes)[:, None]
        found = np.exp(self.table())
        own = np.exp(
            contrasts * np.log(rate_without(self.counts, totals, self.row_weight) + floors)
        )
        overall = (priors * found).sum(axis=1, keepdims=True) + priors * (own - found)
        gains = (raw * np.log(own / np.maximum(overall, floors**contrasts))).sum(
            axis=1
        ) / self.row_weight
        return sums_by(np.arange(len(self.sizes)).repeat(self.sizes), gains, len(self.sizes))


def best_of(gains: Floats, most: int) -> Integers:
    return np.sort(np.argsort(-gains.round(6), kind="stable")[:most])


def column_weights(weights: Floats, chosen: Integers, used: Integers, width: int) -> Floats:
    """Every used column shares in the first weight; the chosen ones add their own."""
    by_column = np.zeros(width)
    if len(used):
        by_column[used] = weights[0] / np.sqrt(len(used))
        by_column[used[chosen]] += weights[1:]
    return by_column


def rates(counts: Floats, totals: Floats) -> Floats:
    """P(cell | class), classes last; the overall rate for a class with no rows to go by."""
    found = ratio(counts, totals)
    if (totals > 0).all():
        return found
    overall = ratio(counts.sum(-1, keepdims=True), totals.sum(-1, keepdims=True))
    return np.where(totals > 0, found, overall)


def rate_without(count: Floats, total: Floats, held: Floats | float) -> Floats:
    """A class's rate once some of its weight has left the cell."""
    return np.maximum(count - held, 0) / np.maximum(total - held, 1e-6 * held)
