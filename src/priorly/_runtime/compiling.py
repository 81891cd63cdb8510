"""Compiling kernels, the hot loops in `kernels/`, with Numba on first use.

Kernels are serial and release the GIL; `threads` spreads them over cores. They check no bounds,
so callers pass consistent shapes. A kernel may call only `@inlined` functions of its own file,
because Numba's cache does not notice changes in other files.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Constant = tuple[int, ...]

# Interpreting this many array cells takes about as long as starting Numba.
_SMALL_JOB_CELLS = 200_000
_RESERVE_CELLS = 4_000_000
# Blanket fastmath would assume that NaN never occurs.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}

_cells_left_to_interpret = _cells_in_reserve = 0
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


@contextmanager
def interpreting_small_jobs() -> Iterator[None]:
    """Run kernels as plain Python until the work would repay starting Numba."""
    global _cells_left_to_interpret, _cells_in_reserve
    _cells_left_to_interpret, _cells_in_reserve = _SMALL_JOB_CELLS, _RESERVE_CELLS
    try:
        yield
    finally:
        _cells_left_to_interpret = 0


def prolong_interpreting() -> None:
    """Interpret for longer, once, in a small job that would otherwise compile many kernels."""
    global _cells_left_to_interpret, _cells_in_reserve
    if _cells_left_to_interpret > 0:
        _cells_left_to_interpret += _cells_in_reserve
        _cells_in_reserve = 0


def inlined(function: Function) -> Function:
    """Mark a function that kernels of the same file call."""
    _unregistered.append(function)
    return function


def constant(size: int, rows: int) -> Constant:
    """A tuple of a small `size` for a long batch, else an empty one.

    A tuple's length is known when compiling, so short loops over it unroll. Each length compiles
    anew, which only many rows repay.
    """
    return (0,) * size if size <= 8 and rows >= 8192 else ()


def narrow(rows: Any) -> Constant:
    """The width of a batch, as a `constant`."""
    return constant(rows.shape[1], len(rows))


def prefetch(array: Any, row: Any, column: Any) -> None:
    """In a compiled kernel, start loading a cell that is needed soon. Any position is safe."""


def kernel(*, cost: float = 1, reorder: bool = True) -> Callable[[Function], Function]:
    """Make a kernel.

    `cost` is roughly the loop steps per cell of its array arguments. `reorder=False` keeps
    floating-point operations in the written order, at the price of unvectorised sums.
    """

    def decorate(source: Any) -> Any:
        compiled = None

        def run(*arguments: Any) -> Any:
            nonlocal compiled
            if compiled is None:
                if _afford_to_interpret(arguments, cost):
                    with np.errstate(all="ignore"):
                        return source(*arguments)
                compiled = _compile(source, reorder)
            return compiled(*arguments)

        run.__doc__ = source.__doc__
        return run

    return decorate


def _afford_to_interpret(arguments: tuple[Any, ...], cost: float) -> bool:
    global _cells_left_to_interpret
    cells = sum(argument.size for argument in arguments if isinstance(argument, np.ndarray))
    _cells_left_to_interpret -= int(cost * cells) + 1
    return _cells_left_to_interpret > 0


def _compile(source: Callable[..., Any], reorder: bool) -> Any:
    import numba
    from numba.extending import register_jitable

    options = _OPTIONS if reorder else {**_OPTIONS, "fastmath": {"contract"}}
    with _lock:
        _teach_prefetch()
        while _unregistered:
            register_jitable(forceinline=True, error_model="numpy")(_unregistered.pop())
    try:
        return numba.njit(source, nogil=True, cache=True, **options)
    except RuntimeError:  # no folder is writable, so there can be no cache
        return numba.njit(source, nogil=True, **options)


@cache
def _teach_prefetch() -> None:
    from priorly._runtime.kernels._prefetch import register

    register(prefetch)
