"""What an HTML part shows, and where it links.

Patterns stand in for `html.parser`, which is ten times slower and quadratic on unclosed tags.
Each of them stops at the next "<" or runs to the end, so the time is linear.
"""

import html
import re

_UNSHOWN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)", re.S | re.I)
_BREAKING_TAG = re.compile(
    r"</?(?:br|p|div|t[dhr]|table|li|[dou]l|d[dt]|h[1-6r]|title|body|center|blockquote|option|img"
    r"|pre|section|article|header|footer)\b[^<>]*+>",
    re.I,
)
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*+>")
_TAG_NAME = re.compile(r"<([a-zA-Z][a-zA-Z0-9]{0,11})[\s>]")
# Starting at the equals sign and looking back is several times faster than starting at the name.
_AFTER_NAME = "|".join(rf"(?<={n}=)|(?<={n}\s=)" for n in ("href", "src", "action"))
_TARGET = re.compile(rf"""=(?i:{_AFTER_NAME})\s*+["']?([^\s"'<>]+)""")
# No character has such a number, and `html.unescape` raises an error for the longest.
_ENDLESS_REFERENCE = re.compile(r"&#[0-9]{100,}")


def shown_text(markup: str) -> str:
    """The words that a reader sees. A tag or comment inside a word does not split it.

    >>> shown_text("<p>Fr<!-- x --><b>ee</b> &amp; easy</p><p>now</p>")
    'Free & easy now'
    """
    text = _TAG.sub("", _BREAKING_TAG.sub(" ", _UNSHOWN.sub("", markup)))
    return " ".join(_unescaped(text).split())


def link_targets(markup: str) -> list[str]:
    return [_unescaped(target) for target in _TARGET.findall(markup)]


def tag_names(markup: str) -> list[str]:
    return sorted({name.lower() for name in set(_TAG_NAME.findall(markup))})


def _unescaped(text: str) -> str:
    return html.unescape(_ENDLESS_REFERENCE.sub("", text)) if "&" in text else text
