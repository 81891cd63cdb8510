"""Independent Poisson counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly.model.families.base import Classes, Likelihood, by_class_section
from priorly.model.families.counts import TotalsFamily, log_proportions
from priorly.model.forms.linear import Linear
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class PoissonFamily(TotalsFamily, tag="poisson-family"):
    """rate = (sum + alpha) / present. A class with no value takes the overall rate."""

    def estimate(self, statistics: Totals, classes: Classes) -> "Rates":
        present = np.broadcast_to(statistics.present(classes.weights), statistics.sums.shape)
        seen = present > 0
        sums = np.where(seen, statistics.sums, statistics.sums.sum(axis=1, keepdims=True))
        overall = present.sum(axis=1, keepdims=True)
        present = np.where(seen, present, np.where(overall > 0, overall, 1))
        log_rates, never = log_proportions(sums, self.alphas, present)
        zeros = None if never is None else Linear(self.reader, never)
        rates = (sums + self.alphas) / present
        form = Linear(self.reader, log_rates, -rates, has_factorials=True)
        return Rates(form, rates, zeros=zeros)


@dataclass(frozen=True)
class Rates(Likelihood[Linear]):
    """log P(count | class) = count * log(rate) - rate - log(count!)."""

    rates: Floats

    def sample(self, labels: Integers, random: np.random.Generator) -> Integers:
        return random.poisson(self.rates.T[labels])

    def sections(self, labels: Array) -> Sequence[Section]:
        title = "Poisson columns: mean count"
        return [by_class_section(title, "column", self.columns, self.rates, labels)]
