"""Loops over numbers that are stored column by column, as frames are."""

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.compiling import kernel


@kernel(cost=0.1)
def gather_columns(by_column: Array, positions: Integers, rows: Floats) -> None:
    """Set `rows[i, j]` to `by_column[positions[j], i]`, in strips that stay in cache."""
    for start in range(0, len(rows), 64):
        strip = rows[start : start + 64]
        for j in range(len(positions)):
            column = by_column[positions[j], start : start + 64]
            for i in range(len(strip)):
                strip[i, j] = column[i]


@kernel(cost=0.3)
def count_outside(by_column: Floats, low: Floats, high: Floats, counts: Integers) -> int:
    """Count each column's cells below its `low` or above its `high`, and give the total."""
    total = 0
    for j in range(len(by_column)):
        count, floor, ceiling = 0, low[j], high[j]
        for i in range(by_column.shape[1]):
            count += (by_column[j, i] < floor) | (by_column[j, i] > ceiling)
        counts[j] = count
        total += count
    return total
