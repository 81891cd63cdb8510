"""Run benchmark suites by name, or all: `python -m benchmarks [--write] [SUITE ...]`."""

import os
import sys
import warnings
from contextlib import redirect_stdout
from importlib import import_module
from unittest import mock

from benchmarks.page import Recording, machine, write_section
from priorly import Notice

SUITES = [
    "fitting",
    "evaluating",
    "files",
    "starting",
    "workflows",
    "formats",
    "autobayes",
    "arena",
    "updates",
    "text",
    "explaining",
    "drivers",
    "exporting",
    "everywhere",
    "scaling",
]
# These time calls in steady use, when every kernel has been compiled for the shapes that it meets.
STEADY = {"fitting", "evaluating", "explaining", "everywhere", "scaling"}

if __name__ == "__main__":
    warnings.simplefilter("ignore", Notice)
    for suite in [word for word in sys.argv[1:] if word != "--write"] or SUITES:
        if suite not in SUITES:
            sys.exit(f"No suite {suite!r}. Choose from {', '.join(SUITES)}.")
        print(f"\n## {suite}")
        mode = "always" if suite in STEADY else "auto"
        # A Dask cluster leaves OMP_NUM_THREADS=1 behind, which would slow every later suite.
        own_settings = mock.patch.dict(os.environ, PRIORLY_COMPILE=mode)
        with own_settings, redirect_stdout(Recording()) as output:
            import_module(f"benchmarks.{suite}").main()
        if "--write" in sys.argv:
            write_section("machine", machine())
            write_section(suite, output.getvalue())
