"""Back from the numbers that families use to cells of the training table's types."""

from datetime import time
from importlib.util import find_spec
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array
from priorly.data.schema import CellType, Name, Schema
from priorly.data.tables.table import Table

_SECONDS_A_DAY = 86_400


def restored(values: Array, cell_type: CellType) -> Array:
    """A column in its own type. Whole-number columns are rounded; times come from seconds."""
    if cell_type == "string":
        return values.astype(object)
    if values.dtype == object and cell_type == "integer" and None not in values:
        return (
            np.rint(values.astype(float)).astype(np.int64)
            if _has_floats(values)
            else np.array(values.tolist())
        )
    numbers = values.astype(float)
    if cell_type == "float" or (np.isnan(numbers).any() and cell_type in ("integer", "boolean")):
        return numbers
    if cell_type in ("whole", "integer"):
        return np.rint(numbers).astype(np.int64 if cell_type == "integer" else float) + 0
    if cell_type == "boolean":
        return numbers > 0.5
    if cell_type == "date":
        return np.rint(numbers / _SECONDS_A_DAY).astype("M8[D]")
    if cell_type == "time":
        moments = np.rint(np.nan_to_num(numbers) % _SECONDS_A_DAY * 1e6).astype("M8[us]")
        times: list[time] = [moment.time() for moment in moments.tolist()]
        return np.where(np.isnan(numbers), np.array(None), np.array(times, object))
    return np.rint(numbers * 1e6).astype("M8[us]" if cell_type == "datetime" else "m8[us]")


def cell_values(rows: Table, name: Name, schema: Schema) -> list[Any]:
    """A column's cells as Python values, None where they are missing."""
    position = schema.positions[name]
    kind, cell_type = schema.kinds[position], schema.types[position]
    if kind == "text":
        return [text or None for text in rows.texts(name)]
    if kind == "categorical" and cell_type in ("string", "integer", "boolean"):
        coded = rows.coded((name,))
        return [None if code < 0 else coded.levels[0][code] for code in coded.codes[:, 0].tolist()]
    numbers = rows.numbers((name,))[:, 0].astype(float)
    values = np.where(np.isnan(numbers), np.array(None), numbers.astype(object))
    # A fraction in a column of whole numbers stays as it is.
    is_typical = numbers % 1 == 0 if cell_type in ("integer", "whole") else ~np.isnan(numbers)
    values[is_typical] = restored(numbers[is_typical], cell_type).astype(object)
    return list(values)


def as_container(columns: dict[Name, Array], schema: Schema) -> Any:
    """Columns as a table of the training table's library."""
    if schema.container == "strings":
        return columns[schema.names[0]].tolist()
    if schema.container in ("numpy", "sparse"):
        # An array has no names, so its ignored columns must keep their places.
        blank = np.full(len(next(iter(columns.values()))), np.nan)
        arrays = [columns.get(name, blank) for name in schema.names]
        mixed = any(array.dtype.kind not in "biuf" for array in arrays)
        return np.stack([array.astype(object) if mixed else array for array in arrays], axis=1)
    import narwhals as nw

    backend: Any = schema.container if find_spec(schema.container) else "polars"
    cells = (
        columns if backend == "pandas" else {str(n): _typed_cells(a) for n, a in columns.items()}
    )
    return nw.from_dict(cells, backend=backend).to_native()  # type: ignore[arg-type]


def _typed_cells(values: Array) -> Any:
    """Polars and Arrow hold one type a column, so numbers among strings become strings."""
    if values.dtype != object:
        return values
    cells = values.tolist()
    if any(isinstance(cell, str) for cell in cells):
        return [None if cell is None else str(cell) for cell in cells]
    return cells


def _has_floats(values: Array) -> bool:
    return any(isinstance(value, float) for value in values)
