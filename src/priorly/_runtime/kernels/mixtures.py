"""Standardising, clustering and squaring the rows of a block of numbers."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel


@kernel(cost=0.2, reorder=False)
def standardise(
    X: Floats,
    codes: Integers,
    sources: Integers,
    lines: Floats,
    tables: Floats,
    limit: float,
    Z: Floats,
) -> None:
    """Z[f] is the source column less an origin times a scale (`lines`), plus a value by code."""
    for start in range(0, codes.shape[1], 256):
        for f in range(len(sources)):
            j, origin, scale = sources[f], lines[f, 0], lines[f, 1]
            for i in range(np.uint64(start), np.uint64(min(start + 256, codes.shape[1]))):
                z = tables[f, codes[j, i]]
                if scale > 0:
                    z += (X[i, j] - origin) * scale
                Z[f, i] = limit if z > limit else -limit if z < -limit else z


@kernel(cost=1)
def nearest_centres(
    X: Floats, owners: Integers, centres: Floats, sizes: Integers, slots: Integers
) -> None:
    """Which of the first `sizes[owner]` of `centres[owner]` is nearest each row; 0 if no owner."""
    for i in range(len(X)):
        owner, best, choice = owners[i], np.inf, 0
        for slot in range(sizes[owner] if owner >= 0 else 0):
            distance = 0.0
            for j in range(X.shape[1]):
                step = X[i, j] - centres[owner, slot, j]
                distance += step * step
            if distance < best * (1 - 1e-7):  # rounding must not break ties
                best, choice = distance, slot
        slots[i] = choice


@kernel(cost=0.15)
def expand_quadratic(Z: Floats, start: int, terms: Floats) -> None:
    """For the rows of Z (columns, rows) from `start`: products i <= j, then Z itself, then 1."""
    stop, place = start + terms.shape[1], 0
    for a in range(len(Z)):
        first = Z[a, start:stop]
        for b in range(a, len(Z)):
            second, out = Z[b, start:stop], terms[place]
            for i in range(len(out)):
                out[i] = first[i] * second[i]
            place += 1
    for a in range(len(Z)):
        first, out = Z[a, start:stop], terms[place + a]
        for i in range(len(out)):
            out[i] = first[i]
    terms[-1] = 1.0
