"""Which headers are evidence, and their text."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

from priorly.data.mail.charsets import decode_text

# Filters and mail clients record their verdicts under ever new names (X-Spam-Status, Status,
# X-Gmail-Labels), so the list is of those that count: what senders, lists and relays write.
EVIDENCE = frozenset(
    (
        *("to", "cc", "reply-to", "sender", "return-path", "errors-to", "mail-followup-to"),
        *("received", "received-spf", "authentication-results", "date"),
        *("message-id", "in-reply-to", "references", "organization", "auto-submitted"),
        *("mime-version", "content-type", "content-transfer-encoding", "content-language"),
        *("list-id", "list-unsubscribe", "list-post", "mailing-list", "precedence", "newsgroups"),
        *("user-agent", "x-mailer", "x-mimeole", "x-originating-ip", "x-sender"),
        *("importance", "x-priority", "x-msmail-priority"),
    )
)
# As in "[SPAM] Hello", "*****SPAM***** Hello" and "{Spam?} Hello".
_FILTER_TAG = re.compile(
    r"^(?:\s*[\[{(*]+\s*(?:(?:possible|probable|suspected)[ -])?(?:spam|junk)\b[\s\d.,:=/?()-]*"
    r"[\]})*]+:?)+\s*",
    re.I,
)
_DAY = re.compile(r"^.*?(?=\d\d?:\d\d)")


def evidence_line(name: str, value: str) -> str:
    """A header without the day that it names, which tells only when the mail was collected.

    >>> evidence_line("date", "Mon, 4 Jan 2027 10:00:00 +0100")
    'date: 10:00:00 +0100'
    >>> evidence_line("received", "from a.example by b.example; Mon, 4 Jan 2027 10:00:01 +0100")
    'received: from a.example by b.example'
    """
    text = header_text(value)
    if name == "received":
        text = text.rsplit(";", 1)[0]
    elif name == "date":
        text = _DAY.sub("", text)
    return f"{name}: {text}"


def without_filter_tag(subject: str) -> str:
    return _FILTER_TAG.sub("", subject)


def header_text(value: str) -> str:
    """A header's bytes, held as Latin-1, on one line and with its encoded words decoded.

    >>> header_text("=?utf-8?q?Caf=C3=A9?=\\n au lait")
    'Café au lait'
    """
    if "=?" in value or not value.isascii():
        value = "".join(decode_text(*piece) for piece in _pieces(value))
    return " ".join(value.split())


def _pieces(value: str) -> list[tuple[bytes, str | None]]:
    try:
        pieces = decode_header(re.sub(r"[\r\n]", "", value))
    except HeaderParseError:
        pieces = [(value, None)]
    return [
        (piece.encode("latin-1", "replace") if isinstance(piece, str) else piece, charset)
        for piece, charset in pieces
    ]
