"""Like columns laid end to end, since a call to Polars costs as much as thousands of cells."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import polars as pl

from priorly._runtime.threads import parallel_map

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

_STACK_CELLS = 100_000
_ROWS_WORTH_THREADS = 10_000


def map_columns(work: Callable[[Item], Result], items: Sequence[Item], height: int) -> list[Result]:
    """On several threads if the columns are long: on short ones they only wait for each other."""
    return list(parallel_map(work, items, 1 if height < _ROWS_WORTH_THREADS else None))


def map_stacks(
    work: Callable[[Key, pl.Series, int], Sequence[Result | None]],
    keys: Iterable[Key | None],
    columns: Sequence[pl.Series],
) -> list[Result | None]:
    """Each column's result from `work(key, stack, height)`, which gives one for each in the stack.

    Columns of one key are stacked, and those without one are passed over.
    """
    results: list[Result | None] = [None] * len(columns)
    if not columns or not (height := len(columns[0])):
        return results
    groups, width = defaultdict(list), max(1, _STACK_CELLS // height)
    for place, key in enumerate(keys):
        if key is not None:
            groups[key].append(place)
    stacks = [(k, g[i : i + width]) for k, g in groups.items() for i in range(0, len(g), width)]

    def run(stack: tuple[Key, list[int]]) -> Sequence[Result | None]:
        cells = pl.concat([columns[place] for place in stack[1]], rechunk=len(stack[1]) > 1)
        return work(stack[0], cells, height)

    largest = height * max((len(places) for _, places in stacks), default=0)
    for (_, places), found in zip(stacks, map_columns(run, stacks, largest), strict=True):
        for place, result in zip(places, found, strict=True):
            results[place] = result
    return results
