"""One column of any library as numbers, levels or texts."""

from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.schema import CellType, Level
from priorly.data.tables.levels import (
    as_levels,
    as_seconds,
    as_small_codes,
    factorise,
    is_missing,
    refuse_nested,
)
from priorly.errors import PriorlyError

_CELL_TYPES: dict[str, CellType] = {
    "b": "boolean",
    "i": "integer",
    "u": "integer",
    "f": "float",
    "M": "datetime",
    "m": "duration",
}
# Python types that an object column may hold, tried in order, and the arrays they become.
_OBJECT_TYPES: list[tuple[Any, CellType, str]] = [
    (bool | np.bool_, "boolean", "f8"),
    (timedelta | np.timedelta64, "duration", "m8[us]"),
    (Integral, "integer", "f8"),
    (Real | Decimal, "float", "f8"),
    (datetime | np.datetime64, "datetime", "M8[us]"),
    (date, "date", "M8[us]"),
]
# On so few strings, the cost of calling pandas outweighs the work.
_FEW_ROWS = 32


class Column:
    """A NumPy column. Conversions happen once, when first needed."""

    declared = False

    def __init__(self, source: Any) -> None:
        self.source = source

    def array(self) -> Array:
        """The cells in NumPy, with NaN, NaT or None for missing cells."""
        return self.source

    def factorised(self) -> tuple[list[Any], Integers]:
        """Distinct values and each row's code; a missing cell is -1 or a value."""
        return factorise(self.array())

    def head(self, rows: Integers) -> "Column":
        return type(self)(self.source[rows])

    @property
    def has_zone(self) -> bool:
        """Whether the cells are times with a zone, which `numbers` gives in UTC."""
        if self.source.dtype != object:
            return False
        first = next((cell for cell in self.source if not is_missing(cell)), None)
        return getattr(first, "tzinfo", None) is not None

    @property
    def cell_type(self) -> CellType:
        return self._typed[0]

    @property
    def numbers(self) -> Array | None:
        """The cells as real numbers (times in seconds, missing as NaN), or None for strings."""
        return self._typed[1]

    @cached_property
    def _typed(self) -> tuple[CellType, Array | None]:
        values = self.array()
        if values.dtype.kind == "c":
            raise PriorlyError("Complex data not supported. Give real and imaginary columns.")
        if values.dtype.kind == "O":
            return _type_objects(values)
        if values.dtype.kind not in _CELL_TYPES:
            return "string", None
        cell_type = "date" if values.dtype == "M8[D]" else _CELL_TYPES[values.dtype.kind]
        return cell_type, _as_real(values)

    @cached_property
    def coded(self) -> tuple[Sequence[Level], Integers]:
        if self.declared or self.cell_type == "string":
            return as_levels(*self.factorised())
        assert self.numbers is not None
        small = as_small_codes(self.numbers)
        if small and self.cell_type == "boolean":
            return (False, True), small[1]
        exact = self.cell_type == "integer"  # doubles cannot tell large integers apart
        return small or as_levels(*(self.factorised() if exact else factorise(self.numbers)))

    @cached_property
    def as_dates(self) -> dict[Hashable, "Column"]:
        """Its strings as dates, for each way in which they have been parsed."""
        return {}

    @cached_property
    def texts(self) -> Array:
        """The cells as strings, empty for missing cells."""
        values = self.array().astype(object, copy=False)
        if set(map(type, values)) <= {str}:
            return values
        refuse_nested(values)
        return np.array(["" if is_missing(value) else str(value) for value in values], object)


class PandasColumn(Column):
    def __init__(self, source: Any) -> None:
        if str(getattr(source.dtype, "pyarrow_dtype", "")) == "string_view":
            # pandas holds this type, but can neither convert nor slice it.
            import pyarrow as pa

            source = pa.array(source).cast(pa.large_string()).to_pandas()
        super().__init__(source)

    @property
    def declared(self) -> bool:  # type: ignore[override]
        return self.source.dtype.name == "category"

    @property
    def has_zone(self) -> bool:
        if self.source.dtype.kind == "M":
            dtype = getattr(self.source.dtype, "pyarrow_dtype", self.source.dtype)
            return getattr(dtype, "tz", None) is not None
        return super().has_zone

    def array(self) -> Array:
        series = self.source
        if isinstance(series.dtype, np.dtype) and series.dtype.kind != "M":
            return series.values
        if series.dtype.kind == "M" and self.has_zone:
            return series.dt.tz_convert(None).to_numpy()
        if series.dtype.name.startswith("period"):
            return series.dt.to_timestamp().to_numpy()
        if isinstance(series.dtype, np.dtype) or series.dtype.kind not in "biuf":
            return series.to_numpy()
        return series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()

    def factorised(self) -> tuple[list[Any], Integers]:
        if self.declared:
            return self.source.dtype.categories.tolist(), self.source.array.codes.astype(np.int32)
        if self.source.dtype == object:
            return super().factorised()
        if self.source.dtype.type is str and len(self.source) <= _FEW_ROWS:
            return factorise(np.asarray(self.source.array, object))
        codes, distinct = self.source.array.factorize()
        return distinct.tolist(), codes.astype(np.int32)

    def head(self, rows: Integers) -> Column:
        return PandasColumn(self.source.iloc[rows])

    @cached_property
    def _typed(self) -> tuple[CellType, Array | None]:
        dtype = self.source.dtype
        if dtype.type is str or (
            self.declared and Column(dtype.categories.to_numpy()).numbers is None
        ):
            return "string", None
        cell_type, numbers = Column(self.array())._typed
        return (_CELL_TYPES[dtype.kind] if dtype.kind in "biu" else cell_type), numbers


class PolarsColumn(Column):
    @property
    def declared(self) -> bool:  # type: ignore[override]
        return self._dtype == "Enum"

    @cached_property
    def _dtype(self) -> str:
        return type(self.source.dtype).__name__

    @property
    def has_zone(self) -> bool:
        return getattr(self.source.dtype, "time_zone", None) is not None

    def array(self) -> Array:
        if self.source.dtype.is_nested():
            return np.fromiter(self.source.to_list(), object, len(self.source))
        as_float = self._dtype in ("Decimal", "Int128", "UInt128", "Null") or (
            self._dtype == "Boolean" and self.source.has_nulls()
        )
        return (self.source.cast(float) if as_float else self.source).to_numpy()

    def factorised(self) -> tuple[list[Any], Integers]:
        import polars as pl

        series = self.source
        if self._dtype in ("String", "Categorical"):
            series = series.cast(pl.String)
            # Most columns show all their levels early, which spares a pass.
            listed = series.cast(pl.Enum(_distinct(series.head(4096))), strict=False)
            complete = listed.null_count() == series.null_count()
            series = listed if complete else series.cast(pl.Enum(_distinct(series)))
        elif not self.declared:
            exact = series.dtype.is_integer() and series.has_nulls()
            return factorise(np.array(series.to_list(), object) if exact else self.array())
        codes = series.to_physical()
        if codes.has_nulls():
            codes = codes.cast(pl.Int32).fill_null(-1)
        return series.dtype.categories.to_list(), codes.to_numpy().astype(np.int32)

    @cached_property
    def _typed(self) -> tuple[CellType, Array | None]:
        if self._dtype in ("String", "Categorical", "Enum"):
            return "string", None
        if self._dtype == "Time":
            return "time", self.source.to_physical().to_numpy() / 1e9
        cell_type, numbers = Column(self.array())._typed
        if self.source.dtype.is_integer():
            return "integer", numbers
        return ("boolean" if self._dtype == "Boolean" else cell_type), numbers


def as_column(values: Any) -> Column:
    """Wrap a NumPy, pandas, Polars or Arrow column, or a sequence."""
    library = library_of(values)
    if library == "pandas":
        import pandas as pd

        return PandasColumn(values if isinstance(values, pd.Series) else pd.Series(values))
    if library in ("polars", "pyarrow"):
        import polars as pl

        return PolarsColumn(values if library == "polars" else pl.Series(values))
    return Column(as_array(values))


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but numbers listed beside strings stay numbers."""
    try:
        if not isinstance(values, list | tuple):
            return np.asarray(values)
        first = values[0] if values else None
        row = first if isinstance(first, list | tuple) else [first]
        array = None if any(isinstance(cell, str) for cell in row) else np.asarray(values)
        return np.array(values, object) if array is None or array.dtype.kind in "US" else array
    except ValueError as error:
        raise PriorlyError("The rows differ in length. Give None for a missing cell.") from error


def library_of(value: object) -> str:
    """The table library that made a value, found without importing any."""
    for parent in type(value).__mro__:
        library = parent.__module__.partition(".")[0]
        if library in ("numpy", "pandas", "polars", "pyarrow", "scipy", "dask"):
            return library
    return ""


def _distinct(series: Any) -> Any:
    return series.drop_nulls().unique(maintain_order=True)


def _as_real(values: Array) -> Array:
    if values.dtype.kind in "Mm":
        return as_seconds(values)
    return (
        values if values.dtype.isnative and values.dtype.char not in "eg" else values.astype("f8")
    )


def _type_objects(values: Array) -> tuple[CellType, Array | None]:
    if any(isinstance(value, str) for value in values):
        return "string", None
    cells = [None if is_missing(value) else value for value in values]
    found = set(map(type, cells)) - {type(None)}
    if not found:
        return "float", np.full(len(cells), np.nan)
    if found == {time}:
        seconds = [
            c and c.hour * 3600 + c.minute * 60 + c.second + c.microsecond / 1e6 for c in cells
        ]
        return "time", np.array(seconds, float)
    for accepted, cell_type, dtype in _OBJECT_TYPES:
        if all(issubclass(kind, accepted) for kind in found):
            return cell_type, _as_real(np.array(list(map(_in_utc, cells)), dtype))
    return "string", None


def _in_utc(cell: Any) -> Any:
    has_zone = getattr(cell, "tzinfo", None) is not None
    return cell.astimezone(UTC).replace(tzinfo=None) if has_zone else cell
