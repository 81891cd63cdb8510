"""Raw strings in any script as counts of terms: words and runs of words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Integers
from priorly._runtime.kernels import text as kernels
from priorly._runtime.stored import Stored
from priorly.data.tables.levels import number_rows
from priorly.data.tables.table import SparseRows
from priorly.errors import PriorlyError

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no spaces between words.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
# Describing every character takes a while, so tables grow in these steps as texts need them.
_TABLE_SIZES = (0x80, 0x3000, 0x10000, 0x20000, 0x40000)
_LONGEST_RUN = 10


@dataclass(frozen=True)
class Tokeniser(Stored, tag="tokeniser"):
    """How a text becomes terms.

    A token is a run of letters and digits, or one emoji, folded to lower case. In scripts without
    spaces it is one character, and neighbouring pairs are terms too.

    >>> Tokeniser(ngrams=2).count(["Win, win £20!"])[0]
    ('win', 'win win', 'win 20', '20')
    """

    ngrams: int = 1
    presence: bool = False
    punctuation: bool = False
    # Writes every digit as 0, so that only the length of a number is left.
    mask_digits: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.ngrams, int) and 1 <= self.ngrams <= _LONGEST_RUN):
            raise PriorlyError(f"ngrams is {self.ngrams!r}, but must be from 1 to {_LONGEST_RUN}.")

    def count(self, texts: list[str]) -> tuple[tuple[str, ...], SparseRows]:
        """The terms that occur, and their counts in each text."""
        stream, spans, starts = self._terms(texts)
        firsts, numbers = number_rows(_hashes(stream, spans))
        return _spell(stream, spans[firsts]), self._tally(starts, numbers)

    def count_known(self, texts: list[str], vocabulary: "Vocabulary") -> SparseRows:
        """The counts of a vocabulary's terms; others are passed over."""
        stream, spans, starts = self._terms(texts)
        return self._tally(starts, vocabulary.find(_hashes(stream, spans)))

    def _terms(self, texts: list[str]) -> tuple[Integers, Integers, Integers]:
        points = _code_points(joined := _joined(texts))
        highest = 0 if joined.isascii() else points.max()
        size = next((size for size in _TABLE_SIZES if highest < size), _TABLE_SIZES[-1] + 1)
        entries = _character_entries(size, self.punctuation, self.mask_digits)
        stream = np.empty(2 * len(points), np.uint32)
        bounds = np.empty((len(points), 2), np.uint32)
        row_ends = np.zeros(len(texts) + 1, np.int64)
        tokens = kernels.split_tokens(points, entries, stream, bounds, row_ends[1:])
        if self.ngrams == 1 and size == _TABLE_SIZES[0]:
            return stream, bounds[:tokens], row_ends
        spans = np.empty((tokens * max(2, self.ngrams), 2), np.uint32)
        starts = np.empty(len(texts) + 1, np.int64)
        terms = kernels.list_terms(bounds[:tokens], row_ends[1:], self.ngrams, spans, starts)
        return stream, spans[:terms], starts

    def _tally(self, starts: Integers, numbers: Integers) -> SparseRows:
        longest = len(numbers) if len(starts) <= 2 else int(np.diff(starts).max())
        places = np.zeros(8 << longest.bit_length(), np.int64)
        counts = np.empty(len(numbers))
        kernels.tally_terms(starts, numbers, places, self.presence, counts)
        return SparseRows(starts, numbers[: starts[-1]], counts[: starts[-1]])


class Vocabulary:
    """Terms prepared for look-up. Their hashes are never saved."""

    def __init__(self, terms: Sequence[str]) -> None:
        lengths = np.fromiter(map(len, terms), np.int64, len(terms))
        ends = np.cumsum(lengths)
        spans = np.stack([ends - lengths, ends], axis=1).astype(np.uint32)
        keys = _hashes(_code_points("".join(terms)).copy(), spans)
        self.slots = np.zeros((2 << len(terms).bit_length(), 2), np.uint64)
        kernels.index_keys(keys, self.slots)

    def find(self, keys: Array) -> Integers:
        numbers = np.empty(len(keys), np.int32)
        kernels.find_keys(keys, self.slots, numbers)
        return numbers


def _joined(texts: list[str]) -> str:
    """The texts in composed form, each followed by a zero."""
    joined = "\0".join([*texts, ""])
    if len(joined) > limits.CELL_CHARACTERS:
        longest = max(map(len, texts))
        limits.enforce(longest, limits.CELL_CHARACTERS, "Characters in one text", "Split it up.")
    if joined.count("\0") != len(texts):
        return _joined([text.replace("\0", " ") for text in texts])
    return unicodedata.normalize("NFC", joined)


def _code_points(text: str) -> Integers:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _hashes(stream: Integers, spans: Integers) -> Array:
    keys = np.empty(len(spans), np.uint64)
    kernels.hash_spans(stream, spans, keys)
    return keys


def _spell(stream: Integers, spans: Integers) -> tuple[str, ...]:
    spelled = np.zeros(int((spans[:, 1] - spans[:, 0]).sum()) + len(spans), np.uint32)
    kernels.spell_spans(stream, spans, spelled)
    return tuple(spelled.tobytes().decode("utf-32-le").split("\0")[:-1])


@cache
def _character_entries(size: int, punctuation: bool, mask_digits: bool) -> Integers:
    """Entries for code points below `size`, built range by range as texts reach them."""
    start = max((smaller for smaller in _TABLE_SIZES if smaller < size), default=0)
    entries = [_entry(chr(point), punctuation, mask_digits) for point in range(start, size)]
    earlier = _character_entries(start, punctuation, mask_digits) if start else np.empty(0)
    return np.concatenate([earlier, entries]).astype(np.uint32)


def _entry(character: str, punctuation: bool, mask_digits: bool) -> int:
    category = unicodedata.category(character)
    if character == "\0":
        return kernels.END
    if category[0] in "CZ" or "\ufe00" <= character <= "\ufe0f":
        return kernels.BLANK
    if category[0] == "M":
        role = kernels.MARK
    elif category[0] in "LN" or character == "_":
        role = kernels.UNSPACED if UNSPACED.match(character) else kernels.LETTER
    else:
        role = kernels.ALONE if punctuation or category == "So" else kernels.BLANK
    plain = unicodedata.normalize("NFKC", character)
    folded = (plain if len(plain) == 1 else character).lower()[0].replace("ς", "σ")
    return ord("0" if mask_digits and category == "Nd" else folded) << kernels.ROLE_BITS | role
