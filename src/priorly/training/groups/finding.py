"""Groups in a table: by a named key, a key that shows itself, or near copies; and exact copies."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples
from priorly.data.tables.levels import number_rows
from priorly.training.groups.copies import DistinctRows, distinct_rows
from priorly.training.groups.keys import find_key, is_identifier
from priorly.training.groups.near_copies import find_near_copies
from priorly.training.ranks import RankedColumn, in_canonical_order, rank_columns, shuffled
from priorly.training.settings import column_named, with_kind
from priorly.training.times import find_time


class Groups(NamedTuple):
    """Rows of one group are not independent, so validation keeps them on one side."""

    # A number from 0 for each row. A row that belongs with no other has one to itself.
    codes: Integers
    # The column that names the groups and says nothing else, if there is one.
    key: Name | None
    # What belongs together, as in "rows with the same 'customer'".
    description: str
    # Whether they are more than exact copies, and yet have no key.
    are_inferred: bool


class GroupedRows(NamedTuple):
    """A table's distinct rows in a shuffled order, with their cells and their groups."""

    distinct: DistinctRows
    columns: list[RankedColumn]
    # -1 for a row that is in no group, and whose repeats, if any, are independent.
    groups: Integers
    key: Name | None
    # None if the only groups are exact copies.
    description: str | None


def find_groups(examples: Examples, schema: Schema, named: Name | None = None) -> Groups | None:
    """The groups of all the rows, or None if they are independent. `named` is a key column."""
    key = None if named is None else column_named(schema, named, "group")
    schema = with_kind(schema, key, "categorical")
    time = find_time(examples, schema)
    found = group_rows(examples.aligned(schema), schema, key, time, np.random.default_rng(0))
    groups, distinct = found.groups, found.distinct
    # Rows that stand for one observation, as when a whole class was copied, belong together too.
    is_one_observation = (groups < 0) & (distinct.repeats == 1)
    groups = np.where(is_one_observation, groups.max() + 1 + np.arange(len(groups)), groups)
    groups = groups[distinct.places]
    firsts, codes = number_rows(np.where(groups < 0, -1 - np.arange(len(groups)), groups))
    if len(firsts) == len(codes) and key is None:
        return None
    are_inferred = found.key is None and found.description is not None
    return Groups(codes, found.key, found.description or "copies of a row", are_inferred)


def group_rows(
    examples: Examples,
    schema: Schema,
    key: Name | None,
    time: Name | None,
    random: np.random.Generator,
) -> GroupedRows:
    """The result depends on the rows' content, not on their order or their columns' names."""
    columns = rank_columns(examples.table, schema)
    distinct = distinct_rows(columns, examples.labels, key is not None)
    columns = in_canonical_order([c.rows(distinct.firsts) for c in columns], distinct.labels)
    order = shuffled([c.ranks for c in columns if np.ptp(c.ranks)], distinct.labels, random)
    distinct, columns = distinct.reordered(order), [column.rows(order) for column in columns]

    # Copies would make any two rows of a level look alike, so the search sees each pattern once.
    # Nor does it see the time, in which an entity's rows differ and others' rows agree.
    once, _ = number_rows(distinct.patterns)
    varied = [c.rows(once) for c in columns if np.ptp(c.ranks) and c.name != time]
    labels = distinct.labels.codes[once]
    name = find_key(varied, labels) if key is None else key
    entities, description = np.full(len(order), -1), None
    if name is not None:
        [column] = [column for column in columns if column.name == name]
        entities, description = column.ranks, f"rows with the same {name!r}"
        key = name if key is not None or is_identifier(column) else None
    elif (near_copies := find_near_copies(varied, labels)) is not None:
        entities, description = near_copies[distinct.patterns], "rows that are near copies"
    copies = np.where(distinct.by_chance, -1, entities.max() + 1 + distinct.patterns)
    return GroupedRows(
        distinct, columns, np.where(entities < 0, copies, entities), key, description
    )
