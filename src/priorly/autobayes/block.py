"""The numeric block: standardised numbers without gaps, then dummies for common levels."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, GAP, UNKNOWN
from priorly._runtime.kernels.mixtures import fill_gaps, integrate_gaps, standardise
from priorly._runtime.stored import Stored, expect, expect_array
from priorly.autobayes.grid import Grid, Reading, expect_positions
from priorly.autobayes.histograms import normal_scores
from priorly.autobayes.planning import Survey
from priorly.autobayes.terms import centred, spread
from priorly.model.statistics.base import ratio

_MOST_AXES, _MOST_DUMMIES = 64, 48
_ROWS_FOR_DUMMY = 5
# Above this kurtosis a column is read as normal scores; a Gaussian's is 3.
_HEAVY_TAILS = 6
_ROWS_FOR_AXES = 5000
# Added to P(row | class) / P(row), so that no one term can rule a class out.
_FLOOR = 1e-6


class Points(NamedTuple):
    """A batch in the block. Rows are last in each array."""

    features: Floats
    # The numeric features, or their principal components, and then the dummies.
    coordinates: Floats
    present: Flags

    def rows(self, chosen: Integers) -> "Points":
        return Points(
            self.features[:, chosen], self.coordinates.take(chosen, 1), self.present[:, chosen]
        )


class Gaps(NamedTuple):
    """What integrating gaps out takes from each (Gaussian, row), and the columns left."""

    distance: Floats | float
    log_height: Floats | float
    width: Integers | int
    # Principal components cannot be integrated out, so there the term fades as gaps grow.
    share: Floats | float = 1.0


@dataclass(frozen=True)
class Block(Stored):
    """Feature f is (column `sources[f]` - origin) * scale, by `lines[f]`, + `tables[f, code]`.

    The first `n_numbers` features are numbers. Up to 64 of them are used as they are, with gaps
    filled by regression on the rest (`precision`) for counting, and integrated out in scoring.
    More are projected on their principal `axes`
    (numbers, 64), which leave each a `leftover` variance.
    """

    sources: Integers
    lines: Floats
    tables: Floats
    n_numbers: int
    precision: Floats | None = None
    axes: Floats | None = None
    leftover: Floats | None = None

    @property
    def n_axes(self) -> int:
        return self.n_numbers if self.axes is None else self.axes.shape[1]

    @property
    def width(self) -> int:
        return self.n_axes + len(self.sources) - self.n_numbers

    def points(self, reading: Reading) -> Points:
        """Worked out once for all the terms of a model, which share one block."""
        if "points" not in reading.kept:
            reading.kept["points"] = self._points(reading)
        return reading.kept["points"]

    def _points(self, reading: Reading) -> Points:
        features = np.empty((len(self.sources), reading.n_rows))
        standardise(reading.numbers, reading.codes, self.sources, self.lines, self.tables, features)
        present = reading.codes[self.sources] < UNKNOWN
        numbers = features[: self.n_numbers]
        present[: self.n_numbers] = numbers == numbers
        if not present.all():
            np.nan_to_num(numbers, copy=False)
            if self.precision is not None:
                fill_gaps(numbers, present[: len(numbers)], self.precision)
        if self.axes is None:
            return Points(features, features, present)
        return Points(
            features, np.vstack([self.axes.T @ numbers, features[len(numbers) :]]), present
        )

    def gaps(self, points: Points, precisions: Floats, slopes: Floats) -> Gaps:
        """For Gaussians of the first coordinates; see `integrate_gaps` for the arguments."""
        width = precisions.shape[1]
        if points.present.all():
            return Gaps(0.0, 0.0, width)
        if self.axes is not None:
            return Gaps(0.0, 0.0, width, points.present.mean(axis=0))
        Z, present = points.coordinates[:width], points.present[:width]
        drops, logs = np.zeros((*slopes.shape[:2], Z.shape[1])), np.zeros((len(slopes), Z.shape[1]))
        integrate_gaps(Z, present, precisions, slopes, drops, logs)
        return Gaps(drops.reshape(-1, Z.shape[1]), logs, present.sum(axis=0))

    def lifted(self, coordinates: Floats) -> Floats:
        """From coordinates (last axis) back to features."""
        if self.axes is None:
            return coordinates
        numbers = coordinates[..., : self.n_axes] @ self.axes.T
        return np.concatenate([numbers, coordinates[..., self.n_axes :]], axis=-1)

    def add_parts(self, points: Points, shares: Floats, scores: Floats, parts: Floats) -> None:
        """Split `scores` (rows, classes) like `shares` (rows, features, classes).

        The shares shrink as far as the scores fall short of their sum, and what is still left
        goes to the features in proportion to their size.
        """
        present = points.present[: shares.shape[1]].T
        shares = centred(shares) * present[:, :, None]
        total, scores = shares.sum(axis=1), centred(scores)
        scale = ratio((total * scores).sum(axis=1), (total * total).sum(axis=1)).clip(0, 1)
        left = spread(scores - scale[:, None] * total, shares, present)
        split = (scale[:, None, None] * shares + left).swapaxes(0, 1)
        for column, part in zip(self.sources.tolist(), split, strict=False):
            parts[:, column] += part

    def check(self, grid: Grid) -> None:
        count, numbers = len(self.sources), self.n_numbers
        expect_positions(self.sources, (count,), len(grid.columns))
        expect_array(self.lines, (count, 2), signed=True)
        expect(0 <= numbers <= count and self.tables.shape == (count, CODES), "array shapes")
        expect_array(self.tables[:, :BINS], (count, BINS), signed=True)
        expect_array(self.tables[numbers:], (count - numbers, CODES), signed=True)
        reads_numbers = (self.lines[:, 1] > 0) | (np.arange(count) < numbers)
        expect((self.sources[reads_numbers] < len(grid.numbers)).all(), "columns")
        if self.precision is not None:
            expect_array(self.precision, (numbers, numbers), signed=True)
        if self.axes is not None:
            expect_array(self.axes, (numbers, _MOST_AXES), signed=True)
            expect_array(self.leftover, (numbers,))


def softened(densities: Floats, class_weights: Floats, doubt: float) -> Floats:
    """log(P(row | class) / P(row) + floor), from (classes, rows) densities on any scale."""
    return np.log(densities / (class_weights / class_weights.sum() @ densities) + _FLOOR + doubt)


def choose_block(survey: Survey, counts: Floats, random: np.random.Generator) -> Block:
    grid, shares = survey.grid, counts.sum(axis=2)
    count = len(grid.numbers)
    ranges = grid.bins[np.arange(count), 1, np.maximum(grid.sizes[:count] - 1, 0)]
    numeric = np.flatnonzero(ranges - grid.bins[:count, 1, 0] > 1e-250)  # else 1 / it overflows
    lines, tables = _scales(grid, numeric, shares[numeric, :BINS])
    columns, dummies = _dummies(grid, shares / survey.unit)
    block = Block(
        np.concatenate([numeric, columns]),
        np.vstack([lines, np.zeros((len(columns), 2))]),
        np.vstack([tables, dummies]),
        len(numeric),
    )
    if len(numeric) > _MOST_AXES:
        return _with_axes(block, survey, random)
    weights = survey.labels.row_weights / survey.labels.row_weights.sum()
    for _ in range(2):  # the second pass sees gaps filled by the first
        points = block._points(survey.reading)
        numbers = points.features[: len(numeric)]
        covariance = (numbers * weights) @ numbers.T + 0.01 * np.eye(len(numeric))
        block = replace(block, precision=np.linalg.inv(covariance))
        if points.present.all():
            break
    return block


def _scales(grid: Grid, numeric: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """Standardise each column, by its normal scores if it has heavy tails."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    origins = grid.bins[numeric, 0, 0]
    values = np.where(weights > 0, grid.bins[numeric, 1] - origins[:, None], 0)
    spans = values.max(axis=1, keepdims=True, initial=0)
    mean, deviation, standard = _standardised(values / spans, weights)
    heavy = (weights * standard**4).sum(axis=1) > _HEAVY_TAILS + 1e-6
    middles = (np.cumsum(weights, axis=1) - weights / 2).clip(0, 1)
    tables = np.full((len(numeric), CODES), np.nan)
    ranked = _standardised(normal_scores(middles), weights)[2]
    tables[:, :BINS] = np.where(heavy[:, None], ranked, -mean / deviation)
    return np.stack([origins, np.where(heavy, 0, 1 / (deviation * spans)[:, 0])], axis=1), tables


def _standardised(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    mean = (weights * values).sum(axis=1, keepdims=True)
    deviation = np.sqrt((weights * (values - mean) ** 2).sum(axis=1, keepdims=True)) + 1e-30
    return mean, deviation, (values - mean) / deviation


def _dummies(grid: Grid, rows: Floats) -> tuple[Integers, Floats]:
    """The commonest levels and gaps but each column's first: their columns, and values by code."""
    shares = ratio(rows, rows[:, :UNKNOWN].sum(axis=1, keepdims=True))
    eligible = (rows > _ROWS_FOR_DUMMY - 0.5) & (shares < 1 - 1e-6)
    eligible[: grid.n_ordered, :GAP] = eligible[:, 0] = eligible[:, UNKNOWN] = False
    columns, codes = np.nonzero(eligible)
    best = np.argsort(-shares[columns, codes].round(9), kind="stable")[:_MOST_DUMMIES]
    columns, codes = columns[best], codes[best]
    share = shares[columns, codes][:, None]
    tables = ((np.arange(CODES) == codes[:, None]) - share) / np.sqrt(share * (1 - share))
    tables[:, UNKNOWN] = 0
    return columns, tables


def _with_axes(block: Block, survey: Survey, random: np.random.Generator) -> Block:
    """Principal axes by subspace iteration. They ignore the labels, so they cannot leak them."""
    numbers = block._points(survey.reading).features[: block.n_numbers, :_ROWS_FOR_AXES]
    weights = survey.labels.row_weights[:_ROWS_FOR_AXES]
    numbers = numbers * np.sqrt(weights / weights.sum())
    axes = random.standard_normal((block.n_numbers, _MOST_AXES))
    for _ in range(4):
        axes = np.linalg.qr(numbers @ (numbers.T @ axes) + 0.01 * axes)[0]
    reduced = axes.T @ numbers
    explained = ((axes @ (reduced @ reduced.T)) * axes).sum(axis=1)
    return replace(block, axes=axes, leftover=np.maximum(1 - explained, 1e-6))
