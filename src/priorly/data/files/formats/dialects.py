"""Finding how delimited text separates and quotes its cells.

Each dialect that could apply is tried on a sample, and `_Fit` says which one wins.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from priorly.data.cells.dates import parse_moments
from priorly.data.cells.numbers import WITH_UNIT
from priorly.data.files.formats.header import is_number, looks_like_data
from priorly.data.files.formats.quoting import Dialect, has_standard_quotes, whole_records
from priorly.data.files.options import FileOptions, Wanted
from priorly.data.schema import match_columns

# Polars needs a separator even where there is one column. Text has no use for this one.
NO_SEPARATOR = "\x1f"
_SEPARATORS = "\t,;|"
_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}
SAMPLE_BYTES = 65_536
_MOST_TITLES = 30
_ROWS_INSPECTED = 50
# A separator that is neither punctuation, as in "Smith, John", nor a decimal comma.
_LEFT_OVER = re.compile(r"\t|[;|](?! )|(?<!\d),(?! )|,(?![ \d])")
# As R's write.table starts a file.
_SPACED_NAMES = re.compile(rb'"[^"\n]*"( "[^"\n]*")+\r?\n')

Cells = list[list[str]]


class _Fit(NamedTuple):
    """How well a dialect reads the sample. The first field that differs decides."""

    names_wanted_columns: bool
    is_rectangular: bool
    explains_quotes: bool
    # The fraction of rows that have the usual width, less a penalty for left-over separators.
    tidiness: float


def detect_dialect(block: bytes, options: FileOptions, wanted: Wanted) -> Dialect:
    """The best fit among the usual separators; failing those spaces; failing those one column."""
    given = _WORDS.get(options.separator or "", options.separator)
    quote = None if options.quote is None else _WORDS.get(options.quote, options.quote)
    sample = _sample(block)
    usual = [" ", _SEPARATORS] if _SPACED_NAMES.match(sample) else [_SEPARATORS, " "]
    for separators in [given] if given else usual:
        fits = {}
        for dialect in _candidates(sample, separators, quote):
            rows = _parsed(sample, dialect, is_whole=len(block) <= SAMPLE_BYTES)
            if rows and (given or _is_table(rows, dialect, options.header, wanted)):
                fits[dialect] = _fit(rows, sample, dialect, wanted)
        if fits:
            best = max(fits, key=fits.__getitem__)
            aligned = Dialect(" ", best.quote, aligned=True)
            return aligned if not given and _tabs_only_align(sample, best, aligned) else best
    return Dialect(given or NO_SEPARATOR, '"' if quote is None else quote)


def _tabs_only_align(sample: bytes, best: Dialect, aligned: Dialect) -> bool:
    """Whether tabs are just more white space: doubled in places, or beside runs of spaces."""
    has_runs = bool(re.search(rb"\d  +[-.\d]", sample))
    if best.separator != "\t" or not (has_runs or b"\t\t" in sample):
        return False
    (tabbed, regularity), (spaced, agreement) = (
        _usual_width(_parsed(sample, dialect, is_whole=False)) for dialect in (best, aligned)
    )
    is_better = regularity < 1 if spaced == tabbed else has_runs and spaced > tabbed
    return agreement == 1 and is_better


def _sample(block: bytes) -> bytes:
    """Whole lines from the start, unless they are so long that one must be cut."""
    head = block[:SAMPLE_BYTES]
    end = head.rfind(b"\n") + 1
    return head[:end] if 2 * end > len(head) else head + b"\n"


def _candidates(sample: bytes, separators: str, quote: str | None) -> Iterator[Dialect]:
    """Of equal fits the first wins, so the standard dialect of each separator leads."""
    quotings = [('"' if quote is None else quote, False)]
    if quote is None:
        quotings += [('"', True)] if b'\\"' in sample else []
        quotings += [("'", False)] if b"'" in sample else []
        quotings += [("", False)] if b'"' in sample else []
    for separator in separators:
        if separator.encode() not in sample:
            continue
        for mark, backslash_escapes in quotings:
            yield Dialect(separator, mark, backslash_escapes)
            if separator == " ":
                yield Dialect(separator, mark, backslash_escapes, aligned=True)


def _parsed(sample: bytes, dialect: Dialect, is_whole: bool) -> Cells:
    records, _ = whole_records(dialect.rewrite(sample), dialect, last=is_whole)
    lines = io.StringIO(records.decode(errors="ignore"), newline="")
    rows = csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
    )
    try:
        return [row for row in rows if len(row) > 1 or (row and row[0].strip())]
    except csv.Error:  # a cell past the module's size limit
        return []


def _is_table(rows: Cells, dialect: Dialect, has_header: bool, wanted: Wanted) -> bool:
    """Whether the separator makes columns, or merely occurs in the text of a single one."""
    titles = next((place for place, row in enumerate(rows) if len(row) > 1), len(rows))
    body = rows[titles:]
    if 3 * sum(len(row) > 1 for row in body) < 2 * len(body) or not body:
        return False
    if dialect.separator == " ":
        return _is_spaced_table(rows, has_header, wanted)
    if not titles:
        return True
    if titles > _MOST_TITLES or len(body) < 2:
        return False
    if _names_wanted_columns(body, wanted):
        return True
    # A lone first cell is a title, or else it heads a column of lists such as a;b;c.
    is_regular = _usual_width(body[1:])[1] >= 0.75
    return is_regular and not (has_header and looks_like_data(body[0], body[1:_ROWS_INSPECTED]))


def _is_spaced_table(rows: Cells, has_header: bool, wanted: Wanted) -> bool:
    """Sentences and dates hold spaces too, so spaces separate columns only on strong signs."""
    body = rows[1:] if has_header else rows
    width, agreement = _usual_width(body)
    if agreement < 0.9 or len(rows[0]) < max(2, width - 1):
        return False
    body = [row for row in body if len(row) == width][:_ROWS_INSPECTED]
    lines = pl.Series([" ".join(row) for row in body])
    units = lines.str.extract(WITH_UNIT)
    if not units.has_nulls() and units.n_unique() == 1 and not wanted.target:
        return False
    if not parse_moments(lines, "day-first").has_nulls():
        return False
    has_numbers = any(
        2 * sum(map(is_number, cells)) > len(body) for cells in zip(*body, strict=True)
    )
    return has_numbers or len(wanted.names) > 1 or bool(wanted.target) or (has_header and width > 2)


def _fit(rows: Cells, sample: bytes, dialect: Dialect, wanted: Wanted) -> _Fit:
    width, agreement = _usual_width(rows)
    inspected = rows[:_ROWS_INSPECTED]
    left_over = sum(bool(_LEFT_OVER.search(cell)) for row in inspected for cell in row[:100])
    if dialect.separator == " " and not dialect.aligned:
        left_over += sum(row.count("") for row in inspected)
    penalty = left_over / (left_over + len(inspected)) / 2
    return _Fit(
        _names_wanted_columns(rows, wanted),
        agreement == 1 and width > 1,
        _explains_quotes(sample, dialect),
        agreement - penalty,
    )


def _explains_quotes(sample: bytes, dialect: Dialect) -> bool:
    if not dialect.quote:
        # Tab-separated text is often written with no quoting at all.
        is_quoted = sample.startswith(b'"') or has_standard_quotes(sample, Dialect("\t", '"'))
        return dialect.separator == "\t" and not is_quoted
    return has_standard_quotes(dialect.rewrite(sample), dialect)


def _names_wanted_columns(rows: Cells, wanted: Wanted) -> bool:
    names = wanted.names[:10]
    headers = (row for row in rows[:_MOST_TITLES] if len(row) > 1)
    return bool(names) and any(-1 not in match_columns(names, row) for row in headers)


def _usual_width(rows: Cells) -> tuple[int, float]:
    """The commonest number of cells, and the fraction of rows that have it."""
    if not rows:
        return 0, 0
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    return width, count / len(rows)
