"""Numbers that are worked out from a row's cells."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import Stored, expect
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.table import refuse_huge

HOUR, DAY = 3600, 86_400
DAYS_A_YEAR = 365.2425
# 1 January 1970 was a Thursday, and Monday is day 0.
FIRST_WEEKDAY = 3


@dataclass(frozen=True)
class Derived(Stored, tag="derived-number"):
    """A number by one of these rules, where t is a date in seconds since 1970 began.

    length    the characters in a text
    weekday   (floor(t / DAY) + FIRST_WEEKDAY) mod 7
    hour      floor(t / HOUR) mod 24
    season    floor(t / DAY) mod DAYS_A_YEAR, which is about the day of the year
    duration  the second date less the first
    ratio     the first number over the second: infinite if only the second is 0, and 0 if both are
    value     the number itself, which a grid cuts at other places for each `variant`
    """

    rule: Literal["length", "weekday", "hour", "season", "duration", "ratio", "value"]
    columns: tuple[Name, ...]
    variant: int = 0

    def __str__(self) -> str:
        if self.rule == "duration":
            return "time from {} to {}".format(*self.columns)
        if self.rule == "ratio":
            return "{} over {}".format(*self.columns)
        return f"{self.rule} of {self.columns[0]}"

    def values(self, batch: Table) -> Floats:
        """One for each row; NaN if a cell that it needs is missing."""
        if self.rule == "length":
            return lengths(batch.shared_texts(self.columns[0]))
        cells = batch.numbers(self.columns)
        refuse_huge(cells, self.columns)
        first, last = cells[:, 0].astype(float), cells[:, -1].astype(float)
        if self.rule == "value":
            return first
        if self.rule == "ratio":
            return quotients(first, last)
        if self.rule == "duration":
            return last - first
        if self.rule == "hour":
            return np.floor(first / HOUR) % 24
        days = np.floor(first / DAY)
        return (days + FIRST_WEEKDAY) % 7 if self.rule == "weekday" else days % DAYS_A_YEAR

    def check(self) -> None:
        expect(len(self.columns) == (2 if self.rule in ("duration", "ratio") else 1), "columns")


def quotients(numerators: Floats, denominators: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where((numerators == 0) & (denominators == 0), 0.0, numerators / denominators)


def lengths(texts: list[str]) -> Floats:
    """Characters in each text; an empty one is missing."""
    counts = np.fromiter(map(len, texts), float, len(texts))
    return np.where(counts > 0, counts, np.nan)
