"""What families read: batches of a table as numbers, counts, levels or texts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias, TypeVar

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly.data.schema import CellType, Container, Name, Names, Schema
from priorly.data.tables.columns import Column
from priorly.data.tables.levels import Coded
from priorly.errors import CellError, PriorlyError

Result = TypeVar("Result")
Selection: TypeAlias = slice | Integers

# The square of anything larger overflows.
LARGEST = 1.3e154


class SparseRows(NamedTuple):
    """Compressed rows: row i holds entries `starts[i]` to `starts[i + 1]`."""

    starts: Integers
    columns: Integers
    values: Array

    def entries(self) -> tuple[Integers, Integers, Array]:
        """The row, column and value of each entry."""
        span = slice(self.starts[0], self.starts[-1])
        rows = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return rows, self.columns[span], self.values[span]

    def dense(self, width: int) -> Floats:
        rows, columns, values = self.entries()
        matrix = np.zeros((len(self.starts) - 1, width))
        np.add.at(matrix, (rows, columns), values)
        return matrix


class Table(ABC):
    """Some rows of the user's input, which is never changed and is copied batch by batch only."""

    names: Names
    n_rows: int
    container: Container
    selection: Selection | None = None

    @abstractmethod
    def column(self, name: Name) -> Column:
        """A whole column, regardless of the selected rows."""

    @abstractmethod
    def numbers(self, columns: Names) -> Floats:
        """A row-major float32 or float64 block, NaN if missing. Treat it as read-only."""

    @abstractmethod
    def aligned(self, schema: Schema) -> "Table":
        """The same cells under the schema's names, or an error naming what is absent."""

    @abstractmethod
    def cell_types(self) -> tuple[CellType, ...]: ...

    def counts(self, columns: Names, *, summed: bool = False) -> Floats | SparseRows:
        """As `numbers`, but sparse input stays so; `summed` rules out repeated entries."""
        return self.numbers(columns)

    def by_column(self, columns: Names) -> Floats:
        """`numbers` turned on its side: doubles, with each column's cells next to each other."""
        return np.ascontiguousarray(self.numbers(columns).T, np.float64)

    def zoned(self) -> tuple[Name, ...]:
        """The columns whose times have a zone."""
        return ()

    def coded(self, columns: Names) -> Coded:
        found = [self.column(name) for name in columns]
        codes = np.empty((self.n_rows, len(found)), np.int32)
        for position, column in enumerate(found):
            codes[:, position] = self.pick(column.coded[1])
        levels = tuple(column.coded[0] for column in found)
        return Coded(codes, levels, tuple(column.declared for column in found))

    def texts(self, name: Name) -> list[str]:
        return self.pick(self.column(name).texts).tolist()

    def derived(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, kept under `key`, so that a batch's terms share their work."""
        kept = self.__dict__.setdefault("_derived", {})
        if key not in kept:
            kept[key] = compute()
        return kept[key]

    def shared_coded(self, columns: Names) -> Coded:
        return self.derived(("coded", columns), lambda: self.coded(columns))

    def shared_texts(self, name: Name) -> list[str]:
        return self.derived(("texts", name), lambda: self.texts(name))

    @property
    def is_read_in_place(self) -> bool:
        """Whether `numbers` gives a batch of all the columns without copying it."""
        return False

    def batch_rows(self) -> int:
        """How many rows make a batch that is worth a thread and small enough to copy."""
        return max(1, 2**19 // len(self.names))

    def rows(self, selection: Selection) -> Self:
        """A view of a slice of rows, or of rows by position."""
        if isinstance(selection, slice):
            start, stop, _ = selection.indices(self.n_rows)
            selection, n_rows = slice(start, stop), stop - start
        else:
            n_rows = len(selection)
        outer = self.selection
        if isinstance(outer, np.ndarray):
            selection = outer[selection]
        elif outer is not None and isinstance(selection, slice):
            selection = slice(outer.start + selection.start, outer.start + selection.stop)
        elif outer is not None:
            selection = outer.start + selection
        return self.changed(selection=selection, n_rows=n_rows)

    def evenly_spaced(self, count: int) -> Self:
        """So many rows, evenly spaced over the table."""
        return self.rows(np.linspace(0, self.n_rows - 1, count).astype(np.int64))

    def pick(self, whole: Array) -> Array:
        """The selected rows of an array that has one entry for each row of the input."""
        if self.selection is None:
            return whole
        if isinstance(self.selection, slice) or not whole.flags.c_contiguous:
            return whole[self.selection]
        return whole.take(self.selection, axis=0)

    def changed(self, **attributes: Any) -> Self:
        table = object.__new__(type(self))
        table.__dict__.update(self.__dict__, **attributes)
        table.__dict__.pop("_derived", None)
        return table

    def check_width(self, schema: Schema) -> None:
        if len(self.names) != len(schema.names):
            raise PriorlyError(
                f"X has {len(self.names)} features, but priorly is expecting "
                f"{len(schema.names)} features as input: give the columns it was fitted on."
            )


def refuse_cell(
    block: Floats | SparseRows, columns: Names, is_bad: Callable[[Floats], Flags], why: str
) -> None:
    """Raise for the first bad cell, if any. `why` may use {column} and {value}."""
    if isinstance(block, SparseRows):
        _, places, values = block.entries()
    else:
        places, values = np.broadcast_to(np.arange(len(columns)), block.shape), block
    bad = is_bad(values.astype(float, copy=False))
    if bad.any():
        name = columns[places[bad][0]]
        raise CellError(why.format(column=repr(name), value=f"{values[bad][0]:g}"), name)


def refuse_huge(block: Floats | SparseRows, columns: Names) -> None:
    refuse_cell(
        block,
        columns,
        lambda values: np.abs(values) > LARGEST,
        "Column {column} holds {value}, which is infinite or too large to square. "
        "Rescale the column, or make the cell a missing value.",
    )


def refuse_overflow(block: Floats, columns: Names, sizes: Floats) -> NoReturn:
    """Raise after a sum overflowed, naming a huge cell or else the column of greatest size."""
    refuse_huge(block, columns)
    name = columns[int(np.nan_to_num(sizes).argmax())]
    raise CellError(f"Column {name!r} holds values too far apart to square. Rescale it.", name)
