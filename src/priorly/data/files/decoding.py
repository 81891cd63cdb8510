"""A file's bytes as whole lines of UTF-8."""

import codecs
import re
from collections.abc import Iterator

from priorly import limits
from priorly.data.files import sources
from priorly.data.files.sources import Source
from priorly.errors import LimitError

LINE_BYTES = 10 * limits.CELL_CHARACTERS
_FIRST_LINE = re.compile(rb'(?:[^"\r\n]++|"[^"]*+"|")*+(?P<end>\r{0,2}\n|\r(?=\r*[^\r]))')


def text_blocks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """Blocks of UTF-8 that end with a line feed."""
    lines, rest, line_end = b"", b"", None
    for block in filter(None, _utf8_blocks(source, encoding)):
        # Held back until now, so that an unfinished last line can join them.
        if lines:
            yield lines
        if line_end is None:
            line_end = _first_line_end(rest + block)
        if line_end in (b"\r", b"\r\r\n"):
            block, rest = _with_line_feeds(rest + block, line_end), b""
        end = block.rfind(b"\n") + 1
        if end:
            lines, rest = b"".join((rest, memoryview(block)[:end])), block[end:]
        else:
            lines, rest = b"", rest + block
        if len(rest) > LINE_BYTES:
            raise LimitError(
                f"{source.name}: a line is longer than the limit of {LINE_BYTES:,} bytes. "
                "Put one row on each line."
            )
    if rest:
        source.lacks_last_line_end = not rest.endswith(b"\r")
        lines += rest + b"\n"
    if lines:
        yield lines


def decoded_text(source: Source, encoding: str | None) -> str:
    """All the text, for the formats that are read whole."""
    return source.content(blocks=text_blocks(source, encoding)).decode()


def _first_line_end(text: bytes) -> bytes | None:
    """Line breaks in quoted cells do not count, since they may be of another kind."""
    found = _FIRST_LINE.match(text)
    return found["end"] if found else None


def _with_line_feeds(text: bytes, line_end: bytes) -> bytes:
    if line_end == b"\r":
        text = text.replace(b"\r\n", b"\n")
    return text.replace(line_end, b"\n")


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
        raise source.error(
            "this is not text, nor a format that is read. If it is text, give --encoding."
        )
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
