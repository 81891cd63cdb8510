"""Drawing rows that keep each class's histograms and the dependence between its columns.

The numbers take their ranks from a mixture, as a copula. Every other column is drawn
given its parent in a Chow-Liu tree that hangs from them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.cells import CODES, MISSING, UNKNOWN
from priorly._runtime.stored import expect, same
from priorly.autobayes.binning import choose_grid, in_steps_of
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Term, WeightedScore
from priorly.autobayes.terms.histograms import count_codes, mutual_information
from priorly.autobayes.terms.levels import by_column, count_levels, inherited_levels
from priorly.autobayes.terms.mixtures import Components, MixtureTerm, plan_mixtures
from priorly.autobayes.terms.pairs import count_pairs, search_pairs
from priorly.autobayes.twins import find_twins
from priorly.data.schema import Name, Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.errors import PriorlyError
from priorly.model.families.base import Classes, draw_by_class
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import CodeIndex, PairIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.mixture import StudentMixture
from priorly.model.statistics.base import Statistics, ratio
from priorly.model.statistics.class_tables import (
    ClassTable,
    class_sums,
    commonest,
    draw_rows,
    only_rows,
)
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class SamplerStatistics(Statistics, tag="sampler-statistics"):
    codes: Totals
    levels: LevelCounts | None
    components: Components | None
    links: Totals | None

    def merge(self, other: Self) -> "SamplerStatistics":
        pairs = zip(self.field_values().values(), other.field_values().values(), strict=True)
        return SamplerStatistics(*(own and own.merge(more) for own, more in pairs))

    def without(self, other: Self, kept: Integers) -> "SamplerStatistics":
        pairs = zip(self.field_values().values(), other.field_values().values(), strict=True)
        return SamplerStatistics(*(own and own.without(part, kept) for own, part in pairs))

    def with_classes(self, positions: Integers, n_classes: int) -> "SamplerStatistics":
        parts = self.field_values().values()
        return SamplerStatistics(*(p and p.with_classes(positions, n_classes) for p in parts))

    def check(self, n_classes: int, n_columns: int) -> None:
        self.codes.check(n_classes, n_columns * CODES)


@dataclass(frozen=True, kw_only=True)
class SamplerFamily(Term[SamplerStatistics], tag="sampler"):
    """A description of the rows that adds nothing to the scores, whichever terms were chosen."""

    grid: Grid
    mixture: MixtureTerm | None
    # Pairs of (parent, child), in the order in which they are drawn.
    links: PairIndex | None
    # For updates: the column that names the groups, and the weight of the rows planned on.
    key: Name | None = None
    planned_weight: float | None = None
    is_revised: bool = False
    # For explanations: the groups of columns that are near copies.
    twins: tuple[tuple[Name, ...], ...] = ()

    record = SamplerStatistics

    def summarise(self, batch: Table, labels: Labels) -> SamplerStatistics:
        categories = self.grid.categories
        return SamplerStatistics(
            Totals(count_codes(self.grid, batch, labels)),
            count_levels(categories, batch, labels) if categories else None,
            self.mixture.summarise(batch, labels) if self.mixture else None,
            count_pairs(self.links, batch, labels) if self.links else None,
        )

    def estimate(self, statistics: SamplerStatistics, classes: Classes) -> "Sampler":
        nothing = CodeIndex.of(self.grid, np.empty(0, np.int64))
        return Sampler(
            Lookup(nothing, np.empty((0, len(classes.labels)))), self, statistics, classes
        )

    def check_can_forget(self) -> None:
        if self.is_revised:
            raise PriorlyError(
                "An update revised this model's terms, and the new ones did not count the earlier "
                "rows, so rows cannot be taken out exactly. Fit it again without the rows."
            )

    def inheriting(
        self, replayed: SamplerStatistics, level_counts: Mapping[Name, LevelCounts]
    ) -> SamplerStatistics:
        if replayed.levels is None:
            return replayed
        levels = inherited_levels(self.grid.categories, replayed.levels, level_counts)
        return replace(replayed, levels=levels)

    def record_cells(self, table: Table, n_classes: int) -> int:
        cells = self.grid.n_features * CODES + (self.links.n_cells if self.links else 0)
        return cells * n_classes + (
            self.mixture.record_cells(table, n_classes) if self.mixture else 0
        )

    def check(self, statistics: SamplerStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.grid.check()
        statistics.check(n_classes, self.grid.n_features)
        settings = self.grid.categories, self.mixture, self.links
        records = statistics.levels, statistics.components, statistics.links
        expect([*map(bool, settings)] == [*map(bool, records)], "settings and statistics")
        expect(self.columns == self.grid.columns, "settings")
        plain = {*self.grid.numbers, *self.grid.categories}
        expect(all(group and plain.issuperset(group) for group in self.twins), "columns")
        if statistics.levels:
            statistics.levels.check(n_classes, len(self.grid.categories))
        if self.mixture and statistics.components:
            expect(same(self.mixture.standardiser.grid, self.grid), "settings")
            self.mixture.check(statistics.components, n_classes)
        if self.links and statistics.links:
            expect(same(self.links.grid, self.grid), "settings")
            self.links.check()
            statistics.links.check(n_classes, self.links.n_cells)


@dataclass(frozen=True)
class Sampler(WeightedScore[Lookup]):
    family: SamplerFamily
    statistics: SamplerStatistics
    classes: Classes

    @property
    def grid(self) -> Grid:
        return self.family.grid

    @property
    def twins(self) -> Sequence[Names]:
        return self.family.twins

    @property
    def key(self) -> Name | None:
        return self.family.key

    @cached_property
    def code_counts(self) -> Floats:
        return self.statistics.codes.sums.reshape(self.grid.n_features, CODES, -1)

    @property
    def level_counts(self) -> dict[Name, LevelCounts]:
        record = self.statistics.levels
        return {} if record is None else by_column(self.grid.categories, record)

    @cached_property
    def mixture(self) -> StudentMixture | None:
        term, components = self.family.mixture, self.statistics.components
        return term.estimate(components, self.classes).form if term and components else None

    @cached_property
    def rare(self) -> dict[int, tuple[Array, ClassTable]]:
        """By feature, the levels that the grid lacks and their counts."""
        found, record = {}, self.statistics.levels
        for j, common in enumerate(map(set, self.grid.levels)):
            assert record is not None
            places = [p for p, level in enumerate(record.levels[j]) if level not in common]
            counts = only_rows(record.counts, record.starts[j] + np.array(places, np.int64))
            if class_sums(counts).any():
                found[self.grid.n_ordered + j] = np.array(record.levels[j], object)[places], counts
        return found

    @cached_property
    def probabilities(self) -> Floats:
        """(features, codes, classes) for present cells; MISSING stands for a rare level."""
        counts = self.code_counts.copy()
        counts[:, MISSING:] = 0
        for j, (_, rare) in self.rare.items():
            counts[j, MISSING] = class_sums(rare)
        counts[~counts.any(axis=(1, 2)), UNKNOWN] = 1
        counts = np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(2, keepdims=True))
        return counts / counts.sum(axis=1, keepdims=True)

    def information(self, priors: Floats) -> Floats:
        nats = mutual_information(self.code_counts, priors, self.family.row_weight)
        return self.grid.by_column(nats[None, :, None])[0, 0]

    def class_counts(self, column: Name) -> tuple[Array, Floats] | None:
        grid, record = self.grid, self.statistics.levels
        if column in grid.numbers:
            j = grid.numbers.index(column)
            return grid.bins[j, 1, : grid.sizes[j]], self.code_counts[j, : grid.sizes[j]]
        if record is None or column not in grid.categories:
            return None
        j = grid.categories.index(column)
        counts = record.column(j).counts
        shown = commonest(counts)
        return np.array(record.levels[j], object)[shown], counts[shown]

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        """A text column is left empty, for its own term to fill."""
        grid = self.grid
        ranks = random.random((grid.n_features, len(labels)))
        if self.mixture:
            standardiser = self.mixture.standardiser
            numbers = standardiser.sources[: standardiser.n_numbers]
            ranks[numbers] = _joint_ranks(self.mixture, labels, random).T
        codes = np.empty(ranks.shape, np.int64)
        for j, probabilities in enumerate(self.probabilities):
            codes[j], ranks[j] = _invert(probabilities, labels, ranks[j])
        if self.family.links:
            _follow_links(self, codes, labels, random)

        cell_type = float if len(grid.numbers) == len(grid.columns) else object
        rows: Array = np.empty((len(labels), len(grid.columns)), cell_type)
        for j in range(len(grid.numbers)):
            drawn = _within_bins(grid.bins[j], codes[j], ranks[j])
            rows[:, j] = in_steps_of(grid.bins[j, ::2, : grid.sizes[j]].ravel(), drawn)
        # Categories come last among the features and among the columns.
        shift = len(grid.columns) - grid.n_features
        for j, levels in enumerate(grid.levels, grid.n_ordered):
            rows[:, j + shift] = np.array([*levels, *[None] * (CODES - len(levels))], object)[
                codes[j]
            ]
        for j, (names, counts) in self.rare.items():
            rare = np.flatnonzero(codes[j] == MISSING)
            rows[rare, j + shift] = names[draw_rows(counts, labels[rare], random)]
        return rows


def plan_sampler(sample: PlanningSample) -> SamplerFamily:
    twins = find_twins(sample)
    if sample.dates or sample.grouping.key is not None:  # it draws these as they stand
        grid = choose_grid(sample.columns, sample.draws, {})
        sample = replace(sample, grid=grid, table=sample.table.rows(slice(None)))
    # The second mixture, of up to four components, is detailed enough and cheap to count.
    grid, mixture, links = sample.grid, next(reversed(plan_mixtures(sample)[:2]), None), None
    if len(grid.varied) > 1:
        roots: Integers = np.empty(0, np.int64)
        if mixture:
            roots = mixture.standardiser.sources[: mixture.standardiser.n_numbers]
        tried, dependence, _ = search_pairs(sample)
        links = replace(tried, features=_links(tried.features, dependence, roots, grid))
    return SamplerFamily(
        grid.columns,
        row_weight=sample.row_weight,
        grid=grid,
        mixture=mixture,
        links=links,
        key=sample.grouping.key,
        twins=twins,
        planned_weight=float(sample.classes.weights.sum()),
    )


def _links(pairs: Integers, dependence: Floats, roots: Integers, grid: Grid) -> Integers:
    """Chow and Liu's tree, grown by Prim's method from the columns that are drawn together."""
    derived = np.arange(len(grid.numbers), grid.n_ordered)
    useful = np.flatnonzero((dependence > 0) & ~np.isin(pairs, derived).any(axis=1))
    pairs = pairs[useful[np.argsort(-dependence[useful].round(6), kind="stable")]]
    reached = np.isin(np.arange(grid.n_features), roots)
    links = []
    while len(pairs := pairs[~reached[pairs].all(axis=1)]):
        first, second = pairs[reached[pairs].any(axis=1).argmax()]
        links.append((second, first) if reached[second] else (first, second))
        reached[[first, second]] = True
    return np.array(links, np.int64).reshape(-1, 2)


def _joint_ranks(mixture: StudentMixture, labels: Integers, random: np.random.Generator) -> Floats:
    """(rows, numbers), each uniform within a class, from the components taken as Gaussians."""
    standardiser = mixture.standardiser
    ranks = random.random((len(labels), standardiser.n_numbers))
    leftover = 0.0 if standardiser.leftover is None else standardiser.leftover
    for owner, rows in enumerate(rows_by_code(labels, len(mixture.class_weights))):
        own = np.flatnonzero(mixture.owners == owner)
        if not len(own) or not len(rows):
            continue
        proportions = mixture.component_weights[own] / mixture.component_weights[own].sum()
        means = standardiser.lifted(mixture.means[own])
        factors = standardiser.lifted(np.linalg.cholesky(mixture.covariances[own]).swapaxes(1, 2))
        chosen = random.choice(len(own), len(rows), p=proportions)
        draws = means[chosen] + np.sqrt(leftover) * random.standard_normal(ranks[rows].shape)
        for c, factor in enumerate(factors):
            noise = random.standard_normal((np.count_nonzero(chosen == c), len(factor)))
            draws[chosen == c] += noise @ factor
        deviations = np.sqrt((factors**2).sum(axis=1) + leftover)
        ranks[rows] = sum(
            proportion * _gaussian_cdf((draws - mean) / deviation)
            for proportion, mean, deviation in zip(proportions, means, deviations, strict=True)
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
    sampler: Sampler, codes: Integers, labels: Integers, random: np.random.Generator
) -> None:
    """Redraw each child: its coarse group given its parent's, then its code within the group."""
    links, counts = sampler.family.links, sampler.statistics.links
    assert links is not None and counts is not None
    for (parent, child), square in zip(links.features, links.squares(counts.sums), strict=True):
        probabilities, groups = sampler.probabilities[child], links.groups[child]
        of_group = ((groups == groups[:, None]) @ probabilities).clip(1e-300)
        table = (square[:, groups] / of_group + 1e-3 * sampler.family.row_weight) * probabilities
        given = links.groups[parent][codes[parent]] * probabilities.shape[1] + labels
        codes[child] = draw_by_class(table.swapaxes(0, 1).reshape(CODES, -1), given, random)


def _within_bins(bins: Floats, codes: Integers, ranks: Floats) -> Floats:
    """Values between each bin's least and greatest, bent so as to keep its mean."""
    least, mean, greatest = bins.take(codes, axis=1, mode="clip")
    power = ratio(np.maximum(greatest - mean, 0), mean - least)
    return np.where(codes < MISSING, least + (greatest - least) * ranks**power, np.nan)
