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
        *("received", "received-spf", "authentication-results", "delivered-to", "date"),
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
