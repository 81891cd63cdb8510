"""Whatever the user passes as X and y, as a table and labels."""

from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, TableLike
from priorly.data.schema import Container, Name, Names, Schema, match_columns
from priorly.data.tables.arrays import ArrayTable, SparseTable
from priorly.data.tables.columns import (
    Column,
    PandasColumn,
    PolarsColumn,
    as_array,
    as_column,
    library_of,
)
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.labels import Labels, as_labels, union_of_classes
from priorly.data.tables.table import Selection, Table
from priorly.errors import PriorlyError, listing

# Up to here a frame of one type is cheaper to copy whole than to visit column by column.
_ROWS_TO_COPY_WHOLE = 50_000
_PLAIN_NUMBERS = "?bBhHiIlLqQfd"


@dataclass(frozen=True)
class Examples:
    """Rows with their labels."""

    table: Table
    labels: Labels
    target: Name | None = None

    def rows(self, selection: Selection) -> "Examples":
        return Examples(self.table.rows(selection), self.labels.rows(selection), self.target)

    def aligned(self, schema: Schema) -> "Examples":
        return Examples(self.table.aligned(schema), self.labels, self.target)

    def including(self, classes: Array) -> "Examples":
        """With these sorted classes listed too, whether or not they have rows."""
        labels = self.labels.with_classes(union_of_classes(classes, self.labels.classes))
        return Examples(self.table, labels, self.target)

    def counted(self) -> "Examples":
        """Without the rows of weight zero."""
        weights = self.labels.weights
        return self if weights is None or weights.all() else self.rows(np.flatnonzero(weights))


def as_examples(X: TableLike, y: Any, sample_weight: Any = None) -> Examples:
    """Check training input. `y` holds labels or names a column of `X`."""
    if y is None:
        raise PriorlyError("A classifier requires y to be passed, but the target y is None.")
    target: Name | None
    if isinstance(y, str | Integral):
        table, y, target = _split_target(as_table(X, by_column=True), y)
    else:
        table, name = as_table(X), getattr(y, "name", None)
        target = name if isinstance(name, str) and name else None
    return Examples(table, as_labels(y, sample_weight, table.n_rows), target)


def as_table(X: TableLike, *, by_column: bool = False) -> Table:
    """Wrap NumPy, SciPy sparse, pandas, Polars, Arrow, a dict of columns or a list."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and not by_column:
        return _from_array(X)
    if isinstance(X, Table):
        return X
    library = library_of(X)
    if library == "dask":
        return as_table(X.compute(), by_column=by_column)
    if library == "scipy":
        return _from_sparse(X)
    if library in ("pandas", "polars", "pyarrow") and hasattr(type(X), "columns"):
        return _from_frame(X, library, by_column)
    if library in ("pandas", "polars", "pyarrow"):
        return _from_strings(as_column(X), len(X))
    if isinstance(X, Mapping):
        return _from_columns(X) if any(map(_is_column, X.values())) else _from_row(X)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        names = dict.fromkeys(name for row in X for name in row)
        return _from_columns({name: [row.get(name) for row in X] for name in names})
    array = _masked_as_gaps(X) if hasattr(X, "mask") else as_array(X)
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if isinstance(X, str):
        raise PriorlyError("X is one string. Put a text in a list, or read a file with read_table.")
    if array.ndim == 1:
        return _from_strings(Column(array), len(array))
    _check_shape(array.shape)
    return _from_array(array, by_column)


def table_for(schema: Schema, X: TableLike) -> Table:
    """`X` with its columns under the schema's names."""
    is_series = type(X).__name__ == "Series" and library_of(X) == "pandas"
    # Unless the model reads just one column, a Series can only be a row, as from `frame.iloc[0]`.
    if is_series and (len(schema.names) > 1 or _is_indexed_by(X, schema.names[0])):
        X = X.to_dict()
    return as_table(X).aligned(schema)


def _is_indexed_by(series: Any, name: Name) -> bool:
    return isinstance(name, str) and name in series.index


def _from_array(array: Array, by_column: bool = False) -> Table:
    if array.dtype.char in _PLAIN_NUMBERS and array.dtype.isnative and not by_column:
        return ArrayTable(array, "numpy")
    return FrameTable(dict(enumerate(map(Column, array.T))), len(array), "numpy")


def _from_sparse(matrix: Any) -> Table:
    _check_shape(matrix.shape)
    if matrix.dtype.kind == "c":
        raise PriorlyError("Complex data not supported. Give real and imaginary columns.")
    return SparseTable(matrix.tocsr())


def _from_frame(frame: Any, library: Any, by_column: bool) -> Table:
    if library != "pandas":
        import polars as pl

        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        frame = pl.DataFrame(frame) if library == "pyarrow" else frame
    _check_shape(frame.shape)
    names = _plain_names(frame.columns.tolist() if library == "pandas" else frame.columns)
    if not by_column and len(frame) <= _ROWS_TO_COPY_WHOLE and _of_one_type(frame, library):
        return ArrayTable(frame.to_numpy(), library, names)
    if library == "pandas":
        columns: list[Column] = [PandasColumn(series) for _, series in frame.items()]
    else:
        columns = [PolarsColumn(series) for series in frame.get_columns()]
    return FrameTable(dict(zip(names, columns, strict=True)), len(frame), library)


def _of_one_type(frame: Any, library: Container) -> bool:
    first, *others = set(frame.dtypes)
    if library == "pandas":
        return not others and isinstance(first, np.dtype) and first.char in _PLAIN_NUMBERS
    return not others and str(first) in ("Float32", "Float64")


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    lengths = {len(cells) if _is_column(cells) else -1 for cells in columns.values()}
    if len(lengths) != 1 or -1 in lengths:
        raise PriorlyError("A dict of columns needs one list of cells for each, all equally long.")
    wrapped = dict(zip(_plain_names(list(columns)), map(as_column, columns.values()), strict=True))
    return FrameTable(wrapped, lengths.pop(), "polars")


def _from_row(cells: Mapping[Any, Any]) -> Table:
    return _from_columns({name: [cell] for name, cell in cells.items()})


def _is_column(cells: object) -> bool:
    return isinstance(cells, Sized) and not isinstance(cells, str | Mapping)


def _from_strings(column: Column, n_rows: int) -> Table:
    numbers = column.numbers
    if numbers is not None and not np.isnan(numbers).all():
        _check_shape((n_rows,))
    return FrameTable({0: column}, n_rows, "strings")


def _masked_as_gaps(array: Any) -> Array:
    numeric = array.dtype.kind in "biuf"
    return np.where(array.mask, np.nan if numeric else np.array(None), np.asarray(array))


def _plain_names(names: list[Any]) -> Names:
    if not set(map(type, names)) <= {str, int}:
        names = [int(name) if isinstance(name, Integral) else str(name) for name in names]
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise PriorlyError(f"More than one column is named {listing(repeated)}. Rename them.")
    return tuple(names)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise PriorlyError(
            f"Expected a 2D table or a list of strings, but X has shape {shape}. Reshape your "
            "data: X.reshape(-1, 1) makes one column, X.reshape(1, -1) one row."
        )
    if not shape[1]:
        raise PriorlyError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def find_column(table: Table, wanted: Any) -> Name:
    """The table's own name for a column that the user named."""
    [position] = match_columns([wanted], table.names)
    if position < 0 or not isinstance(table, FrameTable):
        raise PriorlyError(f"No column is named {wanted!r}. There are {listing(table.names, 12)}.")
    return table.names[position]


def table_without(table: Table, names: list[Name]) -> Table:
    if not names:
        return table
    others = {name: table.column(name) for name in table.names if name not in names}
    # An array that loses columns keeps the others' numbers, as names.
    container = "polars" if table.container == "numpy" else table.container
    return FrameTable(others, table.n_rows, container)


def _split_target(table: Table, wanted: Any) -> tuple[Table, Column, Name]:
    target = find_column(table, wanted)
    if len(table.names) == 1:
        raise PriorlyError(f"The table has no column but the target, {target!r}.")
    return table_without(table, [target]), table.column(target), target
