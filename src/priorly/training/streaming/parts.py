"""A batch of training rows, still in the container that it came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.schema import Name
from priorly.data.tables import Examples, Labels, as_examples, as_table
from priorly.data.tables.columns import library_of
from priorly.data.tables.labels import enforce_class_limit, union_of_classes


@dataclass(frozen=True)
class Part:
    """Rows of a Polars or pandas frame, an array or a sparse matrix. None has weight 0."""

    X: Any
    labels: Labels
    target: Name | None = None

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None) -> "Part | None":
        """As `as_examples`, but None if no row counts."""
        if not X.shape[0] or (sample_weight is not None and not np.any(sample_weight)):
            return None
        examples = as_examples(X, y, sample_weight)
        if isinstance(y, str | int):
            X = X[list(examples.table.names)]
        part = cls(X, examples.labels, examples.target)
        weights = examples.labels.weights
        return part if weights is None or weights.all() else part.take(np.flatnonzero(weights))

    @staticmethod
    def joined(parts: Sequence["Part"]) -> "Part":
        if len(parts) == 1:
            return parts[0]
        classes = reduce(union_of_classes, (part.labels.classes for part in parts))
        enforce_class_limit(len(classes))
        codes = np.concatenate([part.labels.with_classes(classes).codes for part in parts])
        weights = None
        if parts[0].labels.weights is not None:
            weights = np.concatenate([part.labels.row_weights for part in parts])
        X = _stacked([part.rows for part in parts])
        return Part(X, Labels(classes, codes, weights), parts[0].target)

    def __len__(self) -> int:
        return len(self.labels.codes)

    @cached_property
    def examples(self) -> Examples:
        return Examples(as_table(self.X), self.labels, self.target)

    @property
    def rows(self) -> Any:
        """`X` in a form that can be stacked with that of other parts."""
        return self.X

    @property
    def bytes(self) -> int:
        library = library_of(self.X)
        if library == "polars":
            # Polars leaves out the 16 bytes that point to each string.
            strings = sum(not dtype.is_numeric() for dtype in self.X.dtypes)
            return int(self.X.estimated_size()) + 16 * strings * len(self)
        if library == "pandas":
            return int(self.X.memory_usage(deep=True).sum())
        return 2 * self.X.data.nbytes if library == "scipy" else self.X.nbytes

    def take(self, rows: Integers) -> "Part":
        X = self.X.iloc[rows] if library_of(self.X) == "pandas" else self.X[rows]
        return replace(self, X=X, labels=self.labels.rows(rows))


def _stacked(tables: list[Any]) -> Any:
    library = library_of(tables[0])
    if library == "polars":
        import polars as pl

        return pl.concat(tables, how="vertical_relaxed")
    if library == "pandas":
        import pandas as pd

        return pd.concat(tables, ignore_index=True)
    if library == "scipy":
        from scipy.sparse import vstack

        return vstack(tables, format="csr")
    return np.concatenate(tables)
