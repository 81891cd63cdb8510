"""What may be shown of the rows without showing any one of them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.threads import spans
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.text import Tokeniser, Vocabulary

# A level, word or point of a curve stands for at least this many rows.
CROWD = 10
# A column with more levels than this is as likely to name people or places as categories.
MOST_LEVELS = 20
_MOST_BINS, _MOST_TEXTS, _BATCH_TEXTS = 12, 50_000, 2000
# How `compare` begins the reasons that it words itself. Any other may quote a cell.
_OWN_REASONS = ("It would take", "It gives no", "With no columns")


def common_levels(table: Table, name: Name) -> list[Any]:
    """The levels that many rows share, most common first; none if they may be names."""
    coded = table.coded((name,))
    counts = np.bincount(coded.codes[coded.codes >= 0])
    if np.count_nonzero(counts) > MOST_LEVELS:
        return []
    levels = [coded.levels[0][k] for k in np.argsort(-counts, kind="stable") if counts[k] >= CROWD]
    return [] if 2 * sum(map(_may_be_a_person, levels)) > len(levels) else levels


def common_words(table: Table, name: Name, words: Sequence[str]) -> set[str]:
    """Those that are in many different texts. Never a phrase, or a word with a digit.

    A word does not count where it is written as a name or is part of an address.
    """
    words = [w for w in words if all(c == "_" or unicodedata.category(c)[0] in "LMS" for c in w)]
    texts = list(dict.fromkeys(table.texts(name)))
    texts = list(map(_without_names, texts[:: 1 + len(texts) // _MOST_TEXTS]))
    tokeniser, vocabulary = Tokeniser(presence=True, punctuation=True), Vocabulary(words)
    counts: Counter[int] = Counter()
    for batch in spans(len(texts) if words else 0, _BATCH_TEXTS):
        counts.update(tokeniser.count_known(texts[batch], vocabulary).entries()[1].tolist())
    return {words[position] for position, count in counts.items() if count >= CROWD}


def crowded_bins(values: Floats) -> tuple[Floats, Integers]:
    """Bins of about equally many rows: a typical value for each, and each row's bin or -1.

    A typical value is the mean of the bin's middle half, which is a crowd and has no outlier.
    """
    ordered = np.sort(values[np.isfinite(values)])
    starts = [0] if len(ordered) >= 2 * CROWD else []
    while 0 < len(starts) < _MOST_BINS:
        # Equal values stay together, so each bin is sized by the rows that are left.
        size = max(4 * CROWD, (len(ordered) - starts[-1]) // (_MOST_BINS + 1 - len(starts)))
        last = ordered[min(starts[-1] + size, len(ordered)) - 1]
        following = int(np.searchsorted(ordered, last, "right"))
        if len(ordered) - following < 2 * CROWD:
            break
        starts.append(following)
    bins = np.split(ordered, starts)[1:]
    typical = [each[len(each) // 4 : -(len(each) // 4)].mean() for each in bins]
    places = np.searchsorted(ordered[starts], values, "right") - 1
    return np.array(typical, float), np.where(np.isfinite(values), places, -1)


def plain_reason(reason: str) -> str:
    return reason if reason.startswith(_OWN_REASONS) else "It could not be fitted on this table."


def _is_personal(word: str) -> bool:
    """Capitalised, as names are, or an email address."""
    return "@" in word or not (word.islower() or word.upper() == word)


def _may_be_a_person(level: object) -> bool:
    return "@" in str(level) or sum(word[0].isupper() for word in str(level).split()) > 1


def _without_names(text: str) -> str:
    return " ".join(word for word in text.split() if not _is_personal(word))
