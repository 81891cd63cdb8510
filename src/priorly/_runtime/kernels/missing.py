"""Missing cells under a multivariate Gaussian: integrating them out, and imputing them.

Let P be the precision, M the missing columns, and g = P (x - mean) with any values in x's missing
cells. By the Schur complement, the marginal over the other columns has

    squared distance = (x - mean)' g - g_M' inv(P_MM) g_M
    log det precision = log det P - log det P_MM

so each row needs a Cholesky factor only as large as its number of missing cells.
"""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.compiling import inlined, kernel

_HALF_LOG_TWO_PI = 0.9189385332046727


class Scratch(NamedTuple):
    """Room for one row: its missing columns, their Cholesky factor, and three vectors."""

    missing: Integers
    lower: Floats
    row: Floats
    product: Floats
    gradient: Floats

    @classmethod
    def of(cls, width: int) -> "Scratch":
        return cls(np.empty(width, np.uint64), np.empty((width, width)), *np.empty((3, width)))


@inlined
def _list_missing(present: Flags, i: int, missing: Integers) -> int:
    count = 0
    for j in range(len(present)):
        missing[np.uint64(count)] = j
        count += not present[j, i]
    return count


@inlined
def _factor(precision: Floats, missing: Integers, count: int, lower: Floats) -> float:
    """Cholesky's factor of P_MM, with its diagonal inverted. Returns log det P_MM / 2."""
    half_log_determinant = 0.0
    for a in range(count):
        for b in range(a + 1):
            value = precision[missing[a], missing[b]]
            for c in range(b):
                value -= lower[a, c] * lower[b, c]
            lower[a, b] = value * lower[b, b] if b < a else 1 / np.sqrt(value)
        half_log_determinant -= np.log(lower[a, a])
    return half_log_determinant


@inlined
def _multiply(precision: Floats, missing: Integers, count: int, row: Floats, out: Floats) -> None:
    """(P x)_M."""
    for a in range(count):
        total = 0.0
        for j in range(len(row)):
            total += precision[missing[a], j] * row[j]
        out[a] = total


@inlined
def _solve_lower(lower: Floats, count: int, vector: Floats) -> float:
    """Solve in place, and return the solution's squared length: v' inv(P_MM) v."""
    squares = 0.0
    for a in range(count):
        value = vector[a]
        for b in range(a):
            value -= lower[a, b] * vector[b]
        vector[a] = value * lower[a, a]
        squares += vector[a] * vector[a]
    return squares


def _steps(is_missing: Flags, n_precisions: int) -> float:
    """A row with m missing cells takes m³ / 6 steps to factor, and m for each column."""
    counts, width = is_missing.sum(axis=1, dtype=float), is_missing.shape[1]
    return is_missing.size + n_precisions * float((counts**3 / 6 + counts * width).sum())


@kernel(cost=lambda Z, present, *_: _steps(~present.T, 1))
def impute(Z: Floats, present: Flags, precision: Floats, scratch: Scratch) -> None:
    """Replace the zeroed missing cells of Z (columns, rows) by their conditional means.

    Under a mean of 0 those are -inv(P_MM) (P x)_M.
    """
    missing, lower, _, solved, _ = scratch
    for i in range(Z.shape[1]):
        count = _list_missing(present, i, missing)
        _factor(precision, missing, count, lower)
        _multiply(precision, missing, count, Z[:, i], solved)
        _solve_lower(lower, count, solved)
        for a in range(count - 1, -1, -1):
            for b in range(a + 1, count):
                solved[a] -= lower[b, a] * solved[b]
            solved[a] *= lower[a, a]
            Z[missing[a], i] = -solved[a]


@kernel(cost=lambda Z, present, precisions, *_: _steps(~present.T, len(precisions)))
def marginal_corrections(
    Z: Floats,
    present: Flags,
    precisions: Floats,
    slopes: Floats,
    distances: Floats,
    log_norms: Floats,
    scratch: Scratch,
) -> None:
    """What to take from squared distances and log norms, for the rows of Z (columns, rows).

    `slopes[p]` holds P @ mean for each mean that shares `precisions[p]`. `distances` is
    (precisions, means, rows) and `log_norms` (precisions, rows). Complete rows are left alone.
    """
    width = len(Z)
    missing, lower, row, product, gradient = scratch
    for i in range(Z.shape[1]):
        count = _list_missing(present, i, missing)
        if count == 0:
            continue
        for j in range(width):
            row[j] = Z[j, i]
        for p in range(len(precisions)):
            log_norms[p, i] = _factor(precisions[p], missing, count, lower)
            _multiply(precisions[p], missing, count, row, product)
            for mean in range(slopes.shape[1]):
                for a in range(count):
                    gradient[a] = product[a] - slopes[p, mean, missing[a]]
                distances[p, mean, i] = _solve_lower(lower, count, gradient)


@kernel(cost=lambda X, centre, precisions, *_: _steps(np.isnan(X), len(precisions)))
def add_marginal_corrections(
    X: Floats,
    centre: Floats,
    precisions: Floats,
    slopes: Floats,
    most: int,
    left: Flags,
    scores: Floats,
    scratch: Scratch,
) -> None:
    """Turn log densities with NaN cells taken to be at `centre` into marginal log densities.

    There is one precision or one for each class; `slopes` holds each class's P @ mean. A row with
    more than `most` missing cells is only flagged as `left`.
    """
    width = X.shape[1]
    missing, lower, row, product, gradient = scratch
    for i in range(len(X)):
        count = 0
        for j in range(width):
            row[j] = X[i, j] - centre[j] if X[i, j] == X[i, j] else 0.0
        for j in range(width):
            missing[np.uint64(count)] = j
            count += X[i, j] != X[i, j]
        left[i] = count > most
        if count == 0 or count > most:
            continue
        log_norm = 0.0
        for k in range(len(slopes)):
            if k < len(precisions):
                log_norm = _factor(precisions[k], missing, count, lower) - count * _HALF_LOG_TWO_PI
                _multiply(precisions[k], missing, count, row, product)
            for a in range(count):
                gradient[a] = product[a] - slopes[k, missing[a]]
            scores[i, k] += 0.5 * _solve_lower(lower, count, gradient) - log_norm
