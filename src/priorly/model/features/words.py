"""A text column as counts of known terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly.data.schema import Name
from priorly.data.tables import SparseRows, Table
from priorly.data.tables.text import Tokeniser, Vocabulary


@dataclass(frozen=True)
class WordCounter:
    """If `normalised`, each of a text's n known terms counts 1 / sqrt(n)."""

    column: Name
    tokeniser: Tokeniser
    terms: tuple[str, ...]
    normalised: bool = False

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms)

    def counts(self, batch: Table) -> SparseRows:
        found = self.tokeniser.count_known(batch.shared_texts(self.column), self.vocabulary)
        if not self.normalised:
            return found
        sizes = np.diff(found.starts)
        return found._replace(values=(1 / np.sqrt(np.maximum(sizes, 1))).repeat(sizes))
