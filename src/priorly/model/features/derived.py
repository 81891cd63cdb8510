"""Numbers that are worked out from a row's cells."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import Stored, expect
from priorly.data.schema import Name
from priorly.data.tables import Table


@dataclass(frozen=True)
class Derived(Stored, tag="derived-number"):
    """With the rule "length", the characters in a text."""

    rule: Literal["length"]
    columns: tuple[Name, ...]

    def __str__(self) -> str:
        return f"{self.rule} of {self.columns[0]}"

    def values(self, batch: Table) -> Floats:
        """One for each row; NaN if a cell that it needs is missing."""
        return lengths(batch.shared_texts(self.columns[0]))

    def check(self) -> None:
        expect(len(self.columns) == 1, "columns")


def lengths(texts: list[str]) -> Floats:
    """Characters in each text; an empty one is missing."""
    counts = np.fromiter(map(len, texts), float, len(texts))
    return np.where(counts > 0, counts, np.nan)
