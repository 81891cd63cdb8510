"""Opening a file that may be compressed, or may be the one table in a zip archive."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from io import BufferedReader
from pathlib import PurePosixPath
from typing import IO, cast

from priorly import limits
from priorly.errors import PriorlyError, listing

# What the standard library raises for damaged, encrypted or unsupported content.
UNPACKING_ERRORS = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
COMPRESSION_ENDING = re.compile(r"\.(gz|bz2|xz|zip)$")
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_TABLE_ENDING = re.compile(
    r"\.(csv|tsv|tab|data?|arff|parquet|jsonl?|ndjson|xls[xmb]?|ods|sav|dta|sas7bdat|xpt)$", re.I
)


def unpacked(raw: BufferedReader, name: str) -> IO[bytes]:
    """A stream of the file's content: `raw` itself if it is not packed."""
    start = raw.peek(10)
    if start.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=raw))
    if re.match(rb"BZh[1-9]1AY&SY", start):
        return bz2.BZ2File(raw)
    if start.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(raw)
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(raw)
        if not _WORKBOOK_PARTS.intersection(archive.namelist()):
            return archive.open(_only_table(archive, name))
        raw.seek(0)
    return raw


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    """The archive's one file or, beside notes and the like, its one table."""
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    tables = [member for member in files if _TABLE_ENDING.search(member.filename)] or files
    if len(tables) != 1:
        found = listing(member.filename for member in tables) or "nothing"
        raise PriorlyError(f"{name}: this zip archive holds {found}, not one table. Unpack it.")
    what = f"{name}: bytes in the unpacked archive"
    limits.enforce(tables[0].file_size, limits.WORKBOOK_BYTES, what, "Unpack it first.")
    return tables[0]
