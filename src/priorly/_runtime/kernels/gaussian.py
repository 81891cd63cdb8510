"""Loops of the Gaussian families. NaN is a missing cell."""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.compiling import Constant, inlined, kernel, prefetch


@kernel(reorder=False)
def add_moments(
    X: Floats,
    labels: Integers,
    weights: Floats,
    origin: Floats,
    present: Floats,
    sums: Floats,
    squares: Floats,
    complete: Floats,
    unset: Flags,
    narrow: Constant,
) -> None:
    """Add weights, and sums and squares about `origin`; where that is NaN, the first value.

    `complete` (zeros) and `unset` (all true) are scratch, with a place for each class.
    """
    width = len(narrow) or X.shape[1]
    for i in range(len(X)):
        k = np.uint32(labels[i])
        weight = weights[i] if len(weights) else 1.0
        if unset[k]:
            unset[k] = False
            for j in range(width):
                if origin[k, j] != origin[k, j]:
                    origin[k, j] = X[i, j]
                    unset[k] |= X[i, j] != X[i, j]
        n_missing = 0
        for j in range(width):
            value = X[i, j]
            shifted = value - origin[k, j] if value == value else 0.0
            n_missing += value != value
            sums[k, j] += weight * shifted
            squares[k, j] += weight * shifted * shifted
        if n_missing:
            for j in range(width):
                present[k, j] += weight if X[i, j] == X[i, j] else 0.0
        else:
            complete[k] += weight
    for group in range(len(origin)):
        for j in range(width):
            present[group, j] += complete[group]


@kernel(cost=0.3, reorder=False)
def centre_rows(
    X: Floats,
    rows: Integers,
    labels: Integers,
    weights: Floats,
    origin: Floats,
    offset: Floats,
    centred: Floats,
    narrow: Constant,
) -> None:
    """Gather rows less their class mean, times the root of their weight; NaN becomes 0."""
    for place in range(len(rows)):
        coming = rows[min(place + 6, len(rows) - 1)]
        for j in range(0, min(len(narrow) or X.shape[1], 64), 8):
            prefetch(X, coming, j)
        i = np.uint64(rows[place])
        k = np.uint32(labels[i])
        root = np.sqrt(weights[i]) if len(weights) else 1.0
        for j in range(len(narrow) or X.shape[1]):
            value = X[i, j]
            deviation = (value - origin[k, j]) - offset[k, j]
            centred[place, j] = root * deviation if value == value else 0.0


@inlined
def _present_term(value: Any, centre: Any, factor: Any, rest: Any, norm: Any) -> Any:
    term = ((value - centre) * factor - rest) ** 2 - norm
    return term if value == value else 0.0


@kernel(cost=lambda X, origin, *_: 2 * X.size * len(origin))
def score_diagonal(
    X: Floats,
    origin: Floats,
    scale: Floats,
    shift: Floats,
    log_norm: Floats,
    total_log_norm: Floats,
    scores: Floats,
    narrow: Constant,
) -> bool:
    """Add `log_norm - ((x - origin) * scale - shift)**2` over columns; False on overflow."""
    width, last = len(narrow) or X.shape[1], len(X) - 1
    is_finite, expect_missing = True, False
    # Four rows at a time share each load of a parameter; past the end, the last row stands in.
    for first in range(0, len(X), 4):
        p, q = np.uint64(first), np.uint64(min(first + 1, last))
        r, s = np.uint64(min(first + 2, last)), np.uint64(min(first + 3, last))
        for k in range(len(origin)):
            a = b = c = d = 0.0
            if not expect_missing:
                for j in range(width):
                    centre, factor, rest = origin[k, j], scale[k, j], shift[k, j]
                    a += ((X[p, j] - centre) * factor - rest) ** 2
                    b += ((X[q, j] - centre) * factor - rest) ** 2
                    c += ((X[r, j] - centre) * factor - rest) ** 2
                    d += ((X[s, j] - centre) * factor - rest) ** 2
                norm = total_log_norm[k]
                a, b, c, d = a - norm, b - norm, c - norm, d - norm
                expect_missing = np.isnan(a + b + c + d)
            if expect_missing:
                a = b = c = d = 0.0
                for j in range(width):
                    centre, factor, rest, norm = (
                        origin[k, j],
                        scale[k, j],
                        shift[k, j],
                        log_norm[k, j],
                    )
                    a += _present_term(X[p, j], centre, factor, rest, norm)
                    b += _present_term(X[q, j], centre, factor, rest, norm)
                    c += _present_term(X[r, j], centre, factor, rest, norm)
                    d += _present_term(X[s, j], centre, factor, rest, norm)
            is_finite &= a + b + c + d < np.inf
            scores[p, k] -= a
            scores[q, k] -= b if q > p else 0.0
            scores[r, k] -= c if r > q else 0.0
            scores[s, k] -= d if s > r else 0.0
        expect_missing &= first % 256 != 0
    return is_finite


@kernel(reorder=False)
def subtract_squares(whitened: Floats, shifts: Floats, scores: Floats) -> None:
    """Take half of each class's squared distance from `scores` (rows, classes).

    `whitened` is (classes x axes, rows), and `shifts` (classes, axes) holds the class means.
    """
    total = np.empty(len(scores))
    axes = shifts.shape[1]
    for k in range(len(shifts)):
        total[:] = 0.0
        for axis in range(axes):
            line, shift = whitened[k * axes + axis], shifts[k, axis]
            for i in range(len(total)):
                total[i] += (line[i] - shift) * (line[i] - shift)
        for i in range(len(total)):
            scores[i, k] -= 0.5 * total[i]
