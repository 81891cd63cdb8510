"""A batch of rows as a file holds them, before any cell has a meaning."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Rows:
    cells: pl.DataFrame
    # Where each row starts in its file, from 1.
    lines: pl.Series
    # How many cells each line spelled out; None when all lines are as wide as `cells`.
    widths: pl.Series | None = None
    # Whether the parser read some columns as numbers, which rules out headers and blank rows.
    has_numbers: bool = False

    @classmethod
    def starting_at(cls, line: int, cells: pl.DataFrame) -> "Rows":
        return cls(cells, pl.int_range(line, line + cells.height, eager=True))

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, part: slice) -> "Rows":
        widths = None if self.widths is None else self.widths[part]
        return Rows(self.cells[part], self.lines[part], widths, self.has_numbers)

    def where(self, keep: pl.Series) -> "Rows":
        widths = None if self.widths is None else self.widths.filter(keep)
        return Rows(self.cells.filter(keep), self.lines.filter(keep), widths, self.has_numbers)

    def texts(self, row: int) -> list[str]:
        """The cells that one line spelled out, trimmed."""
        width = None if self.widths is None else self.widths[row]
        texts = ["" if cell is None else str(cell).strip() for cell in self.cells.row(row)[:width]]
        return [unicodedata.normalize("NFC", text) for text in texts]


def with_integers(cells: pl.DataFrame) -> pl.DataFrame:
    """For formats that store every number as a float: columns of whole numbers as integers."""
    columns = {}
    for column in cells:
        whole = column.cast(pl.Int64, strict=False) if column.dtype.is_float() else column
        columns[column.name] = whole if whole.eq_missing(column).all() else column
    return pl.DataFrame(columns)


def picked(cells: pl.DataFrame, places: Mapping[str, int]) -> pl.DataFrame:
    """The columns at some places, under new names."""
    if list(places.values()) != list(range(cells.width)):
        return pl.DataFrame({name: cells.to_series(place) for name, place in places.items()})
    renamed = cells.clone()
    renamed.columns = list(places)
    return renamed


def missing_cells(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(count)


def is_filled(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        return cells.is_not_null()
    return (cells.str.strip_chars() != "").fill_null(False)


def filled_counts(cells: pl.DataFrame) -> pl.Series:
    """How many cells of each row hold more than spaces."""
    filled = is_filled(pl.concat(cells.get_columns())).to_numpy()
    return pl.Series(filled.reshape(cells.width, cells.height).sum(axis=0))
