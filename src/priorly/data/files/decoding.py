"""A file's bytes as whole lines of UTF-8."""

import codecs
import re
from collections.abc import Iterator

from priorly import limits
from priorly.data.files import sources
from priorly.data.files.sources import Source
from priorly.errors import LimitError

LINE_BYTES = 10 * limits.CELL_CHARACTERS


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
    for block in source.blocks(sources.BLOCK_BYTES):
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
