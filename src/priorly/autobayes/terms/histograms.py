"""Each number alone, as a smoothed histogram; and whether any cell is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.kernels.cells import CODES, MISSING, UNKNOWN
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.naive import (
    PSEUDO_ROWS,
    SmoothedCounts,
    best_of,
    column_weights,
    naive_candidates,
)
from priorly.autobayes.planning import PlanningSample, once_for_each_sample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.data.tables import Labels, Table
from priorly.errors import listing
from priorly.model.families.base import Classes
from priorly.model.families.counts import information_terms
from priorly.model.features.derived import Derived
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import CodeIndex, tally
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.base import centred, ratio
from priorly.model.statistics.totals import Totals

# In standard deviations of the bins' normal scores, smoothest first.
_BANDWIDTHS = np.array([1.0, 0.3, 0.0])
_BATCH_CELLS = 2**18


@dataclass(frozen=True, kw_only=True)
class HistogramTerm(Term[Totals], tag="histogram-term"):
    """Each of the grid's features has a weight, and a Gaussian kernel that smooths its bins.

    An infinite bandwidth leaves only whether the cell is missing.
    """

    grid: Grid
    bandwidths: Floats
    weights: Floats
    pseudo_rows: float = PSEUDO_ROWS

    record = Totals

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return Totals(count_codes(self.grid, batch, labels))

    def estimate(self, statistics: Totals, classes: Classes) -> "Histograms":
        live = np.flatnonzero(self.weights)
        counts = statistics.sums.reshape(self.grid.n_features, CODES, -1)
        table = centred(self.table(counts[live], live)) * self.weights[live].repeat(CODES)[:, None]
        form = Lookup(CodeIndex.of(self.grid, live), table)
        return Histograms(form, self.grid, counts, self.row_weight)

    def table(self, counts: Floats, features: Integers) -> Floats:
        """Stacked log rates before weighting, from those features' (codes, classes) counts."""
        sizes, bandwidths = self.grid.sizes[features], self.bandwidths[features]
        table = _smoothed(counts, sizes, bandwidths, self.row_weight, self.pseudo_rows).table()
        table[UNKNOWN::CODES] = 0
        return table

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        weights = enumerate(self.weights.tolist())
        return [(self._in_words(feature), weight) for feature, weight in weights if weight]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.grid.n_features * CODES * n_classes

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.grid.check()
        expect(self.columns == self.grid.columns and self.pseudo_rows > 0, "settings")
        expect_array(self.weights, self.grid.sizes.shape)
        expect_array(np.minimum(self.bandwidths, 1), self.grid.sizes.shape)
        statistics.check(n_classes, self.grid.n_features * CODES)

    def _in_words(self, feature: int) -> str:
        name, bandwidth = self.grid.features[feature], self.bandwidths[feature]
        if bandwidth == np.inf:
            return f"{name}: whether it is missing or rare"
        shape = (
            "smooth curve" if bandwidth >= 1 else "detailed curve" if bandwidth else "bin by bin"
        )
        if self.grid.missing_codes[feature] == MISSING:
            return f"{name}: {shape}, and whether it is missing"
        return f"{name}: {shape}"


@dataclass(frozen=True)
class Histograms(WeightedScore[Lookup]):
    grid: Grid
    # (features, codes, classes), whatever the features' weights.
    counts: Floats
    row_weight: float

    def derived_information(self, priors: Floats) -> dict[Derived, float]:
        counts = self.counts[len(self.grid.numbers) : self.grid.n_ordered]
        nats = mutual_information(counts, priors, self.row_weight)
        return dict(zip(self.grid.derived, nats.tolist(), strict=True))

    def sections(self, labels: Array) -> Sequence[Section]:
        telling = np.flatnonzero(self.grid.missing_codes == MISSING)
        names = listing([str(self.grid.features[j]) for j in telling], 12)
        return (
            [Section(remarks=[f"A missing cell counts as evidence in {names}."])] if names else []
        )


def count_codes(grid: Grid, batch: Table, labels: Labels) -> Floats:
    """The weight of each class at each code of each feature, as (features x codes, classes)."""
    index = CodeIndex.of(grid)
    return batch.derived(
        (count_codes, grid, labels), lambda: tally(index.cells(batch), labels, index.n_cells)
    )


def mutual_information(counts: Floats, priors: Floats, row_weight: float) -> Floats:
    """Each feature's nats, less their bias (Miller, 1955), from (features, codes, classes)."""
    counts = counts[:, :UNKNOWN]
    probabilities = ratio(counts, counts.sum(axis=1, keepdims=True))
    nats = np.array([information_terms(feature, priors).sum() for feature in probabilities])
    cells = np.count_nonzero(counts, axis=(1, 2))
    codes, classes = counts.any(axis=2).sum(axis=1), counts.any(axis=1).sum(axis=1)
    degrees_of_freedom = np.maximum(cells - codes - classes + 1, 0)
    bias = ratio(degrees_of_freedom * row_weight / 2, counts.sum(axis=(1, 2)))
    return np.maximum(nats - bias, 0)


def code_counts(sample: PlanningSample) -> Floats:
    """(features, codes, classes)."""
    counts = count_codes(sample.grid, sample.table, sample.labels)
    return counts.reshape(sample.grid.n_features, CODES, -1)


def normal_scores(fractions: Floats) -> Floats:
    """Tukey's lambda quantiles with lambda 0.14, which are the Gaussian's to two decimals.

    Saved histograms are smoothed on this scale, so the formula is part of the file format.
    """
    return 4.91 * (fractions**0.14 - (1 - fractions) ** 0.14)


@lru_cache(maxsize=512)
def _smoother(size: int, bandwidth: float) -> Floats:
    matrix = np.eye(CODES)
    if bandwidth:
        places = normal_scores((np.arange(size) + 0.5) / size) / bandwidth
        matrix[:size, :size] = np.exp(-0.5 * (places[:, None] - places) ** 2)
    return matrix


def _smoothed(
    counts: Floats,
    sizes: Integers,
    bandwidths: Floats,
    row_weight: float,
    pseudo_rows: float = PSEUDO_ROWS,
) -> SmoothedCounts:
    smoothed = np.empty_like(counts)
    for size, bandwidth in set(zip(sizes.tolist(), bandwidths.tolist(), strict=True)):
        alike = np.flatnonzero((sizes == size) & (bandwidths == bandwidth))
        smoothed[alike] = _smoother(size, bandwidth) @ counts[alike]
    return SmoothedCounts(
        counts=smoothed.reshape(-1, counts.shape[2]),
        totals=counts[:, :UNKNOWN].sum(axis=1),
        sizes=np.full(len(sizes), CODES),
        # A kernel of bandwidth w flattens a straight trend by 1 + w², which this restores.
        contrasts=1 + np.nan_to_num(bandwidths, posinf=0) ** 2,
        row_weight=row_weight,
        pseudo_rows=pseudo_rows,
    )


@once_for_each_sample
def bandwidths_and_gains(sample: PlanningSample) -> tuple[Floats, Floats]:
    """Each feature's best bandwidth, and the nats that it then gains over the prior.

    A rougher bandwidth must win by more than luck would give the best of so many features.
    """
    grid, counts = sample.grid, code_counts(sample)
    gains = np.zeros((len(_BANDWIDTHS), len(counts)))
    for part in spans(len(counts), _BATCH_CELLS // counts[0].size):
        raw = counts[part].copy()
        raw[:, UNKNOWN] = 0
        for own_gains, bandwidth in zip(gains, _BANDWIDTHS, strict=True):
            bandwidths = np.full(len(raw), bandwidth)
            smoothed = _smoothed(raw, grid.sizes[part], bandwidths, sample.row_weight)
            own_gains[part] = smoothed.gains(raw.reshape(-1, sample.n_classes))
    margins = np.log(len(grid.varied) + 1) * (np.arange(len(_BANDWIDTHS)) > 0)
    choices = (gains - margins[:, None]).round(6).argmax(axis=0)
    choices[grid.sizes <= 2] = choices[grid.n_ordered :] = len(_BANDWIDTHS) - 1
    return _BANDWIDTHS[choices], gains[choices, np.arange(len(counts))]


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    grid = sample.grid
    bandwidths, gains = bandwidths_and_gains(sample)
    is_ordered = np.arange(grid.n_features) < grid.n_ordered
    # Levels are counted by name in a term of their own; here only their absence counts.
    bandwidths = np.where(is_ordered, bandwidths, np.inf)
    used = grid.varied[(is_ordered | (grid.missing_codes == MISSING))[grid.varied]]
    chosen = best_of(gains[used], sample.most_single_columns)

    term = HistogramTerm(
        grid.columns,
        row_weight=sample.row_weight,
        grid=grid,
        bandwidths=bandwidths,
        weights=np.zeros(grid.n_features),
    )

    def table_of(counts: Floats) -> Floats:
        return term.table(counts.reshape(len(used), CODES, -1), used)

    def weighted(weights: Floats) -> HistogramTerm:
        return replace(term, weights=column_weights(weights, chosen, used, grid.n_features))

    index = CodeIndex.of(grid, used)
    cells = index.cells(sample.table)
    yield naive_candidates(sample, cells, index.n_cells, table_of, chosen, weighted)
