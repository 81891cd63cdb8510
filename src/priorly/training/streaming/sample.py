"""A bounded random sample of all the rows, from which a model's structure is chosen."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.tables import Table
from priorly.data.tables.targets import refuse_measurements
from priorly.model.fitting import Plan, Recipe
from priorly.training.streaming.parts import Part

SAMPLE_ROWS = 100_000
SAMPLE_BYTES = 32_000_000


@dataclass(frozen=True)
class RowSample:
    """Each row draws a key, and those under `cut` are the sample. Samples merge in order.

    A few witnesses stay whatever their key, because one row can change the structure: the first
    of each class, and the first 0, 1 and other number of each column.
    """

    part: Part
    keys: Floats
    cut: float
    size: int
    witnesses: dict[Hashable, int]

    @classmethod
    def of(
        cls, part: Part, random: np.random.Generator, cut: float = 1, share: float = 1
    ) -> "RowSample":
        """`cut` spares rows that a merge would drop; `share` of the full size is kept at most."""
        size = max(1, min(SAMPLE_ROWS, SAMPLE_BYTES * len(part) // max(1, part.bytes)))
        whole = cls(part, random.random(len(part)), cut, size, _witnesses(part))
        return whole.shrunk(int(size * share) + 1 if share < 1 else size)

    def merge(self, other: "RowSample") -> "RowSample":
        later = {fact: row + len(self.part) for fact, row in other.witnesses.items()}
        merged = RowSample(
            Part.joined([self.part, other.part]),
            np.concatenate([self.keys, other.keys]),
            min(self.cut, other.cut),
            min(self.size, other.size),
            later | self.witnesses,
        )
        return merged.shrunk(merged.size) if len(merged.keys) > 1.5 * merged.size else merged

    def shrunk(self, size: int) -> "RowSample":
        cut = self.cut
        if len(self.keys) > size:
            cut = min(cut, np.partition(self.keys, size)[size])
        keep = self.keys < cut
        keep[list(self.witnesses.values())] = True
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        places = np.searchsorted(rows, list(self.witnesses.values())).tolist()
        witnesses = dict(zip(self.witnesses, places, strict=True))
        return RowSample(self.part.take(rows), self.keys[rows], cut, self.size, witnesses)

    def plan(self, recipe: Recipe) -> Plan:
        examples = self.shrunk(self.size).part.examples
        refuse_measurements(examples.labels)
        return recipe.plan(examples)


def _witnesses(part: Part) -> dict[Hashable, int]:
    codes, labels = part.labels.codes, part.labels.classes.tolist()
    firsts = np.full(len(labels), -1)
    for head in codes[:1000], codes:  # the first rows usually show every class
        if firsts.min() < 0:
            firsts[head[::-1]] = np.arange(len(head))[::-1]
    found: dict[Hashable, int] = {
        label: row for label, row in zip(labels, firsts.tolist(), strict=True) if row >= 0
    }
    table = part.examples.table
    return found if table.container == "sparse" else found | _bit_witnesses(table)


def _bit_witnesses(table: Table) -> dict[Hashable, int]:
    found: dict[Hashable, int] = {}
    types = zip(table.names, table.cell_types(), strict=True)
    names = tuple(name for name, cell_type in types if cell_type in ("float", "integer"))
    if not names:
        return found
    for name, head in zip(names, table.rows(slice(0, 32)).numbers(names).T, strict=True):
        values = head if len(_others(head)) else table.numbers((name,)).ravel()
        places = np.flatnonzero(values == 0), np.flatnonzero(values == 1), _others(values)
        found |= {(name, fact): int(rows[0]) for fact, rows in enumerate(places) if len(rows)}
    return found


def _others(values: Floats) -> Integers:
    return np.flatnonzero((values != 0) & (values != 1) & ~np.isnan(values))
