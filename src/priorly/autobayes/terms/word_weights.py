"""The text columns together, with a slope for each term that is learned to tell classes apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import expect
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.slopes import margins
from priorly.autobayes.slopes.margins import Machines
from priorly.autobayes.slopes.term_slopes import TermSlopes
from priorly.autobayes.slopes.word_features import (
    EarlierTexts,
    WordFeatures,
    features_of,
    side_by_side,
)
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore, class_places
from priorly.data.schema import Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Classes
from priorly.model.features.words import WordCounter
from priorly.model.forms.words import LinearInWords, SumOfWords
from priorly.model.statistics.base import NoStatistics
from priorly.model.statistics.class_tables import (
    NO_ENTRIES,
    Entries,
    entries_of,
    expect_table,
    table_of,
)

# Entries of the rows times machines: most of a minute on one core. Beyond it fragments are left
# out, and then the counts serve alone.
_MOST_WORK = 1e10
# Brings a margin to about the size of the other candidates' log scores.
_MARGIN_SCALE = 8.0


@dataclass(frozen=True, kw_only=True)
class WordWeightTerm(Term[NoStatistics], tag="word-weight-term"):
    """The slopes are structure: counting more rows leaves them, and a revision carries them on."""

    parts: tuple[TermSlopes, ...]
    classes: Array
    weight: float
    scale: float = _MARGIN_SCALE

    record = NoStatistics
    reads_words = True

    def summarise(self, batch: Table, labels: Labels) -> NoStatistics:
        return NoStatistics()

    def estimate(self, statistics: NoStatistics, classes: Classes) -> WeightedScore[SumOfWords]:
        places, forms = class_places(self.classes, classes.labels), []
        for part in self.parts:
            terms, own, slopes = entries_of(part.slopes)
            entries = Entries(terms, places[own], slopes * self.weight * self.scale)
            shape = len(part.terms), len(classes.labels)
            table = table_of(entries.where(entries.classes >= 0), shape)
            counter = WordCounter(part.column, part.tokeniser, part.terms, "sublinear")
            forms.append(LinearInWords(counter, table, typical_reading=part.typical_reading))
        return WeightedScore(SumOfWords(tuple(forms)))

    def fragments_of(self, column: Name) -> Tokeniser | None:
        own = (part.tokeniser for part in self.parts if part.column == column)
        return next((tokeniser for tokeniser in own if tokeniser.fragment_size), None)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        names = ", ".join(map(str, self.columns))
        return [(f"{names}: words and their parts, weighed together", self.weight)]

    def check(self, statistics: NoStatistics, n_classes: int) -> None:
        super().check(statistics, n_classes)
        columns = tuple(dict.fromkeys(part.column for part in self.parts))
        expect(self.parts and columns == self.columns and self.classes.ndim == 1, "settings")
        for part in self.parts:
            expect_table(part.slopes, (len(part.terms), len(self.classes)), signed=True)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    if len(sample.held_out.rows) and (proposal := candidates(sample, {}, None)):
        yield proposal


def candidates(
    sample: PlanningSample, earlier: Mapping[Name, EarlierTexts], old: WordWeightTerm | None
) -> Candidates | None:
    """Slopes learned from the sample, starting at those of the `old` term if there is one."""
    classes = sample.labels.classes
    # Rows that are lighter than the earlier ones move the slopes less.
    unit = max(sample.row_weight, old.row_weight if old else 0)
    parts = [
        part for name in sample.texts for part in features_of(sample, name, unit, earlier.get(name))
    ]
    if len(classes) < 2 or not parts:
        return None
    folds = margins.folds_of(sample)
    most_entries = _MOST_WORK / (margins.machines_for_each_class(folds) * len(classes))
    if _n_entries(parts) > most_entries:
        parts = [part for part in parts if not part.tokeniser.fragment_size]
    if not 0 < _n_entries(parts) <= most_entries:
        return None
    known = {}
    if old is not None:
        known = {_kind(part): part.for_classes(old.classes, classes) for part in old.parts}
    learned, scores = _learn(sample, unit, folds, parts, known)

    def weighted(weights: Floats) -> WordWeightTerm | None:
        if not weights[0]:
            return None
        fitted = dict(known)
        for part, slopes in zip(parts, learned, strict=True):
            newer, older = TermSlopes.of(part, slopes, len(classes)), known.get(_kind(part))
            if older is not None:
                newer = older.followed_by(newer, older.places_in(part) >= 0)
            fitted[_kind(part)] = newer
        return WordWeightTerm(
            tuple(dict.fromkeys(part.column for part in fitted.values())),
            row_weight=unit,
            parts=tuple(fitted.values()),
            classes=classes,
            weight=float(weights[0]),
        )

    return Candidates(scores[None] * _MARGIN_SCALE, weighted, [True])


def _n_entries(parts: list[WordFeatures]) -> int:
    return sum(len(part.readings.columns) for part in parts)


def _kind(part: TermSlopes | WordFeatures) -> tuple[Name, Tokeniser]:
    return part.column, part.tokeniser


def _learn(
    sample: PlanningSample,
    row_weight: float,
    folds: Integers,
    parts: list[WordFeatures],
    known: Mapping[tuple[Name, Tokeniser], TermSlopes],
) -> tuple[list[Entries], Floats]:
    """Each part's slopes, and the held-out rows' (classes, rows) margins."""
    labels, firsts = sample.labels, np.cumsum([0, *(len(part.chosen) for part in parts)])
    starts = [NO_ENTRIES] * len(parts)
    for j, part in enumerate(parts):
        if older := known.get(_kind(part)):
            starts[j] = entries_of(older.slopes).renumbered(older.places_in(part))
    slopes, scores = Machines(
        side_by_side([part.readings for part in parts], firsts),
        np.concatenate([part.variances for part in parts]),
        Labels(labels.classes, labels.codes, labels.row_weights / row_weight),
        np.concatenate([part.mean_squares for part in parts]),
        folds,
        Machines.draw_orders(sample.table.n_rows, sample.random),
        ridge=margins.RIDGE / len({part.column for part in parts}),
        earlier_uses=_stacked([part.earlier_uses for part in parts], firsts),
        earlier_slopes=_stacked(starts, firsts),
    ).fit(sample.held_out.rows)
    edges = np.searchsorted(slopes.rows, firsts)
    by_part = [slopes.where(slice(start, stop)) for start, stop in pairwise(edges)]
    return [own.shifted(-first) for own, first in zip(by_part, firsts, strict=False)], scores


def _stacked(parts: list[Entries], firsts: Integers) -> Entries:
    return Entries.joined([own.shifted(first) for own, first in zip(parts, firsts, strict=False)])
