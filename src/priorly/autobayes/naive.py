"""What the naive terms share: a table of smoothed counts for each column alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import score_cells
from priorly.autobayes.held_out import counts_without_each_fold, entries_by_class
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term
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
        return floors_of(self.totals, self.row_weight, self.pseudo_rows)

    def table(self) -> Floats:
        found = rates(self.counts, self.totals.repeat(self.sizes, axis=0))
        found += self.floors.repeat(self.sizes)[:, None]
        return np.log(found, out=found) * self.contrasts.repeat(self.sizes)[:, None]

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


def floors_of(totals: Floats, row_weight: float, pseudo_rows: float) -> Floats:
    """What smoothing adds to the rates of each table, from its (tables, classes) totals."""
    pseudo_count = pseudo_rows * row_weight * totals.shape[1]
    return pseudo_count / np.maximum(totals.sum(axis=1), row_weight)


def naive_candidates(
    sample: PlanningSample,
    cells: Integers,
    n_cells: int,
    table_of: Callable[[Floats], Floats],
    chosen: Integers,
    weighted: Callable[[Floats], Term[Any]],
) -> Candidates:
    """All the tables together, then each of those `chosen` alone.

    `cells` is (tables, the sample's rows), where -1 scores 0. `table_of` turns counts into scores.
    """
    if not len(cells):
        return Candidates(np.empty((0, sample.n_classes, len(sample.held_out.rows))), weighted, [])
    scores = np.zeros((1 + len(chosen), sample.n_classes, len(sample.held_out.rows)))
    cells = np.where(cells < 0, n_cells, cells).astype(np.int32, order="C")
    for fold, counts, own_cells in counts_without_each_fold(cells, n_cells + 1, sample):
        table = np.vstack([table_of(counts[:-1]), np.zeros(sample.n_classes)])
        together = np.zeros((len(fold.places), sample.n_classes))
        score_cells(own_cells, table, together)
        scores[0][:, fold.places] = together.T / np.sqrt(len(cells))
        scores[1:, :, fold.places] = entries_by_class(table, own_cells[chosen])
    return Candidates(scores, weighted, [True] + [False] * len(chosen), len(cells))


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


def shrunken_log_ratios(counts: Floats, expected: Floats, pseudo_rows: tuple[float, ...]) -> Floats:
    """log((count / expected + a) / (total + a)), as (amounts a, groups, classes)."""
    amounts, totals = np.array(pseudo_rows)[:, None, None], counts.sum(axis=1, keepdims=True)
    return np.log((ratio(counts, expected) + amounts) / (totals + amounts))


def rate_without(count: Floats, total: Floats, held: Floats | float) -> Floats:
    """A class's rate once some of its weight has left the cell."""
    return np.maximum(count - held, 0) / np.maximum(total - held, 1e-6 * held)
