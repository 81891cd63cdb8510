"""The contract of a statistics record."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.stored import Stored
from priorly.model.statistics.subtraction import HoldsMoments


class Statistics(Stored, ABC):
    """Per-class sums over some rows of one block of columns.

    Only counts subtract. Moments would lose the small beside the large, so a fold's training
    statistics are the merge of the other folds.
    """

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """The record of both sets of rows. The two list the same classes."""

    def without(self, other: Self, kept: Integers) -> Self:
        """The record of the rows that are not `other`'s, for the classes at `kept` alone."""
        raise HoldsMoments

    @abstractmethod
    def with_classes(self, positions: Integers, n_classes: int) -> Self:
        """The record for a longer list of classes, in which these stand at `positions`."""

    @abstractmethod
    def check(self, n_classes: int, n_columns: int) -> None:
        """Raise `ModelFileError` unless a loaded record has the shapes that kernels rely on."""


@dataclass(frozen=True)
class NoStatistics(Statistics, tag="no-statistics"):
    """For a family whose parameters were all fixed when the structure was chosen."""

    def merge(self, other: Self) -> Self:
        return self

    def without(self, other: Self, kept: Integers) -> Self:
        return self

    def with_classes(self, positions: Integers, n_classes: int) -> Self:
        return self

    def check(self, n_classes: int, n_columns: int) -> None:
        """There is nothing that could be damaged."""


def sums_by(keys: Integers, weights: Floats, least_length: int = 0) -> Floats:
    """The total weight of each key."""
    return np.asarray(np.bincount(keys, weights, least_length), np.float64)


def totals_by(keys: Integers, rows: Floats, least_length: int = 0) -> Floats:
    """The sum of each key's rows, as (keys, columns)."""
    return np.array([sums_by(keys, column, least_length) for column in rows.T]).T


def widen(array: Floats, positions: Integers, n_classes: int, axis: int = 0) -> Floats:
    """Widen `array` along its class axis, with zeros for the new classes."""
    wider = np.zeros((*array.shape[:axis], n_classes, *array.shape[axis + 1 :]))
    np.moveaxis(wider, axis, 0)[positions] = np.moveaxis(array, axis, 0)
    return wider


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide by a weight, giving 0 where both are 0."""
    return numerator / np.where(denominator > 0, denominator, 1)


def centred(scores: Floats) -> Floats:
    """Less the mean over classes, which are the last axis."""
    return scores - (scores @ np.full(scores.shape[-1], 1 / scores.shape[-1]))[..., None]


def softmax(scores: Floats) -> Floats:
    """Probabilities from (rows, classes) log scores."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
