"""The file formats. To add one, write a module with two functions and list them in `FORMATS`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from priorly.data.files.formats.arff import arff_rows, is_arff
from priorly.data.files.formats.delimited import delimited_rows
from priorly.data.files.formats.json_lines import is_json, json_rows
from priorly.data.files.formats.mail import document_rows, is_documents
from priorly.data.files.formats.parquet import is_parquet, parquet_rows
from priorly.data.files.formats.statistical import is_statistical, statistical_rows
from priorly.data.files.formats.unread import is_unread, refuse_by_name
from priorly.data.files.formats.workbook import is_workbook, workbook_rows
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows
from priorly.data.files.sources import Source


class Format(NamedTuple):
    # Goes by `source.start` where it can, so that pipes and odd names work too.
    matches: Callable[[Source], bool]
    # The data rows under the file's own column names; always at least one batch.
    rows: Callable[[Source, FileOptions, Wanted], Iterator[Rows]]


# The first that matches reads the file. Any other file is delimited text.
FORMATS = (
    Format(is_documents, document_rows),
    Format(is_parquet, parquet_rows),
    Format(is_workbook, workbook_rows),
    Format(is_statistical, statistical_rows),
    Format(is_arff, arff_rows),
    Format(is_json, json_rows),
    Format(is_unread, refuse_by_name),
)


def source_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    read = next((form.rows for form in FORMATS if form.matches(source)), delimited_rows)
    return read(source, options, wanted)
