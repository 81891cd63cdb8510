"""Integrating missing cells out of Gaussians. `priorly._runtime.kernels.missing` has the algebra.

ONNX has no solver, so a loop eliminates one missing cell after another. It runs for incomplete
rows only, and for one at a time, so that memory does not grow with the batch.
"""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.export.onnx.graph import DOUBLE, Value


def marginal_corrections(
    Z: Value, is_missing: Value, precisions: Floats, slopes: Floats, tolerance: float = 0.0
) -> tuple[Value, Value]:
    """g_M' inv(P_MM) g_M as (rows, precisions, means), and log |det P_MM| as (rows, precisions, 1).

    `Z` and `is_missing` are (rows, columns), and `slopes[p]` holds P @ mean for each mean that
    shares `precisions[p]`. With a `tolerance`, the last matrix serves to tell the rank: a missing
    column is passed over if its pivot there is no greater.
    """
    graph = Z.graph
    n_precisions, n_means, width = slopes.shape
    incomplete = (is_missing.cast(DOUBLE).sum(1) > 0.0).true_places()

    def one_row(number: Value) -> Value:
        row = incomplete.take(number)
        missing = is_missing.take(row).true_places()
        lines = graph.node("Gather", precisions, missing, axis=1)
        own_slopes = graph.node("Gather", slopes.swapaxes(1, 2), missing, axis=1)
        gradients = lines @ Z.take(row).reshape(width, 1) - own_slopes
        return _eliminate(lines.take(missing, axis=2), gradients, n_means, tolerance)

    def all_rows() -> Value:
        shape = graph.join([Z.then("Shape", end=1), [n_precisions, n_means + 1]], axis=0)
        found = graph.stack(incomplete.count(), one_row)
        return graph.node("Expand", 0.0, shape).then("ScatterND", incomplete.with_axis(1), found)

    nothing = np.zeros((1, n_precisions, n_means + 1))
    both = graph.choose(incomplete.count() > 0, all_rows, nothing)
    return both.take(np.arange(n_means), axis=2), both.take([n_means], axis=2)


def _eliminate(matrices: Value, gradients: Value, n_means: int, tolerance: float) -> Value:
    """(precisions, means + 1): each g' inv(A) g, and then log |det A|, by Gaussian elimination.

    Eliminating row k of [A | g] leaves A_kk = d_k and g_k = r_k, and subtracts multiples of it
    from the rows below. Then det A is the product of the d_k, and g' inv(A) g = Σ r_k² / d_k.
    """
    graph = matrices.graph
    size = matrices.then("Shape", start=2).then("Squeeze")
    order = graph.node("Range", 0, size, 1).with_axis(1)

    def is_usable(pivots: Value) -> Value:
        return pivots.take(-1) > tolerance

    def step(k: Value, augmented: Value) -> Value:
        place = k.with_axis(0)
        row = augmented.take(place, axis=1)
        pivot = row.take(place, axis=2)
        changes = (order > k) & is_usable(pivot) if tolerance else order > k
        return augmented - changes.where(augmented.take(place, axis=2) / pivot, 0.0) * row

    reduced = graph.repeat(size - 1, graph.join([matrices, gradients], axis=2), step)
    diagonal = order.then("Expand", graph.join([reduced.then("Shape", end=2), [1]], axis=0))
    pivots = reduced.pick(diagonal, axis=2)
    residuals = reduced.take(np.arange(-n_means, 0), axis=2)
    terms = graph.join([residuals * residuals / pivots, pivots.then("Abs").then("Log")], axis=2)
    return (is_usable(pivots).where(terms, 0.0) if tolerance else terms).sum(1)
