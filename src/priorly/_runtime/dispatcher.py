"""Numba's side of a kernel. Importing this module starts Numba."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from priorly._runtime.compiler import Pipeline, prepared_for
from priorly._runtime.compiling import Kernel
from priorly._runtime.kernel_cache import KernelCache
from priorly._runtime.signatures import Signature
from priorly._runtime.workers import Workers

_log = logging.getLogger("priorly.compiling")


class KernelDispatcher(CPUDispatcher):
    """Calls the code for its arguments' types, which it loads or, if that pays, compiles."""

    def __init__(self, kernel: Kernel) -> None:
        options = {
            "nopython": True,
            "nogil": True,
            "error_model": "numpy",
            # Blanket fastmath would assume that NaN never occurs.
            "fastmath": {"reassoc", "contract", "nsz"} if kernel.reorder else {"contract"},
            "no_cfunc_wrapper": True,
            # Counting references is a quarter of the compiler's work, and kernels make no arrays.
            "_nrt": False,
        }
        super().__init__(kernel.source, targetoptions=options, pipeline_class=Pipeline)
        self.kernel = kernel
        self.stored = KernelCache(kernel.source, self.targetctx)
        # The signatures with read-only arrays that share the code for writable ones.
        self.read_only: set[tuple[Any, ...]] = set()

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        """Numba's hook for types that have no code yet. It calls what this returns."""
        given = tuple(map(self.typeof_pyval, arguments))
        types = tuple(map(writable, given))
        with global_compiler_lock:
            if types not in self.overloads and not self._load(types):
                if not self.kernel.is_worth_compiling(arguments):
                    return self.kernel.interpret
                self._compile_or_await(types)
            code = self.overloads[types].entry_point
            if given != types and given not in self.read_only:
                self.read_only.add(given)
                self._insert([argument_type._code for argument_type in given], code, False)
            return code

    def _compile_or_await(self, types: tuple[Any, ...]) -> None:
        _log.info("Compiling %s", self.py_func.__name__)
        if Workers.current:
            for other in Workers.current.own_share(Signature.of(self.kernel, types)):
                fill_cache(other)
        if not self._load(types):
            self._compile_and_store(types)

    def _load(self, types: tuple[Any, ...]) -> bool:
        loaded = self.stored.load(types)
        if loaded is not None:
            self.add_overload(loaded)
        return loaded is not None

    def _compile_and_store(self, types: tuple[Any, ...]) -> bool:
        with prepared_for(self.kernel, self.targetctx.codegen()):
            self.compile(types)
        return self.stored.save(types, self.overloads[types])


def fill_cache(signature: Signature) -> bool:
    """Make sure that the cache has the code for a signature. False if it cannot be written."""
    kernel, types = signature.resolved()
    dispatcher = KernelDispatcher(kernel)
    with global_compiler_lock:
        return dispatcher.stored.read(types) is not None or dispatcher._compile_and_store(types)


def writable(argument_type: Any) -> Any:
    """Read-only arrays share the code for writable ones."""
    is_array = isinstance(argument_type, numba.types.Array)
    return argument_type.copy(readonly=False) if is_array else argument_type
