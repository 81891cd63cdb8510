"""Numba's compiler, less the steps that kernels do not need. That saves a quarter of its time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar

from llvmlite.binding import Linkage
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary

from priorly._runtime.compiling import Kernel, prefetch

# Kernels have no `with`, closure or array expression.
_IDLE_PASSES = "WithLifting", "InlineClosureLikes", "NopythonRewrites"


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        usual = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        usual.passes = [each for each in usual.passes if each[0].__name__ not in _IDLE_PASSES]
        usual.finalize()
        return [usual]


@contextmanager
def prepared_for(kernel: Kernel, codegen: Any) -> Iterator[None]:
    """Compile a kernel in this block, with the compiler's lock held."""
    _register_prefetch()
    for function in kernel.functions[1:]:
        _register_inlined(function)
    _Library.inlined_names = {function.__qualname__ for function in kernel.functions[1:]}
    codegen._library_class = _Library
    try:
        yield
    finally:
        del codegen._library_class


class _Library(JITCodeLibrary):
    """Optimises a kernel once, as a whole. Numba would take three passes over every part of it."""

    inlined_names: ClassVar[set[str]]

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        if self.name not in self.inlined_names:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)
            return
        for function in self.get_defined_functions():
            if function.linkage == Linkage.external:
                function.linkage = Linkage.available_externally  # for inlining, with no code


@cache
def _register_inlined(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}
    register_jitable(forceinline=True, **options)(function)


@cache
def _register_prefetch() -> None:
    from priorly._runtime.prefetch import register

    register(prefetch)
