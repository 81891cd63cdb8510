"""Loops of the families whose statistics are totals or whose scores are linear in the cells.

A rule says how a cell is read. Each kernel returns the worst thing it met: CLEAN, GAPS or BAD.
"""

from typing import Any

import numpy as np

from priorly._arrays import Array, Floats, Integers
from priorly._kernels import inlined, kernel

# A count; a 0 or 1; 1 if above the column's pivot; the distance from the column's pivot.
COUNT, BIT, ABOVE, CENTRED = range(4)
CLEAN, GAPS, BAD = range(3)
# Classes scored in one sweep of a row.
LANES = 5
_LARGEST = 1.3e154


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
def _read_row(X: Floats, i: int, rule: int, pivots: Floats, row: Floats) -> int:
    unreadable = gaps = 0
    for j in range(len(row)):
        value = np.float64(X[i, j])
        unreadable += not _is_readable(value, rule)
        row[j] = _reading(value, rule, pivots[j])
    if not unreadable:
        return CLEAN
    for j in range(len(row)):
        gaps += X[i, j] != X[i, j]
    return GAPS if gaps == unreadable else BAD


@kernel(reorder=False)
def read_cells(X: Floats, rule: int, pivots: Floats, readings: Floats) -> int:
    """Write each cell's reading, 0 for a gap."""
    worst = CLEAN
    for i in range(len(X)):
        worst = max(worst, _read_row(X, i, rule, pivots, readings[i]))
    return worst


@kernel(reorder=False)
def add_totals(
    X: Floats,
    rule: int,
    pivots: Floats,
    labels: Integers,
    weights: Floats,
    sums: Floats,
    absent: Floats,
) -> int:
    """Add readings to `sums` and the weight of gaps to `absent`, both (classes, columns)."""
    row = np.empty(X.shape[1])
    worst = CLEAN
    for i in range(len(X)):
        k = np.uint32(labels[i])
        weight = weights[i] if len(weights) else 1.0
        state = _read_row(X, i, rule, pivots, row)
        for j in range(len(row)):
            sums[k, j] += weight * row[j]
        if state != CLEAN:
            worst = max(worst, state)
            for j in range(len(row)):
                absent[k, j] += weight if X[i, j] != X[i, j] else 0.0
    return worst


@kernel(cost=3)
def score_dense(
    X: Floats, rule: int, pivots: Floats, slopes: Floats, intercepts: Floats, scores: Floats
) -> int:
    """Add `readings @ slopes.T + intercepts`; `slopes` is padded to a multiple of LANES rows."""
    row = np.empty(X.shape[1])
    classes = scores.shape[1]
    worst = CLEAN
    for i in range(len(X)):
        worst = max(worst, _read_row(X, i, rule, pivots, row))
        for group in range(len(slopes) // LANES):
            k = group * LANES
            a = b = c = d = e = 0.0
            for j in range(len(row)):
                a += row[j] * slopes[k, j]
                b += row[j] * slopes[k + 1, j]
                c += row[j] * slopes[k + 2, j]
                d += row[j] * slopes[k + 3, j]
                e += row[j] * slopes[k + 4, j]
            scores[i, k] += a + intercepts[k]
            if k + 1 < classes:
                scores[i, k + 1] += b + intercepts[k + 1]
            if k + 2 < classes:
                scores[i, k + 2] += c + intercepts[k + 2]
            if k + 3 < classes:
                scores[i, k + 3] += d + intercepts[k + 3]
            if k + 4 < classes:
                scores[i, k + 4] += e + intercepts[k + 4]
    return worst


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
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            value = np.float64(values[entry])
            if not _is_readable(value, rule):
                worst = max(worst, BAD if value == value else GAPS)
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
) -> int:
    """Add `readings @ slopes + intercepts`, with `slopes` (columns, classes)."""
    classes = scores.shape[1]
    factors, lines = np.empty(4), np.zeros(4, np.uint32)
    worst = CLEAN
    for i in range(len(scores)):
        for k in range(classes):
            scores[i, k] += intercepts[k]
        end = np.int64(starts[i + 1])
        # Four entries at a time, so that their cache misses overlap.
        for first in range(np.int64(starts[i]), end, 4):
            for lane in range(4):
                entry = np.uint64(first + lane if first + lane < end else first)
                value = np.float64(values[entry])
                if not _is_readable(value, rule):
                    worst = max(worst, BAD if value == value else GAPS)
                factors[lane] = _reading(value, rule, pivot) if first + lane < end else 0.0
                lines[lane] = columns[entry]
            a, b, c, d = factors[0], factors[1], factors[2], factors[3]
            p, q, r, s = lines[0], lines[1], lines[2], lines[3]
            for k in range(classes):
                scores[i, k] += (
                    a * slopes[p, k] + b * slopes[q, k] + c * slopes[r, k] + d * slopes[s, k]
                )
    return worst
