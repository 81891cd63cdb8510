"""The features of dates that hold for later rows too: weekday, hour, season and durations."""

from itertools import combinations
from typing import Literal

import numpy as np

from priorly.data.tables import Table
from priorly.model.features.derived import DAY, DAYS_A_YEAR, Derived
from priorly.training.ranks import RankedColumn, rank_numbers
from priorly.training.times import span

# Until a cycle has come round again, it is only another name for the date.
_CYCLE_DAYS: dict[Literal["weekday", "hour", "season"], float] = {
    "weekday": 7,
    "hour": 1,
    "season": DAYS_A_YEAR,
}
_FEWEST_CYCLES = 1.5
_MOST_DATES_FOR_DURATIONS = 8


def calendar_features(dates: list[RankedColumn], table: Table) -> dict[Derived, RankedColumn]:
    """Those that vary among the table's rows, with their ranks."""
    times = {c.name: c.values[c.ranks[c.ranks >= 0]] for c in dates if len(c.values)}
    features = [
        Derived(rule, (name,))
        for name, own in times.items()
        for rule, days in _CYCLE_DAYS.items()
        if span(own) >= _FEWEST_CYCLES * days * DAY
    ]
    earliest_first = sorted(times, key=lambda name: np.median(times[name]))
    for pair in combinations(earliest_first[-_MOST_DATES_FOR_DURATIONS:], 2):
        features.append(Derived("duration", pair))
    ranked = {feature: rank_numbers(str(feature), feature.values(table)) for feature in features}
    return {feature: column for feature, column in ranked.items() if np.ptp(column.ranks)}
