"""The naive terms: each column alone, as a smoothed histogram or a table of levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from priorly._arrays import Floats, Integers
from priorly._kernels.cells import BINS, CODES, GAP, UNKNOWN, score_cells
from priorly._stored import expect, expect_array
from priorly._threads import spans
from priorly.autobayes.grid import Grid, Reading, expect_positions
from priorly.autobayes.survey import Survey, Trial
from priorly.autobayes.terms import (
    CellScorer,
    CellTerm,
    Offer,
    Scorer,
    Setting,
    Term,
    by_class,
    centred,
    rate_without,
    rates,
)
from priorly.families.categorical import LevelTable
from priorly.schema import Name
from priorly.statistics.base import Statistics, ratio
from priorly.statistics.level_counts import LevelCounts
from priorly.tables import Labels
from priorly.tables.levels import LevelLookup

# Kernel widths in standard deviations of the bins' normal scores, smoothest first.
# An infinite one leaves only whether the cell is missing.
_WIDTHS = (np.inf, 1.0, 0.3, 0.0)
_WORDS = ("whether it is missing or rare", "smooth curve", "detailed curve", "bin by bin")
_SMOOTH = 1
_PSEUDO_ROWS = 0.5
_BATCH_CELLS = 2**18


def normal_scores(shares: Floats) -> Floats:
    """The Gaussian quantile function to two decimals, as Tukey's lambda distribution."""
    return 4.91 * (shares**0.14 - (1 - shares) ** 0.14)


@cache
def _smoother(size: int, choice: int) -> Floats:
    matrix = np.eye(CODES)
    if _WIDTHS[choice]:
        places = normal_scores((np.arange(size) + 0.5) / size) / _WIDTHS[choice]
        matrix[:size, :size] = np.exp(-0.5 * (places[:, None] - places) ** 2)
    return matrix


@dataclass(frozen=True)
class _Counts:
    """Stacked `counts` (cells, classes), with the `totals` (tables, classes) that they are out of.

    Every rate is raised by half a row for each class, so that no count of 0 is decisive.
    """

    counts: Floats
    totals: Floats
    sizes: Integers
    unit: float
    # Multiplies each table's logarithms.
    contrasts: Floats

    @property
    def floors(self) -> Floats:
        return (
            _PSEUDO_ROWS
            * self.unit
            * self.totals.shape[1]
            / np.maximum(self.totals.sum(axis=1), self.unit)
        )

    def table(self) -> Floats:
        found = rates(self.counts, self.totals.repeat(self.sizes, axis=0))
        found += self.floors.repeat(self.sizes)[:, None]
        return np.log(found, out=found) * self.contrasts.repeat(self.sizes)[:, None]

    def offer(self, cells: Integers, trial: Trial, chosen: Integers) -> Floats:
        """Held-out scores of all tables together, then of the chosen ones. Cell -1 scores 0."""
        labels, table = (
            trial.labels.codes,
            np.vstack([self.table(), np.zeros(self.totals.shape[1])]),
        )
        counts = np.vstack([self.counts, table[-1]])[cells, labels]
        own = np.log(
            rate_without(counts, self.totals[:, labels], trial.held) + self.floors[:, None]
        )
        own *= self.contrasts[:, None] * (cells >= 0)
        cells = np.where(cells < 0, len(self.counts), cells).astype(np.int32, order="C")
        together = np.zeros((len(labels), table.shape[1]))
        score_cells(cells, table, together)
        together[np.arange(len(labels)), labels] = own.sum(axis=0)
        alone = by_class(table, cells[chosen], labels, own[chosen])
        return np.concatenate([together.T[None] / np.sqrt(len(cells)), alone])

    def gains(self, raw: Floats) -> Floats:
        """Each table's leave-one-out gain over the prior, in nats; `raw` is unsmoothed."""
        totals = self.totals.repeat(self.sizes, axis=0)
        priors = ratio(self.totals, self.totals.sum(axis=1, keepdims=True)).repeat(self.sizes, 0)
        floors = self.floors.repeat(self.sizes)[:, None]
        contrasts = self.contrasts.repeat(self.sizes)[:, None]
        found = np.exp(self.table())
        own = np.exp(contrasts * np.log(rate_without(self.counts, totals, self.unit) + floors))
        overall = (priors * found).sum(axis=1, keepdims=True) + priors * (own - found)
        gains = (raw * np.log(own / np.maximum(overall, floors**contrasts))).sum(axis=1) / self.unit
        return np.bincount(np.arange(len(self.sizes)).repeat(self.sizes), gains, len(self.sizes))


def _best(gains: Floats, most: int) -> Integers:
    return np.sort(np.argsort(-gains.round(6), kind="stable")[:most])


def _column_weights(weights: Floats, chosen: Integers, count: int) -> Floats:
    """Every column shares in the first weight; the chosen ones add their own."""
    return weights[0] / np.sqrt(count) + np.bincount(chosen, weights[1:], count)


@dataclass(frozen=True)
class Histograms(CellTerm):
    """For each column of the grid, which of the kernel widths smooths it, and its weight."""

    smoothing: Integers
    weights: Floats

    @property
    def n_cells(self) -> int:
        return len(self.weights) * CODES

    def cells(self, reading: Reading) -> Integers:
        return reading.codes + np.arange(0, self.n_cells, CODES, np.int32)[:, None]

    def estimate(self, record: Statistics, setting: Setting) -> Scorer:
        live = np.flatnonzero(self.weights)
        counts = record.sums.reshape(len(self.weights), CODES, -1)[live]  # type: ignore[attr-defined]
        smoothed = _smoothed(counts, setting.grid.sizes[live], self.smoothing[live], setting.unit)
        table = centred(smoothed.table()) * self.weights[live].repeat(CODES)[:, None]
        table[UNKNOWN::CODES] = 0
        starts = np.arange(0, len(table), CODES, np.int32)[:, None]
        return CellScorer(lambda reading: reading.codes[live] + starts, table, live[:, None])

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        expect_array(self.weights, grid.sizes.shape)
        expect_positions(self.smoothing, grid.sizes.shape, len(_WIDTHS))
        super().check(record, grid, n_classes)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        def words(j: int) -> str:
            name, choice = grid.columns[j], self.smoothing[j]
            subject = f"length of {name}" if name in grid.texts else name
            gaps = ", and whether it is missing" if choice and grid.gaps[j] == GAP else ""
            return f"{subject}: {_WORDS[choice]}{gaps}"

        return [(words(j), self.weights[j]) for j in np.flatnonzero(self.weights).tolist()]


def _smoothed(counts: Floats, sizes: Integers, choices: Integers, unit: float) -> _Counts:
    smoothed = np.empty_like(counts)
    for j, (size, choice) in enumerate(zip(sizes.tolist(), choices.tolist(), strict=True)):
        np.matmul(_smoother(size, choice), counts[j], out=smoothed[j])
    totals = counts[:, :UNKNOWN].sum(axis=1)
    # A kernel of width w flattens a straight trend by 1 + w², which the contrast restores.
    contrasts = 1 + np.nan_to_num(_WIDTHS, posinf=0)[choices] ** 2
    stacked = smoothed.reshape(-1, counts.shape[2])
    return _Counts(stacked, totals, np.full(len(sizes), CODES), unit, contrasts)


def column_counts(survey: Survey) -> Floats:
    """(columns, codes, classes)."""
    width = len(survey.grid.columns)
    blank = Histograms(np.zeros(width, np.int64), np.zeros(width))
    return blank.summarise(survey.reading, survey.labels).sums.reshape(width, CODES, -1)


def choose_smoothing(survey: Survey, counts: Floats) -> tuple[Integers, Floats]:
    """Each column's kernel width and gain. A rougher width must win by more than luck would."""
    grid, width = survey.grid, len(counts)
    gains = np.zeros((len(_WIDTHS), width))
    for part in spans(width, _BATCH_CELLS // counts[0].size):
        raw = counts[part].copy()
        raw[:, UNKNOWN] = 0
        for choice in range(_SMOOTH, len(_WIDTHS)):
            smoothed = _smoothed(raw, grid.sizes[part], np.full(len(raw), choice), survey.unit)
            gains[choice, part] = smoothed.gains(raw.reshape(-1, survey.n_classes))
    margins = np.log(width + 1) * (np.arange(_SMOOTH, len(_WIDTHS)) > _SMOOTH)
    choices = _SMOOTH + (gains[_SMOOTH:] - margins[:, None]).round(6).argmax(axis=0)
    choices[grid.sizes <= 2] = len(_WIDTHS) - 1
    choices[grid.n_ordered :] = len(_WIDTHS) - 1
    return choices, gains[choices, np.arange(width)]


def offer_histograms(
    survey: Survey, trial: Trial, counts: Floats, choices: Integers, gains: Floats, most: int
) -> Offer:
    grid = survey.grid
    ordered = np.arange(len(counts)) < grid.n_ordered
    choices = np.where(ordered, choices, 0)  # levels are counted by name, apart from their gaps
    used = np.flatnonzero((ordered & (grid.sizes > 1)) | (grid.gaps == GAP))
    chosen = _best(gains[used], most)

    def accept(weights: Floats) -> Term:
        by_column = np.zeros(len(counts))
        if len(used):
            by_column[used] = _column_weights(weights, chosen, len(used))
        return Histograms(choices, by_column)

    if not len(used):
        return Offer(np.empty((0, survey.n_classes, len(trial.rows))), accept, [])
    codes = survey.reading.codes[used].take(trial.rows, axis=1)
    starts = np.arange(0, len(used) * CODES, CODES, np.int32)[:, None]
    smoothed = _smoothed(counts[used], grid.sizes[used], choices[used], survey.unit)
    scores = smoothed.offer(np.where(codes == UNKNOWN, -1, codes + starts), trial, chosen)
    return Offer(scores, accept, [True] + [False] * len(chosen), len(used))


@dataclass(frozen=True)
class Levels(Term):
    """The categorical columns with all their levels, which later rows may add to."""

    weights: Floats

    def summarise(self, reading: Reading, labels: Labels) -> LevelCounts:
        return LevelCounts.of(reading.coded, labels)

    def estimate(self, record: LevelCounts, setting: Setting) -> Scorer:
        counts = _level_counts(record, setting.unit)
        table = centred(counts.table()) * self.weights.repeat(counts.sizes)[:, None]
        grid = setting.grid
        return _LevelScorer(LevelTable(grid.categories, grid.coded, record.levels, table))

    def record_cells(self, n_classes: int) -> int:
        return len(self.weights) * BINS * n_classes

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        expect_array(self.weights, (len(grid.categories),))
        expect(type(record) is LevelCounts and grid.categories, "settings and statistics")
        record.check(n_classes, len(grid.categories))

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        pairs = zip(grid.categories, self.weights, strict=True)
        return [(f"{name}: level by level", weight) for name, weight in pairs if weight]


@dataclass(frozen=True)
class _LevelScorer(Scorer):
    table: LevelTable

    def add_scores(self, reading: Reading, scores: Floats) -> Mapping[Name, int] | None:
        return self.table.add_coded(reading.coded, scores)

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        found = self.table.contributions(reading.batch)
        parts[:, -found.shape[2] :] += found.swapaxes(1, 2)


def _level_counts(record: LevelCounts, unit: float) -> _Counts:
    sizes = np.diff(record.starts)
    return _Counts(record.counts, record.by_column(), sizes, unit, np.ones(len(sizes)))


def offer_levels(survey: Survey, trial: Trial, most: int) -> Offer:
    coded = survey.reading.coded
    record = LevelCounts.of(coded, survey.labels)
    counts = _level_counts(record, survey.unit)
    chosen = _best(counts.gains(record.counts), most)
    cells = LevelLookup(record.levels).rows(replace(coded, codes=coded.codes[trial.rows])).T

    def accept(weights: Floats) -> Term:
        return Levels(_column_weights(weights, chosen, len(cells)))

    trusted = [True] + [False] * len(chosen)
    return Offer(counts.offer(cells, trial, chosen), accept, trusted, len(cells))
