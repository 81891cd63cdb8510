"""The files that a user named, and their bytes."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

import polars as pl

from priorly import limits
from priorly.data.files.archives import COMPRESSION_ENDING, UNPACKING_ERRORS, unpacked
from priorly.data.mail.folders import Member
from priorly.errors import PriorlyError, notify

if TYPE_CHECKING:
    from priorly.data.files.formats.quoting import Dialect

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

BLOCK_BYTES = 8_000_000


@dataclass(eq=False)
class Source:
    """One file, which can be read any number of times. Sources of one path are equal."""

    name: str
    path: Path
    is_temporary: bool = False
    # The dialect of a delimited file, once it is known.
    dialect: "Dialect | None" = None
    # Whether the format itself holds column names, and types.
    has_names: bool = False
    has_types: bool = False
    # The rows of a Parquet file to read.
    part: tuple[int, int | None] = (0, None)
    # Where each name lies in a delimited file, and the names that have proved to be plain numbers.
    positions: dict[str, int] = field(default_factory=dict)
    numbers: dict[str, pl.DataType] = field(default_factory=dict)
    # For folders and mail: the sources that were joined into this one, and all their files.
    named: list["Source"] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    repeated_names: set[str] = field(default_factory=set)
    lacks_last_line_end: bool = False
    fraction_read: float = 0
    told: dict[str, str] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def paths(self) -> list[Path]:
        """Every file that is read."""
        return [Path(member.path) for member in self.members] or [self.path]

    @cached_property
    def start(self) -> bytes:
        """The first bytes, unpacked, by which the format is known."""
        return next(self.blocks(4096), b"")

    @property
    def ending(self) -> str:
        """As ".csv", in lower case and without that of any compression."""
        return Path(COMPRESSION_ENDING.sub("", self.name.lower())).suffix

    @property
    def separator(self) -> str:
        return self.dialect.separator if self.dialect else ""

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content, unpacked if it is compressed or in a zip archive."""
        with self.path.open("rb") as raw:
            try:
                stream = unpacked(raw, self.name)
                while block := stream.read(size):
                    self.fraction_read = raw.tell() / max(1, self.size)
                    yield block
            except UNPACKING_ERRORS as error:
                problem = f"the archive or workbook is damaged, cut short or locked ({error})."
                raise self.error(problem) from None

    def content(self, what: str = "file", blocks: Iterable[bytes] | None = None) -> bytes:
        """All the content, or all of `blocks` made from it, for formats that are read whole."""
        content, remedy = BytesIO(), "Save the table as CSV or Parquet, which are read in batches."
        for block in blocks or self.blocks(BLOCK_BYTES):
            content.write(block)
            size = f"{self.name}: bytes in the unpacked {what}"
            limits.enforce(content.tell(), limits.WORKBOOK_BYTES, size, remedy)
        return content.getvalue()

    def error(self, message: str, line: int | None = None) -> PriorlyError:
        return PriorlyError(f"{self.place(line)}: {message}")

    def tell(self, topic: str, message: str, line: int | None = None) -> None:
        """Give one notice a topic, however often the file is read."""
        if topic not in self.told:
            self.told[topic] = f"{self.place(line)}: {message}"
            notify(self.told[topic])

    def place(self, line: int | None) -> str:
        unit = "row" if self.has_types else "line"
        return self.name if line is None else f"{self.name}, {unit} {line}"


def find_sources(paths: Paths) -> list[Source]:
    """Expand patterns. A name that exists is never taken for a pattern."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise PriorlyError("No file was given.")
    return [_source(name) for path in given for name in _expand(os.fspath(path))]


def _expand(name: str) -> list[str]:
    if name == "-" or Path(name).exists():
        return [name]
    matches = glob.glob(os.path.expanduser(name), recursive=True)  # noqa: PTH111, PTH207
    if files := sorted(match for match in matches if not Path(match).is_dir()):
        return files
    if matches:
        return sorted(matches)  # folders, as in mail/*
    raise PriorlyError(f"{name}: there is no such file.")


def _source(name: str) -> Source:
    if name == "-":
        return _spooled("standard input", sys.stdin.buffer)
    if Path(name).is_file() or Path(name).is_dir():
        return Source(name, Path(name).absolute())
    with Path(name).open("rb") as pipe:
        return _spooled(name, pipe)


def _spooled(name: str, stream: IO[bytes]) -> Source:
    """A pipe can be read only once, so its bytes go to a private temporary file."""
    handle, path = tempfile.mkstemp(prefix="priorly-")
    source = Source(name, Path(path), is_temporary=True)
    weakref.finalize(source, source.path.unlink, missing_ok=True)
    with os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return source
