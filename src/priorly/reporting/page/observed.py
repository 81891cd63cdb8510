"""The classes as observed in each level or range of a column. No model is involved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Name
from priorly.data.tables.levels import sort_key
from priorly.model.features.derived import DAY, HOUR, Derived
from priorly.model.wording import MONTHS, WEEKDAYS
from priorly.reporting.page import privacy
from priorly.reporting.page.study import Study

_MOST_LEVELS = 12
_EPOCH = date(1970, 1, 1)
# The names of some sets of rows, and each row's set: a position in the names, or -1 if missing.
Parts = tuple[list[str], Integers]


@dataclass(frozen=True)
class Observed:
    """`counts` (parts, classes) of the rows in each named part of a column, each a crowd."""

    column: Name
    # What the parts are of, if not of the cells as they stand: "weekday", for one.
    aspect: str
    parts: list[str]
    counts: Integers
    # Whether some rows were too few to be shown even together.
    omits_rows: bool

    @property
    def rows(self) -> Integers:
        return self.counts.sum(axis=1)

    @property
    def shares(self) -> Floats:
        return self.counts / self.rows[:, None]


def observe(study: Study, name: Name, reading: Derived | None = None) -> Observed:
    """Of the column's cells, or of that `reading` of its dates."""
    if study.kind_of(name) == "categorical":
        aspect, (names, places) = "", _levels(study, name)
    elif reading is not None:
        aspect, (names, places) = _calendar(study, reading)
    else:
        aspect, (names, places) = _numbers(study, name)
    names, n_classes = [*names, "(missing)"], len(study.classes)
    cells = places % len(names) * n_classes + study.problem.examples.labels.codes
    counts = np.bincount(cells, minlength=len(names) * n_classes).reshape(-1, n_classes)
    shown = np.flatnonzero(counts.sum(axis=1) >= privacy.CROWD)
    omits_rows = counts[shown].sum() < len(places)
    return Observed(name, aspect, [names[part] for part in shown], counts[shown], omits_rows)


def _levels(study: Study, name: Name) -> Parts:
    coded, common = study.table.coded((name,)), study.common_levels(name)[:_MOST_LEVELS]
    place_of = {level: place for place, level in enumerate(sorted(common, key=sort_key))}
    places = [place_of.get(level, len(common)) for level in coded.levels[0]]
    return [*map(str, place_of), "(all others)"], np.array([*places, -1])[coded.codes[:, 0]]


def _numbers(study: Study, name: Name) -> tuple[str, Parts]:
    values = study.table.numbers((name,))[:, 0].astype(float)
    cell_type = study.schema.types[study.schema.positions[name]]
    if cell_type == "boolean":
        return "", _named(values, ["False", "True"])
    if cell_type in ("date", "datetime"):
        return "", ranges(np.floor(values / DAY), _day, ("until {}", "from {}"))
    if cell_type == "time":
        return "hour", ranges(np.floor(values / HOUR))
    return _durations(values) if cell_type == "duration" else ("", ranges(values))


def _calendar(study: Study, reading: Derived) -> tuple[str, Parts]:
    values = reading.values(study.table)
    if reading.rule == "weekday":
        return "weekday", _named(values, WEEKDAYS)
    if reading.rule == "hour":
        zone = " (UTC)" if reading.columns[0] in (study.schema.zoned or ()) else ""
        return f"hour of the day{zone}", ranges(values)
    if reading.rule == "season":
        seconds = np.nan_to_num(study.table.numbers(reading.columns)[:, 0]).astype("M8[s]")
        months = seconds.astype("M8[M]").astype(int) % 12
        return "month", _named(np.where(np.isnan(values), np.nan, months), MONTHS)
    unit, parts = _durations(values)
    return "{} from {} to {}".format(unit, *reading.columns), parts


def _durations(seconds: Floats) -> tuple[str, Parts]:
    longest = np.abs(seconds[~np.isnan(seconds)]).max(initial=0)
    units = [("days", DAY), ("hours", HOUR), ("minutes", 60)]
    unit, size = next((each for each in units if longest >= 5 * each[1]), ("seconds", 1))
    return unit, ranges(seconds / size)


def _named(positions: Floats, names: Sequence[str]) -> Parts:
    return list(names), np.nan_to_num(positions, nan=-1).astype(int)


def _number(value: float) -> str:
    """Years and codes take no separator, and a float32 no more digits than it has."""
    if value % 1 and float(np.float32(value)) == value:
        value = float(str(np.float32(value)))
    return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value + 0:.12g}"


def _day(days: float) -> str:
    return (_EPOCH + timedelta(days)).isoformat()


def ranges(
    values: Floats,
    written: Callable[[float], str] = _number,
    ends: tuple[str, str] = ("up to {}", "{} or more"),
) -> Parts:
    """Ranges of the values. One is named by a single value only if it holds no other.

    >>> ranges(np.repeat([0.0, 1, 2, 3, 6], [50, 30, 20, 8, 2]))[0]
    ['0', '1', '2', '3 or more']
    """
    is_present = ~np.isnan(values)
    cuts, are_whole = privacy.crowded_cuts(values), (values[is_present] % 1 == 0).all()
    places = np.where(is_present, np.searchsorted(cuts, values), -1)
    names = []
    for place, (low, high) in enumerate(pairwise([None, *cuts.tolist(), None])):
        inside = values[places == place]
        if len(inside) and inside.min() == inside.max():
            names.append(written(inside[0]))
        elif low is None:
            names.append("any" if high is None else ends[0].format(written(high)))
        elif high is None and are_whole:
            names.append(ends[1].format(written(low // 1 + 1)))
        elif high is None:
            names.append(f"over {written(low)}")
        elif are_whole:
            names.append(f"{written(low // 1 + 1)} to {written(high // 1)}")
        else:
            names.append(f"over {written(low)} to {written(high)}")
    return names, places
