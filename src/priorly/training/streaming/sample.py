"""A bounded random sample of all the rows, from which a model's structure is chosen."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.data.tables import Examples, Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.model.fitting import Recipe
from priorly.training.streaming.batch import TrainingBatch

# A class keeps at least this fraction of a full sample, or else all its rows.
_RARE_CLASS_FRACTION = 0.01


@dataclass(frozen=True)
class StreamSample:
    """Each row draws a uniform key, and those under `cutoff` are the sample, in the input's order.

    The sample is stratified: a rare class keeps its rows of lowest key, wherever the cutoff is.
    That changes the class frequencies but not the rows of a class, so likelihood ratios learned
    from it hold for the whole input. The priors come from counting every row.

    A few witnesses also stay, because one row can change a column's kind: the first 0, the first 1
    and the first other number of each.
    """

    batches: tuple[TrainingBatch, ...]
    keys: tuple[Floats, ...]
    cutoff: float
    size: int
    # The position in the sample of the row that shows each fact.
    witnesses: dict[Hashable, int]

    @classmethod
    def of(
        cls,
        batch: TrainingBatch,
        keys: Floats,
        recipe: Recipe,
        cutoff: float = 1,
        fraction: float = 1,
    ) -> "StreamSample":
        """`cutoff` spares rows that a merge would drop; at most `fraction` of `size` is kept."""
        table = batch.examples.table
        rows_that_fit = recipe.planning_bytes * len(batch) // max(1, batch.bytes)
        size = max(1, min(recipe.planning_rows, rows_that_fit))
        whole = cls((batch,), (keys,), cutoff, size, _witnesses(table))
        return whole.shrunk(min(size, int(size * fraction) + 1))

    def __len__(self) -> int:
        return sum(map(len, self.keys))

    def merge(self, later: "StreamSample") -> "StreamSample":
        moved = {fact: row + len(self) for fact, row in later.witnesses.items()}
        merged = StreamSample(
            self.batches + later.batches,
            self.keys + later.keys,
            min(self.cutoff, later.cutoff),
            min(self.size, later.size),
            moved | self.witnesses,
        )
        # Shrinking copies every row, so it waits until it frees many.
        return merged.shrunk(merged.size) if len(merged) > 1.5 * merged.size else merged

    def shrunk(self, size: int) -> "StreamSample":
        """As one batch of the `size` lowest keys, the rare classes and the witnesses."""
        batch, keys = TrainingBatch.joined(self.batches), np.concatenate(self.keys)
        cutoff = self.cutoff
        if len(keys) > size:
            cutoff = min(cutoff, np.partition(keys, size)[size])
        keep = keys < cutoff
        if keep.all():
            return replace(self, batches=(batch,), keys=(keys,))
        self._keep_rare_classes(batch.labels, keys, keep)
        keep[list(self.witnesses.values())] = True
        rows = np.flatnonzero(keep)
        places = np.searchsorted(rows, list(self.witnesses.values())).tolist()
        witnesses = dict(zip(self.witnesses, places, strict=True))
        return StreamSample((batch.take(rows),), (keys[rows],), cutoff, self.size, witnesses)

    @property
    def examples(self) -> Examples:
        return self.shrunk(self.size).batches[0].examples

    def _keep_rare_classes(self, labels: Labels, keys: Floats, keep: Flags) -> None:
        n_classes = len(labels.classes)
        fewest = max(1, int(self.size * min(_RARE_CLASS_FRACTION, 0.25 / n_classes)))
        if np.bincount(labels.codes[keep], minlength=n_classes).min() >= fewest:
            return
        for rows in rows_by_code(labels.codes, n_classes):
            if len(rows) <= fewest:
                keep[rows] = True
            elif np.count_nonzero(keep[rows]) < fewest:
                keep[rows[np.argpartition(keys[rows], fewest)[:fewest]]] = True


def _witnesses(table: Table) -> dict[Hashable, int]:
    if table.container == "sparse":
        return {}
    types = zip(table.names, table.cell_types(), strict=True)
    names = tuple(name for name, cell_type in types if cell_type in ("float", "integer"))
    if not names:
        return {}
    found: dict[Hashable, int] = {}
    heads = table.rows(slice(0, 32)).numbers(names).T
    for name, head in zip(names, heads, strict=True):
        # The first rows usually show that a column is more than zeros and ones.
        values = head if len(_other_numbers(head)) else table.numbers((name,)).ravel()
        showing = np.flatnonzero(values == 0), np.flatnonzero(values == 1), _other_numbers(values)
        for fact, rows in enumerate(showing):
            if len(rows):
                found[name, fact] = int(rows[0])
    return found


def _other_numbers(values: Floats) -> Integers:
    return np.flatnonzero((values != 0) & (values != 1) & ~np.isnan(values))
