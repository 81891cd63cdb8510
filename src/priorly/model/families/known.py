"""Likelihoods from distributions that are given, not estimated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly.data.schema import Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.table import refuse_huge
from priorly.errors import PriorlyError, notify
from priorly.model.distributions import Bernoulli, Categorical, Distribution, Gaussian
from priorly.model.distributions.frozen import Frozen
from priorly.model.families.base import Classes, Family, Likelihood
from priorly.model.families.bernoulli import BernoulliFamily
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.discriminant.likelihood import Discriminant
from priorly.model.features.design import Design
from priorly.model.forms.base import Form
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.forms.quadratic import JointGaussian
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import Totals

# A pole of a density outweighs any finite value, yet leaves the softmax defined.
_LOG_OF_A_POLE = 1e300
_CANNOT_LEARN = "A BayesClassifier's distributions are given, so it cannot learn or merge."


@dataclass(frozen=True)
class NoRows(Statistics, tag="no-rows"):
    """No row was read."""

    def merge(self, other: Self) -> Self:
        raise PriorlyError(_CANNOT_LEARN)

    def with_classes(self, positions: Integers, n_classes: int) -> Self:
        raise PriorlyError(_CANNOT_LEARN)

    def check(self, n_classes: int, n_columns: int) -> None:
        """There is nothing that could be damaged."""


@dataclass(frozen=True)
class KnownFamily(Family[NoRows], tag="known-family"):
    """One distribution for each class. Our own kinds become the fitted families' likelihoods."""

    distributions: tuple[Distribution, ...] = ()

    record = NoRows

    def summarise(self, batch: Table, labels: Labels) -> NoRows:
        raise PriorlyError(_CANNOT_LEARN)

    def estimate(self, statistics: NoRows, classes: Classes) -> Likelihood[Any]:
        given: tuple[Any, ...] = self.distributions
        kinds = set(map(type, given))
        if kinds == {Gaussian}:
            return _gaussians(self.columns, given)
        # Probabilities are the unsmoothed counts of one row of each class.
        one_row = Classes(classes.labels, np.ones(len(given)))
        if kinds == {Bernoulli}:
            ones = np.column_stack([each.p for each in given])
            return BernoulliFamily(self.columns, 0.0).estimate(Totals(ones), one_row)
        if kinds == {Categorical}:
            levels, probabilities = level_probabilities(given)
            counts = LevelCounts((levels,), probabilities)
            return CategoricalFamily(self.columns, 0.0).estimate(counts, one_row)
        return GivenDistributions(Densities(self.columns, given))

    def check(self, statistics: NoRows, n_classes: int) -> None:
        super().check(statistics, n_classes)
        sizes = [each.dimensions for each in self.distributions]
        expect(sizes == [len(self.columns)] * n_classes, "distributions")


@dataclass(frozen=True)
class Densities(Form):
    """Any distributions of numbers, known only through their own code. It cannot be exported."""

    names: Names
    distributions: tuple[Distribution, ...]

    @property
    def columns(self) -> Names:
        return self.names

    def add_scores(self, batch: Table, scores: Floats) -> None:
        logs, impossible = self._log_densities(batch)
        if impossible.any():
            notify(f"{impossible.sum():,} rows are impossible in every class. They get the priors.")
        scores += logs

    def add_shared(self, batch: Table, scores: Floats) -> None:
        scores[self._log_densities(batch)[1]] = -np.inf

    def contributions(self, batch: Table) -> Floats:
        """A density that cannot be taken apart is shared equally among its columns."""
        parts = self._log_densities(batch)[0] / len(self.columns)
        return np.repeat(parts[:, :, None], len(self.columns), axis=2)

    def _log_densities(self, batch: Table) -> tuple[Floats, Flags]:
        X = batch.numbers(self.columns)
        refuse_huge(X, self.columns)
        missing = np.isnan(X)
        if (missing.any(axis=1) != missing.all(axis=1)).any():
            raise PriorlyError(
                "A row has missing cells, which a multivariate SciPy distribution cannot "
                "integrate out. Fill them in or drop the row."
            )
        logs, present = np.zeros((len(X), len(self.distributions))), ~missing[:, 0]
        if present.any():
            logs[present] = log_densities(self.distributions, X[present])
        impossible = np.asarray(np.isneginf(logs).all(axis=1))
        logs[impossible] = 0
        return logs, impossible


class GivenDistributions(Likelihood[Densities]):
    def sample(self, labels: Integers, random: np.random.Generator) -> Floats:
        draws = np.empty((len(labels), len(self.columns)))
        by_class = rows_by_code(labels, len(self.form.distributions))
        for distribution, rows in zip(self.form.distributions, by_class, strict=True):
            draws[rows] = distribution.sample(len(rows), random).reshape(-1, len(self.columns))
        return draws

    def sections(self, labels: Array) -> Sequence[Section]:
        rows = list(zip(labels.tolist(), map(repr, self.form.distributions), strict=True))
        return [Section("Distributions", ["class", "distribution"], rows)]


def log_densities(distributions: Sequence[Distribution], points: Array) -> Floats:
    """(points, classes)."""
    logs = np.column_stack([np.ravel(each.logpdf(points)) for each in distributions])
    return np.minimum(logs, _LOG_OF_A_POLE, out=logs)


def level_probabilities(distributions: Sequence[Categorical]) -> tuple[tuple[Any, ...], Floats]:
    """All the classes' levels, and their (levels, classes) probabilities."""
    tables: list[Mapping[Any, float]] = [
        dict(zip(each.levels, each.p, strict=True)) for each in distributions
    ]
    levels = tuple(dict.fromkeys(level for table in tables for level in table))
    return levels, np.array([[table.get(level, 0.0) for table in tables] for level in levels])


def is_discrete(distribution: Distribution) -> bool:
    if isinstance(distribution, Frozen):
        return distribution.is_discrete
    return not isinstance(distribution, Gaussian)


def _gaussians(columns: Names, distributions: Sequence[Gaussian]) -> Likelihood[Any]:
    means = np.array([np.atleast_1d(each.mean) for each in distributions])
    covariances = np.array([np.atleast_2d(each.covariance) for each in distributions])
    shared = (covariances == covariances[0]).all()
    centre = means.mean(axis=0)
    gaussian = FullGaussian(centre, means - centre, covariances[:1] if shared else covariances)
    design, kept = Design(columns, (), ()), np.arange(len(columns))
    return Discriminant(
        JointGaussian(design, kept, gaussian), centre, shrinkage=0.0, is_textbook=False
    )
