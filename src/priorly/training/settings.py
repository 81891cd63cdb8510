"""Settings that name a column."""

from dataclasses import replace

from priorly.data.schema import Kind, Name, Schema, match_columns
from priorly.errors import PriorlyError, listing


def column_named(schema: Schema, name: Name, setting: str) -> Name:
    """The schema's own name for the column that a setting names."""
    [position] = match_columns([name], schema.names) if isinstance(name, Name) else [-1]
    if position < 0:
        raise PriorlyError(
            f"{setting} is {name!r:.60}, but must name a column: {listing(schema.names, 12)}."
        )
    return schema.names[position]


def with_kind(schema: Schema, column: Name | None, kind: Kind) -> Schema:
    """A key's values are names even if written as numbers, and a time is never an identifier."""
    if column is None:
        return schema
    kinds = list(schema.kinds)
    kinds[schema.positions[column]] = kind
    return replace(schema, kinds=tuple(kinds))
