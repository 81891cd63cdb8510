"""Cutting columns into bins, and counting and scoring rows by the cells they fall in.

Codes are bytes laid out as (columns, rows). Cells are positions in a table of (cells, classes).
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel

# A column has at most 62 bins or levels, so that a set of its codes fits in one integer.
BINS, MISSING, UNKNOWN, CODES = 62, 62, 63, 64


@kernel(cost=0.5, reorder=False)
def find_bins(
    X: Floats, edges: Floats, missing_codes: Integers, largest: float, codes: Integers
) -> bool:
    """Count the `edges` (columns, 64; padded with inf) below each cell; False if one is huge."""
    is_finite = True
    for start in range(0, len(X), 256):
        for j in range(X.shape[1]):
            own = edges[j]
            for i in range(np.uint64(start), np.uint64(min(start + 256, len(X)))):
                x = X[i, j]
                code = 32 * int(x > own[31])
                code += 16 * int(x > own[code + 15])
                code += 8 * int(x > own[code + 7])
                code += 4 * int(x > own[code + 3])
                code += 2 * int(x > own[code + 1])
                code += int(x > own[code])
                codes[j, i] = code if x == x else missing_codes[j]
                is_finite &= not float(abs(x)) > largest
    return is_finite


@kernel(cost=0.4)
def count_cells(cells: Integers, labels: Integers, weights: Floats, counts: Floats) -> None:
    """Add each row's weight to its cell in every table; `cells` is (tables, rows)."""
    for t in range(len(cells)):
        for i in range(len(labels)):
            counts[np.uint32(cells[t, i]), np.uint32(labels[i])] += weights[i]


@kernel(cost=lambda cells, table, scores: cells.size * table.shape[1] / 2)
def score_cells(cells: Integers, table: Floats, scores: Floats) -> None:
    """Add to each row's scores the `table` row of each of its cells."""
    if table.shape[1] == 2:
        for i in range(len(scores)):
            first = second = 0.0
            for t in range(len(cells)):
                first += table[np.uint32(cells[t, i]), 0]
                second += table[np.uint32(cells[t, i]), 1]
            scores[i, 0] += first
            scores[i, 1] += second
        return
    for t in range(len(cells)):
        for i in range(len(scores)):
            cell = np.uint32(cells[t, i])
            for k in range(table.shape[1]):
                scores[i, k] += table[cell, k]


@kernel(cost=0.3)
def pair_cells(
    codes: Integers, pairs: Integers, groups: Integers, side: int, cells: Integers
) -> None:
    """Each row's cell in stacked square tables, one for each pair of columns' `groups`."""
    for t in range(len(pairs)):
        first, second = codes[pairs[t, 0]], codes[pairs[t, 1]]
        down, across = groups[pairs[t, 0]], groups[pairs[t, 1]]
        for i in range(len(first)):
            cells[t, i] = (t * side + int(down[first[i]])) * side + int(across[second[i]])
