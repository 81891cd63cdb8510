"""The columns of a table and their kinds, decided once, before counting."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from priorly._runtime.stored import Stored

Name: TypeAlias = str | int
# A range stands for the columns of an array, which may have millions.
Names: TypeAlias = tuple[Name, ...] | range
Level: TypeAlias = str | bool | int | float
Kind: TypeAlias = Literal[
    "gaussian",
    "bernoulli",
    "categorical",
    "poisson",
    "multinomial",
    "kernel",
    "binned",
    "text",
    "ignore",
]
# "whole" is a float column that holds whole numbers and NaN, as pandas stores such integers.
CellType: TypeAlias = Literal[
    "float", "whole", "integer", "boolean", "string", "date", "datetime", "duration", "time"
]
TIME_TYPES: tuple[CellType, ...] = ("date", "datetime", "duration", "time")
Container: TypeAlias = Literal["numpy", "sparse", "strings", "pandas", "polars", "pyarrow"]
UNNAMED: tuple[Container, ...] = ("numpy", "sparse", "strings")


@dataclass(frozen=True)
class Schema(Stored, tag="schema"):
    """Every input column in the training table's order, ignored ones included."""

    names: Names
    kinds: tuple[Kind, ...]
    types: tuple[CellType, ...]
    container: Container
    target: Name | None = None
    # How the training file wrote a column (a date format, a decimal comma), by column name.
    formats: Mapping[str, str] = field(default_factory=dict)
    # Columns without any value in the first training rows. Later tables need not have them.
    empty: tuple[Name, ...] = ()
    # The columns whose times have a zone; None if that was not recorded.
    zoned: tuple[Name, ...] | None = None

    def of_kind(self, *kinds: Kind) -> Names:
        """Names of those kinds, sorted, so that the table's column order never matters."""
        found = sum(map(self.kinds.count, kinds))
        if not found or (isinstance(self.names, range) and found == len(self.names)):
            return self.names if found else ()
        chosen = (name for name, kind in zip(self.names, self.kinds, strict=True) if kind in kinds)
        return tuple(sorted(chosen, key=lambda name: (isinstance(name, str), name)))

    @cached_property
    def used(self) -> Names:
        """The columns that the model reads, in the table's order."""
        if "ignore" not in self.kinds:
            return self.names
        return tuple(n for n, kind in zip(self.names, self.kinds, strict=True) if kind != "ignore")

    @cached_property
    def measured(self) -> Names:
        """The columns of quantities whose range is kept. Dates are expected to leave theirs."""
        if self.container in UNNAMED:
            return ()
        return tuple(
            name
            for name in self.of_kind("gaussian", "poisson", "kernel", "binned")
            if self.types[self.positions[name]] in ("float", "whole", "integer")
        )

    @cached_property
    def times(self) -> tuple[Name, ...]:
        """The columns of dates with times that the model reads."""
        if "datetime" not in self.types:
            return ()
        return tuple(name for name in self.used if self.types[self.positions[name]] == "datetime")

    @cached_property
    def temporal(self) -> tuple[Name, ...]:
        """The columns of dates, times and durations that the model reads."""
        if set(self.types).isdisjoint(TIME_TYPES):
            return ()
        return tuple(name for name in self.used if self.types[self.positions[name]] in TIME_TYPES)

    @cached_property
    def positions(self) -> Mapping[Name, int]:
        return {name: position for position, name in enumerate(self.names)}


def match_names(wanted: Iterable[object], known: Sequence[object]) -> list[int]:
    """Position in `known` of each wanted level, label or other name, or -1.

    A name with no exact match takes its only match up to case, spacing and a final period.

    >>> match_names(["b", " A ", "c"], ["a", "b", "C", "c "])
    [1, 0, -1]
    """
    return NameIndex(known).find(wanted)


def match_columns(wanted: Iterable[object], known: Sequence[object]) -> list[int]:
    """As `match_names`, for columns: body_mass, BodyMass and "Body Mass" are also one name.

    No column answers to two names. It goes to the one that matches it exactly, or to neither.

    >>> match_columns(["body_mass", "Max", "max"], ["max", "Body Mass"])
    [1, -1, 0]
    """
    names = list(wanted)
    places = match_names(names, known)
    if -1 in places:
        keys = [_unspaced(name) for name in known]
        counts = Counter(keys)
        by_key = {key: place for place, key in enumerate(keys) if counts[key] == 1}
        places = [
            place if place >= 0 else by_key.get(_unspaced(name), -1)
            for name, place in zip(names, places, strict=True)
        ]
    if len(set(places)) == len(places):
        return places
    claims = Counter(dict(zip(names, places, strict=True)).values())
    return [
        place if place >= 0 and (claims[place] == 1 or known[place] == name) else -1
        for name, place in zip(names, places, strict=True)
    ]


class NameIndex:
    """`match_names` against one list of names, prepared once."""

    def __init__(self, known: Sequence[object]) -> None:
        self.exact = {name: position for position, name in enumerate(known)}

    @cached_property
    def loose(self) -> dict[str, int]:
        index: dict[str, int] = {}
        for name, position in self.exact.items():
            key = _loosely(name)
            index[key] = -1 if key in index else position
        return index

    def find(self, wanted: Iterable[object]) -> list[int]:
        exact = self.exact
        return [exact[n] if n in exact else self.loose.get(_loosely(n), -1) for n in wanted]


def _loosely(name: object) -> str:
    text = " ".join(str(name).split()).casefold()
    return text.removesuffix(".") or text


def _unspaced(name: object) -> str:
    spaced = unicodedata.normalize("NFKC", str(name)).replace("_", " ")
    return "".join(spaced.split()).casefold()
