"""A kernel density for one numeric column, from weights on a fixed grid of knots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly.data.schema import Name, Names
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.table import refuse_huge
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.model.families.binned import distinct_values
from priorly.model.statistics.base import Statistics, ratio
from priorly.model.statistics.totals import Totals

_KNOTS = 256
# The density is tabulated at this many points from each knot to the next.
_POINTS_A_KNOT = 2


@dataclass(frozen=True)
class KernelFamily(Family):
    """Gaussian kernels with Silverman's bandwidth for each class, plus one imaginary row from the
    column's overall Gaussian, which keeps empty stretches and far tails from being decisive."""

    knots: Floats

    record = Totals

    @classmethod
    def choose(cls, name: Name, examples: Examples) -> "KernelFamily":
        """Knots at quantiles, evenly across the range, and thinly on either side of it."""
        values, _ = distinct_values(examples, name)
        span = values[-1] - values[0] or abs(values[0]) or 1.0
        beyond = span * np.geomspace(1 / _KNOTS, 4, 48)
        even = np.linspace(values[0], values[-1], _KNOTS)
        dense = values[np.linspace(0, len(values) - 1, _KNOTS).round().astype(int)]
        # An even knot within rounding of a value would come and go with the units.
        gaps = np.abs(even[:, None] - dense).min(axis=1)
        knots = [values[0] - beyond, dense, even[gaps > 1e-4 * span], values[-1] + beyond]
        return cls((name,), np.unique(np.concatenate(knots)))

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        """Each value's weight is split between the knots on either side of it."""
        values = _read(batch, self.columns)
        present = ~np.isnan(values)
        left, share = _locate(self.knots, values[present])
        cells = left * len(labels.classes) + labels.codes[present]
        weights, size = labels.row_weights[present], len(self.knots) * len(labels.classes)
        sums = np.bincount(cells, weights * (1 - share), size)
        sums = sums + np.bincount(cells + len(labels.classes), weights * share, size)
        return Totals(sums.astype(float).reshape(len(self.knots), -1))

    def estimate(self, statistics: Totals, classes: Classes) -> "KernelDensity":
        weights = statistics.sums
        _, spread = _mean_and_spread(self.knots, weights.sum(axis=1))
        bandwidths = np.array([_bandwidth(self.knots, column, spread) for column in weights.T])
        return KernelDensity(self.columns, self.knots, weights, bandwidths)

    def record_cells(self, table: Table, n_classes: int) -> int:
        return len(self.knots) * n_classes

    def check(self, statistics: Statistics, n_classes: int) -> None:
        expect(isinstance(statistics, Totals) and len(self.columns) == 1, "settings and statistics")
        expect(self.knots.ndim == 1 and 2 <= len(self.knots) <= 4 * _KNOTS, "knots")
        expect((np.diff(self.knots) > 0).all(), "knots")
        statistics.check(n_classes, len(self.knots))


class KernelDensity(Likelihood):
    def __init__(self, columns: Names, knots: Floats, weights: Floats, bandwidths: Floats) -> None:
        self.columns, self.knots, self.weights = columns, knots, weights
        self.bandwidths = bandwidths
        self.mean, self.spread = _mean_and_spread(knots, weights.sum(axis=1))
        self.rows = weights.sum(axis=0)
        places = np.arange((len(knots) - 1) * _POINTS_A_KNOT + 1) / _POINTS_A_KNOT
        self.grid = np.interp(places, np.arange(len(knots)), knots)
        if self.spread:
            self.table = np.stack([self._log_density(k) for k in range(len(self.rows))], axis=1)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        values = _read(batch, self.columns)
        if not self.spread:
            return
        present = ~np.isnan(values)
        values = values[present]
        left, share = _locate(self.grid, values)
        logs = self.table[left] + share[:, None] * (self.table[left + 1] - self.table[left])
        # Beyond the grid only the overall Gaussian is left, and classes differ by a constant.
        scores[present] += logs

    def add_shared(self, batch: Table, scores: Floats) -> None:
        if self.spread:
            values = _read(batch, self.columns)
            inside = np.clip(values, self.grid[0], self.grid[-1])
            scores += np.nan_to_num(self._log_overall(values) - self._log_overall(inside))[:, None]

    def contributions(self, batch: Table) -> Floats:
        scores = np.zeros((batch.n_rows, len(self.rows)))
        self.add_scores(batch, scores)
        return scores[:, :, None]

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        chosen = draw_by_class(np.vstack([self.weights, np.ones(len(self.rows))]), labels, random)
        widths = np.where(chosen < len(self.knots), self.bandwidths[labels], self.spread)
        return random.normal(np.append(self.knots, self.mean)[chosen], widths)[:, None]

    def sections(self, labels: Array) -> Sequence[Section]:
        quartiles = [_quantiles(self.knots, column) for column in self.weights.T]
        table = np.vstack([np.transpose(quartiles), self.bandwidths])
        names = ["lower quartile", "median", "upper quartile", "bandwidth"]
        return [by_class_section(f"{self.columns[0]}: kernel density", "", names, table, labels)]

    def _log_overall(self, values: Floats) -> Floats:
        z = (values - self.mean) / self.spread
        return -0.5 * z * z - np.log(self.spread * np.sqrt(2 * np.pi))

    def _log_density(self, k: int) -> Floats:
        used, width = self.weights[:, k] > 0, self.bandwidths[k]
        z = (self.grid[:, None] - self.knots[used]) / width
        kernels = np.exp(-0.5 * z * z) @ self.weights[used, k] / (width * np.sqrt(2 * np.pi))
        with np.errstate(divide="ignore"):
            logs = np.logaddexp(np.log(kernels), self._log_overall(self.grid))
        return logs - np.log1p(self.rows[k])


def _read(batch: Table, columns: Names) -> Floats:
    X = batch.numbers(columns)
    refuse_huge(X, columns)
    return X[:, 0].astype(float)


def _locate(knots: Floats, values: Floats) -> tuple[Integers, Floats]:
    """The knot below each value, and how far the value is towards the next, from 0 to 1."""
    left = np.searchsorted(knots[1:-1], values, side="right")
    return left, np.clip(ratio(values - knots[left], knots[left + 1] - knots[left]), 0, 1)


def _mean_and_spread(knots: Floats, weights: Floats) -> tuple[float, float]:
    origin = knots[weights.argmax()]
    shares = ratio(weights, weights.sum())
    offset = shares @ (knots - origin)
    return origin + offset, np.sqrt(shares @ (knots - origin - offset) ** 2)


def _quantiles(knots: Floats, weights: Floats) -> Floats:
    wanted = (np.array([0.25, 0.5, 0.75]) - 1e-9) * weights.sum()
    return knots[np.minimum(np.searchsorted(np.cumsum(weights), wanted), len(knots) - 1)]


def _bandwidth(knots: Floats, weights: Floats, overall_spread: float) -> float:
    lower, _, upper = _quantiles(knots, weights)
    spread = _mean_and_spread(knots, weights)[1] or overall_spread
    return 0.9 * (min(spread, (upper - lower) / 1.34) or spread) * max(weights.sum(), 1) ** -0.2
