"""A message as its headers and a flat list of parts (RFC 5322 and RFC 2046).

The `email` package reads each part's type, parameters and transfer encoding. The cutting is done
here: `email.parser` goes line by line, which triples the time, and sets no bound on nesting.
"""

import re
from dataclasses import dataclass, field
from email.message import Message

from priorly import limits

# Headers end at an empty line. A damaged line among them is passed over if a header follows it.
_HEAD = re.compile(r"(?:(?:[!-9;-~]++[ \t]*+:|[ \t]|>?From |.++\n[\w-]++: ).*+\n?)*+")
_HEADER = re.compile(r"^([!-9;-~]++)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)", re.M)
_DESCRIBING = ("content-type", "content-transfer-encoding", "content-disposition")
# `email` takes quadratic time over semicolons within quotes.
_MOST_PARAMETERS = 50


@dataclass
class Mime:
    """Text is held as Latin-1, which maps bytes to characters one to one."""

    # Lower-case names and their values.
    headers: list[tuple[str, str]]
    parts: list[Message] = field(default_factory=list)
    # Whether a limit left some parts undivided.
    is_partial: bool = False
    entities: int = 0

    def header(self, name: str) -> str:
        return next((value for own, value in self.headers if own == name), "")

    def divide(self, headers: list[tuple[str, str]], body: str, depth: int) -> None:
        """Add an entity to `parts` or, if it holds others, add those."""
        part = _described(headers, body)
        inner = _inner_entities(part, body)
        self.entities += len(inner)
        if inner and (depth >= limits.MESSAGE_DEPTH or self.entities > limits.MESSAGE_PARTS):
            self.is_partial, inner = True, []
        if not inner:
            self.parts.append(part)
        for entity in inner:
            self.divide(*_headers_and_body(entity), depth + 1)


def parse_mime(data: bytes) -> Mime:
    text = data.decode("latin-1")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    headers, body = _headers_and_body(text)
    if "x-spam-type=original" in body:
        headers, body = _original(headers, body)
    mime = Mime(headers)
    mime.divide(headers, body, 0)
    return mime


def parameter(part: Message, name: str, header: str = "content-type") -> tuple[str, str | None]:
    """A parameter's value, and its character set if it names one (RFC 2231)."""
    try:
        value = part.get_param(name, "", header)
    except (TypeError, ValueError):  # as for continuations that are numbered wrongly
        return "", None
    return (value[2], value[0]) if isinstance(value, tuple) else (value, None)


def _headers_and_body(text: str) -> tuple[list[tuple[str, str]], str]:
    head = _HEAD.match(text, 0, limits.DOCUMENT_CHARACTERS)
    end = head.end() if head else 0
    found = _HEADER.findall(text, 0, end)
    headers = [(name.lower(), value[: limits.HEADER_CHARACTERS]) for name, value in found]
    return headers, text[end:].removeprefix("\n")


def _described(headers: list[tuple[str, str]], body: str) -> Message:
    part = Message()
    for name, value in headers:
        if name in _DESCRIBING:
            part.set_raw(name, ";".join(value.strip().split(";")[:_MOST_PARAMETERS]))
    part.set_payload(body)
    return part


def _inner_entities(part: Message, body: str) -> list[str]:
    content_type = part.get_content_type()
    if content_type == "message/rfc822" and part.get_content_disposition() != "attachment":
        return [body]
    boundary = parameter(part, "boundary")[0] if content_type.startswith("multipart/") else ""
    if not boundary.strip():
        return []
    delimiter = rf"\n--{re.escape(boundary.rstrip())}(?:--)?[ \t]*+(?:\n|\Z)"
    # The preamble is dropped. What follows the last part, such as a list's footer, is kept.
    entities = re.split(delimiter, f"\n{body}", maxsplit=limits.MESSAGE_PARTS + 1)[1:]
    return [entity for entity in entities if entity.strip()]


def _original(headers: list[tuple[str, str]], body: str) -> tuple[list[tuple[str, str]], str]:
    """SpamAssassin may put a message inside a report, which gives the verdict away."""
    for entity in _inner_entities(_described(headers, body), body):
        own_headers, own_body = _headers_and_body(entity)
        if "x-spam-type=original" in dict(own_headers).get("content-type", ""):
            return _headers_and_body(own_body)
    return headers, body
