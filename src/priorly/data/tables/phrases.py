"""Terms in words that a reader knows: as a text wrote them, or by a plain name."""

import re

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.tables.text import Tokeniser

# Joins tokens into what a reader takes for one word: we'll, 3.50, 10:30.
JOINT = re.compile(r"(?<=\w)['\u2019](?=\w)|(?<=\d)[.,:](?=\d)")
_MOST_TOKENS_IN_A_WORD = 9


def quote(tokeniser: Tokeniser, text: str) -> list[str]:
    """For each occurrence of a term, the whole words of the text that it lies in, in lower case.

    >>> quote(Tokeniser(ngrams=2, mask_digits=True), "We'll pay 40")
    ["we'll", "we'll", "we'll", "we'll pay", 'pay', 'pay 40', '40']
    """
    tokens = tokeniser.tokens([text])
    text, spans = tokeniser.cleaned(text), tokeniser.terms(tokens).spans
    begins = tokens.origins.astype(np.int64)
    ends = begins + (tokens.bounds[:, 1] - tokens.bounds[:, 0])
    _widen_to_whole_words(text, begins, ends)
    first = np.searchsorted(tokens.bounds[:, 1], spans[:, 0], side="right")
    last = np.searchsorted(tokens.bounds[:, 0], spans[:, 1]) - 1
    places = zip(begins[first].tolist(), ends[last].tolist(), strict=True)
    return [" ".join(text[begin:end].lower().split()) for begin, end in places]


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
