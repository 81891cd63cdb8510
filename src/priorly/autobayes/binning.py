"""Choosing a grid: the bins of each number, and the common levels of each category."""

from collections.abc import Mapping
from dataclasses import replace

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
        described.append(_describe_bins(values, totals[1:], equal_weight_bins(totals[1:], BINS)))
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


def with_derived(grid: Grid, derived: Mapping[Derived, RankedColumn], draws: Floats) -> Grid:
    """With more derived numbers, after those that it has."""
    return _extended(grid, choose_grid([], draws, derived)) if derived else grid


def with_finer_bins(grid: Grid, columns: list[RankedColumn], draws: Floats, n_cuts: int) -> Grid:
    """With each rich number cut again and again, each time a little further along.

    A code stays below 64, and yet a threshold has `n_cuts` times as many places to fall.
    """
    numbers, derived, described = set(grid.numbers), [], []
    for column in columns:
        if n_cuts > 1 and column.name in numbers and len(column.values) > BINS:
            weights = column.weights_by_rank(draws)[1:]
            narrow_bins = equal_weight_bins(weights, n_cuts * BINS)
            for variant in range(1, min(n_cuts, -(-len(weights) // BINS))):
                runs = np.unique((narrow_bins + variant) // n_cuts, return_inverse=True)[1]
                if runs[-1] == BINS:  # one too many: the tails need theirs more than the middle
                    runs -= runs > BINS // 2
                derived.append(Derived("value", (column.name,), variant))
                described.append(_describe_bins(column.values, weights, runs))
    if not derived:
        return grid
    bins, sizes = map(np.array, zip(*described, strict=True))
    missing_codes = grid.missing_codes[[grid.numbers.index(each.columns[0]) for each in derived]]
    more = Grid((), tuple(derived), (), _edges(bins, sizes), bins, (), sizes, missing_codes)
    return _extended(grid, more)


def _extended(grid: Grid, more: Grid) -> Grid:
    return replace(
        grid,
        derived=(*grid.derived, *more.derived),
        edges=np.vstack([grid.edges, more.edges]),
        bins=np.vstack([grid.bins, more.bins]),
        sizes=np.insert(grid.sizes, grid.n_ordered, more.sizes),
        missing_codes=np.insert(grid.missing_codes, grid.n_ordered, more.missing_codes),
    )


def _describe_bins(values: Floats, weights: Floats, runs: Integers) -> tuple[Floats, int]:
    """An entry in `Grid.bins`, and its size, from sorted distinct values and the bin of each."""
    bins = np.zeros((3, BINS))
    if not len(values):
        return bins, 0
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


def in_steps_of(seen: Floats, values: Floats) -> Floats:
    """Rounded to the whole step that all the `seen` values keep, such as a day, if there is one."""
    if not len(seen) or (np.abs(seen) > 2**53).any() or (seen % 1).any():
        return values
    step = max(1, np.gcd.reduce((seen - seen[0]).astype(np.int64)))
    return seen[0] + np.round((values - seen[0]) / step) * step
