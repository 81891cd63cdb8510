"""The files that a user named, and their bytes as whole lines of UTF-8."""

import codecs
import glob
import gzip
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from priorly import limits
from priorly.errors import LimitError, PriorlyError, notify

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

BLOCK_BYTES = 8_000_000
LINE_BYTES = 10 * limits.CELL_CHARACTERS


@dataclass(eq=False)
class Source:
    """One file, which can be read any number of times. Sources of one path are equal."""

    name: str
    path: Path
    is_temporary: bool = False
    # The dialect of a delimited file, once it is known.
    dialect: Any = None
    # Whether the format itself holds column names, and types.
    has_names: bool = False
    has_types: bool = False
    # The rows of a Parquet file to read.
    part: tuple[int, int | None] = (0, None)
    # Where each name lies in a delimited file, and the names that have proved to be plain floats.
    positions: dict[str, int] = field(default_factory=dict)
    floats: frozenset[str] = frozenset()
    share_read: float = 0
    told: dict[str, str] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    def blocks(self, size: int) -> Iterator[bytes]:
        with self.path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            try:
                while block := stream.read(size):
                    self.share_read = raw.tell() / max(1, self.size)
                    yield block
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise self.error(f"the gzip data is damaged or cut short ({error}).") from None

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
    raise PriorlyError(f"{name}: there is no such file.")


def _source(name: str) -> Source:
    if name == "-":
        return _spooled("standard input", sys.stdin.buffer)
    if Path(name).is_dir():
        raise PriorlyError(f"{name} is a folder. Name its files, as in '{Path(name, '*.csv')}'.")
    if Path(name).is_file():
        return Source(name, Path(name).absolute())
    with Path(name).open("rb") as pipe:
        return _spooled(name, pipe)


def _spooled(name: str, stream: Any) -> Source:
    """A pipe can be read only once, so its bytes go to a private temporary file."""
    handle, path = tempfile.mkstemp(prefix="priorly-")
    source = Source(name, Path(path), is_temporary=True)
    weakref.finalize(source, source.path.unlink, missing_ok=True)
    with os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return source


def text_blocks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """Blocks of UTF-8 that end with a line feed."""
    rest, line_end = b"", None
    for block in _utf8_blocks(source, encoding):
        if line_end is None and (b"\n" in block or b"\r" in block[:-1]):
            head = block[:1_000_000]
            line_end = b"\r" if head.count(b"\r") > 1.5 * head.count(b"\n") else b"\n"
        if line_end == b"\r":
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if end := block.rfind(b"\n") + 1:
            yield b"".join((rest, memoryview(block)[:end]))
            rest = block[end:]
        elif len(rest := rest + block) > LINE_BYTES:
            raise LimitError(
                f"{source.name}: a line is longer than the limit of {LINE_BYTES:,} bytes. "
                "Put one row on each line."
            )
    if rest:
        yield rest + b"\n"


def _utf8_blocks(source: Source, encoding: str | None) -> Iterator[bytes]:
    decoder = _decoder(source, encoding) if encoding else None
    for block in source.blocks(BLOCK_BYTES):
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block  # ASCII needs no decoding and says nothing about what follows
            continue
        decoder = decoder or _decoder(source, _detect_encoding(source, block))
        yield _transcode(source, decoder, block)
    if decoder:
        yield _transcode(source, decoder, b"")


def _detect_encoding(source: Source, block: bytes) -> str:
    import chardet

    first = next(re.finditer(rb"[\0\x80-\xff]", block)).start()
    sample = block[block.rfind(b"\n", 0, first) + 1 :]
    encoding = chardet.detect(sample, prefer_superset=True)["encoding"]
    if encoding is None:
        raise source.error("this is not text, Excel or Parquet. If it is text, give --encoding.")
    if not encoding.lower().startswith("utf"):
        source.tell("encoding", f"read as {encoding} text. If that is wrong, give --encoding.")
    return encoding


def _decoder(source: Source, encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
    except LookupError:
        raise source.error(f"there is no text encoding called {encoding!r}.") from None
    return codecs.getincrementaldecoder(encoding)()


def _transcode(source: Source, decoder: codecs.IncrementalDecoder, block: bytes) -> bytes:
    try:
        return decoder.decode(block, final=not block).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise source.error(
            f"the bytes {near!r} are not {error.encoding} text. Give the right --encoding."
        ) from None
    except UnicodeError as error:
        raise source.error(f"{error}. Give the right --encoding.") from None
