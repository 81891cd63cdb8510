"""Terms in words that a reader knows: as a text wrote them, or by a plain name."""

import re
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.tables.levels import number_rows
from priorly.data.tables.text import Tokeniser

# Joins tokens into what a reader takes for one word: we'll, 3.50, 10:30.
JOINT = re.compile(r"(?<=\w)['\u2019](?=\w)|(?<=\d)[.,:](?=\d)")
_MOST_TOKENS_IN_A_WORD = 9


class Quotations(NamedTuple):
    """Stretches of texts in lower case, each with its text's row; and each term's place in them."""

    phrases: list[str]
    rows: Integers
    places: Integers


def quote(tokeniser: Tokeniser, texts: list[str]) -> Quotations:
    """The whole words that each occurrence of a term lies in.

    >>> phrases, _, places = quote(Tokeniser(ngrams=2, mask_digits=True), ["We'll pay 40"])
    >>> [phrases[place] for place in places]
    ["we'll", "we'll", "we'll", "we'll pay", 'pay', 'pay 40', '40']
    """
    tokens, text = tokeniser.tokens(texts, with_origins=True), tokeniser.joined(texts)
    spans, bounds = tokeniser.terms(tokens).spans, tokens.bounds
    begins = tokens.origins.astype(np.int64)
    ends = begins + (bounds[:, 1] - bounds[:, 0])
    _widen_to_whole_words(text, begins, ends)
    first = np.searchsorted(bounds[:, 1], spans[:, 0], side="right")
    last = np.searchsorted(bounds[:, 0], spans[:, 1]) - 1
    distinct, places = number_rows(begins[first] * len(text) + ends[last])
    first, last = first[distinct], last[distinct]
    stretches = zip(begins[first].tolist(), ends[last].tolist(), strict=True)
    phrases = [" ".join(text[begin:end].lower().split()) for begin, end in stretches]
    return Quotations(phrases, np.searchsorted(tokens.starts, first, side="right") - 1, places)


def _widen_to_whole_words(text: str, begins: Integers, ends: Integers) -> None:
    for joint in JOINT.finditer(text):
        before = int(np.searchsorted(begins, joint.start())) - 1
        after = int(np.searchsorted(ends, joint.end(), "right"))
        first = int(np.searchsorted(begins, begins[before]))
        if after - first < _MOST_TOKENS_IN_A_WORD:
            begins[first : after + 1], ends[first : after + 1] = begins[first], ends[after]


def plain_name(term: str) -> str:
    """A term whose digits were masked as zeros, with its numbers named by their length.

    >>> [plain_name(term) for term in ("00000000000", "call 0000", "000p", "free")]
    ['an 11-digit number', 'call + a 4-digit number', 'a 3-digit number + p', 'free']
    """
    pieces = [piece.strip() for piece in re.split("(0+)", term) if piece.strip()]
    return " + ".join(_number(len(piece)) if piece[0] == "0" else piece for piece in pieces)


def _number(digits: int) -> str:
    begins_with_vowel = digits in (11, 18) or str(digits)[0] == "8"
    return f"{'an' if begins_with_vowel else 'a'} {digits}-digit number"
