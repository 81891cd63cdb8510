"""Weka's ARFF files, dense or sparse, as typed rows."""

import re
from collections.abc import Iterator

import polars as pl

from priorly import limits
from priorly.data.files.decoding import decoded_text
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.files.rows import Rows, with_integers
from priorly.data.files.sources import Source

_START = re.compile(rb"(\xef\xbb\xbf)?(\s|%[^\n]*\n)*+@relation\s", re.IGNORECASE)
_DATE_ATTRIBUTE = re.compile(
    r"""^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE | re.MULTILINE
)


def is_arff(source: Source) -> bool:
    return source.ending == ".arff" or bool(_START.match(source.start))


def arff_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    import arff

    source.has_names = source.has_types = True
    # The library knows no dates. As strings they meet the same rules as in any other file.
    text = _DATE_ATTRIBUTE.sub(r"\1string", decoded_text(source, options.encoding))
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        cells, what = len(attributes) * text.count("\n"), f"{source.name}: cells in the table"
        limits.enforce(cells, limits.SHEET_CELLS, what, "Save it as CSV or Parquet.")
        rows = list(content["data"])
    except (arff.ArffException, ValueError, OverflowError) as error:
        raise source.error(f"this ARFF file cannot be read: {error}") from None
    types = {
        name: pl.Float64 if kind in ("NUMERIC", "REAL", "INTEGER") else pl.String
        for name, kind in attributes
    }
    yield Rows.starting_at(1, with_integers(pl.DataFrame(rows, types, orient="row")))
