"""The random keys by which rows enter a sample.

A uniform sample of a large input seldom holds two rows of one customer, and so hides that
customers repeat. Where that matters, a row's key is a hash of the cells that may name its group,
so that groups enter whole. Every row is still equally likely to enter.
"""

import zlib
from collections import Counter

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import Name, match_columns
from priorly.data.tables import Table

_ROWS_INSPECTED = 2000
# A value in more rows of a batch than this would swamp the sample if it entered as a whole.
_LARGEST_GROUP = 100
_MOST_COLUMNS = 8


def draw_group_keys(table: Table, group: object, random: np.random.Generator) -> Floats:
    """For each row a number that is uniform from 0 to 1. `group` names a column, or is None."""
    columns = _possible_groups(table, group)
    if not columns:
        return random.random(table.n_rows)
    least = np.minimum.reduce([_column_keys(table, name, random) for name in columns])
    # The least of k uniform numbers has the distribution function 1 - (1 - x)^k.
    return 1 - (1 - least) ** len(columns)


def _possible_groups(table: Table, named: object) -> list[Name]:
    """The named column or else those of many strings or integers, strings first."""
    if table.container == "sparse":
        return []
    if named is not None:
        return [table.names[place] for place in match_columns([named], table.names) if place >= 0]
    inspected = table.evenly_spaced(min(table.n_rows, _ROWS_INSPECTED))
    found: list[Name] = []
    for wanted in "string", "integer":
        types = zip(table.names, table.cell_types(), strict=True)
        for name in sorted((name for name, cell_type in types if cell_type == wanted), key=str):
            if len(np.unique(inspected.coded((name,)).codes)) > inspected.n_rows / 2:
                found.append(name)
            if len(found) == _MOST_COLUMNS:
                return found
    return found


def _column_keys(table: Table, name: Name, random: np.random.Generator) -> Floats:
    """Equal for equal cells in every batch, except that missing and common ones draw at random."""
    column = table.column(name)
    if column.numbers is None:
        levels, codes = column.coded
        checksums = [zlib.crc32(str(level).encode(errors="replace")) for level in levels]
        values = np.array([*checksums, np.nan])[table.pick(codes)]
    else:
        values = table.pick(column.numbers).astype(np.float64)
    salt = np.uint64(zlib.crc32(str(name).encode(errors="replace")))
    keys = _splitmix(values.view(np.uint64) + salt) / 2.0**64
    step = max(1, len(values) // _ROWS_INSPECTED)
    counts = Counter(values[::step].tolist())
    common = [value for value, count in counts.items() if (count - 1) * step > _LARGEST_GROUP]
    separate = np.isnan(values) | np.isin(values, common)
    keys[separate] = random.random(np.count_nonzero(separate))
    return keys


def _splitmix(x: Array) -> Array:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
