"""Compiled kernels on disk, which can neither stop a run nor serve old code.

Numba's own cache writes an index before the code that it points to, raises on a full disk or a
damaged file, and passes over a folder that is only readable. Here each compiled signature is one
file, written whole, checked when read, and named by a hash of all that went into it.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult

from priorly._runtime.atomic import replacing
from priorly._runtime.compiling import cache_folders

_HERE = Path(__file__).parent
# Besides its own file, these decide what a kernel compiles to.
_COMPILER_FILES = "compiler.py", "dispatcher.py", "prefetch.py", "kernel_cache.py"
_DIGEST_BYTES = 32


class KernelCache:
    def __init__(self, source: Callable[..., Any], context: Any) -> None:
        self.name = source.__name__
        self.context = context
        self.fingerprint = _fingerprint(source, context)
        self._paths = cache(self._paths_of)

    def read(self, types: tuple[Any, ...]) -> bytes | None:
        for path in self._paths(types):
            with suppress(OSError):
                content = path.read_bytes()
                digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
                if digest == hashlib.sha256(code).digest():
                    return code
        return None

    def load(self, types: tuple[Any, ...]) -> CompileResult | None:
        code = self.read(types)
        if code is None:
            return None
        return CompileResult._rebuild(self.context, *pickle.loads(code))

    def save(self, types: tuple[Any, ...], compiled: CompileResult) -> bool:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return False
        code = serialize.dumps(compiled._reduce())
        for path in self._paths(types):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, durable=False) as stream:
                    stream.write(hashlib.sha256(code).digest() + code)
                return True
        return False

    def _paths_of(self, types: tuple[Any, ...]) -> list[Path]:
        key = hashlib.sha256(self.fingerprint + repr(types).encode()).hexdigest()[:32]
        return [folder / f"{self.name}-{key}.kernel" for folder in cache_folders()]


def _fingerprint(source: Callable[..., Any], context: Any) -> bytes:
    # Numba freezes global numbers into the code, even those imported from other files.
    constants = [item for item in source.__globals__.items() if isinstance(item[1], int | float)]
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    settings = numba.config.BOUNDSCHECK, int(numba.config.OPT), context.codegen().magic_tuple()
    digest = hashlib.sha256(repr((source.__name__, constants, versions, settings)).encode())
    for path in Path(inspect.getfile(source)), *(_HERE / name for name in _COMPILER_FILES):
        digest.update(path.read_bytes())
    return digest.digest()
