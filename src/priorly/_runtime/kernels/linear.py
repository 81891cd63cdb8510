"""Loops of the families whose statistics are totals or whose scores are linear in the cells.

A rule says how a cell is read. Each kernel returns the worst it met: CLEAN, INCOMPLETE or BAD.
"""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.compiling import Constant, inlined, kernel, prefetch

# A count; a 0 or 1; 1 if above the column's pivot; the distance from the column's pivot.
COUNT, BIT, ABOVE, CENTRED = range(4)
CLEAN, INCOMPLETE, BAD = range(3)
# Classes scored in one sweep of a row.
LANES = 5
_LARGEST = 1.3e154
# How many sparse entries ahead the table is prefetched.
_AHEAD = 16


@inlined
def _is_readable(value: Any, rule: int) -> Any:
    if rule == COUNT:
        return (value >= 0) & (value <= _LARGEST)
    if rule == BIT:
        return (value == 0) | (value == 1)
    return abs(value) <= _LARGEST


@inlined
def _reading(value: Any, rule: int, pivot: Any) -> Any:
    if rule == ABOVE:
        return 1.0 if value > pivot else 0.0
    return value - pivot if value == value else 0.0


@inlined
def _state(unreadable: int, missing: int) -> int:
    return BAD if unreadable > missing else min(missing, INCOMPLETE)


@kernel(reorder=False)
def read_cells(X: Floats, rule: int, pivots: Floats, readings: Floats, narrow: Constant) -> int:
    """Write each cell's reading, 0 for a missing one."""
    width = len(narrow) or X.shape[1]
    unreadable = missing = 0
    for i in range(len(X)):
        for j in range(width):
            value = np.float64(X[i, j])
            unreadable += not _is_readable(value, rule)
            missing += value != value
            readings[i, j] = _reading(value, rule, pivots[j])
    return _state(unreadable, missing)


@kernel(reorder=False)
def add_totals(
    X: Floats,
    rule: int,
    pivots: Floats,
    labels: Integers,
    weights: Floats,
    sums: Floats,
    absent: Floats,
    narrow: Constant,
) -> int:
    """Add readings to `sums` and the weight of NaNs to `absent`, both (classes, columns)."""
    width = len(narrow) or X.shape[1]
    unreadable = missing = 0
    for i in range(len(X)):
        k = np.uint32(labels[i])
        weight = weights[i] if len(weights) else 1.0
        for j in range(width):
            value = np.float64(X[i, j])
            unreadable += not _is_readable(value, rule)
            sums[k, j] += weight * _reading(value, rule, pivots[j])
        if unreadable > missing:
            for j in range(width):
                missing += X[i, j] != X[i, j]
                absent[k, j] += weight if X[i, j] != X[i, j] else 0.0
    return _state(unreadable, missing)


@kernel(cost=lambda X, rule, pivots, slopes, *_: X.size * len(slopes))
def score_dense(
    X: Floats,
    rule: int,
    pivots: Floats,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
    narrow: Constant,
    few: Constant,
) -> int:
    """Add `readings @ slopes.T + intercepts`; `slopes` is padded to a multiple of LANES rows."""
    width, classes = len(narrow) or X.shape[1], len(few) or scores.shape[1]
    unreadable = missing = 0
    for i in range(len(X)):
        for group in range((classes + LANES - 1) // LANES):
            k = group * LANES
            a = b = c = d = e = odd = 0.0
            for j in range(width):
                value = np.float64(X[i, j])
                odd += 0.0 if _is_readable(value, rule) else 1.0
                reading = _reading(value, rule, pivots[j])
                a += reading * slopes[k, j]
                b += reading * slopes[k + 1, j]
                c += reading * slopes[k + 2, j]
                d += reading * slopes[k + 3, j]
                e += reading * slopes[k + 4, j]
            scores[i, k] += a + intercepts[k]
            if k + 1 < classes:
                scores[i, k + 1] += b + intercepts[k + 1]
            if k + 2 < classes:
                scores[i, k + 2] += c + intercepts[k + 2]
            if k + 3 < classes:
                scores[i, k + 3] += d + intercepts[k + 3]
            if k + 4 < classes:
                scores[i, k + 4] += e + intercepts[k + 4]
        if odd:
            unreadable += int(odd)
            for j in range(width):
                missing += X[i, j] != X[i, j]
    return _state(unreadable, missing)


@kernel(cost=0.5)
def add_sparse_totals(
    starts: Integers,
    columns: Integers,
    values: Array,
    rule: int,
    pivot: float,
    labels: Integers,
    weights: Floats,
    sums: Floats,
) -> int:
    """Add readings to `sums` (columns, classes)."""
    worst = CLEAN
    for i in range(len(labels)):
        k = np.uint32(labels[i])
        weight = weights[i] if len(weights) else 1.0
        if i + 2 < len(labels):
            for entry in range(np.uint64(starts[i + 2]), np.uint64(starts[i + 3])):
                prefetch(sums, columns[entry], labels[i + 2])
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            value = np.float64(values[entry])
            if not _is_readable(value, rule):
                worst = max(worst, BAD if value == value else INCOMPLETE)
            sums[np.uint32(columns[entry]), k] += weight * _reading(value, rule, pivot)
    return worst


@kernel()
def score_sparse(
    starts: Integers,
    columns: Integers,
    values: Array,
    rule: int,
    pivot: float,
    slopes: Floats,
    intercepts: Floats,
    scores: Floats,
    few: Constant,
) -> int:
    """Add `readings @ slopes + intercepts`, with `slopes` (columns, classes)."""
    classes, last = len(few) or scores.shape[1], np.int64(starts[-1]) - 1
    worst = CLEAN
    for i in range(len(scores)):
        for k in range(classes):
            scores[i, k] += intercepts[k]
        for entry in range(np.int64(starts[i]), np.int64(starts[i + 1])):
            coming = columns[np.uint64(entry + _AHEAD if entry + _AHEAD < last else last)]
            for k in range(0, classes + 7, 8):
                prefetch(slopes, coming, min(k, classes - 1))
            value = np.float64(values[np.uint64(entry)])
            if not _is_readable(value, rule):
                worst = max(worst, BAD if value == value else INCOMPLETE)
            reading, line = _reading(value, rule, pivot), np.uint32(columns[np.uint64(entry)])
            for k in range(classes):
                scores[i, k] += reading * slopes[line, k]
    return worst
