"""Orders of a feature's codes, so that every question about it is a threshold."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES, MISSING, UNKNOWN
from priorly.data.tables import Labels
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import tally

_PSEUDO_ROWS = 10.0
_MOST_CLASS_ORDERS, _MOST_LEVELS_ALONE = 4, 8
# Each member of a bag holds a byte for each row in each ordering.
_BYTES_FOR_LEVELS_ALONE = 30_000_000


class Orderings(NamedTuple):
    """`ranks` (orderings, CODES) are bytes. Each row is for the codes of one of `features`."""

    features: Integers
    ranks: Integers


def choose_orderings(
    grid: Grid, codes: Integers, labels: Labels, groups: Integers | None = None
) -> Orderings:
    """Bins keep their order, with missing cells last and, again, first. Levels go by their rate
    of each class, and each common level also stands alone against the rest.

    `labels` are those of the first rows of `codes`. Codes that `groups` (features, CODES) joins
    share a rank.
    """
    features, ranks = [], []
    affordable = _BYTES_FOR_LEVELS_ALONE // (codes.shape[1] * max(1, len(grid.categories)))
    for feature in grid.varied.tolist():
        group_of = np.arange(CODES) if groups is None else groups[feature]
        present = np.unique(group_of[: grid.sizes[feature]])
        missing = group_of[MISSING : MISSING + (grid.missing_codes[feature] == MISSING)]
        every = np.concatenate([present, missing])
        if len(every) > 2 and feature >= grid.n_ordered:
            cells = group_of.astype(np.int32)[codes[feature, : len(labels.codes)]]
            orders = _by_class_rates(every, tally(cells[None], labels, CODES))
            own = [_ranks_in(order, group_of) for order in orders]
            own += [group_of == level for level in present[: min(_MOST_LEVELS_ALONE, affordable)]]
        else:
            own = [_ranks_in(every, group_of)]
            if len(every) > 2 and len(missing):
                own.append(_ranks_in(np.roll(every, 1), group_of))
        features += [feature] * len(own)
        ranks += own
    return Orderings(np.array(features, np.int64), np.array(ranks, np.uint8))


def _ranks_in(order: Integers, group_of: Integers) -> Integers:
    """The few training cells that are unknown go to the middle."""
    rank_of = np.zeros(CODES, np.uint8)
    rank_of[order] = np.arange(len(order))
    rank_of[group_of[UNKNOWN]] = len(order) // 2
    return rank_of[group_of]


def _by_class_rates(levels: Integers, counts: Floats) -> list[Integers]:
    priors, own = counts.sum(axis=0) / counts.sum(), counts[levels]
    rates = (own + _PSEUDO_ROWS * priors) / (own.sum(axis=1, keepdims=True) + _PSEUDO_ROWS)
    commonest = np.argsort(-priors.round(9), kind="stable")
    classes = commonest[: 1 if len(priors) == 2 else _MOST_CLASS_ORDERS]
    return [levels[np.argsort(rates[:, k].round(9), kind="stable")] for k in classes]
