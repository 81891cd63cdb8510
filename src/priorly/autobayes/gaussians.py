"""What the Gaussian terms share: the choice of their variables, and a pooled covariance."""

from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, MISSING, UNKNOWN
from priorly._runtime.stored import expect
from priorly.autobayes.planning import PlanningSample, once_for_each_sample
from priorly.autobayes.terms.base import Term
from priorly.autobayes.terms.histograms import code_counts, normal_scores
from priorly.model.families.base import Record
from priorly.model.features.grid import Grid
from priorly.model.features.standardiser import Standardiser
from priorly.model.statistics.base import ratio
from priorly.model.statistics.cross_products import CrossProducts

_MOST_AXES, _MOST_DUMMIES = 64, 48
_ROWS_FOR_DUMMY = 5
# Above this kurtosis a column is read as normal scores; a Gaussian's is 3.
_HEAVY_TAILS = 6
_ROWS_FOR_AXES = 5000
# Beyond this many standard deviations a value says nothing more.
_LIMIT = 6.0


@dataclass(frozen=True, kw_only=True)
class GaussianTerm(Term[Record]):
    """The variables are standardised, so a constant variance is in every column's own units."""

    standardiser: Standardiser
    weight: float = 1.0
    # The pooled covariance is shrunk towards its own diagonal plus `added_variance`. That target
    # counts for `diagonal_rows` times the square root of the number of variables.
    diagonal_rows: float = 0.5
    added_variance: float = 0.01
    ridge: float = 1e-7
    # Added to P(row | class) / P(row), so that no one term can rule a class out.
    floor: float = 1e-6
    small_sample_rows: float = 2.0

    def small_sample_ridge(self, record: CrossProducts) -> float:
        """Added to the ridge and the floor, since a few rows can separate the classes by luck."""
        few = self.small_sample_rows * self.row_weight
        return float(few / max(record.moments.weight[:, 0].sum(), few)) ** 2

    def regularised(self, covariances: Floats, record: CrossProducts) -> Floats:
        ridge = self.ridge + self.small_sample_ridge(record)
        return covariances + ridge * np.eye(covariances.shape[-1])

    def pooled_covariance(self, record: CrossProducts) -> Floats:
        """The shrunken covariance within classes or components."""
        scatter, rows = record.products.sum(axis=0), record.moments.weight[:, 0].sum()
        pseudo_count = self.diagonal_rows * self.row_weight * np.sqrt(len(scatter))
        target = np.diag(scatter.diagonal() / rows + self.added_variance)
        return self.regularised((scatter + pseudo_count * target) / (rows + pseudo_count), record)

    def check(self, statistics: Record, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.standardiser.check()
        expect(self.columns == self.standardiser.grid.columns and self.weight >= 0, "settings")
        smallest = min(self.diagonal_rows, self.added_variance, self.ridge, self.floor)
        expect(smallest > 0 and self.small_sample_rows > 0, "settings")


@once_for_each_sample
def choose_standardiser(sample: PlanningSample) -> Standardiser:
    grid, code_weights = sample.grid, code_counts(sample).sum(axis=2)
    count = len(grid.numbers)
    highest = grid.bins[np.arange(count), 1, np.maximum(grid.sizes[:count] - 1, 0)]
    numeric = np.flatnonzero(highest - grid.bins[:count, 1, 0] > 1e-250)  # else 1 / it overflows
    lines, tables = _scales(grid, numeric, code_weights[numeric, :BINS])
    features, dummies = _dummies(grid, code_weights / sample.row_weight)
    standardiser = Standardiser(
        grid,
        sources=np.concatenate([numeric, features]),
        lines=np.vstack([lines, np.zeros((len(features), 2))]),
        tables=np.vstack([tables, dummies]),
        n_numbers=len(numeric),
        limit=_LIMIT,
    )
    if len(numeric) > _MOST_AXES:
        return _with_axes(standardiser, sample)
    weights = sample.labels.row_weights / sample.labels.row_weights.sum()
    for _ in range(2):  # the second pass sees the cells that the first imputed
        points = standardiser.read(sample.table)
        numbers = points.variables[: len(numeric)]
        covariance = (numbers * weights) @ numbers.T + 0.01 * np.eye(len(numeric))
        standardiser = replace(standardiser, precision=np.linalg.inv(covariance))
        if points.present.all():
            break
    return standardiser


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
    """Dummies for the commonest levels and missing cells: their features and values by code."""
    proportions = ratio(rows, rows[:, :UNKNOWN].sum(axis=1, keepdims=True))
    eligible = (rows > _ROWS_FOR_DUMMY - 0.5) & (proportions < 1 - 1e-6)
    eligible[: grid.n_ordered, :MISSING] = eligible[:, 0] = eligible[:, UNKNOWN] = False
    columns, codes = np.nonzero(eligible)
    best = np.argsort(-proportions[columns, codes].round(9), kind="stable")[:_MOST_DUMMIES]
    columns, codes = columns[best], codes[best]
    p = proportions[columns, codes][:, None]
    tables = ((np.arange(CODES) == codes[:, None]) - p) / np.sqrt(p * (1 - p))
    tables[:, UNKNOWN] = 0
    return columns, tables


def _with_axes(standardiser: Standardiser, sample: PlanningSample) -> Standardiser:
    """Principal axes by subspace iteration. They ignore the labels, so they cannot leak them."""
    numbers = standardiser.read(sample.table).variables[: standardiser.n_numbers, :_ROWS_FOR_AXES]
    weights = sample.labels.row_weights[:_ROWS_FOR_AXES]
    numbers = numbers * np.sqrt(weights / weights.sum())
    axes = sample.random.standard_normal((standardiser.n_numbers, _MOST_AXES))
    for _ in range(4):
        axes = np.linalg.qr(numbers @ (numbers.T @ axes) + 0.01 * axes)[0]
    reduced = axes.T @ numbers
    explained = ((axes @ (reduced @ reduced.T)) * axes).sum(axis=1)
    return replace(standardiser, axes=axes, leftover=np.maximum(1 - explained, 1e-6))
