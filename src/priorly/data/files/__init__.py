"""Tables in files: reading them as people save them, and writing results.

`Reader` takes each file through these steps, a batch at a time:

1. `sources`, `archives` and `decoding` give its bytes, unpacked and, if they are text, as UTF-8.
2. One module of `formats` makes rows of them, under the file's own column names.
3. `naming` says which of those columns is which column of the table.
4. A `ColumnReader` for each column chooses its type and notation by the rules of `data.cells`, and
   parses it. `spelling` gives each level one spelling.
"""

from typing import Any

import polars as pl

from priorly.data.files.batch import Batch
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.reader import Reader
from priorly.data.files.sources import Paths
from priorly.data.files.writing import write_table
from priorly.data.schema import Schema

__all__ = ["Batch", "FileOptions", "Reader", "Wanted", "read_table", "write_table"]


def read_table(
    paths: Paths,
    *,
    kinds: dict[str, str] | None = None,
    schema: Schema | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Read files into one Polars table, as every command does.

    It takes delimited text, Excel, Parquet, JSON Lines, ARFF, SPSS, Stata and SAS files, which
    may be compressed. A folder, an .eml file or an mbox gives one row for each message or text
    file. Titles, blank rows and a saved index are left out. Numbers and dates may be written in
    the usual local ways. A cell that fits no reading, or a file that fits two, is an error that
    names the place and the remedy; no row is dropped silently.

    Parameters
    ----------
    paths : str, path or list of them
        A file or folder, a pattern such as "2024-*.csv", or "-" for standard input.
    kinds : dict, optional
        Kinds of columns, as for `NaiveBayes`. "categorical" and "text" take any cell as it is,
        a numeric kind insists on numbers, and "ignore" leaves the column out.
    schema : Schema, optional
        A fitted model's schema. Its columns are then read, with the types they had in training.
    **options : dict
        `header`, `sheet`, `missing`, `decimal`, `dates`, `encoding`, `separator` and `quote`,
        which the commands take as `--no-header`, `--sheet` and so on.

    Returns
    -------
    polars.DataFrame
        One row for each data row, in the order of the files.

    Examples
    --------
    >>> from priorly import datasets
    >>> read_table(datasets.path("penguins")).shape
    (344, 8)
    """
    if isinstance(options.get("missing"), str):
        options["missing"] = [options["missing"]]
    reader = Reader(paths, FileOptions(**options), Wanted(kinds=kinds or {}, schema=schema))
    table = reader.table()
    return table[[column.name for column in reader.columns if column.kind != "ignore"]]
