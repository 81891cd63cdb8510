"""Counts that share one total, as the words of a text do; and their complement score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly.model.families.base import Classes, Likelihood, by_class_section, draw_by_class
from priorly.model.families.counts import (
    TotalsFamily,
    information_terms,
    log_proportions,
    sparse_draws,
)
from priorly.model.features.cells import CellReader
from priorly.model.forms.linear import Linear
from priorly.model.statistics.base import ratio
from priorly.model.statistics.totals import Totals, remainders


@dataclass(frozen=True)
class MultinomialFamily(TotalsFamily, tag="multinomial-family"):
    """P(column | class) = (count + alpha) / (class total + sum of alphas)."""

    @cached_property
    def reader(self) -> CellReader:
        return CellReader(self.columns, model="MultinomialNB")

    def estimate(self, statistics: Totals, classes: Classes) -> "Multinomial":
        multinomials = Multinomials.of(statistics.sums, self.alphas, classes)
        zeros = None if multinomials.never is None else Linear(self.reader, multinomials.never)
        return Multinomial(Linear(self.reader, multinomials.logs), multinomials, zeros=zeros)


@dataclass(frozen=True)
class ComplementFamily(TotalsFamily, tag="complement-family"):
    """Rennie and others' (2003) score: how badly a row fits all the other classes together."""

    normalise: bool = False

    @cached_property
    def reader(self) -> CellReader:
        return CellReader(self.columns, model="ComplementNB")

    def estimate(self, statistics: Totals, classes: Classes) -> "ComplementWeights":
        sums = statistics.sums
        others = remainders(sums @ np.ones((sums.shape[1], 1)), sums)
        logs, never = smoothed_logs(others, column_sums(others), self.alphas)
        if not self.normalise:
            zeros = None if never is None else Linear(self.reader, -never)
            return ComplementWeights(Linear(self.reader, np.negative(logs, out=logs)), zeros=zeros)
        # Infinite weights share the whole of their class's unit total.
        sizes = -logs if never is None else np.where(never.any(axis=0), never, -logs)
        return ComplementWeights(Linear(self.reader, ratio(sizes, sizes.sum(axis=0))))


@dataclass(frozen=True)
class Multinomials:
    """A multinomial for each class. `logs` and `never` are as `log_proportions` gives them."""

    logs: Floats
    never: Floats | None
    # Each class's mean total for a row.
    lengths: Floats

    @classmethod
    def of(cls, counts: Floats, alphas: Floats, classes: Classes) -> "Multinomials":
        totals = column_sums(counts)
        return cls(*smoothed_logs(counts, totals, alphas), ratio(totals, classes.weights))

    @cached_property
    def log_probabilities(self) -> Floats:
        return self.logs if self.never is None else np.where(self.never > 0, -np.inf, self.logs)

    def evidence(self, priors: Floats) -> Floats:
        """(columns, classes) terms of the information in a row of average length."""
        return information_terms(np.exp(self.log_probabilities), priors) * (self.lengths @ priors)


@dataclass(frozen=True)
class Multinomial(Likelihood[Linear]):
    multinomials: Multinomials

    @property
    def log_probabilities(self) -> Floats:
        return self.multinomials.log_probabilities

    def information(self, priors: Floats) -> Floats:
        return self.multinomials.evidence(priors).sum(axis=1)

    def sample(self, labels: Integers, random: np.random.Generator) -> Any:
        """Row totals are Poisson about the class mean, so the cells are independent Poissons."""
        probabilities, lengths = np.exp(self.log_probabilities), self.multinomials.lengths
        if lengths.max() > len(probabilities):
            return random.poisson((probabilities * lengths).T[labels])
        rows = np.repeat(np.arange(len(labels)), random.poisson(lengths[labels]))
        columns = draw_by_class(probabilities, labels[rows], random)
        return sparse_draws(rows, columns, (len(labels), len(probabilities)))

    def sections(self, labels: Array) -> Sequence[Section]:
        title = "Multinomial columns: proportion of the class's counts"
        probabilities = np.exp(self.log_probabilities)
        return [by_class_section(title, "column", self.columns, probabilities, labels)]


class ComplementWeights(Likelihood[Linear]):
    is_density = False

    def information(self, priors: Floats) -> Floats:
        """From the probabilities in the other classes, which is all that this score knows."""
        weights = np.exp(-self.form.slopes)
        return information_terms(weights / weights.sum(axis=0), priors).sum(axis=1)

    def sections(self, labels: Array) -> Sequence[Section]:
        weights = self.form.slopes
        return [by_class_section("Complement weights", "column", self.columns, weights, labels)]


def column_sums(table: Floats) -> Floats:
    return np.einsum("ij->j", table)  # far faster than sum(axis=0) on a tall, narrow table


def smoothed_logs(counts: Floats, totals: Floats, alphas: Floats) -> tuple[Floats, Floats | None]:
    """`log_proportions` within each class; one with no count and no smoothing is uniform."""
    totals = totals + np.broadcast_to(alphas, (len(counts), 1)).sum()
    if not totals.all():
        counts, totals = counts + (totals == 0), np.where(totals == 0, max(len(counts), 1), totals)
    return log_proportions(counts, alphas, totals)
