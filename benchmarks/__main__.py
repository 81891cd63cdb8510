"""Run benchmark suites by name, or all: `python -m benchmarks [SUITE ...]`."""

import sys
import warnings
from importlib import import_module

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
    "text",
    "explaining",
    "exporting",
    "everywhere",
    "scaling",
]

if __name__ == "__main__":
    warnings.simplefilter("ignore", Notice)
    for suite in sys.argv[1:] or SUITES:
        if suite not in SUITES:
            sys.exit(f"No suite {suite!r}. Choose from {', '.join(SUITES)}.")
        print(f"\n## {suite}")
        import_module(f"benchmarks.{suite}").main()
