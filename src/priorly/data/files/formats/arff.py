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
_ATTRIBUTE = r"""(?im)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""


def is_arff(source: Source) -> bool:
    return source.ending == ".arff" or bool(_START.match(source.start))


def arff_rows(source: Source, options: FileOptions, wanted: Wanted) -> Iterator[Rows]:
    import arff

    source.has_names = source.has_types = True
    # The library knows no dates. As strings they meet the same rules as in any other file.
    text = re.sub(rf"{_ATTRIBUTE}date\b.*", r"\1string", decoded_text(source, options.encoding))
    # It would cut the fraction off an "integer", which to Weka is any number, and refuse a range.
    text = re.sub(rf"{_ATTRIBUTE}(?:integer|real|numeric)\b.*", r"\1numeric", text)
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        cells, what = len(attributes) * text.count("\n"), f"{source.name}: cells in the table"
        limits.enforce(cells, limits.SHEET_CELLS, what, "Save it as CSV or Parquet.")
        rows = list(content["data"])
    except (arff.ArffException, ValueError, OverflowError) as error:
        reason = re.sub(",? (at|in) line -1", "", str(error))
        raise source.error(f"this ARFF file cannot be read: {reason}") from None
    types = {name: pl.Float64 if kind == "NUMERIC" else pl.String for name, kind in attributes}
    yield Rows.starting_at(1, with_integers(pl.DataFrame(rows, types, orient="row")))
