"""A text column as readings of known terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Name
from priorly.data.tables import SparseRows, Table
from priorly.data.tables.text import BATCH_CHARACTERS, Terms, Tokeniser, Vocabulary

# What a term that occurs c times reads as:
#   "count"      c
#   "presence"   1 / sqrt(the number of distinct known terms in the text)
#   "sublinear"  (1 + log c) / sqrt(the number of terms in the text, known or not, with repeats)
Reading: TypeAlias = Literal["count", "presence", "sublinear"]

_ROWS_TO_JUDGE_LENGTH = 64


@dataclass(frozen=True)
class WordCounter:
    column: Name
    tokeniser: Tokeniser
    terms: tuple[str, ...]
    reading: Reading = "count"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms)

    def occurrences(self, batch: Table) -> Terms:
        """Every term of the texts. Counters of one column share what work they can."""
        tokeniser, key = self.tokeniser, (self.column, self.tokeniser.token_settings)
        tokens = batch.derived(key, lambda: tokeniser.tokens(batch.shared_texts(self.column)))
        key_of_terms = (*key, tokeniser.ngrams, tokeniser.fragment_size, tokeniser.stems)
        return batch.derived(key_of_terms, lambda: tokeniser.terms(tokens))

    def counts(self, batch: Table) -> SparseRows:
        terms = self.occurrences(batch)
        found = self.tokeniser.tally(terms.starts, self.vocabulary.find(terms.keys))
        if self.reading == "sublinear":
            return found._replace(values=sublinear(found, np.diff(terms.starts)))
        if self.reading == "presence":
            sizes = np.diff(found.starts)
            return found._replace(values=(1 / np.sqrt(np.maximum(sizes, 1))).repeat(sizes))
        return found

    def batch_rows(self, table: Table) -> int:
        if table.n_rows <= _ROWS_TO_JUDGE_LENGTH:
            return _ROWS_TO_JUDGE_LENGTH
        return 1 + int(BATCH_CHARACTERS / (mean_length(table, self.column) + 4))


def mean_length(table: Table, column: Name) -> float:
    """In characters, judged from a few rows."""
    texts = table.evenly_spaced(_ROWS_TO_JUDGE_LENGTH).texts(column)
    return sum(map(len, texts)) / max(1, len(texts))


def sublinear(counts: SparseRows, n_terms: Integers) -> Floats:
    """The sublinear readings of counts, in texts of so many terms."""
    readings = np.log(counts.values)
    readings += 1
    readings *= (1 / np.sqrt(np.maximum(n_terms, 1))).repeat(np.diff(counts.starts))
    return readings
