"""The bytes of a message as text, whatever its sender claimed about them."""

import codecs
from contextlib import suppress

# Python's names for transformations that are no character set. Some take quadratic time.
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")
# Mail programs use the label on the left for the larger set on the right.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "euc_kr": "cp949"}


def decode_text(data: bytes, charset: str | None = None) -> str:
    """By the declared character set. Without one that is known, as UTF-8 or else Windows-1252."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset or "ascii").name
        if name != "ascii" and name not in _NOT_CHARSETS:
            return data.decode(_SUPERSETS.get(name, name), "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
