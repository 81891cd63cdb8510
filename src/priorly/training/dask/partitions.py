"""Passes and predictions on the partitions of Dask arrays and frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da

from priorly._runtime.arrays import Array
from priorly.training.dask.batches import row_blocks
from priorly.training.dask.tasks import Lazy, finished, shared, task
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.fitting import Rows
from priorly.training.streaming.passes import Pass, Result


@dataclass(frozen=True)
class Partitions(Rows):
    """Lazy batches, each read where it lies. Only the result of a pass comes back."""

    batches: Sequence[Lazy]

    def run(self, work: Pass[Any, Result]) -> Result:
        return self.lazily(work).compute()

    def lazily(self, work: Pass[Any, Any]) -> Lazy:
        prepared, count = shared(work), len(self.batches)
        if work.needs_first_batch:
            prepared = task(type(work).prepared, prepared, self.batches[0])
        partials = [
            task(_read, prepared, batch, piece, count) for piece, batch in enumerate(self.batches)
        ]
        return finished(prepared, partials)


@dataclass(frozen=True)
class _RowFunction:
    """A function of rows, and its result for none: a model refuses an empty table."""

    function: Callable[[Any], Array]
    empty: Array

    def apply(self, block: Any) -> Array:
        return self.function(block) if block.shape[0] else self.empty


def map_partitions(function: Callable[[Any], Array], X: Any, like: Array) -> da.Array:
    """A lazy array with one block for each partition. `like` is the result for no rows."""
    blocks, lengths = row_blocks(X)
    mapper = shared(_RowFunction(function, like))
    return stacked([task(_RowFunction.apply, mapper, block) for block in blocks], lengths, like)


def stacked(blocks: Sequence[Lazy], lengths: Sequence[float], like: Array) -> da.Array:
    arrays = [
        da.from_delayed(block, (length, *like.shape[1:]), meta=like)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(arrays)


def _read(work: Pass[Any, Any], batch: TrainingBatch | None, piece: int, n_pieces: int) -> Any:
    return work.read([batch], piece, n_pieces)
