"""What a text means: linear discriminant analysis of its vector from a pretrained encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.stored import expect
from priorly.autobayes.held_out import whole_model
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.data.mail.columns import MAIL_COLUMNS, PROSE_COLUMNS
from priorly.data.schema import Schema
from priorly.data.tables import Labels, Table
from priorly.errors import PriorlyError
from priorly.model.families.base import Classes
from priorly.model.features.encoder import Encoder
from priorly.model.forms.sentences import LinearInSentence
from priorly.model.statistics.base import ratio
from priorly.model.statistics.cross_products import CrossProducts

# Of a vector of length 1. It keeps the covariance invertible when all the texts are alike.
_LEAST_TOTAL_VARIANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class SentenceTerm(Term[CrossProducts], tag="sentence-term"):
    """score_k(x) = (x - (m_k + m) / 2)' C⁻¹ (m_k - m), for class means m_k and overall mean m.

    C is the pooled covariance, shrunk towards a sphere that counts for `sphere_rows` rows for
    each dimension.
    """

    encoder: Encoder
    weight: float = 1.0
    sphere_rows: float = 1.5
    # The vectors are far from Gaussian, so the plain scores are several times too sure.
    temperature: float = 4.0

    record = CrossProducts

    def summarise(self, batch: Table, labels: Labels) -> CrossProducts:
        rows, vectors = self.encoder.vectors(batch, self.columns[0])
        return CrossProducts.of_rows(vectors.astype(float), labels.rows(rows), pooled=True)

    def estimate(
        self, statistics: CrossProducts, classes: Classes
    ) -> WeightedScore[LinearInSentence]:
        moments, width = statistics.moments, self.encoder.width
        overall = (moments.overall.origin + moments.overall.offset)[0]
        # A class without texts is given the overall mean, and so scores 0.
        apart = moments.filled.origin + moments.filled.offset - overall
        variance = max(moments.total_variance.sum(), _LEAST_TOTAL_VARIANCE) / width
        rows = moments.weight[:, 0] / self.row_weight
        pseudo_rows = self.sphere_rows * width
        scatter = statistics.products[0] / self.row_weight
        degrees_of_freedom = np.maximum(rows - 1, 0).sum()
        covariance = scatter + pseudo_rows * variance * np.eye(width)
        precision = np.linalg.inv(covariance / (degrees_of_freedom + pseudo_rows))
        slopes = precision @ apart.T
        intercepts = -np.einsum("kj,jk->k", overall + apart / 2, slopes)
        # The error in a mean of n rows adds tr(C⁻¹ S) / n to its squared distance from any text,
        # for a pooled covariance S. Left in, that would count against the rare classes.
        noise = ratio(np.sum(precision * scatter), degrees_of_freedom)
        intercepts += (rows > 0) * noise / (2 * np.maximum(rows, 1))
        scale = self.weight / self.temperature
        form = LinearInSentence(self.encoder, self.columns[0], scale * slopes, scale * intercepts)
        return WeightedScore(form)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        return [(f"{self.columns[0]}: its meaning, by {self.encoder.name}", self.weight)]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.encoder.width * (self.encoder.width + 4 * n_classes)

    def check(self, statistics: CrossProducts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        self.encoder.check()
        expect(len(self.columns) == 1 and min(self.sphere_rows, self.temperature) > 0, "settings")
        expect(statistics.pooled, "settings and statistics")
        statistics.check(n_classes, self.encoder.width)


def named_encoder(name: str, schema: Schema) -> Encoder:
    if "text" not in schema.kinds:
        raise PriorlyError(
            "An encoder was given, but no column is text. Give one the kind 'text', or leave "
            "the encoder out."
        )
    return Encoder.named(name)


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    encoder, columns = sample.encoder, sample.texts
    if encoder is None:
        return
    if set(MAIL_COLUMNS) <= set(columns):  # headers and addresses are no sentences
        columns = tuple(c for c in columns if c in PROSE_COLUMNS or c not in MAIL_COLUMNS)
    for column in columns:
        encoder.vectors(sample.table, column)  # in one go, with one progress bar, for all folds
        term = SentenceTerm((column,), row_weight=sample.row_weight, encoder=encoder)
        yield whole_model(term, sample)
