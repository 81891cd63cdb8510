"""Where the records of delimited text end, given that quoted cells may hold line breaks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain

import numpy as np

from priorly._runtime.arrays import Array, Integers

_LINE_FEED = ord("\n")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = ""
    backslash_escapes: bool = False
    # Whether any run of spaces and tabs is one separator.
    aligned: bool = False

    def rewrite(self, text: bytes) -> bytes:
        """Lines of this dialect with doubled quote marks and single separators, as is standard."""
        quote = self.quote.encode()
        if self.backslash_escapes:
            pieces = text.split(b"\\\\")
            text = b"\\".join(piece.replace(b"\\" + quote, quote * 2) for piece in pieces)
        if self.aligned:
            pieces = text.split(quote) if quote else [text]
            # Every second piece lies outside the quote marks.
            pieces[::2] = map(_with_single_spaces, pieces[::2])
            text = quote.join(pieces).lstrip(b" ")
        return text


def _with_single_spaces(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \r", b"\r").replace(b" \n", b"\n").replace(b"\n ", b"\n")


def has_standard_quotes(lines: bytes, dialect: Dialect) -> bool:
    codes = np.frombuffer(lines, np.uint8)
    return _is_standard(codes, np.flatnonzero(codes == ord(dialect.quote)), dialect)


def whole_records(text: bytes, dialect: Dialect, last: bool) -> tuple[bytes, bytes]:
    """Split lines into whole records with standard quoting, and the start of an unfinished one."""
    quote = dialect.quote.encode()
    if not quote or quote not in text:
        return text, b""
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == ord(quote))
    if not _is_standard(codes, quotes, dialect) or (last and len(quotes) % 2):
        return _standardised(text, dialect, last)
    if len(quotes) % 2 == 0:
        return text, b""
    ends = _unquoted(codes, _LINE_FEED, quotes)
    end = ends[-1] + 1 if len(ends) else 0
    return text[:end], text[end:]


def record_shapes(records: bytes, dialect: Dialect) -> tuple[Integers, Integers]:
    """The line on which each record starts, from 0, and its number of cells."""
    codes = np.frombuffer(records, np.uint8)
    quotes = np.flatnonzero(codes == ord(dialect.quote)) if dialect.quote else np.empty(0, int)
    ends = _unquoted(codes, _LINE_FEED, quotes)
    separators = _unquoted(codes, ord(dialect.separator), quotes)
    last_lines = np.searchsorted(np.flatnonzero(codes == _LINE_FEED), ends)
    widths = np.diff(np.searchsorted(separators, ends), prepend=0) + 1
    return np.append(0, last_lines[:-1] + 1), widths


def count_of(character: str, text: bytes) -> int:
    """Several times as quick as `bytes.count`."""
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in _pieces(text))


def has_leading_zeros(records: bytes, dialect: Dialect) -> bool:
    """Whether a cell may start with a zero and another digit."""
    edges = list(f"{dialect.separator}{dialect.quote}\n".encode())
    for piece in chain(_pieces(b"\n" + records[:2]), _pieces(records, overlap=2)):
        before, first, second = piece[:-2], piece[1:-1], piece[2:]
        is_start = reduce(np.logical_or, (before == edge for edge in edges))
        if (is_start & (first == ord("0")) & (second - np.uint8(ord("0")) < 10)).any():
            return True
    return False


def _pieces(text: bytes, overlap: int = 0) -> Iterator[Array]:
    """Pieces whose comparisons stay in the processor's cache."""
    codes, step = np.frombuffer(text, np.uint8), 2**20
    return (codes[start : start + step + overlap] for start in range(0, len(codes), step))


def _unquoted(codes: Array, code: int, quotes: Integers) -> Integers:
    found = np.flatnonzero(codes == code)
    return found[np.searchsorted(quotes, found) % 2 == 0] if len(quotes) else found


def _is_standard(codes: Array, quotes: Integers, dialect: Dialect) -> bool:
    """Whether every quote mark opens a cell, closes one or is doubled."""
    is_edge = np.zeros(256, bool)
    is_edge[list(f"{dialect.separator}{dialect.quote}\r\n".encode())] = True
    # The text ends with a line feed, which so precedes position 0 and follows any quote mark.
    return bool(is_edge[codes[quotes[::2] - 1]].all() and is_edge[codes[quotes[1::2] + 1]].all())


def _standardised(text: bytes, dialect: Dialect, last: bool) -> tuple[bytes, bytes]:
    """Drop the spaces around quoted cells, and make stray quote marks (5" nail) plain text."""
    quote = dialect.quote.encode()
    q, s = re.escape(dialect.quote), re.escape(dialect.separator)
    inside, space = f"(?:[^{q}]++|{q}{q})*+", "" if dialect.separator == " " else " *+"
    cell_with_quote = (
        rf"(?<![^{s}\n])(?:{space}(?P<quoted>{q}{inside}{q}){space}(?={s}|\r?\n)"
        + ("" if last else rf"|(?P<open>{space}{q}{inside}\Z)")
        + rf"|[^{s}{q}\n]*+{q}[^{s}\n]*+)"
    )
    unfinished = b""

    def standard(cell: re.Match[bytes]) -> bytes:
        nonlocal unfinished
        if cell.lastgroup == "open":
            unfinished = cell[0]
            return b""
        return cell["quoted"] or quote + cell[0].replace(quote, quote * 2) + quote

    text = re.sub(cell_with_quote.encode(), standard, text)
    codes = np.frombuffer(text, np.uint8)
    ends = _unquoted(codes, _LINE_FEED, np.flatnonzero(codes == ord(quote)))
    end = ends[-1] + 1 if len(ends) else 0
    return text[:end], text[end:] + unfinished
