"""Passes as task graphs: a task for each piece, and a tree of merges."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from dask import delayed

from priorly._runtime.threads import thread_limit
from priorly.training.streaming.passes import Pass

# Dask's `Delayed`: a value that is yet to be computed.
Lazy: TypeAlias = Any

_BRANCHES = 8


def task(function: Callable[..., Any], *arguments: Any) -> Lazy:
    """A lazy call that leaves the other cores to Dask's other tasks."""
    name = function.__name__.strip("_")
    return delayed(_on_one_thread, name=name, pure=False)(function, *arguments)


def shared(value: object) -> Lazy:
    """One node of the graph for a value that many tasks use, which Dask does not look into."""
    return delayed(value, traverse=False)


def finished(work: Lazy, partials: Sequence[Lazy]) -> Lazy:
    """The result of a pass from those of its pieces. Neighbours merge, so rows keep their order."""
    while len(partials) > 1:
        starts = range(0, len(partials), _BRANCHES)
        groups = (partials[start : start + _BRANCHES] for start in starts)
        partials = [task(Pass.merge_pieces, work, *group) for group in groups]
    return task(Pass.finish, work, partials[0])


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    with thread_limit(1):
        return function(*arguments)
