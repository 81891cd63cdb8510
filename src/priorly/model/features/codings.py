"""The ways in which a row gets a position, from 0 to `missing`. Each export computes them."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from priorly._runtime.arrays import Integers
from priorly.data.schema import Level, Name
from priorly.model.features.derived import DAY, DAYS_A_YEAR, FIRST_WEEKDAY, HOUR, Derived
from priorly.model.features.keys import NearestIndex


@dataclass(frozen=True)
class Bins:
    """How many `edges` lie below a number."""

    feature: Name | Derived
    edges: tuple[float, ...]

    @property
    def missing(self) -> int:
        return len(self.edges) + 1


@dataclass(frozen=True)
class Levels:
    """The place of a cell's level. Any other level counts as missing."""

    feature: Name
    levels: tuple[Level, ...]

    @property
    def missing(self) -> int:
        return len(self.levels)


@dataclass(frozen=True, eq=False)
class Combinations:
    """The row of `keys` that holds the positions of the `parts`, with -1 for a missing cell.

    Here an unseen level is not a missing cell: no key has it.
    """

    parts: tuple[Levels, ...]
    keys: Integers

    @property
    def missing(self) -> int:
        return len(self.keys)


@dataclass(frozen=True, eq=False)
class Nearest:
    """The nearest centre, if any is near enough."""

    index: NearestIndex

    @property
    def missing(self) -> int:
        return len(self.index.centres)


Coding: TypeAlias = Bins | Levels | Combinations | Nearest


class Cycle(NamedTuple):
    """(floor(seconds / unit) + offset) mod period."""

    unit: float
    offset: float
    period: float


# The rules of `Derived` that read one date.
CYCLES = {
    "weekday": Cycle(float(DAY), float(FIRST_WEEKDAY), 7.0),
    "hour": Cycle(float(HOUR), 0.0, 24.0),
    "season": Cycle(float(DAY), 0.0, DAYS_A_YEAR),
}
