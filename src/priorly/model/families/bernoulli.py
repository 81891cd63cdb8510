"""Independent bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly.model.families.base import Classes, Likelihood, by_class_section
from priorly.model.families.counts import TotalsFamily, information_terms, log_proportions
from priorly.model.features.cells import CellReader, bit_reader
from priorly.model.forms.linear import Linear
from priorly.model.statistics.subtraction import fits_within
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class BernoulliFamily(TotalsFamily, tag="bernoulli-family"):
    """P(1 | class) = (ones + alpha) / (present + 2 alpha)."""

    # Cells above this are ones; None insists on 0 and 1.
    threshold: float | None = None

    @cached_property
    def reader(self) -> CellReader:
        return bit_reader(self.columns, self.threshold)

    def could_count(self, statistics: Totals, class_weights: Floats) -> bool:
        return fits_within(statistics.sums, statistics.present(class_weights))

    def estimate(self, statistics: Totals, classes: Classes) -> "Bits":
        ones, zero_counts = statistics.sums, statistics.zeros(classes.weights)
        totals = statistics.present(classes.weights) + 2 * self.alphas
        if (empty := totals == 0).any():  # no value and no smoothing: even probabilities
            ones, zero_counts, totals = ones + empty, zero_counts + empty, totals + 2 * empty
        log_one, never_one = log_proportions(ones, self.alphas, totals)
        log_zero, always_one = log_proportions(zero_counts, self.alphas, totals)
        zeros = None
        if never_one is not None or always_one is not None:
            never_one, always_one = (
                np.zeros(ones.shape) if flags is None else flags
                for flags in (never_one, always_one)
            )
            zeros = Linear(self.reader, never_one - always_one, always_one)
        slopes = np.subtract(log_one, log_zero, out=log_one)
        return Bits(Linear(self.reader, slopes, log_zero), zeros=zeros)


class Bits(Likelihood[Linear]):
    @cached_property
    def log_probabilities(self) -> Floats:
        """log P(1 | class), as (columns, classes)."""
        assert self.form.bases is not None
        logs = self.form.slopes + self.form.bases
        if self.zeros is not None:
            logs[self.zeros.slopes > 0] = -np.inf
        return logs

    def information(self, priors: Floats) -> Floats:
        probabilities = np.minimum(np.exp(self.log_probabilities), 1)
        return (
            information_terms(probabilities, priors) + information_terms(1 - probabilities, priors)
        ).sum(axis=1)

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        probabilities = np.exp(self.log_probabilities.T)
        ones = random.random((len(labels), len(self.columns))) < probabilities[labels]
        # Values that read back as the bits drawn: 0 and 1, unless the threshold lies elsewhere.
        return ones + np.floor(self.form.reader.pivot)

    def sections(self, labels: Array) -> Sequence[Section]:
        title = "Bernoulli columns: probability of 1"
        return [
            by_class_section(title, "column", self.columns, np.exp(self.log_probabilities), labels)
        ]
