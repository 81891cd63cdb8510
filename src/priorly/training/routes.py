"""Applying a function to rows wherever they are: in memory, in a Polars lazy query, or on Dask."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np

from priorly._runtime.arrays import Array, Floats, TableLike
from priorly.data.tables import Labels
from priorly.data.tables.labels import concatenate_labels
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.fitting import Rows, Stream
from priorly.training.streaming.passes import MappingPass

Route = Literal["memory", "lazy", "dask"]


def route_of(X: TableLike) -> Route:
    if hasattr(type(X), "__dask_graph__"):
        return "dask"
    return "lazy" if type(X).__name__ == "LazyFrame" else "memory"


def lazy_rows(X: TableLike, y: Any, sample_weight: Any = None) -> Rows:
    """The labelled rows of a Polars lazy query, or of a Dask array or frame."""
    if route_of(X) == "dask":
        from priorly.training.dask.batches import lazy_batches
        from priorly.training.dask.partitions import Partitions

        return Partitions(lazy_batches(X, y, sample_weight))
    from priorly.training.streaming.lazy import query_batches

    return Stream(lambda: query_batches(X, y, sample_weight))


def in_memory(X: TableLike) -> Any:
    """`X` itself, or the result of running it if it is lazy."""
    route = route_of(X)
    if route == "dask":
        return X.compute()
    return X.collect() if route == "lazy" else X


def labelled_in_memory(X: TableLike, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """Training input in memory, with each label and weight still beside its row."""
    if route_of(X) == "memory" or (isinstance(y, str | Integral) and sample_weight is None):
        return in_memory(X), in_memory(y), in_memory(sample_weight)
    batch = TrainingBatch.joined(
        lazy_rows(X, y, sample_weight).run(MappingPass(lambda batch: batch))
    )
    return batch.X, batch.labels.classes[batch.labels.codes], batch.labels.weights


def map_rows(function: Callable[[Any], Array], X: TableLike, *, like: Array) -> Any:
    """A function's result for each row; on Dask it is lazy. `like` is its result for no rows."""
    route = route_of(X)
    if route == "dask":
        from priorly.training.dask.partitions import map_partitions

        return map_partitions(function, X, like)
    if route == "lazy":
        from priorly.training.streaming.lazy import map_lazy

        return map_lazy(function, X)
    return function(X)


def map_labelled(
    function: Callable[[Any], Array], X: TableLike, y: Any, sample_weight: Any
) -> tuple[Array, Array, Floats | None]:
    """A function's results on lazy rows, with their labels and weights, from one pass."""
    pairs = lazy_rows(X, y, sample_weight).run(MappingPass(partial(_result_and_labels, function)))
    labels = concatenate_labels([labels for _, labels in pairs])
    results = np.concatenate([result for result, _ in pairs])
    return results, labels.classes[labels.codes], labels.weights


def _result_and_labels(
    function: Callable[[Any], Array], batch: TrainingBatch
) -> tuple[Array, Labels]:
    return function(batch.X), batch.labels
