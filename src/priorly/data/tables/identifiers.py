"""Row numbers and identifiers: columns that name a row and say nothing about the next one."""

import re

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly.data.schema import Name
from priorly.data.tables.table import Table

# An identifier may repeat a little, as when some rows were entered twice.
_DISTINCT = 0.9
# Among fewer rows, being distinct says little.
FEWEST_ROWS = 20
_FIRST_LOOK_ROWS = 64
_ID_NAME = re.compile(
    r"(?i:^(|index|idx|row|row.?(no|num|number|names?|nr)|unnamed.*|__index_level_\d+__|#)$"
    r"|(^|[\W_])(id|uid|uuid|guid|key)$|^id[\W_])|[a-z](Id|ID)$"
)
_YEARS = (1600, 2100)
_UNIX_SECONDS = (946_684_800, 2**31)  # 2000 to 2038


def mostly_distinct(distinct: int, count: int) -> bool:
    return distinct >= _DISTINCT * count


def has_identifier_name(name: Name) -> bool:
    return bool(_ID_NAME.search(str(name).strip()))


def numbering_columns(table: Table, names: tuple[Name, ...]) -> set[Name]:
    """Those of these numeric columns that number the rows."""
    if not names or table.n_rows < 2:
        return set()
    sample = table.evenly_spaced(min(table.n_rows, _FIRST_LOOK_ROWS)).numbers(names)
    possible = (names[place] for place in np.flatnonzero(_may_number_rows(sample)))
    return {name for name in possible if _numbers_rows(name, table.numbers((name,)).ravel())}


def _may_number_rows(sample: Floats) -> Flags:
    """A first look at a few rows, which spares most columns a sort."""
    is_whole = ((sample == np.floor(sample)) | np.isnan(sample)).all(axis=0)
    ordered = np.sort(sample, axis=0)
    repeats = (ordered[1:] == ordered[:-1]).sum(axis=0)
    return is_whole & (repeats <= len(sample) / 6)


def _numbers_rows(name: Name, values: Floats) -> bool:
    """Whether whole numbers were handed out once each, and not measured.

    This is the birthday problem. Two independent measurements are equal about half as often as
    they differ by 1, whatever their distribution. Serial numbers have such neighbours but no
    repeats. Shuffling keeps that ratio, and so does taking a random sample of the rows.
    """
    values = values[np.isfinite(values)]
    numbers, counts = np.unique(values, return_counts=True)
    if len(numbers) < 2 or not mostly_distinct(len(numbers), len(values)):
        return False
    if (numbers != np.floor(numbers)).any():
        return False
    repeats = len(values) - len(numbers)
    neighbours = (counts[1:] * counts[:-1])[np.diff(numbers) == 1].sum()
    is_named = has_identifier_name(name)
    if neighbours < FEWEST_ROWS - 1:
        # Too few rows, or numbers too far apart, for the values to tell.
        ends_in_id = str(name).strip().lower().endswith("id")  # "userid", but also "paid"
        return is_named or (ends_in_id and bool(np.ptp(numbers) < 2 * len(numbers)))
    return 8 * repeats <= neighbours and (is_named or not _are_times(numbers))


def _are_times(ordered: Floats) -> bool:
    """A series has one row a year, a day (20240131) or a second, so its times do not repeat."""
    for lowest, highest in (_YEARS, _UNIX_SECONDS):
        if lowest <= ordered[0] and ordered[-1] <= highest:
            return True
    for month_digits, last_day in ((1, 0), (100, 31)):  # 202401, then 20240131
        months, days = np.divmod(ordered, month_digits)
        years, months = np.divmod(months, 100)
        in_calendar = (months >= 1) & (months <= 12) & (days <= last_day)
        if _YEARS[0] <= years[0] and years[-1] <= _YEARS[1] and in_calendar.all():
            return True
    return False
