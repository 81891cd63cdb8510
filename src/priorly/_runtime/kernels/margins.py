"""Many linear support vector machines at once, on the same sparse rows.

Each machine is a lane: the last axis of every dense array. `signs` (rows, lanes) is 1 or -1 for a
row that a machine learns from, and 0 for one that it never sees.
"""

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly._runtime.compiling import kernel, prefetch

_AHEAD = 8


@kernel(cost=8)
def add_uses(
    starts: Integers, columns: Integers, rows: Integers, weights: Array, uses: Array
) -> None:
    """Add `weights` (len(rows), lanes) to the `uses` (features, lanes) of each row's features."""
    for place in range(len(rows)):
        for entry in range(np.uint64(starts[rows[place]]), np.uint64(starts[rows[place] + 1])):
            feature = np.uint32(columns[entry])
            for lane in range(uses.shape[1]):
                uses[feature, lane] += weights[place, lane]


@kernel(cost=8)
def add_products(
    starts: Integers, columns: Integers, values: Array, table: Array, products: Array
) -> None:
    """Add `rows @ table` to `products` (rows, lanes)."""
    last = len(columns) - 1
    for i in range(len(products)):
        for entry in range(starts[i], starts[i + 1]):
            prefetch(table, columns[np.uint64(min(entry + _AHEAD, last))], 0)
            feature, value = np.uint32(columns[np.uint64(entry)]), values[np.uint64(entry)]
            for lane in range(table.shape[1]):
                products[i, lane] += value * table[feature, lane]


@kernel(cost=60)
def descend(
    starts: Integers,
    columns: Integers,
    values: Array,
    signs: Array,
    ridges: Array,
    variances: Array,
    intercept_variance: float,
    norms: Array,
    order: Integers,
    duals: Array,
    work: Array,
    slopes: Array,
) -> None:
    """Dual coordinate descent on the squared hinge loss (Hsieh and others, 2008).

    It minimises sum(change in slopes² / variances) + sum(max(0, 1 - sign * score)² / ridge),
    visiting rows in `order`. `norms` (rows, lanes) are the rows' `values² @ variances`.
    `slopes` is (features, lanes). `duals` (rows, lanes) and `work` (3, lanes) come zeroed.
    """
    lanes, last = signs.shape[1], len(columns) - 1
    intercepts, scores, steps = work[0], work[1], work[2]
    for i in order:
        for lane in range(lanes):
            scores[lane] = intercepts[lane]
        for entry in range(starts[i], starts[i + 1]):
            coming = columns[np.uint64(min(entry + _AHEAD, last))]
            prefetch(slopes, coming, 0)
            prefetch(slopes, coming, lanes - 1)
            feature, value = np.uint32(columns[np.uint64(entry)]), values[np.uint64(entry)]
            for lane in range(lanes):
                scores[lane] += value * slopes[feature, lane]
        moved = False
        for lane in range(lanes):
            shortfall = 1 - signs[i, lane] * scores[lane] - ridges[i] * duals[i, lane]
            curvature = norms[i, lane] + intercept_variance + ridges[i]
            change = max(shortfall / curvature, -duals[i, lane])
            duals[i, lane] += change
            steps[lane] = change * signs[i, lane]
            intercepts[lane] += steps[lane] * intercept_variance
            moved |= steps[lane] != 0
        if not moved:
            continue
        for entry in range(starts[i], starts[i + 1]):
            prefetch(variances, columns[np.uint64(min(entry + _AHEAD, last))], 0)
            feature, value = np.uint32(columns[np.uint64(entry)]), values[np.uint64(entry)]
            for lane in range(lanes):
                slopes[feature, lane] += value * steps[lane] * variances[feature, lane]
