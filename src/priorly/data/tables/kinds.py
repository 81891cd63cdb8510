"""Deciding what kind of column each one is."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any, get_args

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.mail.columns import document_kinds
from priorly.data.schema import UNNAMED, CellType, Kind, Name, Schema, match_columns
from priorly.data.tables.arrays import ArrayTable, SparseTable
from priorly.data.tables.columns import Column
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.identifiers import (
    FEWEST_ROWS,
    has_identifier_name,
    mostly_distinct,
    numbering_columns,
)
from priorly.data.tables.inputs import Examples
from priorly.data.tables.levels import CellTypeError
from priorly.data.tables.prose import is_prose
from priorly.data.tables.table import Table
from priorly.errors import PriorlyError, listing

_SAMPLE_ROWS = 1000
_DATE_SAMPLE_ROWS = 200
# Short, with two digits in a row, and with a month's name or a mark between digits.
_DATE_LIKE = re.compile(
    r"(?=.{,60}$)(?=.*\d\d).*(\d[-/:hm]\d|\d\.\d+\.\d|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*",
    re.IGNORECASE,
)


def uniform_schema(examples: Examples, kind: Kind) -> Schema:
    """Every column of one kind."""
    table = examples.table
    kinds = (kind,) * len(table.names)
    types, zoned = _cell_types(table), table.zoned()
    return Schema(table.names, kinds, types, table.container, examples.target, zoned=zoned)


def infer_schema(
    examples: Examples,
    kinds: Mapping[Any, str] | None = None,
    *,
    bits: bool = True,
    ignore_empty: bool = False,
) -> Schema:
    """Infer the kinds not given. Without `bits`, columns of 0 and 1 stay Gaussian.

    With `ignore_empty`, columns without any value are left to `with_filled_columns`.
    """
    table = examples.table
    given = document_kinds(table.names, examples.target) | _check_kinds(table, kinds or {})
    schema = _inferred(table, given, bits=bits, ignore_empty=ignore_empty)
    if not schema.used:
        raise PriorlyError(
            f"No column is left to learn from: {listing(table.names)} are ignored, empty or look "
            "like identifiers. Give one a kind, such as 'text' or 'categorical'."
        )
    return replace(schema, target=examples.target)


def with_filled_columns(schema: Schema, table: Table) -> Schema:
    """The schema with kinds for those of its empty columns that have values in these rows.

    The table must not be aligned yet, because that drops the ignored columns.
    """
    if not schema.empty or table.container in UNNAMED:
        return schema
    places = dict(zip(schema.empty, match_columns(schema.empty, table.names), strict=True))
    columns = {name: table.column(table.names[p]) for name, p in places.items() if p >= 0}
    part = FrameTable(columns, table.n_rows, table.container).changed(selection=table.selection)
    found = _inferred(part, {}, bits=True, ignore_empty=True, is_whole_table=False)
    kinds, types = list(schema.kinds), list(schema.types)
    filled = [name for name in found.names if name not in found.empty]
    for name in filled:
        kinds[schema.positions[name]] = found.kinds[found.positions[name]]
        types[schema.positions[name]] = found.types[found.positions[name]]
    return replace(
        schema,
        kinds=tuple(kinds),
        types=tuple(types),
        formats={**schema.formats, **found.formats},
        empty=tuple(name for name in schema.empty if name not in filled),
    )


def _inferred(
    table: Table,
    given: Mapping[Name, Kind],
    *,
    bits: bool,
    ignore_empty: bool,
    is_whole_table: bool = True,
) -> Schema:
    types, formats = _with_dates(table, _cell_types(table), given)
    binary = _binary_columns(table) if bits else set()
    found: dict[Name, Kind] = {}
    numeric: list[Name] = []
    for name, cell_type in zip(table.names, types, strict=True):
        if name not in given:
            is_bit = name in binary or (bits and cell_type == "boolean")
            found[name] = _infer_kind(table, name, cell_type, is_bit)
            if found[name] == "gaussian" and cell_type in ("integer", "whole", "float"):
                numeric.append(name)
        elif given[name] == "bernoulli" and cell_type == "string":
            found[name] = "categorical"  # the same model, for two levels of any spelling
        else:
            found[name] = given[name]
    # An array is a prepared matrix of features, so every column of it is meant.
    judged = () if table.container in UNNAMED else tuple(numeric)
    numbering = numbering_columns(table, judged)
    if is_whole_table and all(k == "ignore" or name in numbering for name, k in found.items()):
        # With nothing beside it, a run such as 1 to 100 is a scale, unless its name says not.
        numbering = set(filter(has_identifier_name, numbering))
    found |= dict.fromkeys(numbering, "ignore")
    empty = _empty_columns(table, judged)
    if ignore_empty:
        # Strings too, since only their values can tell levels from text or dates.
        strings = (n for n, kind in found.items() if kind == "categorical" and n not in given)
        empty += tuple(name for name in strings if _has_no_levels(table, name))
        found |= dict.fromkeys(empty, "ignore")
    schema = Schema(
        table.names, tuple(found.values()), types, table.container, formats=formats, empty=empty
    )
    # Strings show their zones only once they are read as times.
    return replace(schema, zoned=table.aligned(schema).zoned() if schema.times else ())


def report_identifiers(schema: Schema, kinds: Mapping[Any, str] | None) -> tuple[str, ...]:
    """Notices of the columns that were ignored unasked, if any."""
    asked = set(match_columns(kinds or (), schema.names)) if kinds else set()
    ignored = [n for n in schema.of_kind("ignore") if schema.positions[n] not in asked]
    expected = {*document_kinds(schema.names, schema.target), *schema.empty}
    notices = []
    if identifiers := [name for name in ignored if name not in expected]:
        remedy = "Give a column a kind to use it."
        notices.append(f"Left out as identifiers: {listing(identifiers, 20)}. {remedy}")
    if empty := [name for name in ignored if name in schema.empty]:
        notices.append(f"Left out for having no values: {listing(empty, 20)}.")
    return tuple(notices)


def _check_kinds(table: Table, kinds: Mapping[Any, Any]) -> dict[Name, Kind]:
    if not isinstance(kinds, Mapping):
        raise PriorlyError(f"kinds is {kinds!r}, but must be a dict from column to kind.")
    positions = match_columns(kinds, table.names) if kinds else []
    for (name, kind), position in zip(kinds.items(), positions, strict=True):
        if kind not in get_args(Kind):
            raise PriorlyError(f"{kind!r} is no kind. Choose from {listing(get_args(Kind), 9)}.")
        if position < 0:
            raise PriorlyError(
                f"A kind is given for {name!r}, but the columns are {listing(table.names, 12)}."
            )
    return {table.names[p]: kind for p, kind in zip(positions, kinds.values(), strict=True)}


def _cell_types(table: Table) -> tuple[CellType, ...]:
    types = table.cell_types()
    if table.container != "pandas":
        return types
    floats = tuple(name for name, kind in zip(table.names, types, strict=True) if kind == "float")
    if not floats:
        return types
    sample = _sample(table).numbers(floats)
    missing = np.isnan(sample)
    is_whole = (missing | (sample == np.floor(sample))).all(0) & missing.any(0) & ~missing.all(0)
    whole = {floats[position] for position in np.flatnonzero(is_whole)}
    return tuple("whole" if n in whole else t for n, t in zip(table.names, types, strict=True))


def _with_dates(
    table: Table, types: tuple[CellType, ...], given: Mapping[Name, Kind]
) -> tuple[tuple[CellType, ...], dict[str, str]]:
    """The types once strings that are dates count as such, and how those dates are written."""
    if "string" not in types or table.container == "strings" or not table.n_rows:
        return types, {}
    rows = table.evenly_spaced(min(table.n_rows, _DATE_SAMPLE_ROWS)).selection
    assert isinstance(rows, np.ndarray)
    columns = {
        name: table.column(name)
        for name, cell_type in zip(table.names, types, strict=True)
        if cell_type == "string"
        and given.get(name) not in ("categorical", "text", "ignore")
        and _may_hold_dates(table.column(name), rows)
    }
    if not columns:
        return types, {}
    from priorly.data.tables.date_strings import infer_dates

    dates, formats = infer_dates(columns)
    return tuple(dates.get(*pair) for pair in zip(table.names, types, strict=True)), formats


def _may_hold_dates(column: Column, rows: Integers) -> bool:
    """A quick look, which spares other tables the import of Polars."""
    if column.declared:
        return False
    cells = [cell for cell in column.head(rows).array() if isinstance(cell, str) and cell]
    return 4 * sum(bool(_DATE_LIKE.fullmatch(cell)) for cell in cells) > len(cells)


def _sample(table: Table) -> Table:
    return table.evenly_spaced(min(table.n_rows, _SAMPLE_ROWS))


def _binary_columns(table: Table) -> set[Name]:
    """Columns that hold both 0 and 1 and nothing else."""
    types = zip(table.names, table.cell_types(), strict=True)
    names = tuple(name for name, cell_type in types if cell_type in ("float", "integer"))
    seen = np.zeros((2, len(names)), bool)
    start, step = 0, 32  # a short first look rules out most columns
    while names and start < table.n_rows:
        block = table.rows(slice(start, start + step)).numbers(names)
        zeros, ones = block == 0, block == 1
        binary = (zeros | ones | np.isnan(block)).all(axis=0)
        seen = (seen | [zeros.any(axis=0), ones.any(axis=0)])[:, binary]
        names = tuple(compress(names, binary))
        start, step = start + step, table.batch_rows()
    return set(compress(names, seen[0] & seen[1]))


def _infer_kind(table: Table, name: Name, cell_type: CellType, is_bit: bool) -> Kind:
    if table.container == "strings":
        return "text"
    if cell_type == "string":
        return _string_kind(table, name)
    if not isinstance(table, ArrayTable | SparseTable) and table.column(name).declared:
        return "categorical"
    return "bernoulli" if is_bit else "gaussian"


def _empty_columns(table: Table, names: tuple[Name, ...]) -> tuple[Name, ...]:
    if not names or not table.n_rows:
        return ()
    head = table.rows(slice(0, 32)).numbers(names)
    suspects = (names[place] for place in np.flatnonzero(np.isnan(head).all(axis=0)))
    return tuple(name for name in suspects if np.isnan(table.numbers((name,))).all())


def _has_no_levels(table: Table, name: Name) -> bool:
    if table.container in UNNAMED or table.column(name).declared:
        return False
    return bool(table.pick(table.column(name).coded[1]).max(initial=-1) < 0)


def _string_kind(table: Table, name: Name) -> Kind:
    column = table.column(name)
    rows = _sample(table).selection
    assert isinstance(rows, np.ndarray)
    head = column.head(rows)
    try:
        sample = [text for text in head.texts if text]
    except CellTypeError as error:
        raise CellTypeError(f"Column {name!r}: {error}") from None
    if any(isinstance(cell, float) and cell % 1 > 0 for cell in head.array()):
        words = (level for level in column.coded[0] if isinstance(level, str))
        raise PriorlyError(
            f"Column {name!r} mixes measurements with {listing(words, 3)}. Make those cells "
            "missing values, or give the column the kind 'categorical'."
        )
    if not column.declared and is_prose(sample):
        return "text"
    if len(sample) < FEWEST_ROWS or not mostly_distinct(len(set(sample)), len(sample)):
        return "categorical"
    codes = table.coded((name,)).codes.ravel()
    codes = codes[codes >= 0]
    distinct = int(np.count_nonzero(np.bincount(codes)))
    return "ignore" if mostly_distinct(distinct, len(codes)) else "categorical"
