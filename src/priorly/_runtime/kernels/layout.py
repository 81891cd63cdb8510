"""Rearranging numbers into the row-major batches that other kernels read."""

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
