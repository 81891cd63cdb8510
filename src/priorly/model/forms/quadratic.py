"""Gaussian log densities, which are quadratic in the numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import narrow
from priorly._runtime.kernels.contributions import write_diagonal
from priorly._runtime.kernels.gaussian import score_diagonal
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.data.tables.table import refuse_overflow
from priorly.model.features.design import Design
from priorly.model.forms.base import Form, Unseen
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.forms.sharing import named_twins

# The rows of a joint Gaussian are read twice, so a batch should stay in the last cache.
BATCH_CELLS = 2**20


@dataclass(frozen=True)
class DiagonalGaussian(Form):
    """Independent Gaussians with means `origin + offset`. Arrays are (classes, columns).

    A missing cell scores 0, and so does a column of variance 0, which is constant.
    """

    names: Names
    origin: Floats
    offset: Floats
    variance: Floats

    @property
    def columns(self) -> Names:
        return self.names

    @cached_property
    def coefficients(self) -> tuple[Floats, Floats, Floats]:
        """`scale`, `shift` and `log_norm`, for log_norm - ((x - origin) * scale - shift)²."""
        varies = self.variance > 0
        variance = np.where(varies, self.variance, 1)
        scale = varies / np.sqrt(2 * variance)
        return scale, self.offset * scale, -0.5 * varies * np.log(2 * np.pi * variance)

    @cached_property
    def _total_log_norm(self) -> Floats:
        return self.coefficients[2].sum(axis=-1)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        X = batch.numbers(self.names)
        parameters = self.origin, *self.coefficients, self._total_log_norm
        if not score_diagonal(X, *parameters, scores, narrow(X)):
            with np.errstate(all="ignore"):
                distances = np.abs(X - self.origin[0]) * self.coefficients[0].max(axis=0)
            refuse_overflow(X, self.names, np.fmax.reduce(distances, axis=0))

    def contributions(self, batch: Table) -> Floats:
        return self.log_densities(batch.numbers(self.names))

    def write_contributions(self, batch: Table, parts: Floats) -> None:
        write_diagonal(batch.numbers(self.names), self.origin, *self.coefficients, parts)

    def log_densities(self, X: Floats) -> Floats:
        parts = np.empty((len(X), *self.variance.shape))
        write_diagonal(X, self.origin, *self.coefficients, parts)
        return parts


@dataclass(frozen=True)
class JointGaussian(Form):
    """`gaussian` over the `kept` columns of a design matrix; the others are constant."""

    design: Design
    kept: Integers
    gaussian: FullGaussian

    is_joint = True

    @property
    def columns(self) -> Names:
        design = self.design
        return (*design.numeric, *design.categorical) if design.categorical else design.numeric

    @cached_property
    def kept_names(self) -> tuple[Name, ...]:
        return tuple(self.design.names[j] for j in self.kept)

    def matrix(self, batch: Table) -> Floats:
        X = self.design.matrix(batch)
        return X if len(self.kept) == X.shape[1] else X.take(self.kept, axis=1)

    def add_scores(self, batch: Table, scores: Floats) -> Unseen:
        X = self.matrix(batch)
        if not self.gaussian.add_scores(X, scores):
            self.refuse(X)
        return self.design.unseen(batch) if self.design.categorical else None

    def add_shared(self, batch: Table, scores: Floats) -> None:
        if self.gaussian.is_linear:
            X = self.matrix(batch)
            whole, part = np.zeros((2, *scores.shape))
            self.gaussian.add_scores(X, whole, shared=True)
            self.gaussian.add_scores(X, part)
            scores += whole[:, :1] - part[:, :1]

    def contributions(self, batch: Table) -> Floats:
        return self.written_contributions(batch, len(self.gaussian.means))

    def write_contributions(self, batch: Table, parts: Floats) -> None:
        X = self.matrix(batch)
        if len(self.kept) == len(self.columns) and not self.design.categorical:
            self.gaussian.write_contributions(X, parts)
        else:
            terms = np.empty((len(X), *self.gaussian.means.shape))
            self.gaussian.write_contributions(X, terms)
            parts[:] = self.by_column(terms)

    @cached_property
    def twins(self) -> list[Names]:
        sources = self.design.sources[self.kept]
        return named_twins(self.gaussian.twins, sources, self.design.numeric)

    def by_column(self, terms: Floats) -> Floats:
        """Add up the last axis, from the kept design columns to the table's columns."""
        if len(self.kept) == len(self.columns) and not self.design.categorical:
            return terms
        return terms @ (self.design.sources[self.kept, None] == np.arange(len(self.columns)))

    def batch_rows(self, table: Table) -> int:
        width = max(1, len(self.design.sources))
        return max(256, min(table.batch_rows(), BATCH_CELLS // width))

    def refuse(self, X: Floats) -> NoReturn:
        refuse_overflow(X, self.kept_names, np.abs(X).max(axis=0))
