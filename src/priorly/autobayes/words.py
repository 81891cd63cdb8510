"""A text column: which words and pairs of words it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly._runtime.kernels.linear import COUNT
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.grid import Grid, Reading
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.terms import Offer, Scorer, Setting, Term, centred, rate_without, rates
from priorly.autobayes.weights import gain_alone
from priorly.data.tables import Labels, SparseRows
from priorly.data.tables.text import Tokeniser, Vocabulary
from priorly.model.families.linear import CellReader, LinearMap
from priorly.model.families.text import TextFamily
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.level_counts import LevelCounts

TOKENISER = Tokeniser(ngrams=2, presence=True, punctuation=True, mask_digits=True)
# Two readings of the same counts, as (pseudo-count, power). The first believes rare words; the
# second doubts them, and lets a telling word outweigh many weak ones.
_READINGS = ((0.1, 1.0), (1.0, 1.5))
_BATCH_CELLS = 2**19


def _evidence(found: Floats, totals: Floats, unit: float) -> list[Floats]:
    """Each reading's (terms, classes) scores, from the rates at which classes use the terms."""
    one = unit * np.count_nonzero(totals) / max(totals.sum(), unit) or 1.0
    logs = [(centred(np.log(found + alpha * one)), power) for alpha, power in _READINGS]
    return [log if power == 1 else log * np.abs(log) ** (power - 1) for log, power in logs]


def _are_pairs(terms: Sequence[object]) -> Flags:
    return np.array([" " in str(term) for term in terms], bool)


@dataclass(frozen=True)
class Phrases(Term):
    """The sum of a text's known terms' scores, over the square root of their number.

    `weights` is (readings, 2): for single words, and for pairs. `information` is what the words
    alone told of held-out rows' classes, in nats.
    """

    family: TextFamily
    position: int
    weights: Floats
    information: float

    def summarise(self, reading: Reading, labels: Labels) -> LevelCounts:
        return self.family.summarise(reading.batch, labels)

    def estimate(self, record: LevelCounts, setting: Setting) -> "PhraseScorer":
        totals, pairs = record.counts.sum(axis=0), _are_pairs(record.levels[0]).astype(int)
        readings = _evidence(rates(record.counts, totals), totals, setting.unit)
        table = sum(e * w[pairs, None] for e, w in zip(readings, self.weights, strict=True))
        column = len(setting.grid.numbers) + self.position
        return PhraseScorer(self, column, record.levels[0], table)  # type: ignore[arg-type]

    def record_cells(self, n_classes: int) -> int:
        return n_classes

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        expect(0 <= self.position < len(grid.texts), "columns")
        expect(self.family.columns == (grid.texts[self.position],), "columns")
        expect_array(self.weights, (len(_READINGS), 2))
        self.family.check(record, n_classes)

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        name, weights = grid.texts[self.position], self.weights.sum(axis=0)
        kinds = zip(("its words", "its pairs of words"), weights, strict=True)
        return [(f"{name}: {kind}", weight) for kind, weight in kinds if weight]


@dataclass(frozen=True)
class PhraseScorer(Scorer):
    term: Phrases
    column: int
    terms: tuple[str, ...]
    table: Floats

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms)

    def shares(self, reading: Reading) -> SparseRows:
        texts = reading.texts[self.term.position]
        found = self.term.family.tokeniser.count_known(texts, self.vocabulary)
        sizes = np.diff(found.starts)
        return found._replace(values=(1 / np.sqrt(np.maximum(sizes, 1))).repeat(sizes))

    def add_scores(self, reading: Reading, scores: Floats) -> None:
        linear = LinearMap(self.table, np.zeros(self.table.shape[1]))
        linear.add(self.shares(reading), COUNT, np.zeros(1), scores)

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        scores = np.zeros((reading.n_rows, self.table.shape[1]))
        self.add_scores(reading, scores)
        parts[:, self.column] += scores

    def by_word(self, row: Reading) -> dict[str, Floats]:
        _, terms, shares = self.shares(row).entries()
        return {self.terms[t]: s * self.table[t] for t, s in zip(terms, shares, strict=True)}


def offer_phrases(survey: Survey, trial: Trial, position: int) -> Offer:
    family = TextFamily((survey.grid.texts[position],), tokeniser=TOKENISER)
    terms, found = TOKENISER.count(survey.reading.texts[position])
    counts = CellReader(range(len(terms))).totals(found, survey.labels).sums
    scores = _held_out(found, counts, _are_pairs(terms), trial, survey.unit)

    def accept(weights: Floats) -> Term:
        nats = gain_alone(offer, trial.labels, survey.unit)
        return Phrases(family, position, weights.reshape(len(_READINGS), 2), nats)

    offer = Offer(scores, accept, [True] * len(scores))
    return offer


def _held_out(found: SparseRows, counts: Floats, pairs: Flags, trial: Trial, unit: float) -> Floats:
    """(readings times 2, classes, rows). A term that only the held-out row has is unknown."""
    totals, overall = counts.sum(axis=0), counts.sum(axis=1)
    table, sizes = rates(counts, totals), np.diff(found.starts)[trial.rows]
    scores = np.zeros((len(_READINGS), 2, len(totals), len(sizes)))
    step = _BATCH_CELLS * len(sizes) // (len(totals) * int(sizes.sum()) + 1)
    for part in spans(len(sizes), step):
        count = part.stop - part.start
        rows = np.arange(count).repeat(sizes[part])
        shifts = found.starts[trial.rows[part]] - (np.cumsum(sizes[part]) - sizes[part])
        terms = found.columns[np.arange(len(rows)) + shifts[rows]]
        known = overall[terms] > trial.held[part][rows] * (1 + 1e-9)
        rows, terms = rows[known], terms[known]
        labels, held = trial.labels.codes[part][rows], trial.held[part][rows]
        entries, rest = table[terms], totals[labels] - held * (sizes[part][rows] - 1)
        entries[np.arange(len(rows)), labels] = rate_without(counts[terms, labels], rest, held)
        scale = 1 / np.sqrt(np.maximum(np.bincount(rows, minlength=count), 1))
        places = rows + count * pairs[terms]
        for reading, evidence in zip(scores, _evidence(entries, totals, unit), strict=True):
            for k, column in enumerate(evidence.T):
                reading[:, k, part] = np.bincount(places, column, 2 * count).reshape(2, -1) * scale
    return scores.reshape(2 * len(_READINGS), len(totals), len(sizes))
