"""How alike two rows of one group are, beside two rows taken at random."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.training.ranks import RankedColumn

_MOST_PAIRS = 4000


class Pairs(NamedTuple):
    """Each row of `first` beside a row of the `same` group, and one of a `following` group."""

    first: Integers
    same: Integers
    following: Integers

    @classmethod
    def within(cls, groups: Integers) -> "Pairs":
        """Rows come shuffled. Those of group -1 are in none."""
        order = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :]
        ordered = groups[order]
        places = np.flatnonzero(ordered[1:] == ordered[:-1])
        places = places[:: len(places) // _MOST_PAIRS + 1]
        beyond = places + np.bincount(ordered)[ordered[places]]
        return cls(order[places], order[places + 1], order[beyond % max(1, len(order))])


def class_correlation(labels: Integers, first: Integers, second: Integers) -> float:
    """Cohen's kappa between the classes of paired rows: 0 by chance, and 1 if they always agree."""
    proportions = np.bincount(labels) / len(labels)
    by_chance = 1 - proportions[labels[first]].mean() if len(first) else 0
    return float(1 - np.mean(labels[first] != labels[second]) / by_chance) if by_chance else 0.0


def standard_error(labels: Integers, first: Integers) -> float:
    """Of that kappa, were the rows paired at random. It is larger where one class is rare."""
    agreeing = (np.bincount(labels) / len(labels))[labels[first]]
    if not len(first) or agreeing.min() == 1:
        return np.inf
    return float(np.sqrt(agreeing @ (1 - agreeing)) / np.sum(1 - agreeing))


def quantiles(column: RankedColumn) -> Floats:
    """Each number's mid-rank, from 0 to 1. Missing cells come lowest."""
    counts = np.bincount(column.ranks + 1)
    return ((np.cumsum(counts) - counts / 2) / len(column.ranks))[column.ranks + 1]
