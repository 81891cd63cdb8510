"""A table with some of its columns taken from another, to ask what a model would say then."""

from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import CellType, Name, Names, Schema
from priorly.data.tables.columns import Column
from priorly.data.tables.levels import Coded
from priorly.data.tables.table import Selection, Table


class Overlay(Table):
    """The rows of `under`, with the columns `replaced` from as many rows of `over`.

    Both tables are aligned to one schema already.
    """

    def __init__(self, under: Table, over: Table, replaced: Names) -> None:
        self.under, self.over, self.replaced = under, over, frozenset(replaced)
        self.names, self.n_rows, self.container = under.names, under.n_rows, under.container

    def column(self, name: Name) -> Column:
        return self._source(name).column(name)

    def numbers(self, columns: Names) -> Floats:
        block = self.under.numbers(columns).astype(float)
        for position, name in enumerate(columns):
            if name in self.replaced:
                block[:, position] = self.over.numbers((name,))[:, 0]
        return block

    def coded(self, columns: Names) -> Coded:
        found = [self._source(name).coded((name,)) for name in columns]
        codes = np.empty((self.n_rows, len(found)), np.int32)
        for position, own in enumerate(found):
            codes[:, position] = own.codes[:, 0]
        return Coded(codes, tuple(own.levels[0] for own in found), (False,) * len(found))

    def texts(self, name: Name) -> list[str]:
        return self._source(name).texts(name)

    def aligned(self, schema: Schema) -> Table:
        return self

    def cell_types(self) -> tuple[CellType, ...]:
        return self.under.cell_types()

    def rows(self, selection: Selection) -> Self:
        under, over = self.under.rows(selection), self.over.rows(selection)
        return self.changed(under=under, over=over, n_rows=under.n_rows)

    def _source(self, name: Name) -> Table:
        return self.over if name in self.replaced else self.under
