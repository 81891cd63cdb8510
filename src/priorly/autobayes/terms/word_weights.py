"""The text columns together, with a slope for each term that is learned to tell classes apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import Stored, expect
from priorly.autobayes import margins
from priorly.autobayes.margins import Machines
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore, class_places
from priorly.autobayes.terms.words import TOKENISER, counted_terms
from priorly.data.schema import Name
from priorly.data.tables import Labels, SparseRows, Table
from priorly.data.tables.text import CountedTerms, Tokeniser
from priorly.model.families.base import Classes
from priorly.model.features.words import WordCounter, sublinear
from priorly.model.forms.words import LinearInWords, SumOfWords
from priorly.model.statistics.base import NoStatistics, sums_by
from priorly.model.statistics.class_tables import (
    Entries,
    SparseTable,
    entries_of,
    expect_table,
    table_of,
)

_WORDS = replace(TOKENISER, presence=False)
# Every 4-gram of a short text helps. A long text gains nearly as much from its words' first five
# letters, which are a third as many.
_FRAGMENTS = replace(_WORDS, ngrams=1, fragment_size=4)
_STEMS = replace(_WORDS, ngrams=1, fragment_size=6, stems=True)
_LONG_TEXT = 400
# Past the first number, terms that one row alone has are left out; past the second, the rarest.
_FEW_TERMS, _MOST_TERMS = 2**13, 2**19
# Entries of the rows times machines: about half a minute. Beyond it the counts serve alone.
_MOST_WORK = 3e10
# Brings a margin to about the size of the other candidates' log scores.
_MARGIN_SCALE = 8.0


@dataclass(frozen=True)
class TermSlopes(Stored, tag="term-slopes"):
    """The (terms, classes) slopes of one column's terms, for their sublinear readings."""

    column: Name
    tokeniser: Tokeniser
    terms: tuple[str, ...]
    slopes: SparseTable
    typical_reading: float


@dataclass(frozen=True, kw_only=True)
class WordWeightTerm(Term[NoStatistics], tag="word-weight-term"):
    """The slopes are structure, which later rows leave as it is. A later class has none."""

    parts: tuple[TermSlopes, ...]
    classes: Array
    weight: float

    record = NoStatistics

    def summarise(self, batch: Table, labels: Labels) -> NoStatistics:
        return NoStatistics()

    def estimate(self, statistics: NoStatistics, classes: Classes) -> WeightedScore[SumOfWords]:
        places, forms = class_places(self.classes, classes.labels), []
        for part in self.parts:
            terms, own, slopes = entries_of(part.slopes)
            entries = Entries(terms, places[own], slopes * self.weight * _MARGIN_SCALE)
            shape = len(part.terms), len(classes.labels)
            table = table_of(entries.where(entries.classes >= 0), shape)
            counter = WordCounter(part.column, part.tokeniser, part.terms, "sublinear")
            forms.append(LinearInWords(counter, table, typical_reading=part.typical_reading))
        return WeightedScore(SumOfWords(tuple(forms)))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        names = ", ".join(map(str, self.columns))
        return [(f"{names}: words and their parts, weighed together", self.weight)]

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        columns = tuple(dict.fromkeys(part.column for part in self.parts))
        expect(self.parts and columns == self.columns and self.classes.ndim == 1, "settings")
        for part in self.parts:
            expect_table(part.slopes, (len(part.terms), len(self.classes)), signed=True)


class _Features(NamedTuple):
    """The `chosen` among a column's terms, their readings in the sample, and prior variances."""

    column: Name
    tokeniser: Tokeniser
    counted: CountedTerms
    chosen: Integers
    readings: SparseRows
    variances: Floats
    typical_reading: float

    def with_slopes(self, slopes: Entries, n_classes: int) -> TermSlopes:
        used, rows = np.unique(slopes.rows, return_inverse=True)
        table = SparseTable.of(slopes._replace(rows=rows), (len(used), n_classes))
        terms = self.counted.spell(self.chosen[used])
        return TermSlopes(self.column, self.tokeniser, terms, table, self.typical_reading)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    if not len(sample.held_out.rows) or sample.n_classes < 2:
        return
    parts = [part for column in sample.texts for part in _features_of(sample, column)]
    n_machines = margins.MACHINES_FOR_EACH_CLASS * sample.n_classes
    if not parts or n_machines * sum(len(part.readings.columns) for part in parts) > _MOST_WORK:
        return
    firsts = np.cumsum([0, *(len(part.chosen) for part in parts)])
    labels, columns = sample.labels, tuple(dict.fromkeys(part.column for part in parts))
    slopes, scores = Machines(
        _side_by_side([part.readings for part in parts], firsts),
        np.concatenate([part.variances for part in parts]),
        Labels(labels.classes, labels.codes, labels.row_weights / sample.row_weight),
        sample.folds % margins.FOLDS,
        Machines.draw_orders(sample.table.n_rows, sample.random),
        margins.RIDGE / len(columns),
    ).fit(sample.held_out.rows)

    def weighted(weights: Floats) -> WordWeightTerm | None:
        if not weights[0]:
            return None
        edges, fitted = np.searchsorted(slopes.rows, firsts), []
        for j, part in enumerate(parts):
            own = slopes.where(slice(edges[j], edges[j + 1]))
            fitted.append(
                part.with_slopes(own._replace(rows=own.rows - firsts[j]), sample.n_classes)
            )
        return WordWeightTerm(
            columns,
            row_weight=sample.row_weight,
            parts=tuple(fitted),
            classes=labels.classes,
            weight=float(weights[0]),
        )

    yield Candidates(scores[None] * _MARGIN_SCALE, weighted, [True])


def _features_of(sample: PlanningSample, column: Name) -> Iterator[_Features]:
    texts, weights = sample.table.shared_texts(column), sample.labels.row_weights
    length = np.average(list(map(len, texts)), weights=weights)
    fragments = _STEMS if length > _LONG_TEXT else _FRAGMENTS
    for tokeniser, counted in (
        (_WORDS, counted_terms(sample, column)),
        (fragments, fragments.count_unspelled(texts)),
    ):
        frequencies = np.bincount(counted.counts.columns, minlength=len(counted.keys))
        if len(chosen := _frequent(frequencies)):
            readings, typical = _readings(counted.counts, chosen, len(frequencies))
            # The inverse document frequency, scaled so that a part counts as much as its column is
            # long. Else each word of a subject would outweigh a hundred of the body.
            variances = 1 + np.log(len(texts) / frequencies[chosen])
            squares = sums_by(readings.columns, readings.values**2, len(chosen))
            variances *= length / (variances @ squares)
            yield _Features(column, tokeniser, counted, chosen, readings, variances, typical)


def _frequent(frequencies: Integers) -> Integers:
    """The terms that get a slope, from the number of rows that have each."""
    if len(frequencies) <= _FEW_TERMS:
        return np.arange(len(frequencies))
    too_rare = 1
    if len(frequencies) > _MOST_TERMS:
        too_rare = np.partition(frequencies, -_MOST_TERMS)[-_MOST_TERMS]
    return np.flatnonzero(frequencies > too_rare)


def _readings(counts: SparseRows, chosen: Integers, n_terms: int) -> tuple[SparseRows, float]:
    """The sublinear readings of the chosen terms, and that of one use in a typical text."""
    lengths = np.diff(np.append(0, np.cumsum(counts.values))[counts.starts])
    number_of = np.full(n_terms, -1, np.int32)
    number_of[chosen] = np.arange(len(chosen))
    numbers = number_of.take(counts.columns)
    kept = np.flatnonzero(numbers >= 0)
    starts = np.searchsorted(kept, counts.starts)
    found = SparseRows(starts, numbers.take(kept), counts.values.astype(np.float32).take(kept))
    typical = 1 / np.sqrt(lengths[lengths > 0].mean())
    return found._replace(values=sublinear(found, lengths)), float(typical)


def _side_by_side(parts: list[SparseRows], firsts: Integers) -> SparseRows:
    """One matrix, in which each part's columns begin at its place in `firsts`."""
    starts = np.sum([part.starts for part in parts], axis=0)
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    cursors = starts[:-1].copy()
    for part, first in zip(parts, firsts.tolist(), strict=False):
        sizes = np.diff(part.starts)
        places = np.arange(len(part.columns)) + (cursors - part.starts[:-1]).repeat(sizes)
        columns[places], values[places] = part.columns + first, part.values
        cursors += sizes
    return SparseRows(starts, columns, values)
