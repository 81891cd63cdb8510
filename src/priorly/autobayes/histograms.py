"""Each number alone, as a smoothed histogram; and whether any cell is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES, GAP, UNKNOWN
from priorly._runtime.stored import expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.grid import Grid, Reading, expect_positions
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.singles import Counts, best_of, column_weights
from priorly.autobayes.terms import (
    CellScorer,
    CellTerm,
    Offer,
    Scorer,
    Setting,
    Term,
    centred,
)
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.totals import Totals

# Kernel widths in standard deviations of the bins' normal scores, smoothest first.
# An infinite one leaves only whether the cell is missing.
_WIDTHS = (np.inf, 1.0, 0.3, 0.0)
_WORDS = ("whether it is missing or rare", "smooth curve", "detailed curve", "bin by bin")
_SMOOTH = 1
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
class Histograms(CellTerm):
    """For each column of the grid, which of the kernel widths smooths it, and its weight."""

    smoothing: Integers
    weights: Floats

    @property
    def n_cells(self) -> int:
        return len(self.weights) * CODES

    def cells(self, reading: Reading) -> Integers:
        return reading.codes + _starts(len(self.weights))

    def estimate(self, record: Totals, setting: Setting) -> Scorer:
        live = np.flatnonzero(self.weights)
        counts = record.sums.reshape(len(self.weights), CODES, -1)[live]
        smoothed = _smoothed(counts, setting.grid.sizes[live], self.smoothing[live], setting.unit)
        table = centred(smoothed.table()) * self.weights[live].repeat(CODES)[:, None]
        table[UNKNOWN::CODES] = 0
        return CellScorer(partial(_cells_of, live), table, live[:, None])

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


def _starts(count: int) -> Integers:
    return np.arange(count, dtype=np.int32)[:, None] * CODES


def _cells_of(columns: Integers, reading: Reading) -> Integers:
    return reading.codes[columns] + _starts(len(columns))


def _smoothed(counts: Floats, sizes: Integers, choices: Integers, unit: float) -> Counts:
    smoothed = np.empty_like(counts)
    for j, (size, choice) in enumerate(zip(sizes.tolist(), choices.tolist(), strict=True)):
        np.matmul(_smoother(size, choice), counts[j], out=smoothed[j])
    totals = counts[:, :UNKNOWN].sum(axis=1)
    # A kernel of width w flattens a straight trend by 1 + w², which the contrast restores.
    contrasts = 1 + np.nan_to_num(_WIDTHS, posinf=0)[choices] ** 2
    stacked = smoothed.reshape(-1, counts.shape[2])
    return Counts(stacked, totals, np.full(len(sizes), CODES), unit, contrasts)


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
    margins = np.log(len(grid.varied) + 1) * (np.arange(_SMOOTH, len(_WIDTHS)) > _SMOOTH)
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
    used = grid.varied[(ordered | (grid.gaps == GAP))[grid.varied]]
    chosen = best_of(gains[used], most)

    def accept(weights: Floats) -> Term:
        return Histograms(choices, column_weights(weights, chosen, used, len(counts)))

    codes = survey.reading.codes[used].take(trial.rows, axis=1)
    cells = np.where(codes == UNKNOWN, -1, codes + _starts(len(used)))
    smoothed = _smoothed(counts[used], grid.sizes[used], choices[used], survey.unit)
    return smoothed.offer(cells, trial, slice(None), chosen, accept)
