"""The command that fills the cache of compiled kernels."""

from itertools import chain

from priorly._runtime.compiling import cache_folders
from priorly._runtime.dispatcher import fill_cache
from priorly._runtime.signatures import usual_signatures
from priorly._runtime.workers import compiling_ahead
from priorly.cli.terminal import say
from priorly.errors import PriorlyError


def compile() -> None:
    """Compile the kernels now, so that later runs need not. Run it when building an image."""
    say("Compiling, which takes some seconds.")
    with compiling_ahead(None) as workers:
        for signature in usual_signatures():
            if not all(map(fill_cache, chain(workers.own_share(signature), [signature]))):
                raise PriorlyError("No cache folder can be written. Name one in NUMBA_CACHE_DIR.")
    filled = [folder for folder in cache_folders() if any(folder.glob("*.kernel"))]
    say(f"The compiled kernels are in {' and '.join(map(str, filled))}.")
