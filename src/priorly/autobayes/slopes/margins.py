"""One-against-the-rest support vector machines on sparse rows, with their held-out scores.

A feature's slope has a prior variance that grows with how unevenly the two sides use it, which is
Wang and Manning's (2012) scaling by naive Bayes ratios. Each fold has machines of its own, whose
ratios and slopes know nothing of the fold's rows. All run side by side, a few classes at a time.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels import margins as kernels
from priorly._runtime.threads import parallel_map, spans
from priorly.autobayes.planning import PlanningSample
from priorly.data.tables import Labels, SparseRows
from priorly.model.statistics.class_tables import NO_ENTRIES, Entries

_FOLDS = 5
# If no more than this fraction of the rows is judged, they make a single fold.
_ONE_FOLD = 0.3
_LANES, _LANE_STEP = 32, 8
_PASSES = 5
# In units in which a typical row has length 1. The ridge is 1 / (2 C), for one text.
RIDGE, _INTERCEPT_VARIANCE = 0.5, 0.1
# variance = (|log ratio of use| + floor) ** 1.5, with this pseudo-count in the ratio.
_RATIO_FLOOR, _PSEUDO_COUNT = 0.25, 0.25
# A smaller slope moves no margin enough to be worth keeping.
_LEAST_SLOPE = 0.02
# The slopes that are kept number at most this, or the entries of the rows if those are more.
_SLOPES_ALWAYS_KEPT = 2**20


def folds_of(sample: PlanningSample) -> Integers:
    """As few as will judge the held-out rows, since each fold costs a machine for each class."""
    rows, codes = sample.held_out.rows, sample.labels.codes
    is_out = np.isin(sample.units, sample.units[rows])
    fractions = np.bincount(codes, is_out) / np.maximum(np.bincount(codes), 1)
    if len(rows) and fractions[codes[rows]].mean() > _ONE_FOLD:
        return sample.folds % _FOLDS
    return np.where(is_out, 0, -1)


def machines_for_each_class(folds: Integers) -> int:
    """One for each fold, and last one that learns from all rows."""
    return int(folds.max()) + 2


@dataclass(frozen=True)
class Machines:
    """`rows` have float32 values, and `labels` weights in which a typical row has 1."""

    rows: SparseRows
    # Each feature's prior variance, before the ratios.
    variances: Floats
    labels: Labels
    # Each feature's mean square over the rows.
    mean_squares: Floats
    # Each row's fold, or -1 if it is never held out.
    folds: Integers
    # The order in which each pass visits the rows, as (passes, rows).
    orders: Integers
    ridge: float = RIDGE
    # To carry on from earlier rows: their (features, classes) uses, and the slopes that they gave.
    earlier_uses: Entries = NO_ENTRIES
    earlier_slopes: Entries = NO_ENTRIES

    @staticmethod
    def draw_orders(n_rows: int, random: np.random.Generator) -> Integers:
        return np.array([random.permutation(n_rows) for _ in range(_PASSES)])

    def fit(self, judged: Integers) -> tuple[Entries, Floats]:
        """The slopes from all rows, and the (classes, judged rows) scores from the other folds.

        Of two classes only the second has slopes. Intercepts are learned but not returned, since
        a text without a known term is no evidence.
        """
        n_classes = len(self.labels.classes)
        classes = np.arange(n_classes == 2, n_classes)
        steps = spans(len(classes), _LANES // self._group)
        self._uses, self._squares  # noqa: B018  worked out once, before the threads start
        fitted = parallel_map(lambda step: self._fit_classes(classes[step], judged), steps)
        scores, parts = np.zeros((n_classes, len(judged))), []
        for step, (slopes, own_scores) in zip(steps, fitted, strict=True):
            scores[classes[step]] = own_scores
            parts.append(slopes)
        entries = Entries.joined(parts)
        return entries.where(np.argsort(entries.rows, kind="stable")), scores

    @cached_property
    def _group(self) -> int:
        return machines_for_each_class(self.folds)

    @cached_property
    def _seen(self) -> Array:
        """(rows, machines of a class): the weight with which each machine sees each row."""
        is_seen = self.folds[:, None] != np.arange(self._group)
        return (is_seen * self.labels.row_weights[:, None]).astype(np.float32)

    @cached_property
    def _uses(self) -> Array:
        return self._uses_in(np.arange(len(self.folds))) + self._by_feature(self.earlier_uses)

    @cached_property
    def _squares(self) -> Array:
        return np.square(self.rows.values)

    def _by_feature(self, entries: Entries, label: int | None = None) -> Array:
        """The sums of the entries, or of one class's."""
        own = entries if label is None else entries.where(entries.classes == label)
        return np.bincount(own.rows, own.values, len(self.variances)).astype(np.float32)

    def _uses_in(self, rows: Integers) -> Array:
        """(machines of a class, features): the weight of those of the rows that have a feature."""
        uses = np.zeros((len(self.variances), _LANE_STEP), np.float32)
        weights = np.zeros((len(rows), _LANE_STEP), np.float32)
        weights[:, : self._group] = self._seen[rows]
        kernels.add_uses(self.rows.starts, self.rows.columns, rows, weights, uses)
        return np.ascontiguousarray(uses.T[: self._group])

    def _variances_for(self, label: int) -> Array:
        """(machines of a class, features), scaled so that the mean row has length 1."""
        own = self._uses_in(np.flatnonzero(self.labels.codes == label))
        own += self._by_feature(self.earlier_uses, label)
        others = np.maximum(self._uses - own, 0) + _PSEUDO_COUNT
        own += _PSEUDO_COUNT
        own *= others.sum(axis=1, keepdims=True) / own.sum(axis=1, keepdims=True)
        sizes = np.abs(np.log(own / others)) + _RATIO_FLOOR
        variances = sizes * np.sqrt(sizes) * self.variances.astype(np.float32)
        return variances / (variances @ self.mean_squares.astype(np.float32))[:, None]

    def _fit_classes(self, classes: Integers, judged: Integers) -> tuple[Entries, Floats]:
        starts, columns, values = self.rows
        n_machines = len(classes) * self._group
        lanes = -(-n_machines // _LANE_STEP) * _LANE_STEP
        signs, norms, duals, scores = np.zeros((4, len(self.folds), lanes), np.float32)
        variances, slopes = np.zeros((2, len(self.variances), lanes), np.float32)
        firsts = np.arange(0, n_machines, self._group)
        for first, label in zip(firsts, classes, strict=True):
            own = slice(first, first + self._group)
            signs[:, own] = np.where(self.labels.codes == label, 1, -1)[:, None] * (self._seen > 0)
            variances[:, own] = self._variances_for(label).T
            if len(self.earlier_slopes.rows):
                slopes[:, own] = self._by_feature(self.earlier_slopes, label)[:, None]

        kernels.add_products(starts, columns, self._squares, variances, norms)
        ridges, order = self.ridge / self.labels.row_weights, self.orders.ravel()
        penalties = ridges, variances, _INTERCEPT_VARIANCE
        work = np.zeros((3, lanes), np.float32)
        kernels.descend(*self.rows, signs, *penalties, norms, order, duals, work, slopes)
        slopes *= np.abs(slopes) > self._least_slope(slopes[:, firsts + self._group - 1])
        kernels.add_products(starts, columns, values, slopes, scores)

        kept = slopes[:, firsts + self._group - 1]
        features, places = np.nonzero(kept)
        entries = Entries(features, classes[places], kept[features, places].astype(float))
        return entries, scores[judged, firsts[:, None] + self.folds[judged]]

    def _least_slope(self, slopes: Array) -> float:
        """So that these classes keep no more than their part of the slopes."""
        budget = max(_SLOPES_ALWAYS_KEPT, len(self.rows.columns))
        most = budget * slopes.shape[1] // len(self.labels.classes)
        sizes = np.abs(slopes).ravel()
        if np.count_nonzero(sizes > _LEAST_SLOPE) <= most:
            return _LEAST_SLOPE
        return float(np.partition(sizes, -most - 1)[-most - 1])
