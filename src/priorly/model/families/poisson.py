"""Independent Poisson counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly.data.tables import Table
from priorly.model.families.base import Classes, by_class_section
from priorly.model.families.counts import LinearLikelihood, TotalsFamily, log_shares
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class PoissonFamily(TotalsFamily):
    """rate = (sum + alpha) / present. A class with no value takes the overall rate."""

    def estimate(self, statistics: Totals, classes: Classes) -> "Rates":
        present = np.broadcast_to(statistics.present(classes.weights), statistics.sums.shape)
        seen = present > 0
        sums = np.where(seen, statistics.sums, statistics.sums.sum(axis=1, keepdims=True))
        overall = present.sum(axis=1, keepdims=True)
        present = np.where(seen, present, np.where(overall > 0, overall, 1))
        log_rates, never = log_shares(sums, self.alphas, present)
        zeros = None if never is None else LinearLikelihood(self.reader, never)
        return Rates(self.reader, log_rates, -(sums + self.alphas) / present, zeros)


class Rates(LinearLikelihood):
    bases: Floats

    def add_shared(self, batch: Table, scores: Floats) -> None:
        scores -= self._log_factorials(batch).sum(axis=1, keepdims=True)

    def contributions(self, batch: Table) -> Floats:
        return super().contributions(batch) - self._log_factorials(batch)[:, None, :]

    def sample(self, labels: Integers, random: np.random.Generator) -> Integers:
        return random.poisson(-self.bases.T[labels])

    def sections(self, labels: Array) -> Sequence[Section]:
        title = "Poisson columns: mean count"
        return [by_class_section(title, "column", self.columns, -self.bases, labels)]

    def _log_factorials(self, batch: Table) -> Floats:
        from scipy.special import gammaln

        return gammaln(np.nan_to_num(self.reader.dense(batch)) + 1)
