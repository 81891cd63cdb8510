"""Choosing a grid: the bins of each number, and the common levels of each category."""

from collections.abc import Mapping

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, MISSING, UNKNOWN
from priorly.model.features.binning import equal_weight_bins
from priorly.model.features.derived import Derived
from priorly.model.features.grid import Grid
from priorly.model.statistics.base import sums_by
from priorly.training.ranks import RankedColumn

_MISSING_CELLS_FOR_EVIDENCE = 3
# Just off the middle, where rounded data would fall and the units would decide the side.
_EDGE_PLACE = 0.50031


def choose_grid(
    columns: list[RankedColumn], draws: Floats, derived: Mapping[Derived, RankedColumn]
) -> Grid:
    """Bins hold about equally many `draws`: one made for a heavy row would give its class away."""
    numbers, texts, categories = (
        [column for column in columns if column.kind == kind]
        for kind in ("number", "text", "category")
    )
    derived = {Derived("length", (column.name,)): column for column in texts} | dict(derived)
    described, uncoded = [], []
    for column in *numbers, *derived.values():
        totals, values = column.weights_by_rank(draws), column.values
        uncoded.append(totals[0])
        if column.kind == "text":  # several texts may have one length
            values, places = np.unique(values, return_inverse=True)
            totals = sums_by(np.append(0, places + 1), totals)
        described.append(_describe_bins(values, totals[1:]))
    for column in categories:
        totals = column.weights_by_rank(draws)
        uncoded.append(totals[0] + totals[1 + BINS :].sum())
    levels = tuple(tuple(column.values[:BINS]) for column in categories)
    bins = np.array([bins for bins, _ in described]).reshape(-1, 3, BINS)
    sizes = np.array([*(size for _, size in described), *map(len, levels)], np.int64)
    return Grid(
        numbers=tuple(column.name for column in numbers),
        derived=tuple(derived),
        categories=tuple(column.name for column in categories),
        edges=_edges(bins, sizes[: len(bins)]),
        bins=bins,
        levels=levels,
        sizes=sizes,
        missing_codes=np.where(
            np.array(uncoded) > _MISSING_CELLS_FOR_EVIDENCE - 0.5, MISSING, UNKNOWN
        ),
    )


def _describe_bins(values: Floats, weights: Floats) -> tuple[Floats, int]:
    """A column's entry in `Grid.bins`, and its size, from its sorted distinct values."""
    bins = np.zeros((3, BINS))
    if not len(values):
        return bins, 0
    runs = equal_weight_bins(weights, BINS)
    size = int(runs[-1]) + 1
    firsts = np.searchsorted(runs, np.arange(size + 1))
    least = values[firsts[:-1]]
    rise = np.bincount(runs, weights * (values - least[runs])) / np.bincount(runs, weights)
    bins[:, :size] = least, least + rise, values[firsts[1:] - 1]
    return bins, size


def _edges(bins: Floats, sizes: Integers) -> Floats:
    below, above = bins[:, 2, :-1], bins[:, 0, 1:]
    between = np.minimum(below + _EDGE_PLACE * (above - below), np.nextafter(above, -np.inf))
    edges = np.full((len(bins), CODES), np.inf)
    edges[:, : BINS - 1] = np.where(np.arange(1, BINS) < sizes[:, None], between, np.inf)
    return edges
