"""What a caller can say about files, and about the table wanted from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from priorly.data.schema import Schema
from priorly.errors import PriorlyError, listing


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How the files are written. Whatever is left out is found from the files themselves.

    Parameters
    ----------
    header
        Whether a row names the columns, as is assumed. Without one they are named 1, 2, ...
    sheet
        The sheet of a workbook, by name or by number from 1.
    missing
        A spelling of a missing value, in place of NA, N/A, #N/A, NaN, NULL and ?. Repeatable.
    decimal
        The decimal mark.
    dates
        What comes first in dates such as 03/04/2024 and 24-03-01.
    encoding
        The text encoding, such as utf-8 or cp1252.
    separator
        The character between cells, or "tab" or "space".
    quote
        The character around quoted cells, or "none".
    """

    header: bool = True
    sheet: str | None = None
    missing: list[str] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None

    def __post_init__(self) -> None:
        orders = ("day-first", "month-first", "year-first")
        for name, allowed in {"decimal": (".", ","), "dates": orders}.items():
            value = getattr(self, name)
            if value not in (None, *allowed):
                raise PriorlyError(f"{name} is {value!r}. Use one of {listing(allowed)}.")
        for name, words in {"separator": ("tab", "space", "\\t"), "quote": ("none",)}.items():
            value = getattr(self, name)
            if value not in (None, *words) and len(value.encode()) != 1:
                raise PriorlyError(f"{name} is {value!r}. Use one ASCII character or {words[0]!r}.")


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The table that a caller needs. By default, every column with the type its cells suggest."""

    target: str | None = None
    # The class of every row. The target column is then filled with it, and not read.
    label: str | None = None
    # Kinds that the user chose. They settle whether digits are numbers or codes.
    kinds: Mapping[str, str] = field(default_factory=dict)
    # Columns to hand on exactly as they are written.
    keep: Sequence[str] = ()
    # A model's columns and types, its labels, and its levels by column.
    schema: Schema | None = None
    classes: Sequence[object] = ()
    levels: Mapping[str, Sequence[object]] = field(default_factory=dict)
    # Whether the model will learn from the rows, and so wants the columns that were empty.
    is_learning: bool = False

    @property
    def reads_target(self) -> bool:
        return self.target is not None and self.label is None

    @property
    def names(self) -> list[str]:
        """The columns that every file must have."""
        columns = self.schema.used if self.schema else self.kinds
        empty = self.schema.empty if self.schema else ()
        used = [str(name) for name in columns if name not in empty]
        return [*used, *([str(self.target)] if self.reads_target else [])]
