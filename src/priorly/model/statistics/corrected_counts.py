"""Counts of words, with what misfiled messages have taught."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly.data.tables.text import Vocabulary
from priorly.model.statistics.class_tables import ClassTable, Entries, summed
from priorly.model.statistics.level_counts import LevelCounts


@dataclass(frozen=True)
class Corrections(Stored, tag="corrections"):
    """Entry i adds `slopes[i]` to the slope of `terms[i]` for `classes[i]`.

    Entries that one message taught have the same number in `messages`.
    """

    terms: tuple[str, ...]
    classes: Integers
    slopes: Floats
    messages: Integers

    def followed_by(self, other: "Corrections") -> "Corrections":
        return Corrections(
            self.terms + other.terms,
            np.append(self.classes, other.classes),
            np.append(self.slopes, other.slopes),
            np.append(self.messages, other.messages + self.messages.max(initial=-1) + 1),
        )

    def where(self, chosen: Flags) -> "Corrections":
        _, messages = np.unique(self.messages[chosen], return_inverse=True)
        terms = tuple(compress(self.terms, chosen.tolist()))
        return Corrections(terms, self.classes[chosen], self.slopes[chosen], messages)

    def table(self, record: LevelCounts) -> ClassTable:
        """The corrections of the record's terms, as (terms, classes)."""
        entries = Entries(self._rows_in(record), self.classes, self.slopes)
        return summed([entries.where(entries.rows >= 0)], record.counts.shape)

    def are_counted(self, record: LevelCounts) -> Flags:
        """Whether the record has each entry's term in the entry's class."""
        rows = self._rows_in(record)
        found = np.flatnonzero(rows >= 0)
        counts = np.zeros(len(rows))
        counts[found] = record.counts[rows[found]][np.arange(len(found)), self.classes[found]]
        return counts > 0

    def _rows_in(self, record: LevelCounts) -> Integers:
        return Vocabulary(record.words).find_terms(self.terms)


NO_CORRECTIONS = Corrections((), np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))


@dataclass(frozen=True)
class CorrectedCounts(LevelCounts, tag="corrected-counts"):
    """The `corrections` are added to the slopes that the counts give. They too add up."""

    corrections: Corrections = NO_CORRECTIONS

    def merge(self, other: Self) -> "CorrectedCounts":
        total = super().merge(other)
        corrections = self.corrections.followed_by(other.corrections)
        return CorrectedCounts(total.levels, total.counts, corrections)

    def without(self, other: Self, kept: Integers) -> "CorrectedCounts":
        """What a message taught goes if the removed rows of its class have all those terms."""
        rest, corrections = super().without(other, kept), self.corrections
        if corrections.terms:
            of_other_rows = corrections.messages[~corrections.are_counted(other)]
            stays = np.isin(corrections.messages, of_other_rows)
            corrections = corrections.where(stays & np.isin(corrections.classes, kept))
            corrections = replace(corrections, classes=np.searchsorted(kept, corrections.classes))
        return CorrectedCounts(rest.levels, rest.counts, corrections)

    def with_classes(self, positions: Integers, n_classes: int) -> "CorrectedCounts":
        counts = super().with_classes(positions, n_classes).counts
        classes = positions[self.corrections.classes].astype(np.int64)
        return CorrectedCounts(self.levels, counts, replace(self.corrections, classes=classes))

    def check(self, n_classes: int, n_columns: int) -> None:
        super().check(n_classes, n_columns)
        corrections = self.corrections
        count = len(corrections.terms)
        expect(set(map(type, corrections.terms)) <= {str}, "words")
        expect_positions(corrections.classes, (count,), n_classes)
        expect_positions(corrections.messages, (count,), count)
        expect_array(corrections.slopes, (count,))
