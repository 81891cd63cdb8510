"""Scores that are linear in a text's sentence vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.model.features.encoder import Encoder
from priorly.model.forms.base import Form, WordEvidence

_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class LinearInSentence(Form):
    """A text adds `vector @ slopes + intercepts`; a missing one adds nothing."""

    encoder: Encoder
    column: Name
    slopes: Floats
    intercepts: Floats

    @property
    def columns(self) -> Names:
        return (self.column,)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        rows, vectors = self.encoder.vectors(batch, self.column)
        scores[rows] += vectors @ self.slopes + self.intercepts

    def contributions(self, batch: Table) -> Floats:
        scores = np.zeros((batch.n_rows, len(self.intercepts)))
        self.add_scores(batch, scores)
        return scores[:, :, None]

    def word_contributions(self, batch: Table) -> Sequence[WordEvidence]:
        scores = self.contributions(batch)[:, :, 0]
        return [WordEvidence.of_whole_texts(self.column, "(meaning)", scores)]

    def batch_rows(self, table: Table) -> int:
        return min(_BATCH_ROWS, table.batch_rows())
