"""The contracts of a family and of the likelihood it estimates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import Stored, expect
from priorly.data.schema import Name, Names
from priorly.data.tables import Labels, Table
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.level_counts import LevelCounts


class Classes(NamedTuple):
    """The sorted labels, and the weight of the rows of each."""

    labels: Array
    weights: Floats


class Likelihood(ABC):
    """log p(block | class), with known parameters. Missing cells are integrated out."""

    columns: Names
    # What estimation decided on the user's behalf.
    notices: tuple[str, ...] = ()
    # If some probabilities are exactly 0, this likelihood counts a row's zero factors, and the
    # scores here hold each as its limit over alpha. The model puts the two together.
    zeros: "Likelihood | None" = None

    @abstractmethod
    def add_scores(self, batch: Table, scores: Floats) -> Mapping[Name, int] | None:
        """Add log-likelihoods to `scores` (rows, classes), less any term that all classes share.

        Return how many cells of each column held an unseen level, if any did.
        """

    def add_shared(self, batch: Table, scores: Floats) -> None:  # noqa: B027
        """Add the term that `add_scores` leaves out."""

    @abstractmethod
    def contributions(self, batch: Table) -> Floats:
        """(rows, classes, columns), summing to the scores up to a term that classes share."""

    def word_contributions(self, row: Table) -> Mapping[Name, Mapping[str, Floats]]:
        """For one row, each text column's contribution by word."""
        return {}

    def separate_scores(self, batch: Table) -> Floats:
        """(rows, classes, columns): the log-likelihood of each column taken alone."""
        return self.contributions(batch)

    def information(self, priors: Floats) -> Floats | None:
        """What each column tells of the class, in nats, or None to have that simulated."""
        return None

    def word_information(self, priors: Floats) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        """Each text column's words, and (words, classes) evidence that each brings to a class."""
        return {}

    def sample(self, labels: Integers, random: np.random.Generator) -> Any:
        """A (rows, columns) array or sparse matrix drawn for these classes, if it can draw."""
        return None

    @abstractmethod
    def sections(self, labels: Array) -> Sequence[Section]:
        """The parameters, for a person."""

    def batch_rows(self, table: Table) -> int:
        return table.batch_rows()


@dataclass(frozen=True)
class Family(Stored, ABC):
    """Settings for one block of columns: how rows become statistics, and those a likelihood."""

    columns: Names

    record: ClassVar[type[Statistics]]

    @abstractmethod
    def summarise(self, batch: Table, labels: Labels) -> Any:
        """The `record` of a batch, whose weights are all positive. Bad cells raise `CellError`."""

    @abstractmethod
    def estimate(self, statistics: Any, classes: Classes) -> Likelihood:
        """Parameters from statistics. Classes without rows must get finite ones."""

    def record_cells(self, table: Table, n_classes: int) -> int:
        """About how many numbers a batch's record holds."""
        return n_classes * len(self.columns)

    def enforce_limits(self, statistics: Any) -> None:
        """Refuse a record that has grown too large. Called after every batch and merge."""
        if isinstance(statistics, LevelCounts):
            limits.enforce_record(statistics.counts.size)

    def batch_rows(self, table: Table) -> int:
        return table.batch_rows()

    def check(self, statistics: Statistics, n_classes: int) -> None:
        """Raise `ModelFileError` unless loaded statistics belong to these settings."""
        expect(type(statistics) is self.record, "settings and statistics")
        statistics.check(n_classes, len(self.columns))


def draw_by_class(table: Floats, labels: Integers, random: np.random.Generator) -> Integers:
    """For each label, a row of `table` (options, classes), drawn by that class's column."""
    cumulative = np.cumsum(table.T, axis=1)
    # Stacking the classes' unit intervals end to end lets one search serve them all.
    stacked = cumulative / cumulative[:, -1:] + np.arange(table.shape[1])[:, None]
    found = np.searchsorted(stacked.ravel(), labels + random.random(len(labels)), side="right")
    return np.minimum(found - labels.astype(np.int64) * len(table), len(table) - 1)


def by_class_section(
    title: str, heading: str, names: Sequence[object], table: Array, labels: Array, most: int = 40
) -> Section:
    """A table of (names, classes), cut to a readable length."""
    rows = [[name, *row] for name, row in zip(names[:most], table[:most].tolist(), strict=True)]
    remarks = [f"... and {len(names) - most:,} more"] if len(names) > most else []
    return Section(title, [heading, *labels.tolist()], rows, remarks)
