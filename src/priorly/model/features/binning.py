"""Cutting sorted distinct values into bins of about equal weight."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers


def equal_weight_bins(weights: Floats, most: int) -> Integers:
    """Each value's bin, of at most `most`. A much repeated value gets a bin to itself."""
    if len(weights) <= most:
        return np.arange(len(weights))
    for _ in range(6):  # no value may count for more than two bins
        weights = np.minimum(weights, 2 * weights.sum() / most)
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    bins = np.minimum(middles * most + 1e-7, most - 1).astype(np.int64)
    return np.concatenate([[0], np.cumsum(bins[1:] != bins[:-1])])


def quantile_edges(values: Floats, weights: Floats, bins: int) -> Floats:
    """The textbook's cuts at quantiles, from the least value to the greatest.

    Each lies midway between two values, so that rounding never moves a value across it.
    """
    if len(values) <= bins:
        cuts = np.arange(len(values) - 1)
    else:
        below = np.cumsum(weights) / weights.sum()
        wanted = np.arange(1, bins) / bins - 1e-12
        cuts = np.unique(np.minimum(np.searchsorted(below, wanted), len(values) - 2))
    return np.concatenate([values[:1], (values[cuts] + values[cuts + 1]) / 2, values[-1:]])
