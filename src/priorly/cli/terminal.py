"""Standard error: notices and progress. Standard output is for results alone."""

import json
import logging
import re
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from priorly._runtime.display import as_text, printable
from priorly.errors import Notice

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2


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


@contextmanager
def progress(
    title: str, state: Callable[[], tuple[float, float]], *, beside_output: bool = False
) -> Iterator[None]:
    """On a terminal, show a bar once the work proves long. `state` gives bytes done and in all."""
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield
        return
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(title, state, finished), daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()


def _paint(title: str, state: Callable[[], tuple[float, float]], finished: threading.Event) -> None:
    if finished.wait(_QUIET_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TransferSpeedColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        before, total = state()
        task = bar.add_task(title, total=total, completed=int(before))
        while not finished.wait(_REFRESH_SECONDS):
            done = state()[0]
            if done < before:
                bar.reset(task, completed=int(done), description=f"{title}, another pass")
            bar.update(task, completed=(before := done))
