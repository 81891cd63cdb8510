"""Loops that write what each column adds to each class's score, as (rows, classes, columns).

A missing cell, which is NaN or the cell -1, contributes 0.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel


@kernel()
def write_linear(X: Floats, pivots: Floats, slopes: Floats, bases: Floats, parts: Floats) -> bool:
    """(x - pivot) * slope + base, with (classes, columns) of each. True if no cell is missing."""
    n_missing = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            n_missing += X[i, j] != X[i, j]
        for k in range(len(slopes)):
            for j in range(X.shape[1]):
                x = X[i, j]
                part = (x - pivots[j]) * slopes[k, j] + bases[k, j]
                parts[i, k, j] = part if x == x else 0.0
    return n_missing == 0


@kernel(cost=3)
def write_shared_linear(
    factors: Floats, slopes: Floats, bases: Floats, twins: Integers, ends: Integers, parts: Floats
) -> None:
    """The sum of `factors` (terms, rows, columns) times `slopes` (terms, classes, columns).

    The `bases` are added. Each run of `twins` up to one of the `ends` then gets its mean.
    """
    for i in range(len(parts)):
        for k in range(len(bases)):
            own = parts[i, k]
            for j in range(len(own)):
                own[j] = bases[k, j]
            for term in range(len(factors)):
                for j in range(len(own)):
                    own[j] += factors[term, i, j] * slopes[term, k, j]
            start = 0
            for end in ends:
                total = 0.0
                for place in range(start, end):
                    total += own[twins[place]]
                for place in range(start, end):
                    own[twins[place]] = total / (end - start)
                start = end


@kernel()
def write_quadratic(
    X: Floats, products: Floats, means: Floats, slopes: Floats, bases: Floats, parts: Floats
) -> None:
    """x * slope + base - ((x - mean) * own + mean * pooled) / 2.

    `products` (rows, classes + 1, columns) holds `own` for each class, and then `pooled`.
    """
    last = len(means)
    for i in range(len(X)):
        for k in range(last):
            for j in range(X.shape[1]):
                x, mean = X[i, j], means[k, j]
                squares = (x - mean) * products[i, k, j] + mean * products[i, last, j]
                parts[i, k, j] = x * slopes[k, j] + bases[k, j] - 0.5 * squares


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
