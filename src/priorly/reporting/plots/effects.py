"""What a model makes of each value of a column: the figures behind the evidence plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import Level, Name
from priorly.data.tables import Table
from priorly.data.tables.overlay import Overlay
from priorly.errors import quietly
from priorly.model.attribution import Attribution
from priorly.model.features.binning import equal_weight_bins
from priorly.model.model import Model
from priorly.model.sampling import draw_labels, draw_table
from priorly.model.statistics.base import centred, ratio, softmax, sums_by, totals_by
from priorly.reporting.plots import marginals

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 500, 2**23
# A column with more distinct numbers than this is averaged in bins.
FEW_VALUES = 25
_FEWEST_BINS, _MOST_BINS = 8, 40
_ROWS_UNDER_PAIR = 20
_LARGEST_LOG_ODDS = 1e3


@dataclass(frozen=True)
class Effects:
    """The other columns are as in the `given` rows or, without any, as in rows that are drawn."""

    model: Model
    given: Table | None = None

    @cached_property
    def rows(self) -> Table:
        cells = len(self.model.classes) * len(self.model.schema.used)
        most = int(np.clip(_MOST_CELLS // cells, _FEWEST_ROWS, _MOST_ROWS))
        random = np.random.default_rng(0)
        if self.given is not None:
            return self.given.rows(random.permutation(self.given.n_rows)[:most])
        labels = draw_labels(self.model, most, random)
        return self.model.table(draw_table(self.model, labels, random))

    def contributions(self, name: Name, values: Array) -> Floats:
        """(values, classes): what `explain` gives the column, on average, in rows with each value.

        It is NaN for a value that is far from those of all the rows.
        """
        alone = self._with_values({name: values})
        if all(not (block.is_offset or block.form.is_joint) for block in self.model.likelihoods):
            return self._explained(alone, name)
        places = np.arange(len(values))
        first, second = (
            self._explained(Overlay(self._cycled(places + shift), alone, (name,)), name)
            for shift in (0, len(values))
        )
        if np.isclose(first, second, atol=1e-9).all(axis=1).mean() > 0.9:
            return first  # the other columns do not matter
        parts = self._explained(self.rows, name)
        if marginals.kind_of(self.model, name) == "categorical":
            coded = self.rows.coded((name,))
            known = coded.codes[:, 0] >= 0
            return _level_means(coded.levels[0], coded.codes[known, 0], parts[known], values)
        numbers = self.rows.numbers((name,))[:, 0].astype(float)
        known = ~np.isnan(numbers)
        return _running_means(numbers[known], parts[known], np.ones(known.sum()), values)

    def probabilities(self, name: Name, values: Array) -> Floats:
        """(values, classes): the probability of each class when only this column is known."""
        for block in self.model.likelihoods:
            observed = block.class_counts(name)
            if observed is not None:
                return self._observed_rates(name, *observed, values)
        return self.model.predict_proba(self._with_values({name: values}))

    def interaction(self, columns: dict[Name, Array]) -> Floats:
        """(first's values, second's values, classes): the scores less each column's mean effect."""
        (first, down), (second, across) = columns.items()
        pairs = {first: down.repeat(len(across)), second: np.tile(across, len(down))}
        alone = self._with_values(pairs)
        scores = np.zeros((alone.n_rows, len(self.model.classes)))
        for row in range(_ROWS_UNDER_PAIR):
            rows = Overlay(self._cycled(np.full(alone.n_rows, row)), alone, (first, second))
            scores += self.model.log_scores(rows).clip(-_LARGEST_LOG_ODDS)
        square = scores.reshape(len(down), len(across), -1) / _ROWS_UNDER_PAIR
        square -= square.mean(axis=0)
        return square - square.mean(axis=1, keepdims=True)

    def _with_values(self, columns: dict[Name, Array]) -> Table:
        return self.model.table(marginals.with_others_missing(self.model, columns))

    def _cycled(self, positions: Integers) -> Table:
        return self.rows.rows(positions % self.rows.n_rows)

    def _explained(self, rows: Table, name: Name) -> Floats:
        attribution = Attribution(self.model)
        with quietly():
            parts = attribution.of(rows)[:, :, attribution.place_of[name]]
        parts = parts - parts.max(axis=1, keepdims=True)
        return centred(parts.clip(-_LARGEST_LOG_ODDS))

    def _observed_rates(self, name: Name, known: Array, counts: Floats, values: Array) -> Floats:
        rows = counts.sum(axis=1)
        rates = ratio(counts, rows[:, None])
        if marginals.kind_of(self.model, name) == "categorical":
            found = _level_means(known.tolist(), np.arange(len(known)), rates, values)
        else:
            found = _running_means(known[rows > 0], rates[rows > 0], rows[rows > 0], values)
        # The model's priors may differ from the proportions in training.
        change = ratio(self.model.priors, counts.sum(axis=0))
        with np.errstate(divide="ignore"):
            return softmax(np.log(found.clip(0) * change))


def _level_means(
    levels: Sequence[Level], codes: Integers, heights: Floats, wanted: Array
) -> Floats:
    """The mean of the `heights` of each wanted level, or NaN if no row has it."""
    totals = totals_by(codes, heights, len(levels) + 1)
    counts = sums_by(codes, np.ones(len(codes)), len(levels) + 1)[:, None]
    means = np.where(counts > 0, ratio(totals, counts), np.nan)
    code_of = {level: code for code, level in enumerate(levels)}
    return means[[code_of.get(level, -1) for level in wanted.tolist()]]


def _running_means(numbers: Floats, heights: Floats, weights: Floats, wanted: Array) -> Floats:
    """A line through the mean `heights` in bins of the `numbers`, read at the wanted numbers."""
    if not len(numbers):
        return np.full((len(wanted), heights.shape[1]), np.nan)
    distinct, places = np.unique(numbers, return_inverse=True)
    most = int(np.clip(np.sqrt(weights.sum()) / 4, _FEWEST_BINS, _MOST_BINS))
    if len(distinct) <= FEW_VALUES:
        most = FEW_VALUES
    bins = equal_weight_bins(sums_by(places, weights), most)[places]
    weighted = np.column_stack([numbers, heights]) * weights[:, None]
    points = totals_by(bins, weighted) / np.bincount(bins, weights)[:, None]
    if len(distinct) > FEW_VALUES and len(points) > 1:
        # Half of an end bin lies beyond its mean, so the line goes on for one more step.
        points = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
    centres, *means = points.T
    x = wanted.astype(float)
    line = np.column_stack([np.interp(x, centres, own) for own in means])
    margin = (distinct[-1] - distinct[0]) / 10
    line[(x < distinct[0] - margin) | (x > distinct[-1] + margin)] = np.nan
    return line
