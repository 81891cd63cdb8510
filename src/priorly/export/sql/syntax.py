"""Small builders of SQLGlot expressions. Unlike its operators, they do not copy their operands."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import TypeAlias

from sqlglot import exp

from priorly.errors import PriorlyError

Sql: TypeAlias = exp.Expr
Operand: TypeAlias = Sql | str | float | None
# Databases limit the depth of an expression and the arguments of a function.
_MOST_OPERANDS = 40
_BRANCHES = 8


def value(operand: Operand) -> Sql:
    """An expression as it is, or a literal. A float has an exponent, so that it is no decimal."""
    if isinstance(operand, exp.Expr):
        return operand
    if isinstance(operand, str):
        return _text(operand)
    if isinstance(operand, float):
        digits = repr(float(operand))
        return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    return exp.convert(operand)


def _text(text: str) -> Sql:
    """Control characters are written by number, since editors and clients alter line ends."""
    if "\0" in text:
        raise PriorlyError(f"SQL cannot hold the null character in {text[:60]!r}. Remove it.")
    if is_plain(text):
        return exp.Literal.string(text)
    parts: list[Sql] = []
    for plain, run in groupby(text, is_plain):
        if plain:
            parts.append(exp.Literal.string("".join(run)))
        else:
            parts += [exp.Chr(expressions=[value(ord(character))]) for character in run]
    return chain(exp.DPipe, parts)


def is_plain(text: str) -> bool:
    return min(text, default=" ") >= " "


def binary(operator: type[exp.Binary], left: Operand, right: Operand) -> Sql:
    return operator(this=_enclosed(left), expression=_enclosed(right))


def quotient(dividend: Sql, divisor: Sql) -> Sql:
    """Of two doubles, so that no dialect needs a cast."""
    return exp.Div(this=_enclosed(dividend), expression=_enclosed(divisor), typed=False)


def _enclosed(operand: Operand) -> Sql:
    node = value(operand)
    return exp.Paren(this=node) if isinstance(node, exp.Binary) else node


def chain(operator: type[exp.Binary], operands: Sequence[Operand]) -> Sql:
    """The operands joined by an associative operator."""

    def joined(some: Sequence[Operand]) -> Sql:
        result = _enclosed(some[0])
        for operand in some[1:]:
            result = operator(this=result, expression=_enclosed(operand))
        return result

    return _in_groups(joined, operands)


def total(terms: Sequence[Operand]) -> Sql:
    return chain(exp.Add, terms or [0.0])


def extreme(function: type[exp.Greatest | exp.Least], operands: Sequence[Operand]) -> Sql:
    def applied(some: Sequence[Operand]) -> Sql:
        first, *rest = map(value, some)
        return function(this=first, expressions=rest, ignore_nulls=False) if rest else first

    return _in_groups(applied, operands)


def _in_groups(combine: Callable[[Sequence[Operand]], Sql], operands: Sequence[Operand]) -> Sql:
    while len(operands) > _MOST_OPERANDS:
        starts = range(0, len(operands), _MOST_OPERANDS)
        operands = [combine(operands[start : start + _MOST_OPERANDS]) for start in starts]
    return combine(operands)


def call(name: str, *arguments: Operand) -> Sql:
    """A function under just this name, in any dialect."""
    return exp.Anonymous(this=name, expressions=[*map(value, arguments)])


def replaced(text: Sql, changes: Mapping[str, str]) -> Sql:
    """The text after each replacement in turn."""
    for old, new in changes.items():
        text = call("REPLACE", text, old, new)
    return text


def cast(operand: Operand, type_name: str) -> Sql:
    return exp.Cast(this=value(operand), to=exp.DataType.build(type_name))


def is_null(operand: Sql) -> Sql:
    return binary(exp.Is, operand, None)


def case(
    branches: Sequence[tuple[Operand, Operand]], otherwise: Operand = None, of: Sql | None = None
) -> Sql:
    if not branches:
        return value(otherwise)
    ifs = [exp.If(this=value(when), true=value(then)) for when, then in branches]
    return exp.Case(this=of, ifs=ifs, default=None if otherwise is None else value(otherwise))


def search(subject: Sql, edges: Sequence[Operand], results: Sequence[Operand]) -> Sql:
    """`results[how many of the sorted edges lie below the subject]`, by a tree of comparisons."""
    step = -(-len(results) // _BRANCHES)

    def part(start: int) -> Sql:
        if step == 1:
            return value(results[start])
        return search(subject, edges[start : start + step - 1], results[start : start + step])

    *starts, last = range(0, len(results), step)
    tests = [binary(exp.LTE, subject.copy(), edges[start + step - 1]) for start in starts]
    return case(list(zip(tests, map(part, starts), strict=True)), part(last))
