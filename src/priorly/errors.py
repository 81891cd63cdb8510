"""What priorly raises and how it speaks up."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from types import FrameType


class PriorlyError(ValueError):
    """A mistake in the input or settings. The message names the cause and the remedy."""


class CellError(PriorlyError):
    """A value that its column's kind cannot take."""

    def __init__(self, message: str, column: str | int | None = None) -> None:
        super().__init__(message)
        self.column = column


class LimitError(PriorlyError):
    """Input past one of the limits in `priorly.limits`."""


class ModelFileError(PriorlyError):
    """A file that is not a whole priorly model of a known format."""


class Notice(UserWarning):
    """Something priorly decided on the user's behalf."""


_quiet = ContextVar("quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's notices, as for the models of single folds."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def notify(message: str) -> None:
    """Warn with a `Notice` that points at the caller's own line."""
    if _quiet.get():
        return
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame and frame.f_globals.get("__name__", "").startswith("priorly."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, Notice, stacklevel=depth)


def listing(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names for a message."""
    first = list(islice(names, most + 1))
    quoted = [repr(str(name)[:60]) if isinstance(name, str) else str(name) for name in first]
    return ", ".join(quoted[:most]) + (", ..." if len(first) > most else "")
