"""Kernels with the types of their arguments, as text that needs no Numba to read.

`usual_signatures.tsv` lists those that everyday jobs use, in the order to compile them.
`make signatures` writes it, and a test fails when it is out of date.
"""

import json
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from priorly._runtime.compiling import Kernel

USUAL_SIGNATURES = Path(__file__).with_name("usual_signatures.tsv")


class Signature(NamedTuple):
    module: str
    name: str
    # JSON. An array is "dtype dimensions layout", a tuple a list, and a named tuple {name: list}.
    arguments: str

    @classmethod
    def of(cls, kernel: Kernel, types: tuple[Any, ...]) -> "Signature":
        module = kernel.source.__module__.rpartition(".")[2]
        return cls(module, kernel.source.__name__, json.dumps(list(map(_described, types))))

    def resolved(self) -> tuple[Kernel, tuple[Any, ...]]:
        """The kernel, and Numba's types."""
        module = import_module(f"priorly._runtime.kernels.{self.module}")
        types = tuple(_numba_type(each, module) for each in json.loads(self.arguments))
        return getattr(module, self.name), types


def usual_signatures(job: str | None = None) -> list[Signature]:
    """Those of one job, or of all."""
    rows = (line.split("\t") for line in USUAL_SIGNATURES.read_text().splitlines())
    return list(dict.fromkeys(Signature(*rest) for own, *rest in rows if job in (own, None)))


def _described(numba_type: Any) -> Any:
    from numba import types

    if isinstance(numba_type, types.Array):
        return f"{numba_type.dtype} {numba_type.ndim} {numba_type.layout}"
    if isinstance(numba_type, types.BaseNamedTuple):
        return {numba_type.instance_class.__name__: list(map(_described, numba_type))}
    if isinstance(numba_type, types.BaseTuple):
        return list(map(_described, numba_type))
    return str(numba_type)


def _numba_type(description: Any, module: ModuleType) -> Any:
    from numba import types

    if isinstance(description, dict):
        [(name, members)] = description.items()
        return types.BaseTuple.from_types(_numba_type(members, module).types, vars(module)[name])
    if isinstance(description, list):
        return types.BaseTuple.from_types([_numba_type(each, module) for each in description])
    dtype, *shape = description.split()
    scalar = getattr(types, dtype)
    return types.Array(scalar, int(shape[0]), shape[1]) if shape else scalar
