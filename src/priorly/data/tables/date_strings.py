"""Dates, times and durations that a frame holds as strings, read by the rules for files."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from priorly.data.cells import inference
from priorly.data.cells.column_formats import ColumnFormat
from priorly.data.cells.dates import has_zone
from priorly.data.cells.notation import DATE_STYLES, Notation
from priorly.data.cells.parsing import parse_column
from priorly.data.cells.profile import Profile
from priorly.data.schema import TIME_TYPES, CellType, Name, Schema
from priorly.data.tables.columns import Column, PolarsColumn
from priorly.errors import CellError, listing

_SAMPLE_ROWS = 1000
_REMEDY = "Convert the column to dates, or give it the kind 'categorical'."


def infer_dates(columns: Mapping[Name, Column]) -> tuple[dict[Name, CellType], dict[str, str]]:
    """The types of those columns of strings that hold dates or times, and their formats."""
    found: dict[Name, tuple[Profile, CellType]] = {}
    for name, column in columns.items():
        cells = _strings(column)
        sample = _profile(cells.gather_every(len(cells) // _SAMPLE_ROWS + 1))
        if inference.choose_type([sample], None) in TIME_TYPES:
            profile = sample if len(cells) < _SAMPLE_ROWS else _profile(cells)
            cell_type = inference.choose_type([profile], None)
            if cell_type in TIME_TYPES:
                found[name] = profile, cell_type
    # A column that leaves the order of day and month open follows those that prove it.
    proven = Counter(inference.choose_style(*column, ()) for column in found.values())
    hints = [style for style, _ in proven.most_common() if style in DATE_STYLES][:1]
    types, formats = {}, {}
    for name, (profile, cell_type) in found.items():
        style = _style(name, profile, cell_type, hints)
        types[name] = inference.refine_type(cell_type, [(profile, style)]) or cell_type
        if style in DATE_STYLES:
            formats[str(name)] = ColumnFormat(style=style).text()
    return types, formats


def parsed_dates(name: Name, column: Column, schema: Schema) -> Column:
    """Strings in the type that the schema gives their column. Their own style comes first."""
    cells, cell_type = _strings(column), schema.types[schema.positions[name]]
    trained = ColumnFormat.of(str(name), schema.formats)
    profile = Profile(may_be_year_first=trained.style == "year-first")
    profile.add(cells, trained.missing, cell_type)
    style = _style(name, profile, cell_type, [trained.style])
    values, misfits, _ = parse_column(cells, Notation(cell_type, style), trained.missing)
    if len(misfits):
        found = listing([cells[misfits[0]]])
        raise CellError(f"Column {name!r} holds {found}, which is no {cell_type}. {_REMEDY}", name)
    is_zoned = values.dtype == pl.Datetime and has_zone(cells)
    return PolarsColumn(values.dt.replace_time_zone("UTC") if is_zoned else values)


def _style(name: Name, profile: Profile, cell_type: CellType, hints: list[str]) -> str:
    style = inference.choose_style(profile, cell_type, hints)
    if style is None:
        problem, _ = inference.ambiguity(str(name), profile, cell_type)
        raise CellError(f"The dates are ambiguous: {problem} {_REMEDY}", name)
    return style


def _profile(cells: pl.Series) -> Profile:
    profile = Profile()
    profile.add(cells, None, None)
    return profile


def _strings(column: Column) -> pl.Series:
    if isinstance(column, PolarsColumn):
        return column.source.cast(pl.String).alias("")
    return pl.Series(column.texts.tolist(), dtype=pl.String)
