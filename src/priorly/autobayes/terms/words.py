"""A text column: which words and pairs of words it has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.kernels.linear import COUNT
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.naive import rates
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.autobayes.weights import gain_alone
from priorly.data.schema import Name
from priorly.data.tables import Labels, SparseRows, Table
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Classes
from priorly.model.families.text import TextFamily, WordShares
from priorly.model.features.cells import CellReader
from priorly.model.features.words import WordCounter
from priorly.model.forms.linear import LinearInWords, LinearMap
from priorly.model.statistics.base import centred
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import remainders

_TOKENISER = Tokeniser(ngrams=2, presence=True, punctuation=True, mask_digits=True)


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
    scores = _held_out_scores(term, found, _are_pairs(terms), sample)

    def weighted(weights: Floats) -> WordTerm:
        nats = gain_alone(candidates, sample.held_out.labels, sample.row_weight)
        return replace(term, weights=weights.reshape(-1, 2), information=nats)

    candidates = Candidates(scores, weighted, [True] * len(scores))
    return candidates


def _held_out_scores(
    term: WordTerm, found: SparseRows, is_pair: Flags, sample: PlanningSample
) -> Floats:
    """(variants times 2, classes, rows). A term that only the row's own fold has is unknown."""
    reader, held_out = CellReader(range(len(is_pair))), sample.held_out.rows
    counts = reader.totals(found, sample.labels).sums
    scores = np.zeros((len(term.powers), 2, sample.n_classes, len(held_out)))
    for fold in sample.splits:
        others = remainders(counts, reader.totals(_rows_of(found, fold.rows), fold.labels).sums)
        judged = _rows_of(found, held_out[fold.places])
        rows, terms, _ = judged.entries()
        used, places = np.unique(terms, return_inverse=True)
        is_known = others[used].sum(axis=1)[places] > 0
        scale = 1 / np.sqrt(np.maximum(np.bincount(rows, is_known, len(fold.places)), 1))
        totals = others.sum(axis=0)
        variants = term.evidence(rates(others[used], totals), totals)
        for variant, slopes in zip(scores, variants, strict=True):
            linear_map = LinearMap(slopes, np.zeros(sample.n_classes))
            for by_kind, wanted in zip(variant, (~is_pair[terms], is_pair[terms]), strict=True):
                cells = SparseRows(
                    judged.starts, places.astype(np.int32), scale[rows] * (is_known & wanted)
                )
                part = np.zeros((len(fold.places), sample.n_classes))
                linear_map.add(cells, COUNT, np.zeros(1), part)
                by_kind[:, fold.places] = part.T
    return scores.reshape(2 * len(term.powers), sample.n_classes, len(held_out))


def _rows_of(found: SparseRows, rows: Integers) -> SparseRows:
    sizes = np.diff(found.starts)[rows]
    starts = np.append(0, np.cumsum(sizes))
    entries = np.arange(starts[-1]) + (found.starts[rows] - starts[:-1]).repeat(sizes)
    return SparseRows(starts, found.columns[entries], found.values[entries])
