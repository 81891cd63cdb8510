"""The contract of a term: a family with weights, which held-out scores decide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import expect
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.model.families.base import Classes, Family, FormType, Likelihood, Record
from priorly.model.statistics.base import Statistics, centred
from priorly.model.statistics.level_counts import LevelCounts

_BATCH_ROWS = 16_384
# A loaded weight or pseudo-count beyond this is damage, and could overflow the scores.
_LARGEST_CONSTANT, _LARGEST_ROW_WEIGHT = 1e12, 1e250


@dataclass(frozen=True, kw_only=True)
class Term(Family[Record]):
    """A family whose scores are multiplied by weights. Terms may read the same columns."""

    # The weight of a typical training row, which is the unit of every pseudo-count.
    row_weight: float

    # Whether an update carries it on, where it would give any other term a new generation.
    reads_words: ClassVar[bool] = False

    def scaled(self, factor: float) -> Self:
        """With its scores multiplied. They are proportional to a field of one of these names."""
        fields = self.field_values()
        scaled = {
            name: fields[name] * factor
            for name in ("weight", "weights", "offsets")
            if name in fields
        }
        return replace(self, **scaled)

    def inheriting(self, replayed: Record, level_counts: Mapping[Name, LevelCounts]) -> Record:
        """Its statistics of the rows from before it was planned: those of the `replayed` rows,
        unless the exact counts of every categorical column's levels serve."""
        return replayed

    def batch_rows(self, table: Table) -> int:
        return min(_BATCH_ROWS, 4 * table.batch_rows())

    def check(self, statistics: Record, n_classes: int) -> None:
        constants = self.field_values()
        expect(0 < constants.pop("row_weight") < _LARGEST_ROW_WEIGHT, "settings")
        constants.pop("planned_weight", None)
        numbers = [value for value in constants.values() if isinstance(value, int | float)]
        expect(all(abs(number) < _LARGEST_CONSTANT for number in numbers), "settings")


@dataclass(frozen=True)
class WeightedScore(Likelihood[FormType]):
    """A term's likelihood. The sampler, not the terms, says what each column tells alone."""

    is_density = False

    def information(self, priors: Floats) -> Floats:
        return np.zeros(len(self.columns))


@dataclass(frozen=True)
class Candidates:
    """Held-out `scores` (candidates, classes, rows), and the term that their weights make.

    A whole model of the class is `trusted`: its weight is drawn towards a share of 1. Any other
    candidate was picked from `rivals` and must gain about their logarithm in nats to enter.
    """

    scores: Floats
    weighted: Callable[[Floats], Term[Any] | None]
    trusted: Sequence[bool]
    rivals: int = 1
    # The weight of an independent row for these scores, if it is not the sample's.
    row_weight: float | None = None


class CountedTerm(NamedTuple):
    """A term with its statistics of the earlier rows."""

    term: Term[Any]
    statistics: Statistics

    def scores(self, table: Table, classes: Classes) -> Floats:
        """As (classes, rows)."""
        scores = np.zeros((table.n_rows, len(classes.labels)))
        form = self.term.estimate(self.statistics, classes).form
        if not form.is_empty:
            form.add_scores(table, scores)
        return centred(scores).T


class Settled(NamedTuple):
    """The weighted terms so far, and the held-out rows' log scores under them (classes, rows)."""

    terms: tuple[Term[Any], ...]
    scores: Floats


def class_places(classes: Array, known: Array) -> Integers:
    """Where each class stands among those that the structure was chosen for, or -1."""
    place_of = {label: place for place, label in enumerate(known.tolist())}
    return np.array([place_of.get(label, -1) for label in classes.tolist()], np.int64)
