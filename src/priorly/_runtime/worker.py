"""A process that compiles the signatures on its input, and prints a line whenever it is free."""

import gc
import json
import os
import sys


def serve() -> None:
    if hasattr(os, "nice"):
        os.nice(19)
    gc.set_threshold(300_000)
    # Numba would import SciPy's linear algebra, which is slow and which no kernel uses.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    from priorly._runtime.dispatcher import fill_cache
    from priorly._runtime.signatures import Signature

    print(flush=True)
    for line in sys.stdin:
        if not fill_cache(Signature(*json.loads(line))):
            return
        print(flush=True)
