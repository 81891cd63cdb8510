"""Loops of the Gaussian families. NaN is a missing cell."""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.compiling import Constant, inlined, kernel, prefetch

# As many as `_sum_terms` spells out.
_ROWS_AT_ONCE = 8
_ROWS_AHEAD = 24
# Rows lie end to end, so a prefetch past the end of one is in the next.
_CELLS_AHEAD = 1024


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
        coming = rows[min(place + _ROWS_AHEAD, len(rows) - 1)]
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
def _term(value: Any, column: tuple[Any, Any, Any, Any], may_miss: bool) -> Any:
    """In complete rows, `log_norm` is left for the caller to take off in one sum."""
    origin, scale, shift, log_norm = column
    square = ((value - origin) * scale - shift) ** 2
    if not may_miss:
        return square
    return square - log_norm if value == value else 0.0


@inlined
def _sum_terms(
    X: Floats, first: int, width: int, own: tuple[Any, Any, Any, Any], may_miss: bool
) -> tuple[float, ...]:
    """Each of eight rows' sums, and then their total. Past the end, the last row stands in."""
    origin, scale, shift, log_norm = own
    last = len(X) - 1
    p, q = np.uint64(first), np.uint64(min(first + 1, last))
    r, s = np.uint64(min(first + 2, last)), np.uint64(min(first + 3, last))
    t, u = np.uint64(min(first + 4, last)), np.uint64(min(first + 5, last))
    v, w = np.uint64(min(first + 6, last)), np.uint64(min(first + 7, last))
    a = b = c = d = e = f = g = h = 0.0
    for j in range(width):
        column = origin[j], scale[j], shift[j], log_norm[j]
        a += _term(X[p, j], column, may_miss)
        b += _term(X[q, j], column, may_miss)
        c += _term(X[r, j], column, may_miss)
        d += _term(X[s, j], column, may_miss)
        e += _term(X[t, j], column, may_miss)
        f += _term(X[u, j], column, may_miss)
        g += _term(X[v, j], column, may_miss)
        h += _term(X[w, j], column, may_miss)
    return a, b, c, d, e, f, g, h, a + b + c + d + e + f + g + h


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
    width, is_finite, may_miss = len(narrow) or X.shape[1], True, False
    share = _ROWS_AT_ONCE * width // len(origin) + 1
    for first in range(0, len(X), _ROWS_AT_ONCE):
        for k in range(len(origin)):
            # Each class asks for its share of the coming rows, so that memory is never idle.
            for j in range(k * share, (k + 1) * share, 8):
                prefetch(X, first + _ROWS_AT_ONCE, j + _CELLS_AHEAD)
            own = origin[k], scale[k], shift[k], log_norm[k]
            if not may_miss:
                sums, norm = _sum_terms(X, first, width, own, False), total_log_norm[k]
                may_miss = sums[-1] != sums[-1]
            if may_miss:
                sums, norm = _sum_terms(X, first, width, own, True), 0.0
            is_finite &= sums[-1] < np.inf
            for place in range(_ROWS_AT_ONCE):
                if first + place < len(X):
                    scores[np.uint64(first + place), k] += norm - sums[place]
        may_miss &= first % (64 * _ROWS_AT_ONCE) != 0
    return is_finite


@kernel(reorder=False)
def subtract_squares(whitened: Floats, shifts: Floats, total: Floats, scores: Floats) -> None:
    """Take half of each class's squared distance from `scores` (rows, classes).

    `whitened` is (classes x axes, rows), and `shifts` (classes, axes) holds the class means.
    `total` is scratch, with a place for each row.
    """
    axes = shifts.shape[1]
    for k in range(len(shifts)):
        for i in range(len(total)):
            total[i] = 0.0
        for axis in range(axes):
            line, shift = whitened[k * axes + axis], shifts[k, axis]
            for i in range(len(total)):
                total[i] += (line[i] - shift) * (line[i] - shift)
        for i in range(len(total)):
            scores[i, k] -= 0.5 * total[i]
