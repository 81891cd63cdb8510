"""Finding each cell among its column's levels, as Python does."""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import TypeAlias

import numpy as np
from onnx import numpy_helper

from priorly._runtime.arrays import Array
from priorly.errors import PriorlyError, notify
from priorly.export.onnx.graph import INTEGER, Value, strings
from priorly.export.onnx.inputs import Inputs
from priorly.export.spellings import exact_numbers, exact_strings, folded_strings, foldings
from priorly.model.features.codings import Levels

_NO_MATCH = -1
# RE2 runs out of memory for the automaton of a much longer one.
_MOST_EXPRESSION_BYTES = 8000
# What Python takes for white space.
_SPACE = r"[\pZ\t-\r\x1c-\x1f\x85]"
# The pieces of an RE2 expression.
_Pattern: TypeAlias = tuple[str, ...]


def number_positions(inputs: Inputs, codings: Sequence[Levels]) -> Value:
    """(rows, codings), for columns whose levels are numbers."""
    cells, positions = inputs.numbers([coding.feature for coding in codings]), []
    for j, coding in enumerate(codings):
        known = exact_numbers(coding.levels)
        if inexact := [number for number in known if float(number) != number]:
            raise PriorlyError(
                f"Column {coding.feature!r} has the level {inexact[0]}, which a double cannot "
                "hold. Turn the column into strings and fit again."
            )
        # A dictionary may not be empty.
        keys, places = np.array([*known, np.inf], float), [*known.values(), coding.missing]
        positions.append(encode(cells.take([j], axis=1), keys, places, coding.missing))
    return inputs.graph.join(positions, axis=1)


def string_positions(inputs: Inputs, codings: Sequence[Levels]) -> Value:
    """(rows, codings). Each cell is tagged with its column, so that one dictionary serves all."""
    tags = [f"{number}:" for number in range(len(codings))]
    exact: dict[str, int] = {}
    patterns: dict[_Pattern, int] = {}
    for tag, coding in zip(tags, codings, strict=True):
        if "" in coding.levels:
            notify(
                f"The empty string is a level of {coding.feature!r}, and ONNX scores it as one. "
                "For a missing cell, give any string that is no level."
            )
        exact[tag] = coding.missing
        exact |= {tag + level: place for level, place in exact_strings(coding.levels).items()}
        folded = folded_strings(coding.levels)
        patterns |= {(tag, *_pattern(key)): place for key, place in folded.items()}
    graph = inputs.graph
    cells = graph.node("StringConcat", strings(tags), inputs.cells([c.feature for c in codings]))
    found = encode(cells, strings(list(exact)), list(exact.values()), _NO_MATCH)
    unmatched = (found < 0).reshape(-1).true_places()

    def with_other_spellings() -> Value:
        places = _match(cells.reshape(-1).take(unmatched), patterns)
        flat = found.reshape(-1).then("ScatterElements", unmatched, places)
        filled = flat.reshape(-1, len(codings))
        return (filled < 0).where([coding.missing for coding in codings], filled)

    return graph.choose(unmatched.count() > 0, with_other_spellings, found)


def encode(cells: Value, keys: Array, places: list[int], default: int) -> Value:
    """Each cell's entry in a dictionary."""
    return cells.then(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_tensor=numpy_helper.from_array(keys),
        values_tensor=numpy_helper.from_array(np.array(places, np.int64)),
        default_tensor=numpy_helper.from_array(np.array([default], np.int64)),
    )


def _match(cells: Value, patterns: dict[_Pattern, int]) -> Value:
    """The place of the one pattern that each cell matches, if any.

    ONNX cannot fold case portably, and a regular expression only says yes or no. So n patterns
    are laid out in a square, and 2 sqrt(n) expressions find the row and the column of the match.
    """
    listed, side = sorted(patterns), math.isqrt(len(patterns)) + 1
    number = cells.graph.node("Expand", 0, cells.then("Shape"))
    for line in range(side):
        row, column = listed[line * side : (line + 1) * side], listed[line::side]
        for members, worth in (row, line * side + 1), (column, line):
            for expression in _expressions(members) if members and worth else ():
                number += cells.then("RegexFullMatch", pattern=expression).cast(INTEGER) * worth
    return cells.graph.look_up([_NO_MATCH, *map(patterns.get, listed)], number)


def _expressions(patterns: list[_Pattern]) -> list[str]:
    """Between them, they match what any of the patterns does."""
    expression, half = f"(?i){_any_of(patterns)}{_SPACE}*", len(patterns) // 2
    if len(expression.encode()) <= _MOST_EXPRESSION_BYTES or not half:
        return [expression]
    return _expressions(patterns[:half]) + _expressions(patterns[half:])


def _any_of(patterns: list[_Pattern]) -> str:
    """Sorted patterns as a tree of shared beginnings, which keeps a matcher small and fast."""
    first, last = patterns[0], patterns[-1]
    if first == last:
        return "".join(first)
    shared = next(j for j in range(len(last)) if first[j : j + 1] != last[j : j + 1])
    branches = groupby((pattern[shared:] for pattern in patterns), lambda rest: rest[:1])
    return "".join(first[:shared]) + f"(?:{'|'.join(_any_of([*own]) for _, own in branches)})"


def _pattern(key: str) -> _Pattern:
    """For the strings that fold to `key`, without any white space at their end."""
    expressions, splitter = _special_pieces()
    pieces = [expressions.get(piece) or _escaped(piece) for piece in splitter.findall(key)]
    if key.endswith((".", " ")) and key != ".":  # only a final period can have followed these
        pieces.append(r"\.")
    elif key:
        pieces.append(r"\.?")
    return f"{_SPACE}*", *pieces


@cache
def _special_pieces() -> tuple[dict[str, str], re.Pattern[str]]:
    """The expressions for what (?i) does not fold, as ß to ss, and what cuts a key into pieces."""
    sources: dict[str, str] = {}
    for character, folded in foldings().items():
        if len(folded) > 1:
            sources[folded] = sources.get(folded, "") + character
    expressions = {folded: f"(?:{folded}|[{others}])" for folded, others in sources.items()}
    longest_first = sorted(expressions, key=len, reverse=True)
    return expressions | {" ": f"{_SPACE}+"}, re.compile("|".join([*longest_first, "."]))


def _escaped(character: str) -> str:
    return character if character.isalnum() or character > "\x7f" else f"\\x{ord(character):02x}"
