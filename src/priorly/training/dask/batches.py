"""Dask arrays and frames as lazy training batches, each label beside its row."""

from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np

from priorly.data.tables.columns import library_of
from priorly.errors import PriorlyError
from priorly.training.dask.tasks import Lazy, shared, task
from priorly.training.streaming.batch import TrainingBatch

_LABEL, _WEIGHT = "\0label", "\0weight"
_REMEDY = "Keep the labels in the frame and name their column, as in fit(frame, 'label')."


def row_blocks(X: Any) -> tuple[list[Lazy], list[float]]:
    """Lazy blocks of whole rows, and their lengths: NaN where Dask does not know."""
    if isinstance(X, da.Array):
        X = X.rechunk({1: -1}) if X.ndim == 2 else X
        return X.to_delayed().ravel().tolist(), list(X.chunks[0])
    blocks = X.to_delayed()
    return blocks, [np.nan] * len(blocks)


def lazy_batches(X: Any, y: Any, sample_weight: Any) -> list[Lazy]:
    """`y` names a column of a frame, or holds a label for each row, in Dask or in memory."""
    if y is None:
        raise PriorlyError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(X, da.Array):
        return _array_batches(X, y, sample_weight)
    return _frame_batches(X.to_frame() if X.ndim == 1 else X, y, sample_weight)


def _array_batches(X: Any, y: Any, sample_weight: Any) -> list[Lazy]:
    if np.isscalar(y):
        raise PriorlyError("A Dask array has no column names. Give y a label for each row.")
    blocks = row_blocks(X)[0]
    labels, weights = _beside_array(X, y), _beside_array(X, sample_weight)
    return [task(TrainingBatch.of, *each) for each in zip(blocks, labels, weights, strict=True)]


def _beside_array(X: Any, cells: Any) -> list[Lazy]:
    """Labels or weights, cut like the rows of an array."""
    count = X.numblocks[0]
    if cells is None or np.isscalar(cells):
        return [cells] * count
    if _is_dask_frame(cells):
        cells = cells.to_dask_array(lengths=True)
    if not np.isnan(X.shape[0]):
        return _cut(cells, X.chunks[0])
    if isinstance(cells, da.Array) and np.isnan(cells.shape[0]) and cells.numblocks[0] == count:
        return cells.to_delayed().ravel().tolist()
    return _cut(cells, X.copy().compute_chunk_sizes().chunks[0])


def _frame_batches(X: Any, y: Any, sample_weight: Any) -> list[Lazy]:
    name = y.name if type(y).__name__ == "Series" else None
    # As columns of one frame, Dask's own series are matched by index and partitioned alike.
    if _is_dask_frame(y):
        X, y = X.assign(**{_LABEL: y.squeeze(axis=1) if y.ndim == 2 else y}), _LABEL
    if _is_dask_frame(sample_weight):
        X, sample_weight = X.assign(**{_WEIGHT: sample_weight}), None
    blocks = X.to_delayed()
    labels, weights = _beside_frame(X, blocks, y), _beside_frame(X, blocks, sample_weight)
    return [task(_frame_batch, *each, name) for each in zip(blocks, labels, weights, strict=True)]


def _beside_frame(X: Any, blocks: list[Lazy], cells: Any) -> list[Lazy]:
    """Labels or weights from outside a frame, in the order of its rows and cut like them."""
    if cells is None or np.isscalar(cells):
        return [cells] * len(blocks)
    if library_of(cells) == "pandas" and hasattr(cells, "index"):
        indexes = dask.compute(*(block.index for block in blocks))
        index = indexes[0].append(list(indexes[1:]))
        if cells.index.is_unique and index.is_unique and index.isin(cells.index).all():
            # Dask may shuffle anew on each run, so each partition looks its own labels up.
            indexed = shared(cells)
            return [task(_by_index, indexed, block) for block in blocks]
        if not (index.equals(cells.index) or _is_plain_count(cells.index)):
            raise PriorlyError(
                f"The index of the labels or weights does not identify the frame's rows. {_REMEDY}"
            )
    if _reorders_rows(X):
        raise PriorlyError(
            "Dask has sorted or shuffled the frame's rows, so labels or weights cannot be matched "
            f"with them by position. {_REMEDY}"
        )
    return _cut(cells, dask.compute(*(task(len, block) for block in blocks)))


def _by_index(cells: Any, block: Any) -> Any:
    return cells.loc[block.index]


def _is_plain_count(index: Any) -> bool:
    return np.array_equal(index, np.arange(len(index)))


def _reorders_rows(frame: Any) -> bool:
    """Whether `from_pandas` had to sort it by its index, or a later step shuffles it."""
    from dask.dataframe.dask_expr._shuffle import ShuffleBase
    from dask.dataframe.dask_expr.io import FromPandas

    for step in frame.expr.lower_completely().walk():
        if isinstance(step, ShuffleBase):
            return True
        is_sorting = isinstance(step, FromPandas) and step.sort
        if is_sorting and not step.operand("frame").index.is_monotonic_increasing:
            return True
    return False


def _is_dask_frame(cells: Any) -> bool:
    return hasattr(type(cells), "to_dask_array")


def _cut(cells: Any, lengths: tuple[int, ...]) -> list[Lazy]:
    cells = cells if isinstance(cells, da.Array) else np.asarray(cells)
    if np.isnan(cells.shape[0]):
        cells = cells.copy().compute_chunk_sizes()
    if len(cells) != sum(lengths):
        raise PriorlyError(
            f"X has {sum(lengths):,} rows, but there are {len(cells):,} labels or weights."
        )
    chunks = (lengths, *cells.shape[1:])
    cut = cells.rechunk(chunks) if isinstance(cells, da.Array) else da.from_array(cells, chunks)
    return cut.to_delayed().ravel().tolist()


def _frame_batch(frame: Any, y: Any, weights: Any, name: Any) -> TrainingBatch | None:
    if _WEIGHT in frame:
        frame, weights = frame.drop(columns=_WEIGHT), frame[_WEIGHT].to_numpy()
    batch = TrainingBatch.of(frame, y, weights)
    if batch and batch.target in (None, _LABEL):
        return replace(batch, target=name if isinstance(name, str) else None)
    return batch
