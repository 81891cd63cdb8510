"""Near copies: rows that lie much closer to each other than to any others.

A few probe rows show whether most rows have such neighbours, and at what distance. Only then are
all the rows linked. Columns that change from copy to copy hide the neighbours, so the search is
repeated on the columns in which the nearest rows agree most.
"""

from collections.abc import Iterator

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.training.groups.pairs import Pairs, class_correlation, could_leak, quantiles
from priorly.training.ranks import RankedColumn

_FEWEST_ROWS, _FEWEST_COLUMNS, _MOST_COLUMNS = 60, 2, 64
_PROBES, _MOST_NEIGHBOURS = 48, 256
# A probe is isolated if it has a neighbour within some squared distance, and no other within this
# many times that. Rows scattered along a line are isolated a quarter of the time at most.
_MARGIN = 4
_LEAST_FRACTION_ISOLATED = 0.45
# Squared distances below this are the rounding error of single precision.
_RESOLUTION = 1e-4
_LEAF_ROWS, _PARTITIONS = 1024, 4


def find_near_copies(columns: list[RankedColumn], labels: Integers) -> Integers | None:
    """A group number for each row, or -1; None if there are no such groups. Rows come shuffled."""
    if len(labels) < _FEWEST_ROWS:
        return None
    richest = sorted(columns, key=lambda column: -len(column.values))[:_MOST_COLUMNS]
    blocks = [_coordinates(column) for column in richest]
    for _ in range(3):
        if len(blocks) < _FEWEST_COLUMNS:
            break
        points = np.vstack(blocks)
        distances = _distances_from_probes(points)
        if (radius := _isolating_radius(distances, blocks, labels)) is not None:
            groups = _linked(points.T, radius)
            pairs = Pairs.within(groups)
            correlation = class_correlation(labels, pairs.first, pairs.same)
            return groups if could_leak(correlation, pairs) else None
        blocks = _steadier(blocks, distances.argmin(axis=1))
    return None


def _coordinates(column: RankedColumn) -> Floats:
    """(1 or 2, rows) of total variance 1: a number's quantile, or a level's place on a circle."""
    if column.kind == "number":
        block = quantiles(column)[None]
    else:
        n_levels = len(column.values) + 1
        angles = 2 * np.pi * np.arange(n_levels) * (1 / n_levels if n_levels <= 8 else 0.618034)
        block = np.array([np.cos(angles), np.sin(angles)]).take(column.ranks, axis=1)
    block = block - block.mean(axis=1, keepdims=True)
    return (block / np.sqrt(block.var(axis=1).sum())).astype(np.float32)


def _distances_from_probes(points: Floats) -> Floats:
    """Squared, from the first rows of `points` (coordinates, rows) to all the other rows."""
    lengths = np.einsum("ji,ji->i", points, points)
    distances = -2 * points[:, :_PROBES].T @ points
    distances += lengths
    distances += lengths[:_PROBES, None]
    np.fill_diagonal(distances, np.inf)
    return distances


def _isolating_radius(distances: Floats, blocks: list[Floats], labels: Integers) -> float | None:
    """The squared distance that parts near copies from other rows, if there is one."""
    most = min(_MOST_NEIGHBOURS, distances.shape[1] // 10)
    nearest = np.partition(distances, most, axis=1)[:, : most + 1]
    radii = _RESOLUTION * 1.25 ** np.arange(60)
    inside, within_margin = (
        (nearest[:, :, None] <= limits).sum(axis=1) for limits in (radii, _MARGIN * radii)
    )
    isolated = ((inside > 0) & (inside == within_margin) & (inside <= most)).mean(axis=0)
    if isolated.max() < _LEAST_FRACTION_ISOLATED:
        return None
    # Columns of few values, and tight classes, put rows side by side by chance.
    shuffled = _shuffled_within_classes(blocks, labels)
    by_chance = np.quantile(_distances_from_probes(shuffled).min(axis=1), 0.2)
    isolated[radii >= by_chance] = 0
    if isolated.max() < _LEAST_FRACTION_ISOLATED:
        return None
    best = radii[isolated == isolated.max()]
    return float(best[len(best) // 2] * np.sqrt(_MARGIN))


def _shuffled_within_classes(blocks: list[Floats], labels: Integers) -> Floats:
    """Points whose columns are independent given the class."""
    random = np.random.default_rng(0)
    places = np.argsort(np.argsort(labels, kind="stable"))
    donors = (np.argsort(labels + random.random(len(labels)))[places] for _ in blocks)
    return np.vstack([block[:, rows] for block, rows in zip(blocks, donors, strict=True)])


def _steadier(blocks: list[Floats], neighbours: Integers) -> list[Floats]:
    """The two thirds of the columns in which the probes agree most with their nearest rows."""
    changes = [
        np.mean(np.abs(block[:, :_PROBES] - block[:, neighbours]).sum(axis=0)) for block in blocks
    ]
    steadiest = np.argsort(np.round(changes, 5), kind="stable")[: 2 * len(blocks) // 3]
    return [blocks[j] for j in np.sort(steadiest)]


def _linked(rows: Floats, radius: float) -> Integers:
    """Connected components of the rows that lie within the squared `radius` of each other."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    random, sources, targets = np.random.default_rng(0), [], []
    for _ in range(1 if len(rows) <= _LEAF_ROWS else _PARTITIONS):
        for leaf in _leaves(rows, np.arange(len(rows)), random):
            points = rows[leaf]
            lengths = np.einsum("ij,ij->i", points, points)
            is_near = lengths[:, None] + lengths - 2 * points @ points.T <= radius
            np.fill_diagonal(is_near, True)
            sources.append(leaf)
            targets.append(leaf[is_near.argmax(axis=1)])
    edges = np.concatenate(sources), np.concatenate(targets)
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(rows), len(rows)))
    _, groups = connected_components(graph, directed=False)
    sizes = np.bincount(groups)[groups]
    # A component larger than any probe's neighbourhood is a dense region, not an entity.
    return np.where((sizes > 1) & (sizes <= min(4 * _MOST_NEIGHBOURS, len(rows) // 10)), groups, -1)


def _leaves(rows: Floats, chosen: Integers, random: np.random.Generator) -> Iterator[Integers]:
    """A random projection tree (Dasgupta and Freund, 2008): near rows seldom part at a split."""
    if len(chosen) <= _LEAF_ROWS:
        yield chosen
        return
    heights = rows[chosen] @ random.standard_normal(rows.shape[1], np.float32)
    for half in np.array_split(np.argsort(heights), 2):
        yield from _leaves(rows, chosen[half], random)
