"""What may be shown of the rows without showing any one of them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.threads import spans
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.text import Tokeniser, Vocabulary

# A level, word or range stands for at least this many rows.
CROWD = 10
_MOST_RANGES, _MOST_SINGLE_VALUES = 8, 12
_MOST_TEXTS, _BATCH_TEXTS = 50_000, 2000
# How `top_words` names the numbers of one length. It quotes none of them.
_NUMBER_PATTERN = re.compile(r"an? \d+-digit number")


def common_words(table: Table, name: Name, words: Sequence[str]) -> set[str]:
    """Those that are in many different texts, and lengths of numbers. Never a phrase or a digit.

    A word does not count where it is written as a name or is part of an address.
    """
    patterns = set(filter(_NUMBER_PATTERN.fullmatch, words))
    words = [w for w in words if all(c == "_" or unicodedata.category(c)[0] in "LMS" for c in w)]
    texts = list(dict.fromkeys(table.texts(name)))
    texts = list(map(_without_names, texts[:: 1 + len(texts) // _MOST_TEXTS]))
    tokeniser, vocabulary = Tokeniser(presence=True, punctuation=True), Vocabulary(words)
    counts: Counter[int] = Counter()
    for batch in spans(len(texts) if words else 0, _BATCH_TEXTS):
        counts.update(tokeniser.count_known(texts[batch], vocabulary).entries()[1].tolist())
    return patterns | {words[position] for position, count in counts.items() if count >= CROWD}


def crowded_cuts(values: Floats) -> Floats:
    """The upper ends of all but the last of some ranges that hold about equally many rows.

    Each range holds a crowd. An end is a round number or a value that a crowd shares.
    """
    ordered = np.sort(values[np.isfinite(values)])
    has_few_values = np.count_nonzero(np.diff(ordered)) < _MOST_SINGLE_VALUES
    cuts: list[float] = []
    start = 0
    while len(ordered) - start >= 2 * CROWD:
        # Equal values stay together, so each range is sized by the rows that are left.
        left = len(ordered) - start
        size = CROWD if has_few_values else max(3 * CROWD, left // max(1, _MOST_RANGES - len(cuts)))
        cut = _round_end(ordered, ordered[start : start + size])
        start = int(np.searchsorted(ordered, cut, "right"))
        if len(ordered) - start >= CROWD:
            cuts.append(cut)
    return np.array(cuts)


def _round_end(ordered: Floats, inside: Floats) -> float:
    """A round number at or just above the last value `inside`, or that value if it is common."""
    last, middle = float(inside[-1]), float(inside[len(inside) // 2])
    if np.searchsorted(ordered, last, "right") - np.searchsorted(ordered, last) >= CROWD:
        return last
    width = last - middle or abs(last) or 1
    digits = -math.floor(math.log10(width))
    rounded = round(last, digits)
    return rounded if rounded >= last else max(last, round(rounded + 10.0**-digits, digits))


def _is_personal(word: str) -> bool:
    """Capitalised, as names are, or an email address."""
    return "@" in word or not (word.islower() or word.upper() == word)


def _without_names(text: str) -> str:
    return " ".join(word for word in text.split() if not _is_personal(word))
