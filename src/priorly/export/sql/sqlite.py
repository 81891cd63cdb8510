"""SQLite, which has no arrays, no lateral joins and no types for columns.

As it prepares a query it compares every constant operand with every other, so there must be few.
"""

import json
from collections.abc import Mapping, Sequence

from sqlglot import exp

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import CellType
from priorly.export.sql.dialects import Dialect, named_outputs, row_query
from priorly.export.sql.query import SOURCE, Query, select
from priorly.export.sql.syntax import Sql, binary, call, cast, chain, search, total, value

# A cell that is no number reads as infinity, so that its row is refused; CAST would make it 0.
_NUMBER = """CASE WHEN cell = CAST(cell AS REAL) OR TYPEOF(cell) = 'integer' THEN CAST(cell AS REAL)
    WHEN cell <> '' THEN 9e999 END"""
# JULIANDAY keeps only milliseconds, so the fraction of a second is read from the text.
_FRACTION = "CAST(SUBSTR(cell, INSTR(cell || '.', '.')) AS REAL)"
_SECONDS = f"""CASE WHEN TYPEOF(cell) IN ('integer', 'real') THEN CAST(cell AS REAL) WHEN cell <> ''
    THEN COALESCE((ROUND((JULIANDAY(cell) - JULIANDAY('{{origin}}')) * 86400 - {_FRACTION}) * 1e6
        + ROUND({_FRACTION} * 1e6)) / 1e6, 9e999) END"""
_TRANSLATED = """(WITH RECURSIVE replaced(done, result) AS (
    SELECT 0, subject UNION ALL
    SELECT done + 1,
        REPLACE(result, SUBSTR(olds, done + 1, 1), TRIM(SUBSTR(news, 3 * done + 1, 3), 'A'))
    FROM replaced WHERE done < count) SELECT result FROM replaced WHERE done = count)"""
_MEMBER = "(SELECT value FROM JSON_EACH(members) WHERE key = subject)"
_LEVELS_TRIED_IN_TURN = 32


class SQLite(Dialect):
    count_in_list = "(SELECT COUNT(*) FROM JSON_EACH(edges) WHERE value < subject)"

    def __init__(self) -> None:
        moments, times = _SECONDS.format(origin="1970-01-01"), _SECONDS.format(origin="00:00")
        super().__init__(
            "sqlite", {"date": moments, "datetime": moments, "time": times, "duration": _NUMBER}
        )

    def number(self, cell: Sql, cell_type: CellType) -> Sql:
        return self.filled(self.seconds.get(cell_type, _NUMBER), cell=cell)

    def element(self, values: Array, place: Sql) -> Sql:
        """A slice of a string of numbers of equal width. A blob is sliced in constant time."""
        texts = [*map(repr, values.tolist())]
        width = max(map(len, texts)) + 1
        packed = cast("".join(text.ljust(width) for text in texts), "BLOB")
        start = binary(exp.Add, binary(exp.Mul, place, width), 1)
        sliced = call("SUBSTR", packed, start, width)
        return cast(sliced, "DOUBLE" if values.dtype.kind == "f" else "INT")

    def find(self, text: Sql, places: Mapping[str, int]) -> Sql:
        """A search for a run of the sorted keys. SQLite and Python order text alike."""
        pairs, size = sorted(places.items()), _LEVELS_TRIED_IN_TURN
        if len(pairs) <= size:
            return super().find(text, places)
        runs = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        objects = [json.dumps(dict(run), ensure_ascii=False) for run in runs]
        run = search(text, [run[-1][0] for run in runs[:-1]], objects)
        return self.filled(_MEMBER, members=run, subject=text)

    def dot(self, variables: Sequence[Sql], coefficients: Floats) -> Sql:
        """IFNULL changes nothing, but hides a coefficient from the comparison of constants."""
        pairs = zip(variables, coefficients.tolist(), strict=True)
        return total(
            [
                binary(exp.Mul, each.copy(), call("IFNULL", factor, each.copy()))
                for each, factor in pairs
                if factor
            ]
        )

    def translated(self, text: Sql, changes: Mapping[str, str]) -> Sql:
        """A character folds to at most three, none of which is a capital."""
        news = "".join(new.ljust(3, "A") for new in changes.values())
        return self.filled(
            _TRANSLATED,
            subject=text,
            olds=value("".join(changes)),
            news=value(news),
            count=value(len(changes)),
        )

    def scored(self, table: exp.Table, query: Query, outputs: Mapping[str, Sql]) -> exp.Select:
        """Each row's outputs come back from its subquery as one JSON array."""
        # JSON_ARRAY takes only 127 arguments.
        items = [part for each in outputs.values() for part in (call("JSON_QUOTE", each), ",")]
        packed = chain(exp.DPipe, ["[[", *items[:-1], "]]"])
        scores = call("JSON_EACH", row_query(query, [packed]).subquery(copy=False))
        unpacked = {
            name: call("JSON_EXTRACT", exp.column("value", "scores"), f"$[{place}]")
            for place, name in enumerate(outputs)
        }
        columns = [exp.Column(this=exp.Star(), table=exp.to_identifier(SOURCE))]
        joined = exp.Table(this=scores, alias=exp.TableAlias(this=exp.to_identifier("scores")))
        return select([*columns, *named_outputs(unpacked)], table).join(
            joined, join_type="cross", copy=False
        )

    def create_view(self, view: exp.Table, query: exp.Select) -> list[Sql]:
        drop = self.filled("DROP VIEW IF EXISTS old")
        next(drop.find_all(exp.Table)).replace(view.copy())
        return [drop, exp.Create(this=view, kind="VIEW", expression=query)]
