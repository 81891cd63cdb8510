"""Dask arrays and frames as lazy batches of rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed, is_dask_collection

from priorly._runtime.arrays import Array
from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier
from priorly.model.fitting import Plan, Recipe, Summary
from priorly.model.model import Model
from priorly.training.dask.tree import Runner, Work, count_pieces, fit_pieces, task
from priorly.training.streaming.parts import Part
from priorly.training.streaming.passes import guess_plan

_LABEL, _WEIGHT = "\0label", "\0weight"


def fit_dask(recipe: Recipe, X: Any, y: Any, sample_weight: Any = None) -> Classifier:
    """`y` names a column of a frame, or holds a label for each row, in Dask or in memory."""
    return fit_lazy_parts(recipe, lazy_parts(X, y, sample_weight))


def fit_lazy_parts(recipe: Recipe, parts: list[Any]) -> Classifier:
    guess = None if recipe.is_tuned else task(guess_plan, delayed(recipe, traverse=False), parts[0])
    return fit_pieces(recipe, guess, _runner(parts))


def count_dask(plan: Plan, X: Any, y: Any, sample_weight: Any = None) -> Summary:
    return count_pieces(plan, _runner(lazy_parts(X, y, sample_weight)))


def predict_dask(model: Model, X: Any, method: str = "predict") -> Any:
    """What a method of the model gives, as a lazy array with one block for each partition."""
    blocks, lengths = row_blocks(X)
    shared = delayed(model, traverse=False)
    like = model.classes[:0] if method == "predict" else np.empty((0, len(model.classes)))
    return stacked([task(_predict, shared, method, block, like) for block in blocks], lengths, like)


def stacked(blocks: list[Any], lengths: Sequence[float], like: Array) -> Any:
    pieces = zip(blocks, lengths, strict=True)
    return da.concatenate([da.from_delayed(b, (n, *like.shape[1:]), meta=like) for b, n in pieces])


def row_blocks(X: Any) -> tuple[list[Any], list[float]]:
    """Lazy blocks of whole rows, and their lengths: NaN where Dask does not know."""
    if isinstance(X, da.Array):
        X = X.rechunk({1: -1}) if X.ndim == 2 else X
        return X.to_delayed().ravel().tolist(), list(X.chunks[0])
    blocks = X.to_delayed()
    return blocks, [np.nan] * len(blocks)


def lazy_parts(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    if y is None:
        raise PriorlyError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(X, da.Array):
        if np.isscalar(y):
            raise PriorlyError("A Dask array has no column names. Give y a label for each row.")
        blocks = row_blocks(X)[0]
        beside = (_beside(X, cells, len(blocks)) for cells in (y, sample_weight))
        return [task(Part.of, *pieces) for pieces in zip(blocks, *beside, strict=True)]
    # As columns of one frame, the labels cannot end up partitioned differently from their rows.
    X = X.to_frame() if X.ndim == 1 else X
    target = y if isinstance(y, str | Integral) else _LABEL
    extras = {_LABEL: y if target == _LABEL else None, _WEIGHT: sample_weight}
    X = X.assign(**{name: _as_column(X, c) for name, c in extras.items() if c is not None})
    name = y.name if is_dask_collection(y) and hasattr(y, "index") else None
    return [task(_frame_part, block, target, name) for block in X.to_delayed()]


def _runner(parts: list[Any]) -> Runner:
    def run(work: Work, plan: Any, finish: Callable[[list[Any]], Any]) -> Any:
        results = [task(work, plan, [part], n, len(parts)) for n, part in enumerate(parts)]
        return finish(results).compute()

    return run


def _beside(X: Any, cells: Any, count: int) -> list[Any]:
    """Labels or weights, cut like the rows of an array."""
    if cells is None or np.isscalar(cells):
        return [cells] * count
    if hasattr(cells, "to_dask_array"):
        cells = cells.to_dask_array(lengths=True)
    cells = cells if isinstance(cells, da.Array) else np.asarray(cells)
    if np.isnan(X.shape[0]) and np.isnan(cells.shape[0]) and cells.numblocks[0] == count:
        return cells.to_delayed().ravel().tolist()
    lengths = X.chunks[0] if X.shape[0] >= 0 else X.copy().compute_chunk_sizes().chunks[0]
    return _cut(cells, lengths).to_delayed().ravel().tolist()


def _as_column(X: Any, cells: Any) -> Any:
    if np.isscalar(cells) or hasattr(cells, "to_dask_array"):
        return cells
    cells = cells if isinstance(cells, da.Array) else np.asarray(cells)
    return _cut(cells, tuple(X.map_partitions(len).compute()))


def _cut(cells: Any, lengths: tuple[int, ...]) -> Any:
    if np.isnan(cells.shape[0]):
        cells = cells.copy().compute_chunk_sizes()
    if len(cells) != sum(lengths):
        raise PriorlyError(
            f"X has {sum(lengths):,} rows, but there are {len(cells):,} labels or weights."
        )
    chunks = (lengths, *cells.shape[1:])
    return cells.rechunk(chunks) if isinstance(cells, da.Array) else da.from_array(cells, chunks)


def _frame_part(frame: Any, target: Any, name: Any) -> Part | None:
    weights = frame[_WEIGHT].to_numpy() if _WEIGHT in frame else None
    part = Part.of(frame.drop(columns=_WEIGHT, errors="ignore"), target, weights)
    if part and target == _LABEL:
        return replace(part, target=name if isinstance(name, str) else None)
    return part


def _predict(model: Model, method: str, block: Any, like: Array) -> Array:
    return getattr(model, method)(block) if block.shape[0] else like
