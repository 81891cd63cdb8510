"""Standardising, filling, clustering and squaring the rows of a block of numbers."""

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.compiling import inlined, kernel

# Beyond this many standard deviations a value says nothing more.
_FARTHEST = 6.0


@kernel(reorder=False)
def standardise(
    X: Floats, codes: Integers, sources: Integers, lines: Floats, tables: Floats, Z: Floats
) -> None:
    """Z[f] is the source column less an origin times a scale (`lines`), plus a value by code."""
    for start in range(0, codes.shape[1], 256):
        for f in range(len(sources)):
            j, origin, scale = sources[f], lines[f, 0], lines[f, 1]
            for i in range(np.uint64(start), np.uint64(min(start + 256, codes.shape[1]))):
                z = tables[f, codes[j, i]]
                if scale > 0:
                    z += (X[i, j] - origin) * scale
                Z[f, i] = _FARTHEST if z > _FARTHEST else -_FARTHEST if z < -_FARTHEST else z


@inlined
def _list_gaps(present: Flags, i: int, gaps: Integers) -> int:
    count = 0
    for j in range(len(present)):
        if not present[j, i]:
            gaps[count] = j
            count += 1
    return count


@inlined
def _factor(precision: Floats, gaps: Integers, lower: Floats) -> float:
    """Cholesky's factor of the gaps' own rows and columns; returns its log determinant."""
    log_determinant = 0.0
    for a in range(len(gaps)):
        for b in range(a + 1):
            value = precision[gaps[a], gaps[b]]
            for c in range(b):
                value -= lower[a, c] * lower[b, c]
            lower[a, b] = np.sqrt(max(value, 1e-12)) if a == b else value / lower[b, b]
        log_determinant += np.log(lower[a, a])
    return log_determinant


@inlined
def _pull(precision: Floats, gaps: Integers, row: Floats, pulls: Floats) -> None:
    for a in range(len(gaps)):
        total = 0.0
        for j in range(len(row)):
            total += precision[gaps[a], j] * row[j]
        pulls[a] = total


@inlined
def _solve_lower(lower: Floats, vector: Floats) -> float:
    """In place; returns the squared length of the solution."""
    squares = 0.0
    for a in range(len(vector)):
        for b in range(a):
            vector[a] -= lower[a, b] * vector[b]
        vector[a] /= lower[a, a]
        squares += vector[a] * vector[a]
    return squares


@kernel(cost=3)
def fill_gaps(Z: Floats, present: Flags, precision: Floats) -> None:
    """Raise the zeroed gaps of Z (columns, rows) to their means under N(0, precision⁻¹)."""
    gaps, pulls, lower = np.empty(len(Z), np.int64), np.empty(len(Z)), np.empty(precision.shape)
    for i in range(Z.shape[1]):
        count = _list_gaps(present, i, gaps)
        _factor(precision, gaps[:count], lower)
        _pull(precision, gaps[:count], Z[:, i], pulls)
        _solve_lower(lower, pulls[:count])
        for a in range(count - 1, -1, -1):
            for b in range(a + 1, count):
                pulls[a] -= lower[b, a] * pulls[b]
            pulls[a] /= lower[a, a]
            Z[gaps[a], i] = -pulls[a]


@kernel(cost=3)
def integrate_gaps(
    Z: Floats, present: Flags, precisions: Floats, slopes: Floats, drops: Floats, logs: Floats
) -> None:
    """What leaving out each row's gaps takes from squared distances, and from log heights.

    `slopes[g]` are the means that share `precisions[g]`, times it. `drops` is (precisions, means,
    rows) and `logs` (precisions, rows); rows without gaps are left as they are.
    """
    width = len(Z)
    gaps, lower = np.empty(width, np.int64), np.empty((width, width))
    row, pulls, apart = np.empty(width), np.empty(width), np.empty(width)
    for i in range(Z.shape[1]):
        count = _list_gaps(present, i, gaps)
        for j in range(width if count else 0):
            row[j] = Z[j, i]
        for g in range(len(precisions) if count else 0):
            logs[g, i] = _factor(precisions[g], gaps[:count], lower)
            _pull(precisions[g], gaps[:count], row, pulls)
            for mean in range(slopes.shape[1]):
                for a in range(count):
                    apart[a] = pulls[a] - slopes[g, mean, gaps[a]]
                drops[g, mean, i] = _solve_lower(lower, apart[:count])


@kernel(cost=4)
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


@kernel(cost=0.5)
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
