"""The contracts of a term, and what the terms that count rows in cells share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.cells import count_cells, score_cells
from priorly._runtime.stored import Stored, expect
from priorly.autobayes.grid import Grid, Reading
from priorly.data.schema import Name
from priorly.data.tables import Labels
from priorly.model.families.base import Classes
from priorly.model.statistics.base import Statistics, ratio
from priorly.model.statistics.totals import Totals


class Setting(NamedTuple):
    """What estimating a term needs besides its statistics."""

    grid: Grid
    classes: Classes
    unit: float

    @property
    def doubt(self) -> float:
        """1 for two rows and soon negligible: a handful of rows can look separable by luck."""
        return float(2 * self.unit / max(self.classes.weights.sum(), 2 * self.unit)) ** 2


class Scorer(ABC):
    """A term with known parameters. Its scores include its weight."""

    @abstractmethod
    def add_scores(self, reading: Reading, scores: Floats) -> Mapping[Name, int] | None:
        """As `Likelihood.add_scores`."""

    @abstractmethod
    def add_parts(self, reading: Reading, parts: Floats) -> None:
        """Add the scores to `parts` (rows, columns, classes), split among the grid's columns."""


@dataclass(frozen=True)
class Term(Stored, ABC):
    """A fixed structure with its weights: like a family, but reading coded batches."""

    @abstractmethod
    def summarise(self, reading: Reading, labels: Labels) -> Any: ...

    @abstractmethod
    def estimate(self, record: Any, setting: Setting) -> Scorer: ...

    @abstractmethod
    def record_cells(self, n_classes: int) -> int: ...

    @abstractmethod
    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        """Raise `ModelFileError` unless the loaded term and its record fit the grid."""

    @abstractmethod
    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        """Each piece of evidence in words, with its weight."""


@dataclass(frozen=True)
class Offer:
    """Held-out `scores` (candidates, classes, rows), and what to make of their weights.

    A whole model of the class is `trusted`: its weight is drawn towards a share of 1. Any other
    candidate was picked from `rivals` and must gain about their logarithm in nats to enter.
    """

    scores: Floats
    accept: Callable[[Floats], Term | None]
    trusted: Sequence[bool]
    rivals: int = 1


@dataclass(frozen=True)
class CellTerm(Term):
    """Counts each row once in each of several tables, which are stacked."""

    @property
    @abstractmethod
    def n_cells(self) -> int: ...

    @abstractmethod
    def cells(self, reading: Reading) -> Integers:
        """(tables, rows)."""

    def summarise(self, reading: Reading, labels: Labels) -> Totals:
        return Totals(tally(self.cells(reading), labels, self.n_cells))

    def record_cells(self, n_classes: int) -> int:
        return self.n_cells * n_classes

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        expect(type(record) is Totals, "settings and statistics")
        record.check(n_classes, self.n_cells)


@dataclass(frozen=True)
class CellScorer(Scorer):
    """Looks up cells in a table. Row t of `owners` lists the columns that share table t equally."""

    cells: Callable[[Reading], Integers]
    table: Floats
    owners: Integers

    def add_scores(self, reading: Reading, scores: Floats) -> None:
        if len(self.owners):
            score_cells(self.cells(reading), self.table, scores)

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        for cells, owners in zip(self.cells(reading), self.owners, strict=True):
            parts[:, owners] += self.table[cells, None] / len(owners)


def tally(cells: Integers, labels: Labels, n_cells: int) -> Floats:
    counts = np.zeros((n_cells, len(labels.classes)))
    count_cells(cells, labels.codes, labels.row_weights, counts)
    return counts


def rates(counts: Floats, totals: Floats) -> Floats:
    """P(cell | class), classes last; the overall rate for a class with no rows to go by."""
    found = ratio(counts, totals)
    if (totals > 0).all():
        return found
    overall = ratio(counts.sum(-1, keepdims=True), totals.sum(-1, keepdims=True))
    return np.where(totals > 0, found, overall)


def rate_without(count: Floats, total: Floats, held: Floats | float) -> Floats:
    """A class's rate once some of its weight has left the cell."""
    return np.maximum(count - held, 0) / np.maximum(total - held, 1e-6 * held)


def centred(scores: Floats) -> Floats:
    """Less the mean over classes, which are last."""
    return scores - (scores @ np.full(scores.shape[-1], 1 / scores.shape[-1]))[..., None]


def by_class(table: Floats, cells: Integers, labels: Integers, own: Floats) -> Floats:
    """(tables, classes, rows) of looked-up scores, with each row's own class scoring `own`."""
    scores = np.ascontiguousarray(table.T).take(cells, axis=1).swapaxes(0, 1)
    scores[:, labels, np.arange(len(labels))] = own
    return scores


def spread(remainder: Floats, parts: Floats, present: Any) -> Floats:
    """Share (rows, classes) among the `present` columns in proportion to the size of `parts`."""
    sizes = (np.abs(centred(parts)).sum(axis=2) + 1e-12) * present
    return ratio(sizes, sizes.sum(axis=1, keepdims=True))[:, :, None] * remainder[:, None, :]


def class_places(classes: Array, known: Array) -> Integers:
    """Where each class stands among those that the structure was chosen for, or -1."""
    place_of = {label: place for place, label in enumerate(known.tolist())}
    return np.array([place_of.get(label, -1) for label in classes.tolist()], np.int64)
