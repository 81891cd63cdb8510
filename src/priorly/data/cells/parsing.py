"""Turning one batch of a column into values of its type."""

import math
from collections.abc import Sequence

import polars as pl

from priorly.data.cells.mixed import MIXED, as_written, split_mixed
from priorly.data.cells.notation import (
    DTYPES,
    STYLES,
    Notation,
    is_placeholder,
    own_type,
    parse_plain,
    parse_written,
    tidied,
)
from priorly.data.cells.numbers import are_codes

_NOWHERE = pl.Series(dtype=pl.UInt32)


def parse_column(
    cells: pl.Series, notation: Notation, missing: Sequence[str] | None
) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The values, the positions of cells that do not fit, and those of placeholders such as "-".

    Integers come back as floats and dates as moments if some cell needs it.
    """
    if cells.dtype == MIXED and notation.type in ("integer", "float"):
        return _parse_mixed(cells, notation, missing)
    cells = as_written(cells)
    declared = own_type(cells.dtype)
    if declared and STYLES.get(declared, declared) == STYLES.get(notation.type, notation.type):
        return _narrowed(_believed(cells, missing), notation), _NOWHERE, _NOWHERE
    cells = cells.cast(pl.String)
    cells = cells if missing is None else tidied(cells, missing)
    values = parse_plain(cells, notation)
    misfits = placeholders = _NOWHERE
    if values.null_count() > cells.null_count():
        places = (values.is_null() & cells.is_not_null()).arg_true()
        rest = tidied(cells.gather(places), missing)
        places, rest = places.filter(rest.is_not_null()), rest.drop_nulls()
        if len(rest):
            values = _filled_in(values, places, rest, notation)
            unread = values.gather(places).is_null()
            is_missing = is_placeholder(rest) & (missing is None)
            misfits, placeholders = (
                places.filter(unread & ~is_missing),
                places.filter(unread & is_missing),
            )
    return _narrowed(_without_marked(values, missing), notation), misfits, placeholders


def _parse_mixed(
    cells: pl.Series, notation: Notation, missing: Sequence[str] | None
) -> tuple[pl.Series, pl.Series, pl.Series]:
    texts, numbers = split_mixed(cells)
    numbers, misfits, placeholders = _without_marked(numbers, missing), _NOWHERE, _NOWHERE
    if texts.count():
        written, misfits, placeholders = parse_column(texts, notation, missing)
        numbers = numbers.fill_null(written.cast(pl.Float64))
    return _narrowed(numbers, notation), misfits, placeholders


def outgrows(cells: pl.Series, values: pl.Series, notation: Notation, kind: str | None) -> bool:
    """Whether a batch shows that a type chosen from earlier rows was too narrow."""
    if values.dtype != DTYPES[notation.type]:
        return True
    may_be_codes = notation.type == "integer" and kind in (None, "categorical", "label")
    return may_be_codes and cells.dtype == pl.String and are_codes(cells)


def _filled_in(
    values: pl.Series, places: pl.Series, rest: pl.Series, notation: Notation
) -> pl.Series:
    trimmed = parse_plain(rest, notation)
    values = values.scatter(places, trimmed.cast(values.dtype))
    if not trimmed.has_nulls():
        return values
    written = parse_written(rest.filter(trimmed.is_null()), notation)
    if values.dtype == pl.Int64:
        written = _narrowed(written, notation)
    return values.cast(written.dtype).scatter(places.filter(trimmed.is_null()), written)


def _believed(cells: pl.Series, missing: Sequence[str] | None) -> pl.Series:
    if getattr(cells.dtype, "time_zone", None):
        cells = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if cells.dtype.is_integer():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.count() == cells.count():
            return _without_marked(whole, missing)
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
        has_nan = math.isnan(numbers.sum())
        return _without_marked(numbers.fill_nan(None) if has_nan else numbers, missing)
    return cells.cast(DTYPES[own_type(cells.dtype)])


def _without_marked(values: pl.Series, missing: Sequence[str] | None) -> pl.Series:
    """A number that marks a missing value, such as -999, does so as -999.0 too."""
    if not missing or not values.dtype.is_numeric():
        return values
    marks = pl.Series(missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
    return values.set(values.cast(pl.Float64).is_in(marks).fill_null(False), None)


def _narrowed(values: pl.Series, notation: Notation) -> pl.Series:
    """In the notation's type, if nothing is lost by that."""
    dtype = DTYPES[notation.type]
    if values.dtype == dtype:
        return values
    narrow = values.cast(dtype, strict=False)
    is_wider = notation.type in ("float", "datetime")
    return narrow if is_wider or narrow.cast(values.dtype).equals(values) else values
