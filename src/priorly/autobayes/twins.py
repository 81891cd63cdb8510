"""Finding columns that are near copies of each other, so that explanations can join them.

Two numbers are alike as far as their bins correlate, which also finds a logarithm. A category is
like another column as far as they agree on which pairs of rows are equal (Hubert's gamma, which
for two levels is the squared correlation). Both are measured within the classes, so that columns
are not called copies for merely telling the class well.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import MISSING
from priorly.autobayes.planning import PlanningSample
from priorly.data.schema import Name
from priorly.model.forms.sharing import likeness, twin_groups
from priorly.model.statistics.base import ratio, totals_by
from priorly.model.statistics.correlation import correlation

_FEWEST_ROWS, _MOST_ROWS = 30, 4000
_MOST_PRODUCTS = 2**29
# Each row is paired with this many that follow it in its class.
_PAIRS_A_ROW = 3
# Two columns that leave their usual value in fewer rows than this may agree by chance.
_FEWEST_DEPARTURES = 5


def find_twins(sample: PlanningSample) -> tuple[tuple[Name, ...], ...]:
    grid = sample.grid
    features = np.r_[: len(grid.numbers), grid.n_ordered : grid.n_features]
    n_rows = min(_MOST_ROWS, max(200, _MOST_PRODUCTS // max(1, len(features)) ** 2))
    codes, labels = sample.codes[features, :n_rows].T, sample.labels.codes[:n_rows]
    if len(codes) < _FEWEST_ROWS or len(features) < 2:
        return ()
    n_numbers = len(grid.numbers)
    alike = _agreements(codes, labels) if grid.categories else np.eye(len(features))
    if n_numbers:
        alike[:n_numbers, :n_numbers] = likeness(*_moments(codes[:, :n_numbers], labels))
    commonest = np.array([np.bincount(column).max() for column in codes.T])
    varies = len(codes) - commonest >= _FEWEST_DEPARTURES
    groups = twin_groups(alike * np.outer(varies, varies))
    names = (*grid.numbers, *grid.categories)
    return tuple(tuple(names[j] for j in group) for group in groups)


def _moments(codes: Integers, labels: Integers) -> tuple[Floats, Floats, Floats]:
    """The arguments of `likeness`, from (rows, columns) bins. A missing cell is at the mean."""
    present = (codes < MISSING).astype(float)
    means = ratio(totals_by(labels, codes * present), totals_by(labels, present))
    deviations = (codes - means[labels]) * present
    correlations, scales = correlation(deviations.T @ deviations / len(codes))
    return correlations, means / scales, np.bincount(labels).astype(float)


def _agreements(codes: Integers, labels: Integers) -> Floats:
    order = np.argsort(labels, kind="stable")
    first = np.concatenate([order[:-step] for step in range(1, _PAIRS_A_ROW + 1)])
    second = np.concatenate([order[step:] for step in range(1, _PAIRS_A_ROW + 1)])
    in_class = labels[first] == labels[second]
    first, second = first[in_class], second[in_class]
    if not len(first):
        return np.eye(codes.shape[1])
    return np.sqrt(_moments(codes[first] == codes[second], labels[first])[0].clip(0))
