"""Folders, messages and mailboxes, as one row for each message or text file."""

import re
from collections.abc import Iterator
from itertools import groupby

import polars as pl

from priorly import limits
from priorly._runtime.threads import thread_count
from priorly.data.files import sources
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source
from priorly.data.mail.columns import MAIL_COLUMNS, PLACE_COLUMNS, TEXT_COLUMN
from priorly.data.mail.documents import Document, content_of, documents, opened
from priorly.data.mail.folders import Member, folder_members
from priorly.errors import listing

# What a document costs in memory beside its bytes.
_ROW_BYTES = 500


def gather_documents(found: list[Source], wanted: Wanted) -> list[Source]:
    """Neighbouring folders and messages become one source, and so share batches and columns."""
    gathered: list[Source] = []
    for are_documents, group in groupby(found, lambda source: _holds_documents(source, wanted)):
        run = list(group)
        gathered += [_joined(run)] if are_documents else run
    return gathered


def is_documents(source: Source) -> bool:
    return bool(source.named)


def document_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    from priorly.data.mail.parsers import Parsers

    source.has_names = source.has_types = True
    _check_encoding(source, options.encoding)
    names, line = _content_columns(source, wanted), 1
    with Parsers(thread_count(), options.encoding) as parsers:
        for batch in _batches(source):
            cells = parsers.parse(batch)
            if partial := [d.file for d, own in zip(batch, cells, strict=True) if own.is_partial]:
                _tell_of_limits(source, partial)
            columns = {
                "file": [_shown(d.file) for d in batch],
                "folder": [_shown(d.folder) for d in batch],
            }
            for name in names:
                columns[name] = [own.cell(name) for own in cells]
            yield Rows.starting_at(line, pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
            line += len(batch)


def _holds_documents(source: Source, wanted: Wanted) -> bool:
    if source.ending == ".eml" or source.path.is_dir():
        return True
    content = content_of(Member.of(source.name, source.path), source.start)
    if content != "text":
        return content != "other"
    # A .txt file that is named may as well be a table. It is text where a folder's would be.
    schema = wanted.schema
    expects_folder = wanted.target == "folder" or (schema and schema.names[0] == "file")
    first_line = source.start.partition(b"\n")[0].decode(errors="replace").lower()
    cells = {cell.strip("\"' \r\ufeff") for cell in re.split("[,;|\t]", first_line)}
    is_header = any(name.lower() in cells for name in wanted.names)
    return source.ending in (".txt", ".md") and bool(expects_folder) and not is_header


def _joined(named: list[Source]) -> Source:
    members: list[Member] = []
    for source in named:
        if source.path.is_dir():
            members += folder_members(source.name, source.path)
        else:
            members.append(Member.of(source.name, source.path))
    first, others = named[0], len(named) - 1
    name = f"{first.name} and {others:,} more" if others else first.name
    is_temporary = any(source.is_temporary for source in named)
    joined = Source(name, first.path, is_temporary, named=named, members=members)
    joined.size = sum(member.size for member in members)
    return joined


def _content_columns(source: Source, wanted: Wanted) -> list[str]:
    """Those of mail or of text files, and any that a model needs for the other."""
    has_mail = any(opened(member)[0] in ("message", "mailbox") for member in source.members)
    names = list(MAIL_COLUMNS) if has_mail else [TEXT_COLUMN]
    if wanted.schema is None:
        return names
    used = [str(name) for name in wanted.schema.used]
    texts = [str(name) for name in wanted.schema.of_kind("text")]
    # A model of one text column can read any document, whatever the column was called.
    readable = texts if len(used) == 1 else [name for name in used if name in MAIL_COLUMNS]
    return names + [name for name in readable if name not in (*names, *PLACE_COLUMNS)]


def _batches(source: Source) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = done = 0
    for document in _documents(source):
        if size >= sources.BLOCK_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += len(document.data) + _ROW_BYTES
        done += len(document.data)
        source.fraction_read = min(1, done / max(1, source.size))
    yield batch


def _documents(source: Source) -> Iterator[Document]:
    skipped = []
    for member in source.members:
        content, blocks = opened(member)
        if content == "other":
            skipped.append(member.name)
        else:
            yield from documents(member, content, blocks)
    if len(skipped) == len(source.members) and skipped:
        raise source.error(
            f"this folder holds no mail or text files. To read tables such as {skipped[0]}, "
            f"name them, as in '{source.named[0].name.rstrip('/')}/*.csv'."
        )
    if skipped:
        source.tell("skipped", f"left out as neither mail nor text: {listing(skipped)}.")


def _tell_of_limits(source: Source, files: list[str]) -> None:
    source.tell(
        "partial",
        f"read only in part, for being past {limits.DOCUMENT_BYTES:,} bytes, "
        f"{limits.DOCUMENT_CHARACTERS:,} characters of text, {limits.MESSAGE_PARTS:,} parts or "
        f"{limits.MESSAGE_DEPTH} levels of parts: {listing(files)}.",
    )


def _check_encoding(source: Source, encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise source.error(f"there is no text encoding called {encoding!r}.") from None


def _shown(name: str) -> str:
    """A file's name may be bytes that are no text."""
    return name.encode(errors="replace").decode()
