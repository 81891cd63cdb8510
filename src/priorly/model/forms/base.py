"""The contract of a form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Name, Names
from priorly.data.tables import Table

# How many cells of each column held a level that training never saw.
Unseen: TypeAlias = Mapping[Name, int] | None


class WordEvidence(NamedTuple):
    """(words, classes) scores, where word i is in the text of row `rows[i]`. Repeats add up."""

    column: Name
    rows: Integers
    words: list[str]
    scores: Floats

    @classmethod
    def of_whole_texts(cls, column: Name, remark: str, scores: Floats) -> "WordEvidence":
        return cls(column, np.arange(len(scores)), [remark] * len(scores), scores)


class Form(ABC):
    """A function from rows to a log score for each class. It holds data, never callables."""

    # Whether many columns act together in it, so that no table of one or two of them describes it.
    is_joint: ClassVar[bool] = False

    @property
    @abstractmethod
    def columns(self) -> Names:
        """The columns that it reads."""

    @abstractmethod
    def add_scores(self, batch: Table, scores: Floats) -> Unseen:
        """Add to `scores` (rows, classes), leaving out any term that all classes share."""

    def add_shared(self, batch: Table, scores: Floats) -> None:  # noqa: B027
        """Add the term that `add_scores` leaves out."""

    @abstractmethod
    def contributions(self, batch: Table) -> Floats:
        """(rows, classes, columns), summing to the scores up to a term that classes share."""

    def write_contributions(self, batch: Table, parts: Floats) -> None:
        """Put the `contributions` into `parts`. Cheap forms save the copy, which would dominate."""
        parts[:] = self.contributions(batch)

    def written_contributions(self, batch: Table, n_classes: int) -> Floats:
        """`contributions`, for a form that has its own `write_contributions`."""
        parts = np.empty((batch.n_rows, n_classes, len(self.columns)))
        self.write_contributions(batch, parts)
        return parts

    @property
    def twins(self) -> list[Names]:
        """Groups of numeric columns that its covariance shows to be near copies of each other."""
        return []

    def word_contributions(self, batch: Table) -> Sequence[WordEvidence]:
        """The contributions of its text columns by word, if it reads more than their lengths."""
        return ()

    def word_slopes(self, column: Name, terms: Sequence[str]) -> Floats | None:
        """If it reads this text column, what each term adds to a typical text's scores."""
        return None

    @property
    def is_empty(self) -> bool:
        """Whether it adds nothing to any row, so that it need not be run."""
        return False

    def batch_rows(self, table: Table) -> int:
        return table.batch_rows()
