"""A batch of training rows, still in the container that it came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.schema import Name
from priorly.data.tables import Examples, Labels, as_examples, as_table
from priorly.data.tables.columns import library_of
from priorly.data.tables.labels import concatenate_labels


@dataclass(frozen=True)
class TrainingBatch:
    """Rows of a Polars or pandas frame, an array or a sparse matrix. No row has weight 0."""

    X: Any
    labels: Labels
    target: Name | None = None

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None) -> Self | None:
        """As `as_examples`, but None if no row counts."""
        if not X.shape[0] or (sample_weight is not None and not np.any(sample_weight)):
            return None
        examples = as_examples(X, y, sample_weight)
        if isinstance(y, str | int):
            X = X[list(examples.table.names)]
        batch = cls(X, examples.labels, examples.target)
        weights = examples.labels.weights
        if weights is None or weights.all():
            return batch
        return batch.take(np.flatnonzero(weights))

    @staticmethod
    def joined(batches: Sequence["TrainingBatch"]) -> "TrainingBatch":
        if len(batches) == 1:
            return batches[0]
        labels = concatenate_labels([batch.labels for batch in batches])
        if all(map(batches[0].is_coded_like, batches)):
            return replace(batches[0], X=_stacked([batch.X for batch in batches]), labels=labels)
        X = _stacked([batch.rows for batch in batches])
        return TrainingBatch(X, labels, batches[0].target)

    def __len__(self) -> int:
        return len(self.labels.codes)

    @cached_property
    def examples(self) -> Examples:
        return Examples(as_table(self.X), self.labels, self.target)

    def is_coded_like(self, other: "TrainingBatch") -> bool:
        """Whether the two can be stacked as they are, without going through `rows`."""
        return False

    @property
    def rows(self) -> Any:
        """`X` in a form that can be stacked with that of other batches."""
        return self.X

    @cached_property
    def bytes(self) -> int:
        library = library_of(self.X)
        if library == "polars":
            # Polars leaves out the 16 bytes that point to each string.
            strings = sum(not dtype.is_numeric() for dtype in self.X.dtypes)
            return int(self.X.estimated_size()) + 16 * strings * len(self)
        if library == "pandas":
            return int(self.X.memory_usage(deep=True).sum())
        if library == "scipy":
            return 2 * self.X.data.nbytes
        return self.X.nbytes

    def take(self, rows: Integers) -> Self:
        X = self.X.iloc[rows] if library_of(self.X) == "pandas" else self.X[rows]
        return replace(self, X=X, labels=self.labels.rows(rows))


def _stacked(tables: list[Any]) -> Any:
    library = library_of(tables[0])
    if library == "polars":
        import polars as pl

        return pl.concat(tables, how="vertical_relaxed")
    if library == "pandas":
        return _stacked_pandas(tables)
    if library == "scipy":
        from scipy.sparse import vstack

        return vstack(tables, format="csr")
    return np.concatenate(tables)


def _stacked_pandas(frames: list[Any]) -> Any:
    import pandas as pd

    # pandas drops the category type where the frames list different levels.
    categories = [name for name, dtype in frames[0].dtypes.items() if dtype.name == "category"]
    stacked = pd.concat(frames, ignore_index=True)
    return stacked.astype(dict.fromkeys(categories, "category")) if categories else stacked
