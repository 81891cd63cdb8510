"""Named values that build on each other, laid out as steps of one query."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from priorly.export.sql.syntax import Sql

# The alias of the user's table, and the start of every name that the query makes.
SOURCE, PREFIX = "source", "priorly_"


class Step(NamedTuple):
    """The values that a step computes, and the earlier ones that later steps still read."""

    computed: list[Sql]
    carried: list[str]


class Query:
    """Each value is computed once, in the first step at which all that it reads is known."""

    def __init__(self) -> None:
        self._values: dict[str, Sql] = {}
        self._made_in: dict[str, int] = {}
        self._last_read_in: dict[str, int] = {}

    def define(self, expression: Sql) -> Sql:
        """A reference to the expression's value. Only first values may read the user's table."""
        name, reads = f"{PREFIX}{len(self._values) + 1}", self._reads([expression])
        step = max((self._made_in[other] + 1 for other in reads), default=0)
        self._values[name], self._made_in[name] = expression, step
        for other in reads:
            self._last_read_in[other] = max(step, self._last_read_in.get(other, 0))
        return exp.column(name)

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def steps(self, outputs: Sequence[Sql]) -> list[Step]:
        count = max(self._made_in.values()) + 1
        last_read_in = self._last_read_in | dict.fromkeys(self._reads(outputs), count)
        steps = [Step([], []) for _ in range(count)]
        for name, expression in self._values.items():
            steps[self._made_in[name]].computed.append(named(expression, name))
            for step in steps[self._made_in[name] + 1 : last_read_in.get(name, 0)]:
                step.carried.append(name)
        return steps

    def _reads(self, expressions: Sequence[Sql]) -> set[str]:
        columns = (column for each in expressions for column in each.find_all(exp.Column))
        return {column.name for column in columns if not column.table} & self._values.keys()


def named(expression: Sql, name: str, *, quoted: bool = False) -> Sql:
    return exp.Alias(this=expression, alias=exp.Identifier(this=name, quoted=quoted))


def select(columns: Sequence[Sql], source: Sql | None = None) -> exp.Select:
    query = exp.Select(expressions=list(columns))
    return query if source is None else query.from_(source, copy=False)


def in_sequence(selects: Sequence[exp.Select], outputs: Sequence[Sql]) -> exp.Select:
    """WITH each select, reading from the one before, SELECT the outputs."""
    result = select(outputs)
    for number, (own, following) in enumerate(zip(selects, [*selects[1:], result], strict=True)):
        name = f"{PREFIX}step_{number + 1}"
        following.from_(name, copy=False)
        result.with_(name, own, copy=False)
    return result
