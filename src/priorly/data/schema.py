"""The columns of a table and their kinds, decided once, before counting."""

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
# "whole" is a float column that holds whole numbers and gaps, as pandas stores such integers.
CellType: TypeAlias = Literal[
    "float", "whole", "integer", "boolean", "string", "date", "datetime", "duration", "time"
]
Container: TypeAlias = Literal["numpy", "sparse", "strings", "pandas", "polars", "pyarrow"]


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
    def positions(self) -> Mapping[Name, int]:
        return {name: position for position, name in enumerate(self.names)}


def match_names(wanted: Iterable[object], known: Sequence[object]) -> list[int]:
    """Position in `known` of each wanted column name, level or label, or -1.

    A name with no exact match takes its only match up to case and spacing, if it has just one.

    >>> match_names(["b", " A ", "c"], ["a", "b", "C", "c "])
    [1, 0, -1]
    """
    return NameIndex(known).find(wanted)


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
    return " ".join(str(name).split()).casefold()
