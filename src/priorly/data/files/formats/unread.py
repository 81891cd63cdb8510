"""Formats that are not read. They are refused by name, since they could pass for text."""

import re
from typing import NoReturn

from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.sources import Source

_EXPORT = "Export the table as CSV or Parquet."
# How each format starts, what to call it, and the remedy.
_FORMATS = (
    (rb"__label__\S+ ", "fastText's format", "Save the labels and texts as two columns of a CSV."),
    (
        rb"(#.*\n)*[-+]?[\d.,]+( +qid:\d+)?( +\d+:[-+.\de]+){2}",
        "the libsvm format",
        "Load it with sklearn.datasets.load_svmlight_file and fit in Python, or export it as CSV.",
    ),
    (rb"ARROW1\0|FEA1\0", "an Arrow or Feather file", _EXPORT),
    (rb"RD[ABX][23]\n|X\n\0\0\0[\2\3]", "R's own format", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"(?s:.{257})ustar[\0 ]|7z\xbc\xaf|Rar!\x1a", "an archive other than zip", "Unpack it."),
)


def is_unread(source: Source) -> bool:
    return any(re.match(start, source.start) for start, _, _ in _FORMATS)


def refuse_by_name(source: Source, options: FileOptions, wanted: Wanted) -> NoReturn:
    _, name, remedy = next(entry for entry in _FORMATS if re.match(entry[0], source.start))
    raise source.error(f"this is {name}, which is not read. {remedy}")
