"""A kernel density for one numeric column, from weights on a fixed grid of knots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly.data.schema import Name
from priorly.data.tables import Examples, Labels, Table
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.model.families.binned import distinct_values
from priorly.model.forms.lookup import Curve, locate, read_column
from priorly.model.statistics.base import ratio
from priorly.model.statistics.totals import Totals

_KNOTS = 256


@dataclass(frozen=True)
class KernelFamily(Family[Totals], tag="kernel-family"):
    """Gaussian kernels with Silverman's bandwidth for each class, plus one imaginary row from the
    column's overall Gaussian, which keeps empty stretches and far tails from being decisive."""

    knots: Floats
    # The density is tabulated at this many points from each knot to the next.
    resolution: int = 2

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
        distances = np.abs(even[:, None] - dense).min(axis=1)
        knots = [values[0] - beyond, dense, even[distances > 1e-4 * span], values[-1] + beyond]
        return cls((name,), np.unique(np.concatenate(knots)))

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        """Each value's weight is split between the knots on either side of it."""
        values = read_column(batch, self.columns[0])
        present = ~np.isnan(values)
        left, fraction = locate(self.knots, values[present])
        cells = left * len(labels.classes) + labels.codes[present]
        weights, size = labels.row_weights[present], len(self.knots) * len(labels.classes)
        sums = np.bincount(cells, weights * (1 - fraction), size)
        sums = sums + np.bincount(cells + len(labels.classes), weights * fraction, size)
        return Totals(sums.astype(float).reshape(len(self.knots), -1))

    def estimate(self, statistics: Totals, classes: Classes) -> "KernelDensity":
        weights = statistics.sums
        mean, deviation = _mean_and_deviation(self.knots, weights.sum(axis=1))
        bandwidths = np.array([_bandwidth(self.knots, own, deviation) for own in weights.T])
        places = np.arange((len(self.knots) - 1) * self.resolution + 1) / self.resolution
        points = np.interp(places, np.arange(len(self.knots)), self.knots)
        table = np.zeros((len(points), len(bandwidths)))
        if deviation:
            overall = _normal_log_density(points, mean, deviation)
            for k, (own, bandwidth) in enumerate(zip(weights.T, bandwidths, strict=True)):
                kernels = _log_kernel_sum(points, self.knots, own, bandwidth)
                table[:, k] = np.logaddexp(kernels, overall) - np.log1p(own.sum())
        curve = _CurveWithTails(self.columns[0], points, table, mean, deviation)
        return KernelDensity(curve, self.knots, weights, bandwidths)

    def record_cells(self, table: Table, n_classes: int) -> int:
        return len(self.knots) * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        expect(len(self.columns) == 1 and 1 <= self.resolution <= 16, "settings")
        expect(self.knots.ndim == 1 and 2 <= len(self.knots) <= 4096, "knots")
        expect((np.diff(self.knots) > 0).all(), "knots")
        statistics.check(n_classes, len(self.knots))


@dataclass(frozen=True)
class _CurveWithTails(Curve):
    """Beyond the knots only the overall Gaussian is left, and all classes share its fall."""

    mean: float
    deviation: float

    def add_shared(self, batch: Table, scores: Floats) -> None:
        if self.deviation:
            values = read_column(batch, self.column)
            inside = np.clip(values, self.knots[0], self.knots[-1])
            at_value, at_end = _normal_log_density(
                np.array([values, inside]), self.mean, self.deviation
            )
            scores += np.nan_to_num(at_value - at_end)[:, None]


@dataclass(frozen=True)
class KernelDensity(Likelihood[_CurveWithTails]):
    knots: Floats
    weights: Floats
    bandwidths: Floats

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        imaginary_row = np.ones(len(self.bandwidths))
        chosen = draw_by_class(np.vstack([self.weights, imaginary_row]), labels, random)
        widths = np.where(chosen < len(self.knots), self.bandwidths[labels], self.form.deviation)
        return random.normal(np.append(self.knots, self.form.mean)[chosen], widths)[:, None]

    def sections(self, labels: Array) -> Sequence[Section]:
        quartiles = [_quantiles(self.knots, column) for column in self.weights.T]
        table = np.vstack([np.transpose(quartiles), self.bandwidths])
        names = ["lower quartile", "median", "upper quartile", "bandwidth"]
        return [by_class_section(f"{self.columns[0]}: kernel density", "", names, table, labels)]


def _normal_log_density(values: Floats, mean: float, deviation: float) -> Floats:
    z = (values - mean) / deviation
    return -0.5 * z * z - np.log(deviation * np.sqrt(2 * np.pi))


def _log_kernel_sum(points: Floats, knots: Floats, weights: Floats, bandwidth: float) -> Floats:
    used = weights > 0
    kernels = np.exp(_normal_log_density(points[:, None] - knots[used], 0, bandwidth))
    with np.errstate(divide="ignore"):
        return np.log(kernels @ weights[used])


def _mean_and_deviation(knots: Floats, weights: Floats) -> tuple[float, float]:
    origin = knots[weights.argmax()]
    proportions = ratio(weights, weights.sum())
    offset = proportions @ (knots - origin)
    return origin + offset, np.sqrt(proportions @ (knots - origin - offset) ** 2)


def _quantiles(knots: Floats, weights: Floats) -> Floats:
    wanted = (np.array([0.25, 0.5, 0.75]) - 1e-9) * weights.sum()
    return knots[np.minimum(np.searchsorted(np.cumsum(weights), wanted), len(knots) - 1)]


def _bandwidth(knots: Floats, weights: Floats, overall_deviation: float) -> float:
    """Silverman's (1986) rule: 0.9 min(standard deviation, IQR / 1.34) n^(-1/5)."""
    lower, _, upper = _quantiles(knots, weights)
    deviation = _mean_and_deviation(knots, weights)[1] or overall_deviation
    scale = min(deviation, (upper - lower) / 1.34) or deviation
    return 0.9 * scale * max(weights.sum(), 1) ** -0.2
