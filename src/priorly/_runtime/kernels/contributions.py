"""Loops that write what each column adds to each class's score, as (rows, classes, columns).

A missing cell, which is NaN or the cell -1, contributes 0.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel


@kernel()
def write_linear(X: Floats, pivots: Floats, slopes: Floats, bases: Floats, parts: Floats) -> None:
    """(x - pivot) * slope + base, where `slopes` and `bases` are (classes, columns)."""
    for i in range(len(X)):
        for k in range(len(slopes)):
            for j in range(X.shape[1]):
                x = X[i, j]
                part = (x - pivots[j]) * slopes[k, j] + bases[k, j]
                parts[i, k, j] = part if x == x else 0.0


@kernel()
def write_diagonal(
    X: Floats, origin: Floats, scale: Floats, shift: Floats, log_norm: Floats, parts: Floats
) -> None:
    """log_norm - ((x - origin) * scale - shift)², where all four are (classes, columns)."""
    for i in range(len(X)):
        for k in range(len(origin)):
            for j in range(X.shape[1]):
                z = (X[i, j] - origin[k, j]) * scale[k, j] - shift[k, j]
                part = log_norm[k, j] - z * z
                parts[i, k, j] = part if z == z else 0.0


@kernel()
def write_entries(cells: Integers, by_class: Floats, parts: Floats) -> None:
    """The entry of `by_class` (classes, cells) at each of the `cells` (rows, columns)."""
    for i in range(len(cells)):
        for k in range(len(by_class)):
            for j in range(cells.shape[1]):
                cell = cells[i, j]
                parts[i, k, j] = by_class[k, np.uint32(cell)] if cell >= 0 else 0.0
