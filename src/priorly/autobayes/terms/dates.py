"""What a date itself adds to the other evidence: for rows of its period, and for later ones.

No other term reads a date as it stands, since later rows fall outside all that was seen. They get
only as much of the last period's effect as earlier periods' effects carried over to the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Settled, Term, WeightedScore, class_places
from priorly.data.tables import Labels, Table
from priorly.data.tables.levels import number_rows
from priorly.model.families.base import Classes
from priorly.model.features.binning import equal_weight_bins
from priorly.model.features.indexes import BinIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.base import NoStatistics, centred, softmax, sums_by, totals_by
from priorly.training.ranks import RankedColumn
from priorly.training.times import STRAY_FRACTION

_BINS, _PERIODS = 60, 12
_PSEUDO_ROWS = 2.0
_FEWEST_PERIODS = 5
# Rows of a table of effects that follow those of the bins.
_UNSEEN, _LATER = -2, -1


@dataclass(frozen=True, kw_only=True)
class DateTerm(Term[NoStatistics], tag="date-term"):
    """`effects` (bins, `classes`) are fixed. The last bin is for dates after all that were seen."""

    # The dates that part the bins; the last is the latest that was seen.
    cuts: Floats
    classes: Array
    effects: Floats
    weight: float = 1.0

    record = NoStatistics

    def summarise(self, batch: Table, labels: Labels) -> NoStatistics:
        return NoStatistics()

    def estimate(self, statistics: NoStatistics, classes: Classes) -> WeightedScore[Lookup]:
        edges = np.concatenate([self.cuts[:1], self.cuts, self.cuts[-1:]])
        index = BinIndex(self.columns, (tuple(range(len(self.effects))),), (edges,))
        padded = np.pad(self.effects, [(0, 0), (0, 1)])  # a later class has no effect
        table = self.weight * padded.take(class_places(classes.labels, self.classes), axis=1)
        return WeightedScore(Lookup(index, table))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        later = "part of the last carries over" if self.effects[-1].any() else "nothing"
        return [(f"{self.columns[0]}: period by period; to later dates, {later}", self.weight)]

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(self.columns) == 1 and len(self.cuts) and self.classes.ndim == 1, "settings")
        expect_array(self.cuts, (len(self.cuts),), signed=True)
        expect_array(self.effects, (len(self.cuts) + 1, len(self.classes)), signed=True)


def propose(sample: PlanningSample, settled: Settled) -> Iterator[Candidates]:
    for column in sample.columns:
        if column.name in sample.dates and len(column.values) > 1:
            yield _candidates(sample, column, settled.scores)


def _candidates(sample: PlanningSample, column: RankedColumn, scores: Floats) -> Candidates:
    """Effects are log(observed / expected), in short bins and in longer periods."""
    rows, labels = sample.held_out
    ranks, draws = column.ranks[rows], column.weights_by_rank(sample.draws)[1:]
    bin_of_value = equal_weight_bins(draws, _BINS)
    period_of_bin = equal_weight_bins(sums_by(bin_of_value, draws), _PERIODS)
    bins = bin_of_value[ranks]
    weights = labels.row_weights * (ranks >= 0) / sample.row_weight
    observed = (labels.codes[:, None] == np.arange(sample.n_classes)) * weights[:, None]
    expected = softmax(scores.T) * weights[:, None]

    tables, held_out = [], []
    for cell_of_bin in np.arange(len(period_of_bin)), period_of_bin:
        cells, n_cells = cell_of_bin[bins], int(cell_of_bin[-1]) + 1
        totals = [totals_by(cells, part, n_cells) for part in (observed, expected)]
        tables.append(_effects(*totals)[cell_of_bin])
        # A row is judged without the rows of its own group in its cell.
        _, own = number_rows(sample.independent_units[rows] * np.int64(n_cells) + cells)
        others = [
            total[cells] - totals_by(own, part)[own]
            for total, part in zip(totals, (observed, expected), strict=True)
        ]
        held_out.append(_effects(*others).T * (ranks >= 0))

    def weighted(own_weights: Floats) -> DateTerm | None:
        if not own_weights.any():
            return None
        effects = np.tensordot(own_weights, tables, 1)
        by_period = totals_by(period_of_bin, effects) / np.bincount(period_of_bin)[:, None]
        cuts, bin_of_interval = _intervals(column.values, bin_of_value, draws)
        table = np.vstack([effects, np.zeros(sample.n_classes), _carried_over(by_period)])
        return DateTerm(
            (column.name,),
            row_weight=sample.row_weight,
            cuts=cuts,
            classes=labels.classes,
            effects=table[bin_of_interval],
        )

    return Candidates(np.array(held_out), weighted, [False, False], len(sample.dates) + 1)


def _intervals(dates: Floats, bins: Integers, weights: Floats) -> tuple[Floats, Integers]:
    """Cuts between the sorted distinct dates, and each interval's bin, _UNSEEN or _LATER.

    A long stretch without rows is an interval of its own. It is _LATER if only a few stray dates,
    such as typing errors, follow it.
    """
    fractions = np.cumsum(weights) / weights.sum()
    first, last = dates[np.searchsorted(fractions, [STRAY_FRACTION, 1 - STRAY_FRACTION])]
    is_long = np.diff(dates) > (last - first) / _PERIODS
    cuts, found = [], [bins[0]]
    for i in np.flatnonzero(is_long | (np.diff(bins) > 0)):
        if is_long[i]:
            cuts += [dates[i], np.nextafter(dates[i + 1], -np.inf)]
            found.append(_LATER if dates[i] >= last else _UNSEEN)
        else:
            cuts.append((dates[i] + dates[i + 1]) / 2)
        found.append(bins[i + 1])
    return np.array([*cuts, dates[-1]]), np.array([*found, _LATER])


def _carried_over(effects: Floats) -> Floats:
    """The effect to expect after the last of the periods, whose effects are (periods, classes).

    Each period's departure from the mean of the earlier ones is regressed on that of the period
    before it. The slope, less its standard error, is the part that persists.
    """
    if len(effects) < _FEWEST_PERIODS:
        return np.zeros(effects.shape[1])
    running_means = np.cumsum(effects, axis=0) / np.arange(1, len(effects) + 1)[:, None]
    before, after = effects[1:-1] - running_means[1:-1], effects[2:] - running_means[1:-1]
    squares = (before**2).sum() + 1e-12
    slope = (before * after).sum() / squares
    error = np.sqrt(((after - slope * before) ** 2).sum() / (len(before) - 1) / squares)
    return np.clip(slope - error, 0, 1) * (effects[-1] - running_means[-1])


def _effects(observed: Floats, expected: Floats) -> Floats:
    return centred(np.log((observed + _PSEUDO_ROWS) / (expected + _PSEUDO_ROWS)))
