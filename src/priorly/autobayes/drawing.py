"""Drawing rows that keep each class's histograms and the dependence between its columns.

The numbers take their ranks from the finest mixture, as a copula. Every other column is drawn
given its parent in a Chow-Liu tree that hangs from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.cells import CODES, GAP, UNKNOWN
from priorly.autobayes.grid import Grid
from priorly.autobayes.mixtures import MixtureScorer
from priorly.autobayes.pairs import PairTables
from priorly.data.tables.labels import rows_by_code
from priorly.model.families.base import draw_by_class
from priorly.model.families.counts import share_evidence
from priorly.model.families.text import Words
from priorly.model.statistics.base import ratio
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class Sources:
    """The parts of a fitted model that rows are drawn from."""

    grid: Grid
    unit: float
    histograms: Floats
    mixture: MixtureScorer | None
    pairs: tuple[PairTables, Totals] | None
    levels: LevelCounts | None
    texts: Sequence[Words]

    @cached_property
    def rare(self) -> dict[int, tuple[Array, Floats]]:
        """By column, the levels that the grid lacks and their counts."""
        found, record = {}, self.levels
        for j, common in enumerate(map(set, self.grid.levels)):
            assert record is not None
            places = [p for p, level in enumerate(record.levels[j]) if level not in common]
            counts = record.counts[record.starts[j] + np.array(places, np.int64)]
            if counts.any():
                found[self.grid.n_ordered + j] = np.array(record.levels[j], object)[places], counts
        return found

    @cached_property
    def probabilities(self) -> Floats:
        """(columns, codes, classes) for present cells; the code GAP stands for a rare level."""
        counts = self.histograms.reshape(len(self.grid.columns), CODES, -1).copy()
        counts[:, GAP:] = 0
        for j, (_, rare) in self.rare.items():
            counts[j, GAP] = rare.sum(axis=0)
        counts[~counts.any(axis=(1, 2)), UNKNOWN] = 1
        counts = np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(2, keepdims=True))
        return counts / counts.sum(axis=1, keepdims=True)

    def information(self, priors: Floats) -> Floats:
        """Each column's mutual information with the class, less what chance would give."""
        counts = self.histograms.reshape(self.probabilities.shape)[:, :UNKNOWN]
        shares = ratio(counts, counts.sum(axis=1, keepdims=True))
        nats = np.array([share_evidence(column, priors).sum() for column in shares])
        freedom = np.count_nonzero(counts, axis=(1, 2)) - counts.any(axis=2).sum(axis=1)
        freedom = np.maximum(freedom - counts.any(axis=1).sum(axis=1) + 1, 0)
        return nats - ratio(freedom * self.unit / 2, counts.sum(axis=(1, 2)))


def draw_rows(sources: Sources, labels: Integers, random: np.random.Generator) -> Array:
    grid = sources.grid
    ranks = random.random((len(grid.columns), len(labels)))
    if mixture := sources.mixture:
        block = mixture.term.block
        ranks[block.sources[: block.n_numbers]] = _joint_ranks(mixture, labels, random).T
    codes = np.empty(ranks.shape, np.int64)
    for j, probabilities in enumerate(sources.probabilities):
        codes[j], ranks[j] = _invert(probabilities, labels, ranks[j])
    if sources.pairs:
        _follow_links(sources, codes, labels, random)
    count = len(grid.numbers)
    rows = np.empty(ranks.shape[::-1], float if count == len(ranks) else object)
    for j in range(count):
        rows[:, j] = _within_bins(grid.bins[j], codes[j], ranks[j])
    for j, words in enumerate(sources.texts, count):
        rows[:, j] = words.sample(labels, random)[:, 0]
    for j, levels in enumerate(grid.levels, grid.n_ordered):
        rows[:, j] = np.array([*levels, *[None] * (CODES - len(levels))], object)[codes[j]]
    for j, (names, counts) in sources.rare.items():
        rare = np.flatnonzero(codes[j] == GAP)
        smoothed = counts + 1e-9 * counts.sum(axis=1, keepdims=True)
        rows[rare, j] = names[draw_by_class(smoothed, labels[rare], random)]
    return rows


def _joint_ranks(mixture: MixtureScorer, labels: Integers, random: np.random.Generator) -> Floats:
    """(rows, numbers), each uniform within a class, from the components taken as Gaussians."""
    block = mixture.term.block
    ranks = random.random((len(labels), block.n_numbers))
    leftover = 0.0 if block.leftover is None else block.leftover
    for owner, rows in enumerate(rows_by_code(labels, len(mixture.class_weights))):
        own = np.flatnonzero(mixture.owners == owner)
        if not len(own) or not len(rows):
            continue
        shares = mixture.rows[own] / mixture.rows[own].sum()
        means = block.lifted(mixture.means[own])
        factors = block.lifted(np.linalg.cholesky(mixture.covariances[own]).swapaxes(1, 2))
        chosen = random.choice(len(own), len(rows), p=shares)
        draws = means[chosen] + np.sqrt(leftover) * random.standard_normal(ranks[rows].shape)
        for c, factor in enumerate(factors):
            noise = random.standard_normal((np.count_nonzero(chosen == c), len(factor)))
            draws[chosen == c] += noise @ factor
        spreads = np.sqrt((factors**2).sum(axis=1) + leftover)
        ranks[rows] = sum(
            share * _gaussian_cdf((draws - mean) / spread)
            for share, mean, spread in zip(shares, means, spreads, strict=True)
        )
    return ranks


def _gaussian_cdf(z: Floats) -> Floats:
    """Page's (1977) approximation, good to 0.0002."""
    return 0.5 + 0.5 * np.tanh(0.7978845608 * z * (1 + 0.044715 * z * z))


def _invert(probabilities: Floats, labels: Integers, ranks: Floats) -> tuple[Integers, Floats]:
    """The code at each rank of its class's distribution, and the rank within that code."""
    tops = (np.cumsum(probabilities.T, axis=1) + np.arange(probabilities.shape[1])[:, None]).ravel()
    places = labels + ranks.clip(1e-9, 1 - 1e-9)
    found = np.searchsorted(tops, places)
    return found % CODES, (1 - ratio(tops[found] - places, probabilities.T.ravel()[found])).clip(
        0, 1
    )


def _follow_links(
    sources: Sources, codes: Integers, labels: Integers, random: np.random.Generator
) -> None:
    """Redraw each child: its coarse group given its parent's, then its code within the group."""
    assert sources.pairs is not None
    term, record = sources.pairs
    squares = term.squares(record.sums)
    for (parent, child), square in zip(term.pairs[: term.n_links], squares, strict=False):
        probabilities, groups = sources.probabilities[child], term.groups[child]
        of_group = ((groups == groups[:, None]) @ probabilities).clip(1e-300)
        table = (square[:, groups] / of_group + 1e-3 * sources.unit) * probabilities
        given = term.groups[parent][codes[parent]] * probabilities.shape[1] + labels
        codes[child] = draw_by_class(table.swapaxes(0, 1).reshape(CODES, -1), given, random)


def _within_bins(bins: Floats, codes: Integers, ranks: Floats) -> Floats:
    """Values between each bin's least and greatest, bent so as to keep its mean."""
    least, mean, greatest = bins.take(codes, axis=1, mode="clip")
    power = ratio(np.maximum(greatest - mean, 0), mean - least)
    return np.where(codes < GAP, least + (greatest - least) * ranks**power, np.nan)
