"""Scores that are linear in the readings of a text's terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.linear import COUNT
from priorly.data.schema import Name, Names
from priorly.data.tables import SparseRows, Table
from priorly.data.tables.phrases import quote
from priorly.model.features.words import WordCounter
from priorly.model.forms.base import Form, WordEvidence
from priorly.model.forms.linear import LinearMap
from priorly.model.statistics.base import sums_by
from priorly.model.statistics.class_tables import ClassTable, SparseTable

_NO_PIVOTS = np.zeros(1)


@dataclass(frozen=True)
class LinearInWords(Form):
    """Each term's reading times its row of `slopes` (terms, classes) plus the `bases` (classes)."""

    counter: WordCounter
    slopes: ClassTable
    bases: Floats | None = None
    # What one use of a term reads as in a text of ordinary length. It affects no score.
    typical_reading: float = 1.0

    @property
    def columns(self) -> Names:
        return (self.counter.column,)

    @property
    def is_empty(self) -> bool:
        values = self.slopes.values if isinstance(self.slopes, SparseTable) else self.slopes
        return self.bases is None and not values.any()

    def slopes_of(self, terms: Integers) -> Floats:
        return self.slopes[terms] + (0 if self.bases is None else self.bases)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        self._add(self.counter.counts(batch), scores)

    def contributions(self, batch: Table) -> Floats:
        scores = np.zeros((batch.n_rows, self.slopes.shape[1]))
        self.add_scores(batch, scores)
        return scores[:, :, None]

    def word_contributions(self, batch: Table) -> Sequence[WordEvidence]:
        """A term's evidence is shared among its occurrences, each in the text's own words."""
        counter, n_terms = self.counter, len(self.counter.terms)
        phrases, rows, places = quote(counter.tokeniser, batch.shared_texts(counter.column))
        terms = counter.vocabulary.find(counter.occurrences(batch).keys)
        known = np.flatnonzero(terms >= 0)
        known = known[np.argsort(places[known], kind="stable")]
        terms, places = terms[known], places[known]

        # Both number a row's term alike, and so sort alike.
        own_rows, own_terms, readings = counter.counts(batch).entries()
        readings = readings[np.argsort(own_rows * n_terms + own_terms)]
        _, cells, uses = np.unique(
            rows[places] * n_terms + terms, return_inverse=True, return_counts=True
        )
        quoted, starts = np.unique(places, return_index=True)
        shares = SparseRows(np.append(starts, len(places)), terms, (readings / uses)[cells])
        scores = np.zeros((len(quoted), self.slopes.shape[1]))
        self._add(shares, scores)
        words = [phrases[place] for place in quoted.tolist()]
        return [WordEvidence(counter.column, rows[quoted], words, scores)]

    def word_slopes(self, column: Name, terms: Sequence[str]) -> Floats | None:
        """A single word gets the slopes of all its fragments."""
        counter = self.counter
        if column != counter.column:
            return None
        if counter.tokeniser.fragment_size:
            words = ["" if " " in term else term for term in terms]
            found = counter.tokeniser.count_known(words, counter.vocabulary)
        else:
            numbers = counter.vocabulary.find_terms(terms)
            found = counter.tokeniser.tally(np.arange(len(terms) + 1), numbers)
        slopes = np.zeros((len(terms), self.slopes.shape[1]))
        self._add(found, slopes)
        return slopes * self.typical_reading

    def batch_rows(self, table: Table) -> int:
        return self.counter.batch_rows(table)

    def _add(self, readings: SparseRows, scores: Floats) -> None:
        add_product(readings, self.slopes, scores)
        if self.bases is not None:
            rows, _, values = readings.entries()
            scores += sums_by(rows, values, len(scores))[:, None] * self.bases


@dataclass(frozen=True)
class SumOfWords(Form):
    """Several sets of terms, of one text column or more, whose slopes were learned together."""

    parts: tuple[LinearInWords, ...]

    @property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(part.counter.column for part in self.parts))

    def add_scores(self, batch: Table, scores: Floats) -> None:
        for part in self.parts:
            part.add_scores(batch, scores)

    def contributions(self, batch: Table) -> Floats:
        columns = list(self.columns)
        found = np.zeros((batch.n_rows, self.parts[0].slopes.shape[1], len(columns)))
        for part in self.parts:
            found[:, :, columns.index(part.counter.column)] += part.contributions(batch)[:, :, 0]
        return found

    def word_contributions(self, batch: Table) -> Sequence[WordEvidence]:
        return [found for part in self.parts for found in part.word_contributions(batch)]

    def word_slopes(self, column: Name, terms: Sequence[str]) -> Floats | None:
        return total_word_slopes(self.parts, column, terms)

    def batch_rows(self, table: Table) -> int:
        return min(part.batch_rows(table) for part in self.parts)


def total_word_slopes(forms: Sequence[Form], column: Name, terms: Sequence[str]) -> Floats | None:
    """The sum of the forms' `word_slopes`, if any has some."""
    found = [form.word_slopes(column, terms) for form in forms]
    present = [slopes for slopes in found if slopes is not None]
    return np.sum(present, axis=0) if present else None


def add_product(readings: SparseRows, slopes: ClassTable, scores: Floats) -> None:
    """Add `readings @ slopes` to `scores`."""
    if isinstance(slopes, SparseTable):
        slopes.add_product(readings, scores)
    else:
        LinearMap(slopes, np.zeros(slopes.shape[1])).add(readings, COUNT, _NO_PIVOTS, scores)
