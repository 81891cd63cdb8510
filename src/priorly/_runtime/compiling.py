"""Kernels, the hot loops in `kernels/`, run as plain Python or compiled by Numba.

Starting Numba and compiling cost far more than a small job does. So a kernel is interpreted until
its work so far would have paid for the next step, which never wastes more than that step's price.

Kernels are serial and release the GIL; `threads` spreads them over cores. They check no bounds,
so callers pass consistent shapes. A kernel may call only `@inlined` functions of its own file,
because the cache does not notice changes to functions in other files.
"""

import os
import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from priorly._runtime.arrays import Array
from priorly.errors import PriorlyError

Function = TypeVar("Function", bound=Callable[..., Any])
Constant = tuple[int, ...]

# The steps of one kernel that are worth starting Numba, and those that are worth compiling it.
_STEPS_TO_START = 80_000
_STEPS_TO_COMPILE = 120_000
_STEPS_OF_A_CALL = 50
_DISPATCHER_MODULE = "priorly._runtime.dispatcher"


class Kernel:
    """A function that chooses, call by call, between its source and its compiled code."""

    def __init__(self, source: Callable[..., Any], cost: float, reorder: bool) -> None:
        update_wrapper(self, source)
        self.source = source
        self.cost = cost
        self.reorder = reorder
        self.steps = 0.0
        self.dispatcher: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self.dispatcher is None:
            # Once Numba has started, code from the cache is all but free.
            budget = 0 if _DISPATCHER_MODULE in sys.modules else _STEPS_TO_START
            if self.is_within(budget, arguments):
                return self.interpret(*arguments)
            from priorly._runtime.dispatcher import KernelDispatcher

            self.dispatcher = KernelDispatcher(self)
        return self.dispatcher(*arguments)

    def interpret(self, *arguments: Any) -> Any:
        self.steps += self._steps_of(arguments)
        with np.errstate(all="ignore"):
            return self.source(*arguments)

    def is_within(self, budget: float, arguments: tuple[Any, ...]) -> bool:
        """Whether this call is still to be interpreted, given a budget of steps."""
        mode = os.environ.get("PRIORLY_COMPILE") or "auto"
        if mode not in ("auto", "always", "never"):
            raise PriorlyError(f"PRIORLY_COMPILE is {mode!r}, but must be auto, always or never.")
        if mode == "auto":
            return self.steps + self._steps_of(arguments) < budget
        return mode == "never"

    def is_worth_compiling(self, arguments: tuple[Any, ...]) -> bool:
        return not self.is_within(_STEPS_TO_COMPILE, arguments)

    def _steps_of(self, arguments: tuple[Any, ...]) -> float:
        return self.cost * count_cells(arguments) + _STEPS_OF_A_CALL


def count_cells(arguments: tuple[Any, ...]) -> int:
    return sum(argument.size for argument in arguments if isinstance(argument, np.ndarray))


def kernel(*, cost: float = 1, reorder: bool = True) -> Callable[[Function], Function]:
    """Make a kernel.

    `cost` is its steps for each cell of its array arguments; Python takes a microsecond a step.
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


def constant(size: int, rows: int) -> Constant:
    """A tuple of a small `size` for a long batch, else an empty one.

    A tuple's length is known when compiling, so short loops over it unroll. Each length compiles
    anew, which only many rows repay.
    """
    return (0,) * size if size <= 8 and rows >= 8192 else ()


def narrow(rows: Array) -> Constant:
    """The width of a batch, as a `constant`."""
    return constant(rows.shape[1], len(rows))


def prefetch(array: Array, row: Any, column: Any) -> None:
    """In a compiled kernel, start loading a cell that is needed soon. Any position is safe."""
