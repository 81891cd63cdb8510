"""How to recognise the known groups of a table that has no key."""

from dataclasses import replace

import numpy as np

from priorly._runtime.arrays import Flags, Integers
from priorly.autobayes.planning import PlanningSample
from priorly.data.tables.levels import number_rows
from priorly.model.features.keys import CombinationIndex, KeyIndex, NearestIndex
from priorly.model.statistics.base import sums_by, totals_by
from priorly.training.ranks import RankedColumn

# A column is steady if so many rows agree with their group's first; steady columns must tell so
# many of the groups apart.
_NEARLY_ALL, _TOLD_APART = 0.95, 0.99
# Beyond the columns that tell the known groups apart, these keep a new group from passing for one.
_SPARE_COLUMNS = 2
_MOST_CENTRES, _ROWS_FOR_RADIUS = 5000, 1000
# The squared radius is this many times that of most known rows, which leaves room for later ones,
# unless more than this fraction of new groups would then pass for known ones.
_WIDENING, _FALSE_MATCHES = 5, 0.005


def index_of_groups(sample: PlanningSample) -> CombinationIndex | None:
    """By the cells that stay the same within a group or, failing that, by nearness."""
    grouping = sample.grouping
    codes = np.where(grouping.codes < 0, -1 - grouping.patterns, grouping.codes)
    firsts, groups = number_rows(codes)
    repeats = sums_by(groups, sample.labels.row_weights / grouping.repeat_weights)
    is_repeated = repeats > 1.5
    if not is_repeated.any():
        return None
    later = np.setdiff1d(np.arange(len(groups)), firsts, assume_unique=True)
    changes = {
        column.name: np.count_nonzero(column.ranks[later] != column.ranks[firsts[groups[later]]])
        for column in sample.columns
        if column.kind != "text" and len(column.values) > 1
    }
    most_changes = (1 - _NEARLY_ALL) * len(later)
    steady = [c.rows(firsts) for c in sample.columns if changes.get(c.name, np.inf) <= most_changes]
    steady.sort(key=lambda column: -len(column.values))
    telling, n_signatures = _fewest_that_tell_apart(steady)
    if not telling or n_signatures < _TOLD_APART * len(firsts):
        return _nearest_index(sample, groups, is_repeated) if grouping.description else None
    names = {column.name for column in telling}
    spare = [column for column in steady if column.name not in names and not changes[column.name]]
    return key_index(telling + spare[:_SPARE_COLUMNS])  # a group that came once may come again


def key_index(columns: list[RankedColumn]) -> KeyIndex:
    """An index of the combinations that these rows have."""
    numbers = [column for column in columns if column.kind == "number"]
    categories = [column for column in columns if column.kind == "category"]
    known, keys = [], []
    for column in *numbers, *categories:
        ranks, codes = np.unique(np.append(-1, column.ranks), return_inverse=True)
        known.append([column.values[rank] for rank in ranks[1:].tolist()])
        keys.append(codes[1:])
    return KeyIndex(
        numbers=tuple(column.name for column in numbers),
        values=tuple(np.array(values, float) for values in known[: len(numbers)]),
        categories=tuple(column.name for column in categories),
        levels=tuple(map(tuple, known[len(numbers) :])),
        keys=np.unique(np.array(keys, np.int64).T, axis=0),
    )


def _fewest_that_tell_apart(columns: list[RankedColumn]) -> tuple[list[RankedColumn], int]:
    """Columns that part these rows as well as all would, and how many combinations they have."""
    chosen: list[RankedColumn] = []
    n_signatures, signatures = 1, np.zeros(len(columns[0].ranks) if columns else 0, np.int64)
    for column in columns:
        firsts, finer = number_rows(signatures * (len(column.values) + 1) + column.ranks + 1)
        if len(firsts) > n_signatures:
            chosen.append(column)
            n_signatures, signatures = len(firsts), finer.astype(np.int64)
    return chosen, n_signatures


def _nearest_index(
    sample: PlanningSample, groups: Integers, is_repeated: Flags
) -> NearestIndex | None:
    """Centres of the groups' numbers, in units of their usual deviation within a group."""
    names = tuple(
        column.name
        for column in sample.columns
        if column.kind == "number" and len(column.values) > 1 and (column.ranks >= 0).all()
    )
    kept = np.flatnonzero(is_repeated)[:_MOST_CENTRES]
    if not names or len(kept) < 2:
        return None
    X = sample.table.numbers(names).astype(float)
    origin, sizes = X.mean(axis=0), np.bincount(groups)
    means = totals_by(groups, X - origin) / sizes[:, None]
    members = np.flatnonzero(np.isin(groups, kept))[:_ROWS_FOR_RADIUS]
    # A quantile, since two groups that were taken for one would swell a mean.
    within = np.quantile((X[members] - origin - means[groups[members]]) ** 2, 0.7, axis=0)
    scale = 1 / np.sqrt(within + 1e-6 * X.var(axis=0) + 1e-300)
    index = NearestIndex(names, origin, scale, means[kept] * scale, radius=0.0)

    distances = index.distances(X[members])
    own = np.arange(len(members)), np.searchsorted(kept, groups[members])
    to_own, distances[own] = distances[own].copy(), np.inf
    # A new group is like a known one without its centre, or like cells drawn at random.
    strangers = distances, index.distances(sample.random.permuted(X[members], axis=0))
    to_strangers = min(np.quantile(each.min(axis=1), _FALSE_MATCHES) for each in strangers)
    radius = min(_WIDENING * np.quantile(to_own, 0.75), to_strangers)
    return replace(index, radius=float(radius))
