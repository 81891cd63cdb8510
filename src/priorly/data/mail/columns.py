"""The columns of a table of messages or text files, and their kinds."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from priorly.data.schema import Kind, Name

# Where a document was filed gives its class away, so these are never evidence.
PLACE_COLUMNS = ("file", "folder")
MAIL_COLUMNS = ("subject", "sender", "headers", "links", "attachments", "body")
PROSE_COLUMNS = ("subject", "body")
TEXT_COLUMN = "text"


def document_kinds(names: "Collection[Name]", target: "Name | None") -> "dict[Name, Kind]":
    """The kinds of a table read from mail or text files, however few its rows; else nothing.

    The table is known by its names, which survive filtering, saving and changing library.

    >>> document_kinds(["file", "text"], "folder")
    {'file': 'ignore', 'text': 'text'}
    """
    if isinstance(names, range):
        return {}
    is_mail = all(name in names or name == target for name in MAIL_COLUMNS)
    is_filed = "folder" in names or target == "folder" or len(names) == 2
    if not (is_mail or (is_filed and "file" in names and TEXT_COLUMN in names)):
        return {}
    kinds: dict[Name, Kind] = {name: "ignore" for name in PLACE_COLUMNS if name in names}
    for name in MAIL_COLUMNS if is_mail else (TEXT_COLUMN,):
        if name in names:
            kinds[name] = "text"
    return kinds
