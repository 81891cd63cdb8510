"""Fitting and predicting on the partitions of Dask arrays and frames."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
from dask import delayed

from priorly._runtime.arrays import Array
from priorly.model.classifier import Classifier
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.training.dask.batches import lazy_batches, row_blocks
from priorly.training.dask.tree import Runner, Work, count_pieces, fit_pieces, task
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.passes import guess_plan


def fit_dask(recipe: Recipe, X: Any, y: Any, sample_weight: Any = None) -> Classifier:
    """`y` names a column of a frame, or holds a label for each row, in Dask or in memory."""
    return fit_lazy_batches(recipe, lazy_batches(X, y, sample_weight))


def fit_lazy_batches(recipe: Recipe, batches: list[Any]) -> Classifier:
    guess = None
    if not recipe.is_tuned:
        guess = task(guess_plan, delayed(recipe, traverse=False), batches[0])
    return fit_pieces(recipe, guess, _runner(batches))


def count_dask(plan: Plan, X: Any, y: Any, sample_weight: Any = None) -> Summary:
    return count_pieces(plan, _runner(lazy_batches(X, y, sample_weight)))


def map_dask(function: Callable[[Any], Array], X: Any, like: Array) -> Any:
    """A lazy array with one block for each partition. `like` is the result for no rows."""
    blocks, lengths = row_blocks(X)
    shared = _shared(function)
    return stacked([task(_apply, shared, block, like) for block in blocks], lengths, like)


def map_dask_batches(
    function: Callable[[TrainingBatch], Any], X: Any, y: Any, sample_weight: Any
) -> list[Any]:
    """The function's result for each partition that has rows, computed now."""
    shared = _shared(function)
    tasks = [task(_apply_to_batch, shared, batch) for batch in lazy_batches(X, y, sample_weight)]
    return [result for result in dask.compute(*tasks) if result is not None]


def stacked(blocks: list[Any], lengths: Sequence[float], like: Array) -> Any:
    arrays = [
        da.from_delayed(block, (length, *like.shape[1:]), meta=like)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(arrays)


def _runner(batches: list[Any]) -> Runner:
    def run(work: Work, plan: Any, finish: Callable[[list[Any]], Any]) -> Any:
        shared = _shared(work)
        results = [
            task(_work_on, shared, plan, batch, number, len(batches))
            for number, batch in enumerate(batches)
        ]
        return finish(results).compute()

    return run


def _shared(function: Callable[..., Any]) -> Any:
    """The function, and any model that it holds, as one value of the graph."""
    return task(_identity, function)


def _identity(value: Any) -> Any:
    return value


def _work_on(work: Work, plan: Any, batch: TrainingBatch | None, number: int, count: int) -> Any:
    return work(plan, [batch], number, count)


def _apply(function: Callable[[Any], Array], block: Any, like: Array) -> Array:
    return function(block) if block.shape[0] else like


def _apply_to_batch(function: Callable[[TrainingBatch], Any], batch: TrainingBatch | None) -> Any:
    return function(batch) if batch else None
