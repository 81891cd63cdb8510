"""Independent bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly.model.families.base import Classes, by_class_section
from priorly.model.families.counts import LinearLikelihood, TotalsFamily, log_shares, share_evidence
from priorly.model.families.linear import CellReader, bit_reader
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class BernoulliFamily(TotalsFamily):
    """P(1 | class) = (ones + alpha) / (present + 2 alpha)."""

    # Cells above this are ones; None insists on 0 and 1.
    threshold: float | None = None

    @cached_property
    def reader(self) -> CellReader:
        return bit_reader(self.columns, self.threshold)

    def estimate(self, statistics: Totals, classes: Classes) -> "Bits":
        ones, noughts = statistics.sums, statistics.noughts(classes.weights)
        totals = statistics.present(classes.weights) + 2 * self.alphas
        if (empty := totals == 0).any():  # no value and no smoothing: even probabilities
            ones, noughts, totals = ones + empty, noughts + empty, totals + 2 * empty
        log_one, never_one = log_shares(ones, self.alphas, totals)
        log_nought, always_one = log_shares(noughts, self.alphas, totals)
        zeros = None
        if never_one is not None or always_one is not None:
            never_one, always_one = (
                np.zeros(ones.shape) if flags is None else flags
                for flags in (never_one, always_one)
            )
            zeros = LinearLikelihood(self.reader, never_one - always_one, always_one)
        return Bits(self.reader, np.subtract(log_one, log_nought, out=log_one), log_nought, zeros)


class Bits(LinearLikelihood):
    bases: Floats

    @cached_property
    def log_probabilities(self) -> Floats:
        """log P(1 | class), as (columns, classes)."""
        logs = self.slopes + self.bases
        if isinstance(self.zeros, LinearLikelihood):
            logs[self.zeros.slopes > 0] = -np.inf
        return logs

    def information(self, priors: Floats) -> Floats:
        probabilities = np.minimum(np.exp(self.log_probabilities), 1)
        return (
            share_evidence(probabilities, priors) + share_evidence(1 - probabilities, priors)
        ).sum(axis=1)

    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        probabilities = np.exp(self.log_probabilities.T)
        ones = random.random((len(labels), len(self.columns))) < probabilities[labels]
        # Values that read back as the bits drawn: 0 and 1, unless the threshold lies elsewhere.
        return ones + np.floor(self.reader.pivot)

    def sections(self, labels: Array) -> Sequence[Section]:
        title = "Bernoulli columns: probability of 1"
        return [
            by_class_section(title, "column", self.columns, np.exp(self.log_probabilities), labels)
        ]
