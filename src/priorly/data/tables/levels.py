"""Columns of names (levels, labels) as codes into a dictionary."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly._runtime.kernels import codes as kernels
from priorly.data.schema import Level, NameIndex
from priorly.errors import PriorlyError

# Shared dictionaries for small whole numbers, so that look-ups made for one can be reused.
_SMALL_RANGES = tuple(range(2**bits) for bits in range(4, 11))


class CellTypeError(PriorlyError, TypeError):
    """A cell that is no number, string or date."""


@dataclass(frozen=True)
class Coded:
    """Cells as codes (rows, columns) into each column's levels; -1 is a missing cell.

    A level that no cell uses counts only in a column whose levels were `declared`.
    """

    codes: Integers
    levels: tuple[Sequence[Level], ...]
    declared: tuple[bool, ...]

    @property
    def starts(self) -> Integers:
        return starts_of(self.levels)


class LevelLookup:
    """Finds the levels of a batch among a model's stacked levels."""

    def __init__(self, levels: Sequence[Sequence[Level]]) -> None:
        self.levels = levels
        self.indexes = [NameIndex(column) for column in levels]
        self.prepared: dict[tuple[int, ...], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return LevelLookup, (self.levels,)  # object identities do not survive pickling

    def prepare(self, coded: Coded) -> tuple[Integers, Integers]:
        """The starts of the batch's stacked levels, and the model's row for each, or -1."""
        # The batches of one table share their dictionaries.
        key = tuple(map(id, coded.levels))
        if (known := self.prepared.get(key)) is None:
            starts = starts_of(self.levels).tolist()
            rows = [
                place + start if place >= 0 else -1
                for index, start, levels in zip(self.indexes, starts, coded.levels, strict=False)
                for place in index.find(levels)
            ]
            if len(self.prepared) >= len(_SMALL_RANGES):
                self.prepared.clear()
            # Holding the dictionaries keeps their identities from being reused.
            known = self.prepared[key] = (
                (coded.starts, np.array([*rows, -1], np.int32)),
                coded.levels,
            )
        return known[0]

    def rows(self, coded: Coded) -> Integers:
        """The model's row for every cell; -1 for a missing cell or an unseen level."""
        starts, lookup = self.prepare(coded)
        return lookup[np.where(coded.codes < 0, -1, coded.codes + starts[:-1])]


def starts_of(levels: Sequence[Sequence[Level]]) -> Integers:
    """Where each column's levels begin when all are stacked, and then their total."""
    return np.cumsum([0, *map(len, levels)])


def sort_key(level: Level) -> tuple[bool, Any]:
    return isinstance(level, str), level


def sorted_places(levels: Sequence[Level]) -> list[int]:
    return sorted(range(len(levels)), key=lambda place: sort_key(levels[place]))


def as_small_codes(values: Array) -> tuple[Sequence[Level], Integers] | None:
    """Levels and codes of any shape if the values are all small whole numbers, else None."""
    if values.dtype.kind not in "biuf" or values.dtype.char in "eg" or not values.dtype.isnative:
        return None
    codes = np.empty(values.shape, np.int32)
    needed = kernels.small_codes(values.ravel(), len(_SMALL_RANGES[-1]), codes.ravel())
    return None if needed < 0 else (_SMALL_RANGES[max(0, (needed - 1).bit_length() - 4)], codes)


def number_rows(rows: Array) -> tuple[Integers, Integers]:
    """First position of each distinct row (or value), by its bytes, and every row's code."""
    width = rows[:1].nbytes
    unit = next(size for size in (8, 4, 2, 1) if width % size == 0)
    flat = np.ascontiguousarray(rows).reshape(-1).view(f"u{unit}")
    words = flat.reshape(len(rows), width // unit)
    codes = np.empty(len(rows), np.int32)
    room = 64
    while True:
        firsts, slots = np.empty(room, np.int64), np.full(2 * room, -1, np.int32)
        if (found := kernels.number_rows(words, slots, codes, firsts)) >= 0:
            return firsts[:found], codes
        room = min(32 * room, 1 << len(rows).bit_length())


def factorise(values: Array) -> tuple[list[Any], Integers]:
    """Distinct values of a NumPy column, missing ones among them, and every row's code."""
    if values.dtype.kind not in "OT":
        firsts, codes = number_rows(values)
        return values[firsts].tolist(), codes
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, values.tolist()), np.int32, len(values))
    except TypeError:
        refuse_nested(values)
        raise
    return list(code_of), codes


def as_levels(distinct: list[Any], codes: Integers) -> tuple[tuple[Level, ...], Integers]:
    """Make plain levels of distinct values, recoding missing values as -1."""
    if set(map(type, distinct)) <= {str, int}:
        return tuple(distinct), codes
    code_of: dict[Level, int] = defaultdict(count().__next__)
    recoded = [-1 if level is None else code_of[level] for level in map(plain_level, distinct)]
    return tuple(code_of), np.array([*recoded, -1], np.int32)[codes]


def plain_level(value: Any) -> Level | None:
    """A built-in value that JSON can hold, or None for a missing one. 2.0 is the level 2."""
    if is_missing(value):
        return None
    if isinstance(value, date | timedelta | np.datetime64 | np.timedelta64):
        unit = "m8[us]" if isinstance(value, timedelta | np.timedelta64) else "M8[us]"
        value = as_seconds(np.array(getattr(value, "asm8", value), unit))[()]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, Real):
        return str(value)
    if abs(value) == np.inf:
        raise PriorlyError(f"{value} cannot be a level or a label. Make it a missing value.")
    return int(value) if float(value).is_integer() else float(value)  # type: ignore[call-overload]


def as_seconds(times: Array) -> Array:
    """Durations, or moments since 1970, as real numbers; NaT becomes NaN."""
    return (times - np.datetime64(0, "s") if times.dtype.kind == "M" else times) / np.timedelta64(
        1, "s"
    )


def is_missing(value: Any) -> bool:
    # pandas' NA compares as itself, which is neither true nor false.
    return value is None or ((equal := value == value) is not True and equal is not np.True_)


def refuse_nested(values: Array) -> None:
    for kind in set(map(type, values)):
        if issubclass(kind, Collection) and not issubclass(kind, str | bytes | tuple):
            raise CellTypeError(
                f"A cell argument must be a string or a number, not a {kind.__name__}. "
                "Give each part a column of its own."
            )
