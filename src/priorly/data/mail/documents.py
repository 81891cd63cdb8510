"""Files as a stream of documents, each a message or a text, still in bytes."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import PurePath
from typing import Literal, NamedTuple, TypeAlias

from priorly import limits
from priorly.data.mail.folders import Member
from priorly.data.mail.mailboxes import MAILBOX_ENDINGS, is_mail, is_mailbox, split_mailbox, trimmed
from priorly.errors import PriorlyError

Content: TypeAlias = Literal["message", "mailbox", "text", "other"]

_START_BYTES = 8192
_BLOCK_BYTES = 2**16
_TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".xlsb", ".ods")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Document(NamedTuple):
    file: str
    folder: str
    data: bytes
    is_message: bool


def content_of(member: Member, start: bytes) -> Content:
    """What a file holds, by its name and first bytes."""
    name = member.name.lower().removesuffix(".gz")
    if member.in_maildir or name.endswith(".eml"):
        return "message"
    if name.endswith(_TABLE_ENDINGS):
        return "other"
    if name.endswith(MAILBOX_ENDINGS) or is_mailbox(start):
        return "mailbox"
    if is_mail(start):
        return "message"
    is_binary = b"\0" in start and not start.startswith(_UTF_16_MARKS)
    return "other" if is_binary or start.startswith(b"%PDF-") else "text"


def opened(member: Member) -> tuple[Content, Iterator[bytes]]:
    """What a file holds, and its bytes in blocks."""
    blocks = _plain(_blocks(member))
    first = next(blocks, b"")
    return content_of(member, first[:_START_BYTES]), chain([first], blocks)


def documents(member: Member, content: Content, blocks: Iterator[bytes]) -> Iterator[Document]:
    if content == "mailbox":
        yield from _mailbox_documents(member, blocks)
        return
    data = b"".join(islice(blocks, limits.DOCUMENT_BYTES // _BLOCK_BYTES + 1))
    is_message = content == "message"
    yield Document(member.name, member.folder, trimmed(data) if is_message else data, is_message)


def _mailbox_documents(member: Member, blocks: Iterator[bytes]) -> Iterator[Document]:
    messages = split_mailbox(blocks)
    first_two = list(islice(messages, 2))
    name = PurePath(member.name).name.removesuffix(".gz")
    if name.lower().endswith(MAILBOX_ENDINGS):
        name = name.rpartition(".")[0]
    elif len(first_two) == 1:
        # Delivery agents start single messages with the same line as an mbox.
        yield Document(member.name, member.folder, first_two[0], True)
        return
    # Apple Mail exports a mailbox as Junk.mbox/mbox.
    folder = member.folder if name == "mbox" else name
    for number, data in enumerate(chain(first_two, messages), 1):
        yield Document(f"{member.name}:{number}", folder, data, True)


def _plain(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """With UTF-16 as UTF-8, and the line ends of old Macs as newlines."""
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if first.startswith(_UTF_16_MARKS):
        return map(str.encode, codecs.iterdecode(blocks, "utf-16", "replace"))
    if b"\r" in first and b"\n" not in first:
        return (block.replace(b"\r", b"\n") for block in blocks)
    return blocks


def _blocks(member: Member) -> Iterator[bytes]:
    with open(member.path, "rb") as raw:  # noqa: PTH123 (pathlib is slow for each file)
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            yield from iter(partial(stream.read, _BLOCK_BYTES), b"")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            message = f"{member.name}: the gzip data is damaged or cut short ({error})."
            raise PriorlyError(message) from None
