"""The cross-products of the columns of a tall matrix."""

from functools import cache
from itertools import pairwise

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.threads import blas_libraries

# On these processors OpenBLAS multiplies small matrices without first copying them. Many small
# products then take two thirds of the time of one symmetric product; elsewhere they take longer.
_WITH_SMALL_KERNELS = "SkylakeX", "Cooperlake", "SapphireRapids"
_BAND_COLUMNS, _PIECE_ROWS = 16, 256
_WIDEST, _FEWEST_ROWS = 128, 2048


def cross_products(X: Floats) -> Floats:
    """`X.T @ X`."""
    n_rows, width = X.shape
    if 2 * _BAND_COLUMNS <= width <= _WIDEST and n_rows >= _FEWEST_ROWS and _has_small_kernels():
        return in_bands(X)
    return X.T @ X


def in_bands(X: Floats) -> Floats:
    """The lower triangle a band of columns at a time, each summed over pieces of the rows."""
    n_rows, width = X.shape
    whole = n_rows - n_rows % _PIECE_ROWS
    pieces, rest = X[:whole].reshape(-1, _PIECE_ROWS, width), X[whole:]
    by_piece = np.zeros((len(pieces), width, width))
    edges = [*range(0, width - _BAND_COLUMNS + 1, _BAND_COLUMNS), width]
    for start, stop in pairwise(edges):
        top = max(0, start - 1)  # NumPy would see a square block as a symmetric product
        np.matmul(pieces[:, :, top:].mT, pieces[:, :, start:stop], by_piece[:, top:, start:stop])
    products = by_piece.sum(axis=0) + rest.T @ rest
    return np.where(np.tri(width, dtype=bool), products, products.T)


@cache
def _has_small_kernels() -> bool:
    found = (library.get("architecture") for library in blas_libraries().info())
    return any(name in _WITH_SMALL_KERNELS for name in found)
