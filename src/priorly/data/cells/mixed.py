"""Columns that store some cells as numbers and others as text, as workbooks and JSON can."""

import polars as pl

# Every cell as text, and those stored as numbers as such.
MIXED = pl.Struct({"text": pl.String, "stored number": pl.Float64})


def with_numbers(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A `MIXED` column, or just the texts if no stored number has a decimal mark to misread."""
    if (numbers.to_numpy() % 1 > 0).any():
        return pl.DataFrame({"text": texts, "stored number": numbers}).to_struct()
    return texts


def split_mixed(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells that are stored as text, and those that are stored as numbers."""
    texts, numbers = cells.struct.unnest()
    return texts.set(numbers.is_not_null(), None), numbers


def as_written(cells: pl.Series) -> pl.Series:
    return cells.struct.unnest()["text"] if cells.dtype == MIXED else cells
