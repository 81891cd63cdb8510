"""Checking where a command writes, so that it destroys nothing."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from priorly._runtime.atomic import descriptor_named, locked, refuse_read_only
from priorly.cli.terminal import say
from priorly.data.files import Reader
from priorly.errors import PriorlyError
from priorly.model import storage


def check_destination(out: str | None, reader: Reader | None, *others: str | None) -> None:
    """Refuse, before any long work, a place that cannot be written or that holds an input.

    The inputs are the reader's files, standard input, and the `others`: names or patterns.
    """
    if out is None or out == "-":
        return
    path = Path(out)
    if path.is_dir():
        raise PriorlyError(f"--out {out} is a folder.")
    if not path.parent.is_dir():
        raise PriorlyError(f"--out {out} is in a folder that does not exist.")
    if not path.is_file():
        return
    sources = reader.sources if reader else []
    inputs: list[str | Path] = [file for source in sources for file in source.paths]
    for name in filter(None, others):
        inputs += [name, *glob.glob(name, recursive=True)]  # noqa: PTH207
    if _is_among(out, inputs) or _is_standard_input(path):
        raise PriorlyError(f"--out {out} is also an input, and would be lost. Choose another name.")
    if descriptor_named(out) is None:
        refuse_read_only(out)


def check_model_destination(out: str, reader: Reader | None, *others: str | None) -> None:
    if out == "-":
        raise PriorlyError("A model is written to a file. Give --out a file name.")
    check_destination(out, reader, *others)
    storage.refuse_other_file(out)


@contextmanager
def rewriting(out: str, *models: str) -> Iterator[None]:
    """If `out` is one of the models that the block reads, let one command in at a time."""
    # Names come first, because another command may be replacing the file just now.
    is_named = Path(out).resolve() in [Path(model).resolve() for model in models]
    if not (Path(out).is_file() and (is_named or _is_among(out, models))):
        yield
        return
    with locked(out, lambda: say(f"note: Waiting for another command to finish with {out}.")):
        yield


def _is_among(name: str, others: Iterable[str | Path]) -> bool:
    own = Path(name).stat()
    for other in others:
        with suppress(OSError, ValueError):
            if os.path.samestat(own, os.stat(other)):  # noqa: PTH116 (a folder has thousands)
                return True
    return False


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):  # it may be closed
        return os.path.samestat(path.stat(), os.fstat(0))
    return False
