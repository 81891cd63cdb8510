"""A mixed table as one matrix of numbers, on scales learned from the training rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from priorly._runtime.arrays import Flags, Floats
from priorly.data.schema import Name, Names, Schema
from priorly.data.tables import Examples, SparseRows, Table
from priorly.data.tables.table import refuse_huge
from priorly.data.tables.text import Tokeniser, Vocabulary
from priorly.model.features.design import Design, sorted_levels, without_baseline
from priorly.model.statistics.dummy_products import seen_levels

# With more dummies than this the matrix is kept sparse.
MOST_DENSE_DUMMIES = 300
_TOKENISER = Tokeniser(skip_invisible=True)

Matrix: TypeAlias = Floats | sparse.csr_array


@dataclass(frozen=True)
class Numbers:
    """Standardised numbers. A missing cell is the mean, and is flagged where training had some."""

    columns: Names
    # Measuring from a training value first keeps the digits of large numbers such as times.
    origin: Floats
    mean: Floats
    scale: Floats
    has_missing: Flags

    @classmethod
    def learn(cls, columns: Names, examples: Examples, standardise: bool) -> "Numbers":
        X, weights = _checked_numbers(examples.table, columns), examples.labels.row_weights
        present = ~np.isnan(X)
        origin = np.nan_to_num(np.fmin.reduce(X, axis=0))
        totals = np.maximum(weights @ present, np.finfo(float).tiny)
        mean = weights @ np.nan_to_num(X - origin) / totals
        deviation = np.sqrt(weights @ np.nan_to_num(X - origin - mean) ** 2 / totals)
        # A constant column says nothing, whatever it holds later.
        scale = np.where(deviation > 0, deviation if standardise else 1, np.inf)
        return cls(columns, origin, mean, scale, _partly(~present))

    @property
    def names(self) -> list[str]:
        return [*map(str, self.columns), *_flag_names(self.columns, self.has_missing)]

    def encode(self, table: Table) -> Floats:
        X = _checked_numbers(table, self.columns) - self.origin
        X -= self.mean
        X /= self.scale
        is_missing = np.isnan(X)
        X[is_missing] = 0
        return np.hstack([X, is_missing[:, self.has_missing]]) if self.has_missing.any() else X


@dataclass(frozen=True)
class SparseNumbers:
    """Sparse numbers over their root mean square where not zero. Centring would fill them in."""

    columns: Names
    factors: Floats

    @classmethod
    def learn(cls, columns: Names, examples: Examples, standardise: bool) -> "SparseNumbers":
        X, weights = _sparse_numbers(examples.table, columns), examples.labels.row_weights
        squares, counts = weights @ X.power(2), weights @ (X != 0)
        factors = np.sqrt(counts / np.where(squares > 0, squares, np.inf))
        return cls(columns, factors if standardise else np.ones(len(columns)))

    @property
    def names(self) -> list[str]:
        return list(map(str, self.columns))

    def encode(self, table: Table) -> Matrix:
        return _sparse_numbers(table, self.columns) @ sparse.diags_array(self.factors)


@dataclass(frozen=True)
class Dummies:
    """A 0/1 column for each level, and for missing cells where training had some.

    A level that training did not have is 0 in all of them.
    """

    design: Design
    has_missing: Flags

    @classmethod
    def learn(cls, columns: Names, examples: Examples, baselines: bool) -> "Dummies":
        """With `baselines`, each column's first level goes without a dummy."""
        coded = examples.table.coded(columns)
        levels = sorted_levels(seen_levels(coded, examples.labels))
        levels = levels if baselines else tuple(map(without_baseline, levels))
        return cls(Design((), columns, levels), _partly(coded.codes < 0))

    @property
    def names(self) -> list[str]:
        flags = _flag_names(self.design.categorical, self.has_missing)
        return [*map(str, self.design.names), *flags]

    def encode(self, table: Table) -> Matrix:
        n_dummies, n_flags = len(self.design.names), int(self.has_missing.sum())
        flag_places = np.where(self.has_missing, n_dummies + np.cumsum(self.has_missing) - 1, -1)
        is_missing = table.coded(self.design.categorical).codes < 0
        places = np.where(is_missing, flag_places, self.design.dummy_places(table))
        starts = np.append(0, np.cumsum((places >= 0).sum(axis=1)))
        ones = SparseRows(starts, places[places >= 0], np.ones(starts[-1]))
        matrix = _as_csr(ones, n_dummies + n_flags)
        return matrix.toarray() if matrix.shape[1] <= MOST_DENSE_DUMMIES else matrix


@dataclass(frozen=True)
class TfIdf:
    """Tf-idf with logarithmic counts, each text scaled to length 1."""

    column: Name
    words: tuple[str, ...]
    idf: Floats

    @classmethod
    def learn(cls, column: Name, examples: Examples) -> "TfIdf":
        words, counts = _TOKENISER.count(examples.table.texts(column))
        weights = examples.labels.row_weights
        texts_with = weights @ _as_csr(counts, len(words)).sign()
        return cls(column, words, 1 + np.log((1 + weights.sum()) / (1 + texts_with)))

    @property
    def names(self) -> list[str]:
        return [f"{self.column}: {word}" for word in self.words]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    def encode(self, table: Table) -> Matrix:
        counts = _TOKENISER.count_known(table.texts(self.column), self._vocabulary)
        matrix = _as_csr(counts, len(self.words))
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalize(matrix) if matrix.nnz else matrix


@dataclass(frozen=True)
class Encoding:
    """Numbers, then dummies, then words."""

    schema: Schema
    parts: tuple[Numbers | SparseNumbers | Dummies | TfIdf, ...]

    @classmethod
    def learn(
        cls,
        schema: Schema,
        examples: Examples,
        *,
        standardise: bool = True,
        baselines: bool = False,
    ) -> "Encoding":
        examples, parts = examples.aligned(schema), list[Any]()
        if numbers := schema.of_kind("gaussian", "bernoulli", "poisson", "kernel", "binned"):
            part = SparseNumbers if schema.container == "sparse" else Numbers
            parts.append(part.learn(numbers, examples, standardise))
        if levels := schema.of_kind("categorical"):
            parts.append(Dummies.learn(levels, examples, baselines))
        parts += [TfIdf.learn(name, examples) for name in schema.of_kind("text")]
        return cls(schema, tuple(parts))

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    def encode(self, table: Table) -> Matrix:
        """A dense or a CSR matrix of at least one column."""
        table = table.aligned(self.schema)
        blocks = [block for part in self.parts if (block := part.encode(table)).shape[1]]
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")
        return np.hstack(blocks) if blocks else np.zeros((table.n_rows, 1))


def _flag_names(columns: Names, has_missing: Flags) -> list[str]:
    return [f"{name} is missing" for name in compress(columns, has_missing)]


def _partly(flags: Flags) -> Flags:
    return np.asarray(flags.any(axis=0) & ~flags.all(axis=0))


def _checked_numbers(table: Table, columns: Names) -> Floats:
    X = table.numbers(columns).astype(np.float64, copy=False)
    refuse_huge(X, columns)
    return X


def _sparse_numbers(table: Table, columns: Names) -> sparse.csr_array:
    cells = table.counts(columns, summed=True)
    refuse_huge(cells, columns)
    matrix = (
        _as_csr(cells, len(columns)) if isinstance(cells, SparseRows) else sparse.csr_array(cells)
    )
    matrix.data = np.nan_to_num(matrix.data.astype(np.float64))
    return matrix


def _as_csr(cells: SparseRows, width: int) -> sparse.csr_array:
    # scikit-learn's solvers take 32-bit positions only.
    rows, columns, values = cells.entries()
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values, places), shape=(len(cells.starts) - 1, width))
