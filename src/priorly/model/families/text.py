"""A column of raw text as a multinomial over the terms seen in training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly.data.schema import Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.model.families.multinomial import Shares
from priorly.model.features.cells import CellReader
from priorly.model.features.words import WordCounter
from priorly.model.forms.linear import LinearInWords
from priorly.model.statistics.level_counts import LevelCounts


@dataclass(frozen=True)
class TextFamily(Family[LevelCounts], tag="text-family"):
    """For one column. Terms counted less than `min_count` times are left out of the estimate."""

    alpha: float = 1.0
    tokeniser: Tokeniser = field(default_factory=Tokeniser)
    min_count: float = 0.0

    record = LevelCounts

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        terms, counts = self.tokeniser.count(batch.shared_texts(self.columns[0]))
        return LevelCounts((terms,), CellReader(range(len(terms))).totals(counts, labels).sums)

    def frequent(self, statistics: LevelCounts) -> tuple[tuple[str, ...], Floats]:
        """The terms that reach `min_count`, and their counts."""
        terms: Any = statistics.levels[0]
        if not self.min_count:
            return terms, statistics.counts
        enough = statistics.counts.sum(axis=1) >= self.min_count
        return tuple(compress(terms, enough)), statistics.counts[enough]

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "WordShares":
        terms, counts = self.frequent(statistics)
        shares = Shares.of(counts, np.full((1, 1), float(self.alpha)), classes)
        counter = WordCounter(self.columns[0], self.tokeniser, terms)
        zeros = None if shares.never is None else LinearInWords(counter, shares.never)
        return WordShares(LinearInWords(counter, shares.logs), shares, zeros=zeros)

    def enforce_limits(self, statistics: LevelCounts) -> None:
        what = f"Distinct terms in column {self.columns[0]!r}"
        remedy = "Use shorter n-grams, or drop the column if it holds codes rather than words."
        limits.enforce(len(statistics.counts), limits.VOCABULARY, what, remedy)
        limits.enforce_record(statistics.counts.size)

    def batch_rows(self, table: Table) -> int:
        # Vocabularies merge by name, which costs more than counting a small batch.
        return 4 * table.batch_rows()

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(self.columns) == 1 and self.alpha >= 0, "settings")
        expect(set(map(type, statistics.levels[0])) <= {str}, "words")


@dataclass(frozen=True)
class WordShares(Likelihood[LinearInWords]):
    shares: Shares

    @property
    def terms(self) -> tuple[str, ...]:
        return self.form.counter.terms

    def word_information(self, priors: Floats) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        return {self.columns[0]: (self.terms, self.shares.evidence(priors))}

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        """Bags of single words, Poisson in number about the class's mean length."""
        single = np.array([" " not in term for term in self.terms], bool)
        probabilities = np.exp(self.shares.log_probabilities[single])
        lengths = random.poisson((self.shares.lengths * probabilities.sum(axis=0))[labels])
        words = np.array(self.terms, object)[single]
        if len(words):
            words = words[draw_by_class(probabilities, np.repeat(labels, lengths), random)]
        texts = [" ".join(text) for text in np.split(words, np.cumsum(lengths))[:-1]]
        return np.array(texts, object).reshape(-1, 1)

    def sections(self, labels: Array) -> Sequence[Section]:
        evidence = self.shares.evidence(np.full(len(labels), 1 / len(labels))).sum(axis=1)
        order = np.argsort(-evidence, kind="stable")
        terms = [self.terms[position] for position in order]
        probabilities = np.exp(self.shares.log_probabilities[order])
        title = f"Text column {self.columns[0]}: share of the class's words, most telling first"
        return [by_class_section(title, "word", terms, probabilities, labels, most=20)]
