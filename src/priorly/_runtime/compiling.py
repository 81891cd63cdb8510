"""Kernels, the hot loops in `kernels/`, run as plain Python or compiled by Numba.

Starting Numba and compiling cost far more than a small job does. So a kernel is interpreted until
the work so far would have paid for the next step, which never wastes more than that step's price.

Kernels are serial and release the GIL; `threads` spreads them over cores. They check no bounds,
so callers pass consistent shapes. A kernel may call only `@inlined` functions of its own file,
because the cache does not notice changes to functions in other files. It cannot make arrays,
which would double its time to compile, so callers pass in any scratch.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from priorly._runtime.arrays import Array
from priorly.errors import PriorlyError

Function = TypeVar("Function", bound=Callable[..., Any])
Constant = tuple[int, ...]
Cost = float | Callable[..., float]

# Prices are in steps, of which Python takes about a million a second.
_STEPS_TO_LOAD, _STEPS_TO_START_COMPILING = 100_000, 300_000
_STEPS_OF_A_CALL = 50
# A quarter of the true price of compiling, because later runs gain from it too.
_STEPS_TO_COMPILE_A_BYTE = 70
DISPATCHER_MODULE = "priorly._runtime.dispatcher"
# The rows of one batch, and of all batches so far, that earn a `constant`.
_FEWEST_ROWS_UNROLLED, _ROWS_TO_UNROLL = 4096, 2_500_000
_rows_by_size: Counter[int] = Counter()


class Kernel:
    """A function that chooses, call by call, between its source and its compiled code."""

    # The steps that all kernels have been interpreted for.
    total_steps: ClassVar[float] = 0.0
    may_unroll: ClassVar[bool] = True

    def __init__(self, source: Callable[..., Any], cost: Cost, reorder: bool) -> None:
        update_wrapper(self, source)
        self.source = source
        self.cost = cost
        self.reorder = reorder
        self.steps = 0.0
        self.dispatcher: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self.dispatcher is None:
            if not self._is_worth_numba(arguments):
                return self.interpret(*arguments)
            from priorly._runtime.dispatcher import KernelDispatcher

            self.dispatcher = KernelDispatcher(self)
        return self.dispatcher(*arguments)

    def interpret(self, *arguments: Any) -> Any:
        steps = self.steps_of(arguments)
        self.steps += steps
        Kernel.total_steps += steps
        with np.errstate(all="ignore"):
            return self.source(*arguments)

    def is_worth_compiling(self, arguments: tuple[Any, ...]) -> bool:
        return compile_mode() == "always" or self.steps + self.steps_of(arguments) >= self.price

    @cached_property
    def price(self) -> int:
        return _STEPS_TO_COMPILE_A_BYTE * sum(len(f.__code__.co_code) for f in self.functions)

    @cached_property
    def functions(self) -> list[Callable[..., Any]]:
        """The source, and every inlined function that it calls, directly or not."""
        found = [self.source]
        for function in found:
            for name in function.__code__.co_names:
                value = function.__globals__.get(name)
                if getattr(value, "is_inlined", False) is True and value not in found:
                    found.append(cast(Callable[..., Any], value))
        return found

    def _is_worth_numba(self, arguments: tuple[Any, ...]) -> bool:
        if compile_mode() != "auto":
            return compile_mode() == "always"
        # Once Numba has started, code from the cache is all but free.
        if DISPATCHER_MODULE in sys.modules:
            return True
        steps = self.steps_of(arguments)
        if Kernel.total_steps + steps < _STEPS_TO_LOAD:
            return False
        return self.steps + steps >= _STEPS_TO_START_COMPILING or self._may_be_cached

    @cached_property
    def _may_be_cached(self) -> bool:
        pattern = f"{self.source.__name__}-*.kernel"
        return any(any(folder.glob(pattern)) for folder in cache_folders())

    def steps_of(self, arguments: tuple[Any, ...]) -> float:
        if callable(self.cost):
            return self.cost(*arguments) + _STEPS_OF_A_CALL
        cells = sum(argument.size for argument in arguments if isinstance(argument, np.ndarray))
        return self.cost * cells + _STEPS_OF_A_CALL


def compile_mode() -> str:
    mode = os.environ.get("PRIORLY_COMPILE") or "auto"
    if mode not in ("auto", "always", "never"):
        raise PriorlyError(f"PRIORLY_COMPILE is {mode!r}, but must be auto, always or never.")
    return mode


def cache_folders() -> list[Path]:
    """Compiled code is read from any of these, and written to the first that takes it."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if chosen:
        return [Path(chosen, "priorly")]
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [Path(__file__).parent / "kernels" / "__pycache__", Path(own, "priorly")]


def kernel(*, cost: Cost = 1, reorder: bool = True) -> Callable[[Function], Function]:
    """Make a kernel.

    `cost` is its steps for each cell of its array arguments or, where work grows faster than the
    cells do, a function of its arguments that gives them. A step is a microsecond of Python.
    `reorder=False` keeps floating-point operations in the written order, at the price of
    unvectorised sums.
    """

    def decorate(source: Function) -> Function:
        return cast(Function, Kernel(source, cost, reorder))

    return decorate


def inlined(function: Function) -> Function:
    """Mark a function that kernels of the same file call."""
    vars(function)["is_inlined"] = True
    return function


def constant(size: int, rows: int, largest: int = 8) -> Constant:
    """A tuple of a small `size` for a long batch, else an empty one.

    A tuple's length is known when compiling, so short loops over it unroll. Each length compiles
    anew, which only steady work with that size repays.
    """
    if not Kernel.may_unroll or size > largest or rows < _FEWEST_ROWS_UNROLLED:
        return ()
    _rows_by_size[size] += rows
    is_earned = _rows_by_size[size] > _ROWS_TO_UNROLL or compile_mode() == "always"
    return (0,) * size if is_earned else ()


def narrow(rows: Array) -> Constant:
    """The width of a batch, as a `constant`."""
    return constant(rows.shape[1], len(rows))


def prefetch(array: Array, row: Any, column: Any) -> None:
    """In a compiled kernel, start loading a cell that is needed soon. Any position is safe."""
