"""The features that forms read: numbers, and positions among bins and levels."""

from collections.abc import Iterable, Mapping

from sqlglot import exp

from priorly.data.schema import TIME_TYPES, UNNAMED, CellType, Name, Schema
from priorly.data.tables.table import LARGEST
from priorly.errors import PriorlyError
from priorly.export.refusals import refuse_in_sql
from priorly.export.spellings import exact_numbers, exact_strings, folded_strings, foldings
from priorly.export.sql.dialects import Dialect
from priorly.export.sql.query import SOURCE, Query
from priorly.export.sql.syntax import (
    Sql,
    binary,
    call,
    case,
    cast,
    chain,
    is_null,
    quotient,
    replaced,
    search,
    value,
)
from priorly.model.features.codings import CYCLES, Bins, Coding, Combinations, Levels
from priorly.model.features.derived import Derived

# PostgreSQL raises an error on overflow and on underflow. Scaled cells and their coefficients are
# kept within these sizes, so that neither their products nor sums of their squares can cause one.
NEGLIGIBLE, _LARGEST_SCALED = 1e-60, 1e151
# More levels than this, if they are whole numbers, are looked up by their digits.
_FEW_NUMBERS = 32


class Features(Query):
    """Each is defined once. It also notes the rows that cannot be scored."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        super().__init__()
        self.schema, self.dialect = schema, dialect
        # Conditions under which a row gets NULL.
        self.refusals: list[Sql] = []
        self._cells: dict[tuple[Name, str], Sql] = {}
        self._positions: dict[Coding, Sql] = {}

    def number(self, column: Name | Derived) -> Sql:
        """A double, NULL if missing."""
        if isinstance(column, Derived):
            return self._derived(column)
        if (column, "number") not in self._cells:
            cell_type = self._type(column)
            if cell_type in TIME_TYPES and cell_type not in self.dialect.seconds:
                raise PriorlyError(
                    f"Column {column!r} is a {cell_type}, which cannot be exported to "
                    f"{self.dialect.name}. Turn it into seconds and fit again."
                )
            number = self.define(self.dialect.number(self._cell(column), cell_type))
            self.refusals.append(binary(exp.GT, call("ABS", number), LARGEST))
            self._cells[column, "number"] = number
        return self._cells[column, "number"].copy()

    def scaled(self, column: Name, origin: float, scale: float) -> Sql:
        """(cell - origin) * scale; NULL if the cell is missing or its square could overflow."""
        distance = binary(exp.Sub, self.number(column), origin) if origin else self.number(column)
        size = call("ABS", distance.copy())
        is_far = binary(exp.GT, size.copy(), min(_LARGEST_SCALED / scale, LARGEST))
        self.refusals.append(is_far.copy())
        branches = [(is_far, None), (binary(exp.LT, size, NEGLIGIBLE / scale), 0.0)]
        return self.define(case(branches, binary(exp.Mul, distance, scale)))

    def position(self, coding: Coding) -> Sql:
        if coding not in self._positions:
            if isinstance(coding, Bins):
                position = self._bin(coding)
            elif isinstance(coding, Combinations):
                position = self._combination(coding)
            elif not isinstance(coding, Levels):
                refuse_in_sql(coding)
            elif self._type(coding.feature) == "string":
                position = self._string_level(coding)
            else:
                position = self._number_level(coding)
            self._positions[coding] = self.define(position)
        return self._positions[coding].copy()

    def _type(self, column: Name) -> CellType:
        return self.schema.types[self.schema.positions[column]]

    def _cell(self, column: Name) -> Sql:
        is_unnamed = self.schema.container in UNNAMED
        name = exp.Identifier(this=f"x{column}" if is_unnamed else str(column), quoted=True)
        return exp.Column(this=name, table=exp.to_identifier(SOURCE))

    def _typed(self, column: Name, type_name: str) -> Sql:
        if (column, type_name) not in self._cells:
            self._cells[column, type_name] = self.define(cast(self._cell(column), type_name))
        return self._cells[column, type_name].copy()

    def _bin(self, coding: Bins) -> Sql:
        number = self.number(coding.feature)
        below = self.dialect.count_below(number.copy(), coding.edges)
        return case([(is_null(number), coding.missing)], below)

    def _derived(self, number: Derived) -> Sql:
        first = self.number(number.columns[0])
        if number.rule == "duration":
            return self.define(binary(exp.Sub, self.number(number.columns[1]), first))
        if number.rule not in CYCLES:
            refuse_in_sql(number)
        unit, offset, period = CYCLES[number.rule]
        units = binary(exp.Add, call("FLOOR", quotient(first, value(unit))), offset)
        periods = call("FLOOR", quotient(units.copy(), value(period)))
        return self.define(binary(exp.Sub, units, binary(exp.Mul, periods, period)))

    def _combination(self, coding: Combinations) -> Sql:
        """The parts' positions are joined into a text, as in '3,-1'."""
        pieces: list[Sql | str] = []
        for part in coding.parts:
            is_string = self._type(part.feature) == "string"
            cell = self._typed(part.feature, "TEXT") if is_string else self.number(part.feature)
            pieces += [",", cast(case([(is_null(cell), -1)], self.position(part)), "TEXT")]
        places = {",".join(map(str, key)): row for row, key in enumerate(coding.keys.tolist())}
        return self._found(chain(exp.DPipe, pieces[1:]), places, coding.missing)

    def _number_level(self, coding: Levels) -> Sql:
        known = exact_numbers(coding.levels)
        keys = sorted(known)
        if any(float(key) != key for key in keys):
            whole = self._typed(coding.feature, "BIGINT")
        elif len(keys) > _FEW_NUMBERS and all(key % 1 == 0 and abs(key) < 2**62 for key in keys):
            number = self.number(coding.feature)
            is_whole = binary(exp.EQ, number.copy(), call("FLOOR", number.copy()))
            fits = binary(exp.LT, call("ABS", number.copy()), 2.0**62)
            whole = case([(binary(exp.And, fits, is_whole), cast(number, "BIGINT"))])
        else:
            number = self.number(coding.feature)
            tests = [case([(float(k), known[k])], coding.missing, of=number.copy()) for k in keys]
            return search(number, [*map(float, keys[:-1])], tests or [coding.missing])
        places = {str(int(key)): known[key] for key in keys if key % 1 == 0}
        return self._found(cast(whole, "TEXT"), places, coding.missing)

    def _found(self, text: Sql, places: Mapping[str, int], otherwise: int) -> Sql:
        return call("COALESCE", self.dialect.find(self.define(text), places), otherwise)

    def _string_level(self, coding: Levels) -> Sql:
        folded = folded_strings(coding.levels)
        text = self.define(self.dialect.text(self._cell(coding.feature), folded))
        exact = self.define(self.dialect.find(text.copy(), exact_strings(coding.levels)))
        is_unmatched = exp.and_(is_null(exact.copy()), exp.not_(is_null(text.copy())))
        key = case([(is_unmatched, self._folded(text, _changes(folded)))])
        return call("COALESCE", exact, self._found(key, folded, coding.missing))

    def _folded(self, text: Sql, changes: Mapping[str, str]) -> Sql:
        """What `match_names` makes of a text. LOWER and TRIM differ with the database's locale."""
        # No capital is left once the case is folded, so A can mark places in the text.
        folded = self.dialect.translated(text, changes)
        squeezed = call("TRIM", replaced(folded, {" ": " A", "A ": "", "A": ""}))
        # A final period goes, unless it is the whole text.
        return replaced(chain(exp.DPipe, ["A", squeezed, "A"]), {"A.A": ".", ".A": "", "A": ""})


def _changes(keys: Iterable[str]) -> dict[str, str]:
    """The foldings that could make a text equal to one of the keys."""
    joined = "\n".join([*keys, " a"])
    letters = set(joined)
    return {old: new for old, new in foldings().items() if new[0] in letters and new in joined}
