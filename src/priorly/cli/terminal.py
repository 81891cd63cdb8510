"""Standard error: notices and progress. Standard output is for results alone."""

import json
import logging
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from priorly._runtime.display import as_text, printable
from priorly.errors import Notice


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def print_result(result: Any, *, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2) if as_json else as_text(result.sections()))


@contextmanager
def printing_notices() -> Iterator[None]:
    """Print warnings as plain lines. Batch after batch may give the same one, bar its counts."""
    seen: Counter[str] = Counter()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        for line in str(message).split("\n"):
            seen[shape := re.sub(r"\b\d[\d,]* (?=in |rows )", "", line)] += 1
            if seen[shape] == 1:
                say(f"note: {line}")
            elif seen[shape] == 2 and shape != line:
                say("note: Later rows have more such cases, which are not counted here.")

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        yield


@contextmanager
def telling_of_compiling() -> Iterator[None]:
    """On a terminal, say once that a wait is for the compiler."""
    log, handler = logging.getLogger("priorly.compiling"), _CompilingNote()
    if sys.stderr.isatty():
        log.setLevel(logging.INFO)
        log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class _CompilingNote(logging.Handler):
    has_told = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.has_told:
            self.has_told = True
            say("note: Compiling for this machine takes a few seconds. Later runs skip it.")
