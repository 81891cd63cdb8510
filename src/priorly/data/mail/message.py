"""One message or text file as the cells of a row."""

import re
from dataclasses import dataclass, field
from email.message import Message
from typing import NamedTuple

from priorly import limits
from priorly.data.mail import markup
from priorly.data.mail.charsets import decode_text
from priorly.data.mail.columns import MAIL_COLUMNS
from priorly.data.mail.headers import EVIDENCE, evidence_line, header_text, without_filter_tag
from priorly.data.mail.mime import parameter, parse_mime

# Two patterns that start with fixed text are found sooner than one that has a choice.
_LINKS = (
    re.compile(r"""https?://[^\s<>"')\]]+"""),
    re.compile(r"""www\.(?<!/www\.)[^\s<>"')\]]+"""),
)


class Cells(NamedTuple):
    """The mail columns, and whether the document was past a limit and so was read in part."""

    subject: str = ""
    sender: str = ""
    headers: str = ""
    links: str = ""
    attachments: str = ""
    body: str = ""
    is_partial: bool = False

    def cell(self, column: str) -> str:
        """A column that mail does not have gets the words that a reader would see."""
        if column in MAIL_COLUMNS:
            return str(getattr(self, column))
        return f"{self.subject}\n{self.body}" if self.subject else self.body


def text_cells(data: bytes, encoding: str | None) -> Cells:
    text = decode_text(data, encoding or _detect_encoding(data))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return _within_limits(Cells(body=text), len(data))


def message_cells(data: bytes) -> Cells:
    """However damaged the message, it gives whatever can be read of it."""
    mime, contents = parse_mime(data), _Contents()
    for part in mime.parts:
        contents.add(part)
    lines = [evidence_line(name, value) for name, value in mime.headers if name in EVIDENCE]
    cells = Cells(
        subject=without_filter_tag(header_text(mime.header("subject"))),
        sender=header_text(mime.header("from")),
        headers="\n".join(lines + contents.formats),
        links="\n".join(dict.fromkeys(contents.links)),
        attachments="\n".join(contents.attachments),
        body="\n".join(contents.texts),
        is_partial=mime.is_partial,
    )
    return _within_limits(cells, len(data))


@dataclass
class _Contents:
    """What the parts of one message hold."""

    texts: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)

    def add(self, part: Message) -> None:
        content_type = part.get_content_type()
        if _is_attachment(part, content_type):
            name = _file_name(part)
            self.attachments.append(f"{header_text(content_type)} {name}".strip())
            return
        data = part.get_payload(decode=True)
        assert isinstance(data, bytes)
        text = decode_text(data, parameter(part, "charset")[0])
        if content_type == "text/html":
            self.links += markup.link_targets(text)
            self.formats.append(f"html: {' '.join(markup.tag_names(text))}")
            text = markup.shown_text(text)
        for pattern in _LINKS:
            self.links += pattern.findall(text)
        self.texts.append(text.strip())


def _is_attachment(part: Message, content_type: str) -> bool:
    """A multipart whose parts could not be found is read as text."""
    is_text = content_type.startswith(("text/", "multipart/", "message/"))
    return not is_text or part.get_content_disposition() == "attachment"


def _file_name(part: Message) -> str:
    name, charset = parameter(part, "filename", "content-disposition")
    if not name:
        name, charset = parameter(part, "name")
    return decode_text(name.encode("latin-1", "replace"), charset) if charset else header_text(name)


def _detect_encoding(data: bytes) -> str | None:
    """None for ASCII and UTF-8, which need no detection."""
    if data.decode(errors="ignore").encode() == data:
        return None
    import chardet

    return chardet.detect(data, prefer_superset=True)["encoding"]


def _within_limits(cells: Cells, size: int) -> Cells:
    texts, most = cells[:-1], limits.DOCUMENT_CHARACTERS
    if size <= limits.DOCUMENT_BYTES and max(map(len, texts)) <= most:
        return cells
    return Cells._make([*(text[:most] for text in texts), True])
