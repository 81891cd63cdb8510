"""Tables of one numeric type: NumPy arrays and SciPy sparse matrices."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.layout import gather_columns
from priorly.data.schema import UNNAMED, CellType, Container, Name, Names, Schema, match_columns
from priorly.data.tables.columns import Column
from priorly.data.tables.levels import Coded, as_small_codes
from priorly.data.tables.table import SparseRows, Table
from priorly.errors import PriorlyError, listing


class _Matrix(Table):
    # Where each name's column lies in `values`; None while names are positions.
    places: Mapping[Name, int] | None = None

    def __init__(self, values: Any, container: Container, names: Names | None = None) -> None:
        self.values = values
        self.container = container
        self.n_rows, self.width = values.shape
        self.names = range(self.width) if names is None else names
        if names is not None:
            self.places = {name: place for place, name in enumerate(names)}
        self.columns: dict[int, Column] = {}

    def aligned(self, schema: Schema) -> Table:
        if (found := find_columns(self, schema)) is not None:
            places = {name: self.place(own) for name, own in found.items()}
            if len(places) == len(schema.used):
                return self.changed(names=schema.used, places=places)
            # The absent columns were empty in training, and one of missing values serves for all.
            values = np.column_stack([self.values, np.full(len(self.values), np.nan)])
            places = dict.fromkeys(schema.used, self.width) | places
            return self.changed(
                values=values, width=self.width + 1, names=schema.used, places=places
            )
        if self.places is None and schema.names == self.names:
            return self
        places = {new: self.place(old) for new, old in zip(schema.names, self.names, strict=True)}
        return self.changed(names=schema.names, places=places)

    def place(self, name: Name) -> int:
        return int(name) if self.places is None else self.places[name]

    def positions(self, columns: Names) -> Integers | None:
        """Where the columns lie, or None if they are all the columns, in order."""
        if self.places is None and columns == self.names:
            return None
        positions = list(map(self.place, columns))
        in_order = len(positions) == self.width and positions == list(range(self.width))
        return None if in_order else np.array(positions, np.int64)

    def cell_types(self) -> tuple[CellType, ...]:
        return (Column(np.empty(0, self.values.dtype)).cell_type,) * len(self.names)

    def coded(self, columns: Names) -> Coded:
        block = self.block(columns)
        undeclared = (False,) * len(columns)
        if small := as_small_codes(block):
            levels = (False, True) if block.dtype == bool else small[0]
            return Coded(small[1], (levels,) * len(columns), undeclared)
        coded = [Column(np.ascontiguousarray(column)).coded for column in block.T]
        codes = np.stack([codes for _, codes in coded], axis=1)
        return Coded(codes, tuple(levels for levels, _ in coded), undeclared)

    def block(self, columns: Names) -> Array:
        """The selected rows of some columns, dense, in their own type."""
        raise NotImplementedError

    def numbers(self, columns: Names) -> Floats:
        return np.ascontiguousarray(self.block(columns), float_type(self.values.dtype))


class ArrayTable(_Matrix):
    def column(self, name: Name) -> Column:
        return Column(self.values[:, self.place(name)])

    def block(self, columns: Names) -> Array:
        block, positions = self.pick(self.values), self.positions(columns)
        return block if positions is None else block.take(positions, axis=1)

    def numbers(self, columns: Names) -> Floats:
        if self.values.flags.c_contiguous or not isinstance(self.selection, slice):
            return super().numbers(columns)
        positions = self.positions(columns)
        rows: Floats = np.empty((self.n_rows, len(columns)), float_type(self.values.dtype))
        every = np.arange(self.width) if positions is None else positions
        gather_columns(self.pick(self.values).T, every, rows)
        return rows

    @property
    def is_read_in_place(self) -> bool:
        return (
            self.values.flags.c_contiguous
            and self.values.dtype.kind == "f"
            and self.places is None
            and self.selection is None
        )

    def batch_rows(self) -> int:
        return super().batch_rows() * (2 if self.is_read_in_place else 1)


class SparseTable(_Matrix):
    """Holds a CSR matrix. Families that need dense numbers get them batch by batch."""

    def __init__(self, values: Any) -> None:
        super().__init__(values, "sparse")
        self.summed = _Summed(values)

    def column(self, name: Name) -> Column:
        return Column(self.values[:, [self.place(name)]].toarray().ravel())

    def block(self, columns: Names) -> Array:
        return self._part(self.values, self.positions(columns)).toarray()

    def counts(self, columns: Names, *, summed: bool = False) -> SparseRows:
        matrix = self.summed.matrix if summed else self.values
        positions = self.positions(columns)
        starts = matrix.indptr
        if positions is not None or isinstance(self.selection, np.ndarray):
            matrix = self._part(matrix, positions)
            starts = matrix.indptr
        elif isinstance(self.selection, slice):
            starts = starts[self.selection.start : self.selection.stop + 1]
        return SparseRows(starts, matrix.indices, matrix.data)

    def sparse_batch_rows(self) -> int:
        """As `batch_rows`, for families that never make the rows dense."""
        return max(1, 2**18 * self.values.shape[0] // (len(self.values.data) + self.n_rows + 1))

    def _part(self, matrix: Any, positions: Integers | None) -> Any:
        rows = matrix if self.selection is None else matrix[self.selection]
        return rows if positions is None else rows[:, positions]


class _Summed:
    """A matrix without repeated entries, made at most once for all the batches of a table."""

    def __init__(self, original: Any) -> None:
        self.original = original

    @cached_property
    def matrix(self) -> Any:
        if self.original.has_canonical_format:
            return self.original
        copy = self.original.copy()
        copy.sum_duplicates()
        return copy


def float_type(dtype: np.dtype[Any]) -> type:
    """The smaller float that holds every value of this type exactly, else a double."""
    return np.float32 if dtype.char in "f?bBhH" else np.float64


def find_columns(table: Table, schema: Schema) -> dict[Name, Name] | None:
    """The table's name for each column that the model reads, or None to go by position."""
    if table.container in UNNAMED:
        table.check_width(schema)
        return None
    matches = match_columns(schema.used, table.names)
    absent = [name for name, own in zip(schema.used, matches, strict=True) if own < 0]
    absent = [name for name in absent if name not in schema.empty]
    if not absent:
        pairs = zip(schema.used, matches, strict=True)
        return {name: table.names[own] for name, own in pairs if own >= 0}
    if schema.container in UNNAMED and max(matches) < 0:
        table.check_width(schema)
        return None
    raise PriorlyError(
        f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent)}, "
        f"but the table has only {listing(table.names, 12)}."
    )
