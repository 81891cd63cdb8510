"""A batch of typed rows."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from priorly._runtime.arrays import Integers
from priorly.data.schema import Name
from priorly.data.tables.columns import Column, PolarsColumn
from priorly.data.tables.frames import FrameTable


@dataclass(frozen=True)
class Batch:
    # Levels are held as Enums: the reader had to look each cell up, and a model need not again.
    cells: pl.DataFrame
    # The columns of `Wanted.keep`, as written.
    kept: pl.DataFrame

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, rows: slice | Integers) -> "Batch":
        return Batch(self.cells[rows], self.kept[rows] if self.kept.width else self.kept)

    @property
    def frame(self) -> pl.DataFrame:
        """With strings for Enums, and with times in UTC but not marked so."""
        return _cast(with_strings(self.cells), pl.Datetime, pl.Datetime("us"))

    @property
    def table(self) -> FrameTable:
        return table_of(self.cells)


def with_strings(cells: pl.DataFrame) -> pl.DataFrame:
    return _cast(cells, pl.Enum, pl.String())


def _cast(cells: pl.DataFrame, old: type[pl.DataType], new: pl.DataType) -> pl.DataFrame:
    """By position, because Polars would take a name such as * for a pattern."""
    cells = cells.clone()
    for place, dtype in enumerate(cells.dtypes):
        if isinstance(dtype, old):
            cells.replace_column(place, cells.to_series(place).cast(new))
    return cells


def table_of(cells: pl.DataFrame) -> FrameTable:
    """The table that the same rows would make with strings in place of Enums."""
    columns: dict[Name, Column] = {
        column.name: (_CodedStrings if isinstance(column.dtype, pl.Enum) else PolarsColumn)(column)
        for column in cells
    }
    return FrameTable(columns, cells.height, "polars")


class _CodedStrings(PolarsColumn):
    """An Enum whose levels were found in the rows, not declared in advance."""

    declared = False

    def factorised(self) -> tuple[list[Any], Integers]:
        return PolarsColumn(self.source).factorised()
