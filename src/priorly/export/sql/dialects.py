"""The few things that databases do too differently for SQLGlot to translate well."""

import json
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sqlglot import exp, parse_one

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import TIME_TYPES, CellType
from priorly.export.sql.query import Query, in_sequence, named, select
from priorly.export.sql.syntax import (
    Sql,
    binary,
    call,
    case,
    cast,
    is_plain,
    replaced,
    search,
    total,
    value,
)

_EDGES_IN_A_LIST = 64
_NUMBER = "CAST(cell AS DOUBLE PRECISION)"
_FLAG = "CAST(CAST(cell AS INTEGER) AS DOUBLE PRECISION)"
_EPOCH = "CAST(EXTRACT(EPOCH FROM cell) AS DOUBLE PRECISION)"
# A plain cast to TIMESTAMP would read a date in the session's time zone.
_SPARK_EPOCH = """CASE TYPEOF(cell) WHEN 'timestamp' THEN UNIX_MICROS(CAST(cell AS TIMESTAMP))
    ELSE TIMESTAMPDIFF(MICROSECOND, CAST('1970' AS TIMESTAMP_NTZ), CAST(cell AS TIMESTAMP_NTZ))
    END / 1e6"""
_SQUARED_LENGTH = """LIST_TRANSFORM([point], LAMBDA z:
    LIST_SUM(LIST_TRANSFORM(matrix, LAMBDA axis: POWER(LIST_DOT_PRODUCT(axis, z), 2))))[1]"""


class Dialect:
    """Standard SQL, in which every look-up is a CASE. Subclasses use what their database has."""

    # Whether quoted names that differ only in case are different names.
    tells_case = False
    # How many of the `edges`, a list written as JSON, lie below the `subject`.
    count_in_list: str | None = None
    without_nan = f"NULLIF({_NUMBER}, CAST('NaN' AS DOUBLE PRECISION))"

    def __init__(self, name: str, seconds: Mapping[CellType, str]) -> None:
        """`seconds` has the expression that turns a `cell` of each type of time into a double."""
        self.name = name
        self.seconds = seconds

    def number(self, cell: Sql, cell_type: CellType) -> Sql:
        """A cell as a double, NULL if it is missing."""
        if cell_type in TIME_TYPES:
            return self.filled(self.seconds[cell_type], cell=cell)
        if cell_type == "boolean":
            return self.filled(_FLAG, cell=cell)
        return self.filled(self.without_nan, cell=cell)

    def text(self, cell: Sql, keys: Collection[str]) -> Sql:
        """A cell as text, for a column whose folded levels are the `keys`."""
        return cast(cell, "TEXT")

    def count_below(self, number: Sql, edges: Sequence[float]) -> Sql:
        """Each comparison takes time to plan, so many edges are kept as lists of a few."""
        if self.count_in_list is None or len(edges) <= _EDGES_IN_A_LIST:
            return search(number, edges, range(len(edges) + 1))
        starts = range(0, len(edges), _EDGES_IN_A_LIST)
        ends = [edges[start - 1] for start in starts[1:]]
        lists = [str(list(edges[start : start + _EDGES_IN_A_LIST])) for start in starts]
        within = self.filled(self.count_in_list, edges=search(number, ends, lists), subject=number)
        return binary(exp.Add, search(number, ends, starts), within)

    def element(self, values: Array, place: Sql) -> Sql:
        """`values[place]`, for doubles or integers."""
        return search(place, range(len(values) - 1), values.tolist())

    def find(self, text: Sql, places: Mapping[str, int]) -> Sql:
        """`places[text]`, or NULL."""
        return case(list(places.items()), of=text)

    def translated(self, text: Sql, changes: Mapping[str, str]) -> Sql:
        """The text with each of some characters replaced by a string."""
        single = {old: new for old, new in changes.items() if len(new) == 1}
        text = replaced(text, {old: new for old, new in changes.items() if old not in single})
        return call("TRANSLATE", text, "".join(single), "".join(single.values()))

    def dot(self, variables: Sequence[Sql], coefficients: Floats) -> Sql:
        pairs = zip(variables, coefficients.tolist(), strict=True)
        return total([binary(exp.Mul, each.copy(), factor) for each, factor in pairs if factor])

    def squared_length(self, variables: Sequence[Sql], axes: Floats, shifts: Floats) -> Sql:
        """|axes @ variables - shifts|²."""
        coordinates = [
            binary(exp.Sub, self.dot(variables, axis), shift)
            for axis, shift in zip(axes, shifts.tolist(), strict=True)
        ]
        return total([call("POWER", coordinate, 2.0) for coordinate in coordinates])

    def scored(self, table: exp.Table, query: Query, outputs: Mapping[str, Sql]) -> exp.Select:
        """The table's columns, whatever they are, followed by the outputs."""
        selects = [select([exp.Star(), *step.computed]) for step in query.steps([])]
        selects[0].from_(table, copy=False)
        own_columns = exp.Star(except_=[exp.column(name) for name in query.names])
        return in_sequence(selects, [own_columns, *named_outputs(outputs)])

    def create_view(self, view: exp.Table, query: exp.Select) -> list[Sql]:
        return [exp.Create(this=view, kind="VIEW", replace=True, expression=query)]

    def written(self, statement: Sql) -> str:
        return statement.sql(self.name, copy=False, pretty=True, max_text_width=10**9)

    def filled(self, template: str, **parts: Sql) -> Sql:
        """A template in this dialect, with expressions in place of some of its columns."""
        tree = parse_one(template, dialect=self.name)
        for column in list(tree.find_all(exp.Column)):
            if column.name in parts:
                column.replace(parts[column.name].copy())
        return tree


class DuckDB(Dialect):
    count_in_list = "LEN(LIST_FILTER(CAST(edges AS DOUBLE[]), LAMBDA edge: edge < subject))"

    def __init__(self) -> None:
        super().__init__("duckdb", dict.fromkeys(TIME_TYPES, _EPOCH))

    def text(self, cell: Sql, keys: Collection[str]) -> Sql:
        """Its reader of CSV turns a column of these words into booleans."""
        text = cast(cell, "TEXT")
        for yes, no in ("yes", "no"), ("t", "f"):
            if yes in keys or no in keys:
                is_boolean = binary(exp.EQ, call("TYPEOF", cell.copy()), "BOOLEAN")
                word = case([("true", yes), ("false", no)], of=text.copy())
                return case([(is_boolean, word)], text)
        return text

    def element(self, values: Array, place: Sql) -> Sql:
        listed = cast(str(values.tolist()), "DOUBLE[]" if values.dtype.kind == "f" else "INT[]")
        return call("LIST_EXTRACT", listed, binary(exp.Add, place, 1))

    def find(self, text: Sql, places: Mapping[str, int]) -> Sql:
        """A cast to an ENUM is a hash look-up. Its members must be plain literals."""
        plain = {key: place for key, place in places.items() if is_plain(key)}
        if not plain:
            return super().find(text, places)
        members = exp.DataType(this=exp.DataType.Type.ENUM, expressions=[*map(value, plain)])
        code = cast(call("ENUM_CODE", exp.TryCast(this=text.copy(), to=members)), "INT")
        others = [(key, place) for key, place in places.items() if key not in plain]
        return case(others, self.element(np.array(list(plain.values())), code), of=text)

    def squared_length(self, variables: Sequence[Sql], axes: Floats, shifts: Floats) -> Sql:
        """The matrix is one constant: planning an operation for each entry would take minutes."""
        cells = [call("COALESCE", each.copy(), 0.0) for each in variables]
        matrix = cast(str(np.column_stack([axes, -shifts]).tolist()), "DOUBLE[][]")
        return self.filled(_SQUARED_LENGTH, matrix=matrix, point=call("LIST_VALUE", *cells, 1.0))


class Postgres(Dialect):
    tells_case = True

    def __init__(self) -> None:
        super().__init__("postgres", dict.fromkeys(TIME_TYPES, _EPOCH))

    def count_below(self, number: Sql, edges: Sequence[float]) -> Sql:
        return call("WIDTH_BUCKET", number, _array(np.nextafter(edges, np.inf)))

    def element(self, values: Array, place: Sql) -> Sql:
        index = binary(exp.Add, place, 1)
        return exp.Bracket(this=exp.Paren(this=_array(values)), expressions=[index], offset=1)

    def find(self, text: Sql, places: Mapping[str, int]) -> Sql:
        dictionary = cast(json.dumps(places, ensure_ascii=False), "JSONB")
        return cast(call("JSONB_OBJECT_FIELD_TEXT", dictionary, text), "INT")

    def scored(self, table: exp.Table, query: Query, outputs: Mapping[str, Sql]) -> exp.Select:
        """There is no SELECT * EXCEPT, so each row is scored in a subquery of its own."""
        scores = row_query(query, named_outputs(outputs)).subquery(copy=False)
        lateral = exp.Lateral(this=scores, alias=exp.TableAlias(this=exp.to_identifier("scores")))
        return select([exp.Star()], table).join(lateral, join_type="cross", copy=False)


class Spark(Dialect):
    def __init__(self) -> None:
        super().__init__("spark", {"date": _SPARK_EPOCH, "datetime": _SPARK_EPOCH})

    def written(self, statement: Sql) -> str:
        """Spark would put the value of a variable in place of ${name}, even inside a string."""
        return super().written(statement).replace("${", r"$\u007B")


class BigQuery(Dialect):
    # Here NaN does not equal itself.
    without_nan = f"IF(IS_NAN({_NUMBER}), NULL, {_NUMBER})"

    def __init__(self) -> None:
        seconds = "UNIX_MICROS(CAST(cell AS TIMESTAMP)) / 1e6"
        super().__init__("bigquery", {"date": seconds, "datetime": seconds})


class Snowflake(Dialect):
    def __init__(self) -> None:
        days = "CAST(DATE_PART(EPOCH_SECOND, CAST(cell AS TIMESTAMP_NTZ)) AS DOUBLE)"
        moments = "CAST(DATE_PART(EPOCH_MICROSECOND, cell) AS DOUBLE) / 1e6"
        super().__init__("snowflake", {"date": days, "datetime": moments})


def _array(values: Array) -> Sql:
    listed = "{" + ",".join(map(repr, values.tolist())) + "}"
    return cast(listed, "DOUBLE[]" if values.dtype.kind == "f" else "INT[]")


def named_outputs(outputs: Mapping[str, Sql]) -> list[Sql]:
    return [named(expression, name, quoted=True) for name, expression in outputs.items()]


def row_query(query: Query, outputs: Sequence[Sql]) -> exp.Select:
    """The outputs for the current row of the table named `SOURCE`."""
    # OFFSET stops the planner from pasting a step's expressions into every place that reads them.
    selects = [
        select([*map(exp.column, step.carried), *step.computed]).limit(1, copy=False)
        for step in query.steps(outputs)
    ]
    return in_sequence([each.offset(0, copy=False) for each in selects], outputs)
