"""The learned slopes of one text column's terms."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from priorly._runtime.arrays import Array, Flags, Integers
from priorly._runtime.stored import Stored
from priorly.autobayes.slopes.word_features import WordFeatures
from priorly.autobayes.terms.base import class_places
from priorly.data.schema import Name
from priorly.data.tables.text import Tokeniser, Vocabulary
from priorly.model.statistics.class_tables import Entries, SparseTable, entries_of, summed

# Updates let the slopes grow to this many, and then keep the largest.
_MOST_SLOPES = 2**22


@dataclass(frozen=True)
class TermSlopes(Stored, tag="term-slopes"):
    """(terms, classes) slopes for sublinear readings. Of two classes only the second has any."""

    column: Name
    tokeniser: Tokeniser
    terms: tuple[str, ...]
    slopes: SparseTable
    typical_reading: float

    @classmethod
    def of(cls, features: WordFeatures, slopes: Entries, n_classes: int) -> "TermSlopes":
        """For those of the chosen terms that have a slope."""
        used, table = _without_empty_rows(slopes, n_classes)
        terms = features.counted.spell(features.chosen[np.flatnonzero(used)])
        return cls(features.column, features.tokeniser, terms, table, features.typical_reading)

    def for_classes(self, own: Array, classes: Array) -> "TermSlopes":
        """For other classes than its `own`. A new one has no slopes."""
        if np.array_equal(own, classes):
            return self
        entries, shape = entries_of(self.slopes), (len(self.terms), len(classes))
        if len(own) == 2:
            first = Entries(entries.rows, np.zeros_like(entries.classes), -entries.values)
            entries = Entries.joined([first, entries])
        entries = entries._replace(classes=class_places(own, classes)[entries.classes])
        entries = entries.where(entries.classes >= 0)
        if len(classes) == 2:
            halves = np.where(entries.classes == 1, entries.values, -entries.values) / 2
            entries = Entries(entries.rows, np.ones_like(entries.classes), halves)
        return replace(self, slopes=SparseTable.of(entries_of(summed([entries], shape)), shape))

    def places_in(self, features: WordFeatures) -> Integers:
        """Each term's place among the chosen ones, or -1."""
        return Vocabulary(features.counted.keys[features.chosen]).find_terms(self.terms)

    def followed_by(self, newer: "TermSlopes", is_superseded: Flags) -> "TermSlopes":
        """The newer slopes, and its own for the terms that were not learned again."""
        own, more = entries_of(self.slopes), entries_of(newer.slopes)
        own = own.where(~is_superseded[own.rows])
        entries = Entries.joined([own, more.shifted(len(self.terms))])
        most = max(_MOST_SLOPES, self.slopes.size, newer.slopes.size)
        if len(entries.values) > most:
            entries = entries.where(np.sort(np.argsort(-np.abs(entries.values))[:most]))
        used, table = _without_empty_rows(entries, newer.slopes.n_classes)
        return replace(self, terms=tuple(compress(self.terms + newer.terms, used)), slopes=table)


def _without_empty_rows(entries: Entries, n_classes: int) -> tuple[Flags, SparseTable]:
    """Which rows have entries, up to the last that has, and the table of those alone."""
    used = np.bincount(entries.rows) > 0
    shape = int(used.sum()), n_classes
    return used, SparseTable.of(entries.renumbered(np.cumsum(used) - 1), shape)
