"""What the rows being scored hold that the training rows did not."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from priorly.data.schema import Name, Schema
from priorly.data.tables import Table
from priorly.errors import listing, notify
from priorly.model.statistics.ranges import Ranges

_COLUMNS_NAMED = 12


class Surprises:
    """Gathers counts from the batches of one call, on any thread, for one notice at its end."""

    def __init__(self, schema: Schema, ranges: Ranges | None) -> None:
        self.schema, self.ranges = schema, ranges
        # Cells by column: of an unseen level, and far outside the column's range.
        self.unseen: list[Mapping[Name, int]] = []
        self.far: list[Mapping[Name, int]] = []
        # Rows in which every class has probability 0.
        self.impossible: list[int] = []

    def report(self, table: Table) -> None:
        is_possible = self.unseen or self.far or self.impossible or self.schema.times
        if is_possible and (lines := list(self._lines(table))):
            notify("\n".join(lines))

    def _lines(self, table: Table) -> Iterator[str]:
        if self.impossible:
            yield (
                f"In {sum(self.impossible):,} rows every class has probability 0. They get the "
                "limit as alpha goes to 0; set alpha above 0 to smooth the counts."
            )
        if self.unseen:
            counts = _by_column(self.unseen, repr)
            yield f"Cells with a level not seen in training count as missing: {counts}."
        if self.far and self.ranges:
            yield (
                "Values far outside the training range are scored as they are: "
                f"{_by_column(self.far, self.ranges.describe)}. Check their units, and make any "
                "code for unknown a missing value."
            )
        if self.schema.times and self.schema.zoned is not None:
            yield from _changed_zones(self.schema.times, self.schema.zoned, table)


def _by_column(counts: list[Mapping[Name, int]], describe: Callable[[Name], str]) -> str:
    totals = sorted(sum(map(Counter, counts), Counter()).items(), key=str)
    named = ", ".join(f"{n:,} in {describe(name)}" for name, n in totals[:_COLUMNS_NAMED])
    return named + (", ..." if totals[_COLUMNS_NAMED:] else "")


def _changed_zones(times: tuple[Name, ...], zoned: tuple[Name, ...], table: Table) -> Iterator[str]:
    types, now = dict(zip(table.names, table.cell_types(), strict=True)), table.zoned()
    given = [name for name in times if types[name] == "datetime"]
    if lost := [name for name in given if name in zoned and name not in now]:
        yield (
            f"The times in {listing(lost)} had a zone in training and have none here, so they are "
            "taken to be in UTC. Give them their zone."
        )
    if gained := [name for name in given if name in now and name not in zoned]:
        yield (
            f"The times in {listing(gained)} had no zone in training and have one here, so they "
            "are converted to UTC. If the training times were local, remove the zone."
        )
