"""A table as the ranks of its cells, which do not depend on units, names or order."""

from typing import Any, Literal, NamedTuple

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.threads import parallel_map
from priorly.data.schema import Name, Schema
from priorly.data.tables import Labels, Table
from priorly.data.tables.levels import sorted_places
from priorly.data.tables.table import refuse_huge
from priorly.model.features.derived import lengths
from priorly.model.statistics.base import sums_by

_CELLS_WORTH_THREADS = 100_000


class RankedColumn(NamedTuple):
    """Each row's position among the distinct `values`, or -1 if its cell is missing."""

    name: Name
    kind: Literal["number", "text", "category"]
    # Sorted numbers, the lengths of the sorted texts, or levels.
    values: Any
    ranks: Integers

    def rows(self, chosen: Integers) -> "RankedColumn":
        return self._replace(ranks=self.ranks[chosen])

    def weights_by_rank(self, weights: Floats) -> Floats:
        """The weight of the missing cells, then of each value."""
        return sums_by(self.ranks + 1, weights, len(self.values) + 1)


def rank_columns(table: Table, schema: Schema) -> list[RankedColumn]:
    """The numbers, the texts and the categories of a table that is aligned with the schema."""
    texts, categories = schema.of_kind("text"), schema.of_kind("categorical")
    names = schema.of_kind(*set(schema.kinds) - {"text", "categorical", "ignore"})
    numbers = table.numbers(names) if names else np.empty((0, 0))
    refuse_huge(numbers, names)
    threads = None if numbers.size > _CELLS_WORTH_THREADS else 1
    ranked = parallel_map(
        lambda j: rank_numbers(names[j], numbers[:, j]), range(len(names)), threads
    )
    return [
        *ranked,
        *(_rank_texts(name, table.texts(name)) for name in texts),
        *(_rank_levels(name, table) for name in categories),
    ]


def rank_numbers(name: Name, cells: Floats) -> RankedColumn:
    values, ranks = np.unique(cells.astype(np.float64), return_inverse=True)
    return RankedColumn(
        name, "number", values[~np.isnan(values)], np.where(np.isnan(cells), -1, ranks)
    )


def _rank_texts(name: Name, texts: list[str]) -> RankedColumn:
    rank_of = {text: rank for rank, text in enumerate(sorted({"", *texts}), -1)}
    ranks = np.fromiter(map(rank_of.__getitem__, texts), np.int64, len(texts))
    return RankedColumn(name, "text", lengths(list(rank_of)[1:]), ranks)


def _rank_levels(name: Name, table: Table) -> RankedColumn:
    coded = table.coded((name,))
    return RankedColumn(name, "category", coded.levels[0], coded.codes[:, 0])


def in_canonical_order(columns: list[RankedColumn], labels: Labels) -> list[RankedColumn]:
    """Columns within each kind, and the levels of each, in an order set by their content."""
    columns = [_commonest_first(c, labels) if c.kind == "category" else c for c in columns]
    kinds = ("number", "text", "category")
    return sorted(columns, key=lambda c: (kinds.index(c.kind), _signature(c, labels)))


def _commonest_first(column: RankedColumn, labels: Labels) -> RankedColumn:
    """Without unused levels. Ties go by the levels' classes, and only then by name."""
    weights = column.weights_by_rank(labels.row_weights)[1:]
    classes = column.weights_by_rank(labels.codes * (labels.codes + 1.0))[1:]
    used = np.flatnonzero(weights)
    used = used[sorted_places([column.values[place] for place in used.tolist()])]
    used = used[np.lexsort((classes[used], -(weights[used] / weights.sum()).astype(np.float32)))]
    ranks = np.full(len(weights) + 1, -1)
    ranks[used] = np.arange(len(used))
    return RankedColumn(
        column.name, column.kind, [column.values[p] for p in used.tolist()], ranks[column.ranks]
    )


def _scrambled(keys: Array) -> Array:
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    return (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(1)


def _signature(column: RankedColumn, labels: Labels) -> int:
    keys = (column.ranks + 1) * len(labels.classes) + labels.codes
    return int(_scrambled(keys.astype(np.uint64)).sum())


def shuffled(columns: list[Integers], labels: Labels, random: np.random.Generator) -> Integers:
    """An order of distinct rows that depends on their ranks and the seed alone."""
    keys = labels.codes.astype(np.uint64) + random.integers(2**62, dtype=np.uint64)
    for ranks in columns:
        keys = _scrambled(keys) + (ranks + 1).astype(np.uint64)
    return np.argsort(_scrambled(keys))
