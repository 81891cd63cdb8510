"""The cells that match each level, by the rule of `match_names`, spelt out for other programs."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from priorly.data.schema import Level, NameIndex
from priorly.data.tables.levels import plain_level


def exact_strings(levels: Sequence[Level]) -> dict[str, int]:
    """The position of each string that is a level."""
    return {level: place for place, level in enumerate(levels) if isinstance(level, str)}


def folded_strings(levels: Sequence[Level]) -> dict[str, int]:
    """The position for any other string, once case, spacing and a final period are dropped."""
    return {key: place for key, place in NameIndex(levels).loose.items() if place >= 0}


def exact_numbers(levels: Sequence[Level]) -> dict[int | float, int]:
    """The position of each number that matches a level, as 2 matches 2.0 and "2"."""
    numbers: list = []
    for level in levels:
        with suppress(ValueError):
            numbers.append(plain_level(float(level)) if isinstance(level, str) else level + 0)
    places = zip(numbers, NameIndex(levels).find(numbers), strict=True)
    return {number: place for number, place in places if number is not None and place >= 0}


@cache
def foldings() -> Mapping[str, str]:
    """What folding makes of each character that it changes. All white space becomes a space."""
    characters = map(chr, range(sys.maxunicode // 8))  # no later plane has case or white space
    folded = {each: " " if each.isspace() else each.casefold() for each in characters}
    return {each: result for each, result in folded.items() if result != each}
