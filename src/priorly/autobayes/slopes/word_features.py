"""The terms of a text column that get a slope, and how the sample's texts read in them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.planning import PlanningSample, once_for_each_sample
from priorly.autobayes.terms.words import TOKENISER, counted_terms, earlier_uses
from priorly.data.schema import Name
from priorly.data.tables import SparseRows
from priorly.data.tables.text import CountedTerms, Tokeniser
from priorly.model.features.words import sublinear
from priorly.model.statistics.base import sums_by
from priorly.model.statistics.class_tables import NO_ENTRIES, Entries
from priorly.model.statistics.level_counts import LevelCounts

_WORDS = replace(TOKENISER, presence=False)
# Every 4-gram of a short text helps. A long text gains nearly as much from its words' first five
# letters, which are a third as many.
_FRAGMENTS = replace(_WORDS, ngrams=1, fragment_size=4)
_STEMS = replace(_WORDS, ngrams=1, fragment_size=6, stems=True)
_LONG_TEXT = 400
# A row of this many characters, as a mail message is, has so many words that fragments add nothing.
_LONG_ROW = 2500
# Past the first number, terms that one row alone has are left out; past the second, the rarest.
_FEW_TERMS, _MOST_TERMS = 2**13, 2**19


class EarlierTexts(NamedTuple):
    """What a model already has of a column: its rows' counts, and its kind of fragment if any."""

    record: LevelCounts
    weight: float
    fragments: Tokeniser | None


class WordFeatures(NamedTuple):
    """The `chosen` among a column's terms, their readings in the sample, and prior variances."""

    column: Name
    tokeniser: Tokeniser
    counted: CountedTerms
    chosen: Integers
    readings: SparseRows
    variances: Floats
    mean_squares: Floats
    typical_reading: float
    # How many earlier rows of each class had each chosen term.
    earlier_uses: Entries


def features_of(
    sample: PlanningSample, column: Name, row_weight: float, earlier: EarlierTexts | None
) -> Iterator[WordFeatures]:
    """Words and pairs, and then fragments of words."""
    texts, length = sample.table.shared_texts(column), _mean_lengths(sample)[column]
    fragments = (earlier and earlier.fragments) or _fragments_for(sample, column)
    n_rows = len(texts) + (earlier.weight / row_weight if earlier else 0)
    for tokeniser in filter(None, (_WORDS, fragments)):
        counted = counted_terms(sample, column, tokeniser)
        n_terms = len(counted.keys)
        uses = earlier_uses(earlier.record, counted, tokeniser) if earlier else NO_ENTRIES
        uses = uses._replace(values=uses.values / row_weight)
        frequencies = sums_by(uses.rows, uses.values, n_terms)
        frequencies += np.bincount(counted.counts.columns, minlength=n_terms)
        if not len(chosen := _frequent(frequencies)):
            continue
        number_of = np.full(n_terms, -1, np.int32)
        number_of[chosen] = np.arange(len(chosen))
        readings, typical = _readings(counted.counts, number_of)
        # The inverse document frequency, scaled so that a part counts as much as its column is
        # long. Else each word of a subject would outweigh a hundred of the body.
        variances = 1 + np.log(np.maximum(n_rows / frequencies[chosen], 1))
        squares = sums_by(readings.columns, readings.values**2, len(chosen))
        variances *= length / (variances @ squares)
        uses = uses.renumbered(number_of)
        squares /= len(texts)
        yield WordFeatures(
            column, tokeniser, counted, chosen, readings, variances, squares, typical, uses
        )


def _fragments_for(sample: PlanningSample, column: Name) -> Tokeniser | None:
    lengths = _mean_lengths(sample)
    if sum(lengths.values()) > _LONG_ROW:
        return None
    return _STEMS if lengths[column] > _LONG_TEXT else _FRAGMENTS


@once_for_each_sample
def _mean_lengths(sample: PlanningSample) -> dict[Name, float]:
    lengths = [list(map(len, sample.table.shared_texts(column))) for column in sample.texts]
    means = np.average(lengths, axis=1, weights=sample.labels.row_weights)
    return dict(zip(sample.texts, means.tolist(), strict=True))


def side_by_side(parts: list[SparseRows], firsts: Integers) -> SparseRows:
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


def _frequent(frequencies: Floats) -> Integers:
    """The terms that get a slope, from the number of rows that have each."""
    if len(frequencies) <= _FEW_TERMS:
        return np.arange(len(frequencies))
    too_rare = 1.0
    if len(frequencies) > _MOST_TERMS:
        too_rare = np.partition(frequencies, -_MOST_TERMS)[-_MOST_TERMS]
    return np.flatnonzero(frequencies > too_rare)


def _readings(counts: SparseRows, number_of: Integers) -> tuple[SparseRows, float]:
    """The sublinear readings of the numbered terms, and that of one use in a typical text."""
    lengths = np.diff(np.append(0, np.cumsum(counts.values))[counts.starts])
    numbers = number_of.take(counts.columns)
    kept = np.flatnonzero(numbers >= 0)
    starts = np.searchsorted(kept, counts.starts)
    found = SparseRows(starts, numbers.take(kept), counts.values.astype(np.float32).take(kept))
    typical = 1 / np.sqrt(lengths[lengths > 0].mean())
    return found._replace(values=sublinear(found, lengths)), float(typical)
