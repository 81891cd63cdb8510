"""Near copies: rows that lie in small clumps, and share their class within a clump but not beyond.

Both signs are needed. A fine pattern in the classes shows no clumps, and clumps of rows that do not
agree leak nothing. Probe rows look for the signs, and only then are all the rows linked. Columns
that change from copy to copy hide the clumps, so the search is repeated with more weight on those
in which neighbours agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.training.groups.pairs import quantiles
from priorly.training.ranks import RankedColumn

_FEWEST_ROWS, _FEWEST_COLUMNS, _MOST_COLUMNS = 60, 2, 64
# Probes are taken in a few regions, so that they need not be compared with all the rows.
_REGIONS, _REGION_ROWS, _PROBES_A_REGION = 4, 2048, 48
# A probe's first m neighbours are compared with those from 3m to 9m, for each of these m.
_CLUMP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
# Public tables of independent rows reach a strength of 0.5, and panels with steady columns 0.7.
_LEAST_DROP, _LEAST_STRENGTH = 0.2, 0.55
_STANDARD_ERRORS = 3
# Squared distances below this are the rounding error of single precision.
_RESOLUTION = 1e-4
_LEAF_ROWS, _PARTITIONS = 1024, 4


class _Neighbours(NamedTuple):
    """Each probe's neighbours from the nearest on, as (probes, neighbours)."""

    probes: Integers
    nearest: Integers
    distances: Floats  # squared
    are_of_its_class: Flags

    def growth(self, first: int, last: int) -> float:
        """How fast the log distance grows from one neighbour to a later one, counted from 1.

        Among independent rows it is 2 / dimensions at every scale (Levina and Bickel, 2004).
        """
        rise = np.log(self.distances[:, last - 1] / self.distances[:, first - 1]).mean()
        return float(rise / np.sum(1 / np.arange(first, last)))


class _Clumps(NamedTuple):
    strength: float
    # The squared distance within which rows are copies.
    radius: float
    points: Floats


def find_near_copies(columns: list[RankedColumn], labels: Integers) -> Integers | None:
    """A group number for each row, or -1; None if there are no such groups. Rows come shuffled."""
    if len(labels) < _FEWEST_ROWS or len(columns) < _FEWEST_COLUMNS:
        return None
    richest = sorted(columns, key=lambda column: -len(column.values))[:_MOST_COLUMNS]
    blocks = [_coordinates(column) for column in richest]
    neighbours = _neighbours(np.vstack(blocks), labels)
    steadied = [block * _steadiness(block, neighbours) for block in blocks]
    found = [
        *_clumps(neighbours, blocks, labels),
        *_clumps(_neighbours(np.vstack(steadied), labels), steadied, labels),
    ]
    if not found:
        return None
    strongest = max(found, key=lambda clumps: clumps.strength)
    return _linked(strongest.points.T, strongest.radius)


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


def _neighbours(points: Floats, labels: Integers) -> _Neighbours:
    """Of probes among `points` (coordinates, rows), from the inner half of each region."""
    lengths = np.einsum("ji,ji->i", points, points)
    inner, size = (min(len(labels), rows) for rows in (_REGION_ROWS // 2, _REGION_ROWS))
    found = []
    for anchor in range(_REGIONS):
        from_anchor = lengths - 2 * points[:, anchor] @ points
        region = np.argpartition(from_anchor, [inner - 1, size - 1])[:size]
        probes = np.sort(region[:inner])[anchor::_REGIONS][:_PROBES_A_REGION]
        distances = lengths[probes, None] + lengths[region]
        distances -= 2 * points[:, probes].T @ points[:, region]
        distances = distances.clip(_RESOLUTION)
        distances[probes[:, None] == region] = np.inf
        nearest = region[distances.argmin(axis=1)]
        agree = labels[region] == labels[probes, None]
        found.append((probes, nearest, *_sorted_together(distances, agree)))
    return _Neighbours(*map(np.concatenate, zip(*found, strict=True)))


def _sorted_together(distances: Floats, flags: Flags) -> tuple[Floats, Flags]:
    """Each row by its positive distances, less the last. A flag rides in its distance's lowest
    bit, since sorting numbers is several times as fast as finding their order."""
    bits = np.sort(distances.view(np.int32) & ~1 | flags, axis=1)[:, :-1]
    return bits.view(np.float32), (bits & 1).astype(bool)


def _clumps(neighbours: _Neighbours, blocks: list[Floats], labels: Integers) -> Iterator[_Clumps]:
    """At each size at which both signs are strong.

    The strength is the drop in Cohen's kappa from a clump to its surroundings, times how much
    faster than usual the distance grows between them.
    """
    agree, shuffled = neighbours.are_of_its_class, None
    disagreeing = 1 - (np.bincount(labels) / len(labels))[labels[neighbours.probes]].mean()
    for size in _CLUMP_SIZES:
        if 9 * size > agree.shape[1] or not disagreeing:
            return
        inside, outside = agree[:, :size].mean(axis=1), agree[:, 3 * size : 9 * size].mean(axis=1)
        drops = (inside - outside) / disagreeing
        if drops.mean() < max(_LEAST_DROP, _STANDARD_ERRORS * drops.std() / np.sqrt(len(drops))):
            continue
        growth, usual = neighbours.growth(size, 3 * size), neighbours.growth(3 * size, 9 * size)
        if drops.mean() * _excess(growth, usual) < _LEAST_STRENGTH:
            continue
        # Columns of few values, and tight classes, make clumps by chance.
        shuffled = shuffled or _neighbours(_shuffled_within_classes(blocks, labels), labels)
        strength = drops.mean() * _excess(growth, max(usual, shuffled.growth(size, 3 * size)))
        if strength >= _LEAST_STRENGTH:
            near = slice(None), slice(3 * size)
            halfway = (inside.mean() + outside.mean()) / 2
            radius = _change_point(neighbours.distances[near], agree[near] - halfway)
            yield _Clumps(float(strength), radius, np.vstack(blocks))


def _excess(growth: float, usual: float) -> float:
    """Between a difference, which favours few columns, and a ratio, which favours many."""
    return float((growth - usual) / np.sqrt(usual + 0.05))


def _change_point(distances: Floats, votes: Floats) -> float:
    """The distance up to which the votes have their greatest sum."""
    order = np.argsort(distances, axis=None, kind="stable")
    last = int(np.argmax(np.cumsum(votes.ravel()[order])))
    return float(np.exp(np.log(distances.ravel()[order[last : last + 2]]).mean()))


def _shuffled_within_classes(blocks: list[Floats], labels: Integers) -> Floats:
    """Points whose columns are independent given the class."""
    random = np.random.default_rng(0)
    places = np.argsort(np.argsort(labels, kind="stable"))
    donors = (np.argsort(labels + random.random(len(labels)))[places] for _ in blocks)
    return np.vstack([block[:, rows] for block, rows in zip(blocks, donors, strict=True)])


def _steadiness(block: Floats, neighbours: _Neighbours) -> float:
    """A column's weight, from 1 if each probe agrees in it with its nearest row, down to 0.1."""
    steps = block[:, neighbours.probes] - block[:, neighbours.nearest]
    return float(1 / np.sqrt(1 + 50 * np.mean((steps**2).sum(axis=0))))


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
    return np.where((sizes > 1) & (sizes <= min(_LEAF_ROWS, len(rows) // 10)), groups, -1)


def _leaves(rows: Floats, chosen: Integers, random: np.random.Generator) -> Iterator[Integers]:
    """A random projection tree (Dasgupta and Freund, 2008): near rows seldom part at a split."""
    if len(chosen) <= _LEAF_ROWS:
        yield chosen
        return
    heights = rows[chosen] @ random.standard_normal(rows.shape[1], np.float32)
    for half in np.array_split(np.argsort(heights), 2):
        yield from _leaves(rows, chosen[half], random)
