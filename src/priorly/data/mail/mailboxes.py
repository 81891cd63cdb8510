"""Telling mail from other text, and splitting an mbox into messages."""

import re
from collections.abc import Iterable, Iterator

from priorly import limits

MAILBOX_ENDINGS = (".mbox", ".mbx")

# "From sender date" and then a header. `mailbox.mbox` splits at any line that starts with
# "From ", which makes two rows of a message whose writer did not escape such a line.
_ENVELOPE = rb"From [^\n]{0,300}\d:\d\d[^\n]{0,100}\n"
_FIRST_ENVELOPE = re.compile(_ENVELOPE)
_SEPARATOR = re.compile(rb"\n" + _ENVELOPE)
_LONGEST_SEPARATOR = 500
_ESCAPED = re.compile(rb"\n>(>*From )")
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_USUAL_HEADER = re.compile(
    rb"^(from|to|subject|date|received|return-path|delivered-to|message-id|mime-version"
    rb"|content-type|dkim-signature|arc-seal|authentication-results):",
    re.M | re.I,
)


def trimmed(start: bytes) -> bytes:
    """Without the byte order mark or blank lines that an editor may have put first."""
    return start.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")


def is_mailbox(start: bytes) -> bool:
    start = trimmed(start)
    envelope = _FIRST_ENVELOPE.match(start)
    return envelope is not None and _HEADER.match(start, envelope.end()) is not None


def is_mail(start: bytes) -> bool:
    """Whether a file's first bytes are an mbox, or headers of which two are usual in mail."""
    start = trimmed(start)
    if not _HEADER.match(start):
        return is_mailbox(start)
    head = re.split(rb"\n\r?\n", start, maxsplit=1)[0]
    names = [name.lower() for name in _USUAL_HEADER.findall(head)]
    # A column of a table may start each line alike, but of headers only Received repeats often.
    return len(set(names)) >= 2 or names.count(b"received") >= 2


def split_mailbox(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each message of an mbox. One past the size limit is cut just beyond it."""
    pending, searched = bytearray(), 0
    for block in blocks:
        pending += block
        start = 0
        for end in [found.start() + 1 for found in _SEPARATOR.finditer(pending, searched)]:
            yield from _message(pending[start:end])
            start = end
        del pending[:start]
        del pending[limits.DOCUMENT_BYTES + _LONGEST_SEPARATOR : -_LONGEST_SEPARATOR]
        searched = max(0, len(pending) - _LONGEST_SEPARATOR)
    yield from _message(pending)


def _message(entry: bytearray) -> Iterator[bytes]:
    if entry.strip():
        yield _ESCAPED.sub(rb"\n\1", trimmed(bytes(entry[: limits.DOCUMENT_BYTES + 1])))
