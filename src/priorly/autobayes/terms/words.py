"""A text column: which words and pairs of words it has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import spans
from priorly.autobayes.naive import rate_without, rates
from priorly.autobayes.planning import HeldOutRows, PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.autobayes.weights import gain_alone
from priorly.data.schema import Name
from priorly.data.tables import Labels, SparseRows, Table
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Classes
from priorly.model.families.text import TextFamily, WordShares
from priorly.model.features.cells import CellReader
from priorly.model.features.words import WordCounter
from priorly.model.forms.linear import LinearInWords
from priorly.model.statistics.base import centred
from priorly.model.statistics.level_counts import LevelCounts

_TOKENISER = Tokeniser(ngrams=2, presence=True, punctuation=True, mask_digits=True)
_BATCH_CELLS = 2**19


@dataclass(frozen=True, kw_only=True)
class WordTerm(Term[LevelCounts], tag="word-term"):
    """The sum of a text's known terms' scores, over the square root of their number.

    A term's score has two variants, each with a pseudo-count and a power. The first believes rare
    words; the second doubts them, and lets a telling word outweigh many weak ones.
    """

    tokeniser: Tokeniser
    # (variants, 2): for single words, and for pairs.
    weights: Floats
    # What the words alone told of held-out rows' classes, in nats.
    information: float = 0.0
    pseudo_counts: tuple[float, ...] = (0.1, 1.0)
    powers: tuple[float, ...] = (1.0, 1.5)

    record = LevelCounts

    @property
    def multinomial(self) -> TextFamily:
        """The textbook model of the same counts."""
        return TextFamily(self.columns, tokeniser=self.tokeniser)

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return self.multinomial.summarise(batch, labels)

    def evidence(self, found: Floats, totals: Floats) -> list[Floats]:
        """Each variant's (terms, classes) scores, from the rates at which classes use the terms."""
        total = max(totals.sum(), self.row_weight)
        rate_of_one_use = self.row_weight * np.count_nonzero(totals) / total or 1.0
        variants = []
        for pseudo_count, power in zip(self.pseudo_counts, self.powers, strict=True):
            logs = centred(np.log(found + pseudo_count * rate_of_one_use))
            variants.append(logs if power == 1 else logs * np.abs(logs) ** (power - 1))
        return variants

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "Words":
        terms, counts = self.multinomial.frequent(statistics)
        totals, is_pair = counts.sum(axis=0), _are_pairs(terms).astype(int)
        slopes = np.zeros(counts.shape)
        variants = self.evidence(rates(counts, totals), totals)
        for scores, weights in zip(variants, self.weights, strict=True):
            slopes += scores * weights[is_pair, None]
        counter = WordCounter(self.columns[0], self.tokeniser, terms, normalised=True)
        return Words(LinearInWords(counter, slopes), self, statistics, classes)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        weights = self.weights.sum(axis=0).tolist()
        kinds = zip(("its words", "its pairs of words"), weights, strict=True)
        return [(f"{self.columns[0]}: {kind}", weight) for kind, weight in kinds if weight]

    def enforce_limits(self, statistics: LevelCounts) -> None:
        self.multinomial.enforce_limits(statistics)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect_array(self.weights, (len(self.powers), 2))
        expect(
            min(self.pseudo_counts) > 0 and 1 <= min(self.powers) <= max(self.powers) < 4,
            "settings",
        )
        self.multinomial.check(statistics, n_classes)


@dataclass(frozen=True)
class Words(WeightedScore[LinearInWords]):
    """Words are ranked, shown and drawn as under the textbook model."""

    term: WordTerm
    statistics: LevelCounts
    classes: Classes

    @cached_property
    def multinomial(self) -> WordShares:
        return self.term.multinomial.estimate(self.statistics, self.classes)

    def information(self, priors: Floats) -> Floats:
        return np.array([self.term.information])

    def word_information(self, priors: Floats) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        return self.multinomial.word_information(priors)

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        return self.multinomial.sample(labels, random)

    def sections(self, labels: Array) -> Sequence[Section]:
        return self.multinomial.sections(labels)


def _are_pairs(terms: Sequence[str]) -> Flags:
    return np.array([" " in term for term in terms], bool)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    for column in sample.texts:
        yield _candidates(sample, column)


def _candidates(sample: PlanningSample, column: Name) -> Candidates:
    term = WordTerm(
        (column,), row_weight=sample.row_weight, tokeniser=_TOKENISER, weights=np.ones((2, 2))
    )
    terms, found = term.tokeniser.count(sample.table.shared_texts(column))
    counts = CellReader(range(len(terms))).totals(found, sample.labels).sums
    scores = _held_out_scores(term, found, counts, _are_pairs(terms), sample.held_out)

    def weighted(weights: Floats) -> WordTerm:
        nats = gain_alone(candidates, sample.held_out.labels, sample.row_weight)
        return replace(term, weights=weights.reshape(-1, 2), information=nats)

    candidates = Candidates(scores, weighted, [True] * len(scores))
    return candidates


def _held_out_scores(
    term: WordTerm, found: SparseRows, counts: Floats, pairs: Flags, held_out: HeldOutRows
) -> Floats:
    """(variants times 2, classes, rows). A term that only the held-out row has is unknown."""
    totals, overall = counts.sum(axis=0), counts.sum(axis=1)
    table, sizes = rates(counts, totals), np.diff(found.starts)[held_out.rows]
    scores = np.zeros((len(term.powers), 2, len(totals), len(sizes)))
    step = _BATCH_CELLS * len(sizes) // (len(totals) * int(sizes.sum()) + 1)
    for part in spans(len(sizes), step):
        count = part.stop - part.start
        rows = np.arange(count).repeat(sizes[part])
        shifts = found.starts[held_out.rows[part]] - (np.cumsum(sizes[part]) - sizes[part])
        terms = found.columns[np.arange(len(rows)) + shifts[rows]]
        known = overall[terms] > held_out.weights[part][rows] * (1 + 1e-9)
        rows, terms = rows[known], terms[known]
        labels, held = held_out.labels.codes[part][rows], held_out.weights[part][rows]
        entries, rest = table[terms], totals[labels] - held * (sizes[part][rows] - 1)
        entries[np.arange(len(rows)), labels] = rate_without(counts[terms, labels], rest, held)
        scale = 1 / np.sqrt(np.maximum(np.bincount(rows, minlength=count), 1))
        places = rows + count * pairs[terms]
        for variant, evidence in zip(scores, term.evidence(entries, totals), strict=True):
            for k, column in enumerate(evidence.T):
                variant[:, k, part] = np.bincount(places, column, 2 * count).reshape(2, -1) * scale
    return scores.reshape(2 * len(term.powers), len(totals), len(sizes))
