"""A column of raw text as a multinomial over the terms seen in training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly.data.schema import Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.model.families.counts import sparse_log_proportions
from priorly.model.families.multinomial import Multinomials
from priorly.model.features.cells import CellReader
from priorly.model.features.words import WordCounter, mean_length
from priorly.model.forms.base import Form
from priorly.model.forms.words import LinearInWords
from priorly.model.statistics.base import ratio
from priorly.model.statistics.class_tables import (
    ClassTable,
    Entries,
    SparseTable,
    class_sums,
    commonest,
    is_dense,
    only_rows,
    row_sums,
    summed,
)
from priorly.model.statistics.level_counts import LevelCounts

_CHARACTERS_FOR_A_COUNT = 3


@dataclass(frozen=True)
class TextFamily(Family[LevelCounts], tag="text-family"):
    """For one column. Terms counted less than `min_count` times are left out of the estimate."""

    alpha: float = 1.0
    tokeniser: Tokeniser = field(default_factory=Tokeniser)
    min_count: float = 0.0

    record = LevelCounts

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        terms, found = self.tokeniser.count(batch.shared_texts(self.columns[0]))
        shape = len(terms), len(labels.classes)
        if is_dense(shape, len(terms)):
            return LevelCounts((terms,), CellReader(range(len(terms))).totals(found, labels).sums)
        rows, numbers, counts = found.entries()
        entries = Entries(numbers, labels.codes[rows], counts * labels.row_weights[rows])
        return LevelCounts((terms,), summed([entries], shape))

    def frequent(self, statistics: LevelCounts) -> tuple[tuple[str, ...], ClassTable]:
        """The terms that reach `min_count`, and their counts."""
        terms = statistics.words
        if not self.min_count:
            return terms, statistics.counts
        enough = row_sums(statistics.counts) >= self.min_count
        return tuple(compress(terms, enough)), only_rows(statistics.counts, np.flatnonzero(enough))

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "WordProbabilities":
        terms, counts = self.frequent(statistics)
        counter = WordCounter(self.columns[0], self.tokeniser, terms)
        if isinstance(counts, SparseTable):
            return self._estimate_sparse(counter, counts, classes)
        multinomials = Multinomials.of(counts, np.full((1, 1), float(self.alpha)), classes)
        zeros = None if multinomials.never is None else LinearInWords(counter, multinomials.never)
        return WordProbabilities(
            LinearInWords(counter, multinomials.logs), terms, multinomials, zeros=zeros
        )

    def _estimate_sparse(
        self, counter: WordCounter, counts: SparseTable, classes: Classes
    ) -> "WordProbabilities":
        alphas, totals = np.full((1, 1), float(self.alpha)), class_sums(counts)
        smoothed = totals + self.alpha * len(counts)
        smoothed = np.where(smoothed > 0, smoothed, len(counts))[None]
        logs, never = sparse_log_proportions(
            counts, alphas, smoothed, np.zeros(counts.size, np.int64)
        )
        form = LinearInWords(counter, logs[1], logs[0][0])
        zeros = None if never is None else LinearInWords(counter, never[1], never[0][0])
        shown = commonest(counts)
        lengths = ratio(totals, classes.weights)
        multinomials = Multinomials(
            form.slopes_of(shown), zeros.slopes_of(shown) if zeros else None, lengths
        )
        return WordProbabilities(
            form, tuple(counter.terms[j] for j in shown), multinomials, zeros=zeros
        )

    def enforce_limits(self, statistics: LevelCounts) -> None:
        what = f"Distinct terms in column {self.columns[0]!r}"
        remedy = "Use shorter n-grams, or drop the column if it holds codes rather than words."
        limits.enforce(len(statistics.counts), limits.VOCABULARY, what, remedy)
        limits.enforce_record(statistics.counts.size)

    def record_cells(self, table: Table, n_classes: int) -> int:
        rows = min(table.n_rows, self.batch_rows(table))
        return int(rows * mean_length(table, self.columns[0]) / _CHARACTERS_FOR_A_COUNT)

    def batch_rows(self, table: Table) -> int:
        # Vocabularies merge by name, which costs more than counting a small batch.
        return 4 * table.batch_rows()

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(self.columns) == 1 and self.alpha >= 0, "settings")
        expect(set(map(type, statistics.levels[0])) <= {str}, "words")


@dataclass(frozen=True)
class WordProbabilities(Likelihood[LinearInWords]):
    """The `multinomials` are those of the `commonest` terms."""

    terms: tuple[str, ...]
    multinomials: Multinomials

    def word_information(
        self, priors: Floats, forms: Sequence[Form]
    ) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        return {self.columns[0]: (self.terms, self.multinomials.evidence(priors))}

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        """Bags of single words, Poisson in number about the class's mean length."""
        single = np.array([" " not in term for term in self.terms], bool)
        probabilities = np.exp(self.multinomials.log_probabilities[single])
        lengths = random.poisson((self.multinomials.lengths * probabilities.sum(axis=0))[labels])
        words = np.array(self.terms, object)[single]
        if len(words):
            words = words[draw_by_class(probabilities, np.repeat(labels, lengths), random)]
        texts = [" ".join(text) for text in np.split(words, np.cumsum(lengths))[:-1]]
        return np.array(texts, object).reshape(-1, 1)

    def sections(self, labels: Array) -> Sequence[Section]:
        evidence = self.multinomials.evidence(np.full(len(labels), 1 / len(labels))).sum(axis=1)
        order = np.argsort(-evidence, kind="stable")
        terms = [self.terms[position] for position in order]
        probabilities = np.exp(self.multinomials.log_probabilities[order])
        title = (
            f"Text column {self.columns[0]}: proportion of the class's words, most telling first"
        )
        return [by_class_section(title, "word", terms, probabilities, labels, most=20)]
