"""Orders of a feature's codes, so that every question about it is a threshold."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES, MISSING, UNKNOWN
from priorly.data.tables import Labels
from priorly.model.features.grid import Grid
from priorly.model.features.indexes import tally

_PSEUDO_ROWS = 10.0
_MOST_CLASS_ORDERS = 8


class Orderings(NamedTuple):
    """`ranks` (orderings, CODES) are bytes. Each row is for the codes of one of `features`."""

    features: Integers
    ranks: Integers


def choose_orderings(
    grid: Grid, codes: Integers, labels: Labels, groups: Integers | None = None
) -> Orderings:
    """Bins keep their order, with missing cells last and, again, first. Levels go by their rate
    of each class. Codes that `groups` (features, CODES) joins share a rank.

    Which features have how many orderings depends on the grid alone.
    """
    features, ranks = [], []
    for feature in grid.varied.tolist():
        group_of = np.arange(CODES) if groups is None else groups[feature]
        present = np.unique(group_of[: grid.sizes[feature]])
        missing = group_of[MISSING : MISSING + (grid.missing_codes[feature] == MISSING)]
        orders = [np.concatenate([present, missing])]
        if len(orders[0]) > 2 and feature >= grid.n_ordered:
            cells = group_of.astype(np.int32)[codes[feature]]
            orders = _by_class_rates(orders[0], tally(cells[None], labels, CODES))
        elif len(orders[0]) > 2 and len(missing):
            orders.append(np.concatenate([missing, present]))
        for order in orders:
            rank_of = np.zeros(CODES, np.uint8)
            rank_of[order] = np.arange(len(order))
            rank_of[group_of[UNKNOWN]] = len(order) // 2
            features.append(feature)
            ranks.append(rank_of[group_of])
    return Orderings(np.array(features, np.int64), np.array(ranks))


def _by_class_rates(levels: Integers, counts: Floats) -> list[Integers]:
    priors, own = counts.sum(axis=0) / counts.sum(), counts[levels]
    rates = (own + _PSEUDO_ROWS * priors) / (own.sum(axis=1, keepdims=True) + _PSEUDO_ROWS)
    commonest = np.argsort(-priors.round(9), kind="stable")
    classes = commonest[: 1 if len(priors) == 2 else _MOST_CLASS_ORDERS]
    return [levels[np.argsort(rates[:, k].round(9), kind="stable")] for k in classes]
