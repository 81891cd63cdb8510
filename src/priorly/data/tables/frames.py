"""Tables whose columns each have a type of their own."""

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats
from priorly._runtime.kernels.layout import gather_columns
from priorly._runtime.threads import parallel_each
from priorly.data.schema import CellType, Container, Name, Names, Schema
from priorly.data.tables.arrays import find_columns
from priorly.data.tables.columns import Column
from priorly.data.tables.table import Table
from priorly.errors import CellError, notify

_ROWS_WORTH_THREADS = 20_000


class FrameTable(Table):
    # Columns known to be read as text, which sets the size of a batch.
    text_names: Names = ()

    def __init__(self, columns: dict[Name, Column], n_rows: int, container: Container) -> None:
        self.columns = columns
        self.names = tuple(columns)
        self.n_rows = n_rows
        self.container = container

    def column(self, name: Name) -> Column:
        return self.columns[name]

    def cell_types(self) -> tuple[CellType, ...]:
        return tuple(self.columns[name].cell_type for name in self.names)

    def numbers(self, columns: Names) -> Floats:
        rows = np.empty((self.n_rows, len(columns)))
        if columns:
            gather_columns(self._stacked(columns), np.arange(len(columns)), rows)
        return rows

    def by_column(self, columns: Names) -> Floats:
        # A batch's range is checked just before its numbers are read, which then reuse the copy.
        return self.derived(("stacked", columns), lambda: self._stacked(columns))

    def zoned(self) -> tuple[Name, ...]:
        columns = self.columns.items()
        return tuple(name for name, own in columns if own.cell_type == "datetime" and own.has_zone)

    def aligned(self, schema: Schema) -> Table:
        found = find_columns(self, schema) or dict(zip(schema.names, self.names, strict=True))
        columns = {name: self.columns[own] for name, own in found.items()}
        for name in (name for name in schema.empty if name in schema.used):
            if name in columns and columns[name].numbers is not None:
                continue
            if name in columns:
                notify(f"Column {name!r} had no values at the first fit, so it is left out.")
            columns[name] = Column(np.full(len(self.column(self.names[0]).source), np.nan))
        for name in schema.temporal:
            if columns[name].numbers is None:
                columns[name] = _as_dates(name, columns[name], schema)
        table = self.changed(
            columns=columns, names=tuple(columns), text_names=schema.of_kind("text")
        )
        categorical = schema.of_kind("categorical")
        if self.n_rows > _ROWS_WORTH_THREADS:
            parallel_each(lambda name: columns[name].coded, categorical)
        for name in categorical:
            limits.enforce_levels(name, len(columns[name].coded[0]))
        return table

    def batch_rows(self) -> int:
        if not self.text_names or self.n_rows <= 256:
            return max(2048, min(super().batch_rows(), 2**16))
        sample = self.evenly_spaced(256)
        characters = sum(sum(map(len, sample.texts(name))) for name in self.text_names)
        return max(1, min(super().batch_rows(), 256 * 2**20 // (characters + 256)))

    def _stacked(self, columns: Names) -> Floats:
        kept = vars(self).get("_derived", {}).get(("stacked", columns))
        if kept is not None:
            return kept
        return np.array([self.pick(self._numbers(name)) for name in columns], np.float64)

    def _numbers(self, name: Name) -> Array:
        column = self.columns[name]
        if column.numbers is not None:
            return column.numbers
        levels, codes = column.coded
        if (codes < 0).all():
            return np.broadcast_to(np.nan, codes.shape)
        example = next((level for level in levels if isinstance(level, str)), levels[0])
        raise CellError(
            f"Column {name!r} should hold numbers but holds {str(example)[:60]!r}. "
            "Convert it, or give it another kind in a model that takes mixed columns.",
            name,
        )


def _as_dates(name: Name, column: Column, schema: Schema) -> Column:
    from priorly.data.tables.date_strings import parsed_dates

    way = schema.types[schema.positions[name]], schema.formats.get(str(name))
    if way not in column.as_dates:
        column.as_dates[way] = parsed_dates(name, column, schema)
    return column.as_dates[way]
