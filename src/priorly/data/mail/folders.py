"""The files of a folder that hold messages or text."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Mail programs keep these beside the mail.
_INDEX_ENDINGS = (".msf", ".cmeta", ".ev-summary")
_INDEX_NAMES = ("table_of_contents", "Info.plist", "msgFilterRules.dat", "Thumbs.db", "desktop.ini")
_MAILDIR_PARTS = ("cur", "new")


class Member(NamedTuple):
    """A file, under the name that the user would know it by."""

    name: str
    path: str
    size: int
    folder: str
    in_maildir: bool

    @classmethod
    def of(cls, name: str, path: Path) -> "Member":
        parent = Path(os.path.normpath(path)).parent
        in_maildir = parent.name in _MAILDIR_PARTS and _is_maildir(parent.parent)
        folder = _folder_name(parent.parent if in_maildir else parent)
        return cls(name, str(path), path.stat().st_size, folder, in_maildir)


def folder_members(name: str, path: Path) -> list[Member]:
    """Every file in and below a folder, in the order of their names. Hidden files are left out."""
    return list(_members(name, Path(os.path.normpath(path)), set()))


def _members(name: str, path: Path, visited: set[Path]) -> Iterator[Member]:
    # Links may lead to a folder twice, or round in a circle.
    if path.resolve() in visited:
        return
    visited.add(path.resolve())
    is_maildir = _is_maildir(path)
    in_maildir = path.name in _MAILDIR_PARTS and _is_maildir(path.parent)
    folder = _folder_name(path.parent if in_maildir else path)
    with os.scandir(path) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        own_name = os.path.join(name, entry.name)  # noqa: PTH118 (pathlib is slow for each file)
        if entry.is_dir():
            if _holds_documents(Path(entry.path), is_maildir):
                yield from _members(own_name, Path(entry.path), visited)
        elif entry.is_file() and not is_maildir and not _is_bookkeeping(entry.name):
            yield Member(own_name, entry.path, entry.stat().st_size, folder, in_maildir)


def _is_maildir(path: Path) -> bool:
    """Copies and archives lose empty folders, so two of the three are enough, or cur alone."""
    return (path / "cur").is_dir() or ((path / "new").is_dir() and (path / "tmp").is_dir())


def _holds_documents(path: Path, is_below_maildir: bool) -> bool:
    if path.name.startswith("."):
        return _is_maildir(path)  # as .Junk is, in Maildir++
    return path.name != "__MACOSX" and not (is_below_maildir and path.name == "tmp")


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(".") or name.endswith(_INDEX_ENDINGS) or name in _INDEX_NAMES


def _folder_name(path: Path) -> str:
    return path.name.removeprefix(".").removesuffix(".mbox")
