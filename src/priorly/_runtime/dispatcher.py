"""Numba's side of a kernel. Importing this module starts Numba."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from priorly._runtime.compiling import Kernel, prefetch
from priorly._runtime.kernel_cache import KernelCache

_log = logging.getLogger("priorly.compiling")
_ALLOCATORS = "empty", "zeros", "ones", "full", "copy"


class KernelDispatcher(CPUDispatcher):
    """Calls the code for its arguments' types, which it loads or, if that pays, compiles."""

    def __init__(self, kernel: Kernel) -> None:
        names = {name for function in kernel.functions for name in function.__code__.co_names}
        allocates = not names.isdisjoint(_ALLOCATORS)
        options = {
            "nopython": True,
            "nogil": True,
            "error_model": "numpy",
            # Blanket fastmath would assume that NaN never occurs.
            "fastmath": {"reassoc", "contract", "nsz"} if kernel.reorder else {"contract"},
            "no_cfunc_wrapper": True,
            # Counting references is a quarter of the compiler's work, and only new arrays need it.
            "_nrt": allocates,
        }
        super().__init__(kernel.source, targetoptions=options)
        self.kernel = kernel
        self.stored = KernelCache(kernel.source, self.targetctx, allocates)
        # The signatures with read-only arrays that share the code for writable ones.
        self.read_only: set[tuple[Any, ...]] = set()

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        """Numba's hook for types that have no code yet. It calls what this returns."""
        given = tuple(map(self.typeof_pyval, arguments))
        types = tuple(map(_writable, given))
        with global_compiler_lock:
            if types not in self.overloads:
                loaded = self.stored.load(types)
                if loaded is not None:
                    self.add_overload(loaded)
                elif self.kernel.is_worth_compiling(arguments):
                    self._compile_and_store(types)
                else:
                    return self.kernel.interpret
            code = self.overloads[types].entry_point
            if given != types and given not in self.read_only:
                self.read_only.add(given)
                self._insert([argument_type._code for argument_type in given], code, False)
            return code

    def _compile_and_store(self, types: tuple[Any, ...]) -> None:
        _log.info("Compiling %s", self.py_func.__name__)
        _register_prefetch()
        for function in self.kernel.functions[1:]:
            _register_inlined(function)
        codegen = self.targetctx.codegen()
        codegen._library_class = _Library
        try:
            self.compile(types)
        finally:
            del codegen._library_class
        self.stored.save(types, self.overloads[types])


class _Library(JITCodeLibrary):
    """Skips Numba's first pass over each function, which the pass over the module repeats."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


def _writable(argument_type: Any) -> Any:
    is_array = isinstance(argument_type, numba.types.Array)
    return argument_type.copy(readonly=False) if is_array else argument_type


@cache
def _register_inlined(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function)


@cache
def _register_prefetch() -> None:
    from priorly._runtime.prefetch import register

    register(prefetch)
