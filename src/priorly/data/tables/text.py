"""Raw strings in any script as counts of terms: words, runs of words, and fragments of words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Flags, Integers
from priorly._runtime.kernels import text as kernels
from priorly._runtime.stored import Stored
from priorly._runtime.threads import parallel_map
from priorly.data.tables.characters import INVISIBLE, character_table
from priorly.data.tables.levels import number_rows
from priorly.data.tables.table import SparseRows
from priorly.errors import PriorlyError

# The tokens and terms of this many characters stay in cache.
BATCH_CHARACTERS = 2**19
_LONGEST_RUN = 10


class Tokens(NamedTuple):
    """Folded tokens as code points in `stream`, between their `bounds` (tokens, 2)."""

    stream: Integers
    bounds: Integers
    # Text i has the tokens `starts[i]` to `starts[i + 1]`.
    starts: Integers
    # If asked for, where each token begins in the `joined` texts.
    origins: Integers
    is_ascii: bool


class Terms(NamedTuple):
    """Every occurrence of a term: its `spans` (terms, 2) of the stream, and its hash."""

    spans: Integers
    keys: Array
    starts: Integers


class CountedTerms(NamedTuple):
    """The `counts` in some texts of their distinct terms, which are `spans` of the `stream`."""

    counts: SparseRows
    stream: Integers
    spans: Integers
    keys: Array

    def spell(self, chosen: Integers | slice = slice(None)) -> tuple[str, ...]:
        spans = self.spans[chosen]
        spelled = np.zeros(int((spans[:, 1] - spans[:, 0]).sum()) + len(spans), np.uint32)
        kernels.spell_spans(self.stream, spans, spelled)
        return tuple(spelled.tobytes().decode("utf-32-le").split("\0")[:-1])

    def have_spaces(self) -> Flags:
        # A count that wraps at 256 will do, since a term has fewer spaces than that.
        spaces = np.cumsum((self.stream == kernels.SPACE).view(np.uint8), dtype=np.uint8)
        return spaces[self.spans[:, 1] - 1] != spaces[self.spans[:, 0] - 1]


@dataclass(frozen=True)
class Tokeniser(Stored, tag="tokeniser"):
    """How a text becomes terms.

    A token is a run of letters and digits, or one emoji, folded to lower case. In scripts without
    spaces it is one character, and neighbouring pairs are terms too.

    >>> Tokeniser(ngrams=2).count(["Win, win £20!"])[0]
    ('win', 'win win', 'win 20', '20')
    >>> Tokeniser(fragment_size=4).count(["Prize"])[0]
    (' pri', 'priz', 'rize', 'ize ')
    """

    ngrams: int = 1
    presence: bool = False
    punctuation: bool = False
    # Writes every digit as 0, so that only the length of a number is left.
    mask_digits: bool = False
    # Reads past characters that are not displayed, which would otherwise split a word.
    skip_invisible: bool = False
    # Keeps an apostrophe between letters in its word. Any other is a token.
    apostrophes: bool = False
    # If above 0, the terms are character n-grams of this size, in a token and the spaces around it.
    fragment_size: int = 0
    # Takes only each token's first fragment, which serves as its stem.
    stems: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.ngrams, int) and 1 <= self.ngrams <= _LONGEST_RUN):
            raise PriorlyError(f"ngrams is {self.ngrams!r}, but must be from 1 to {_LONGEST_RUN}.")
        if self.fragment_size and not 3 <= self.fragment_size <= _LONGEST_RUN:
            raise PriorlyError(f"A fragment must have from 3 to {_LONGEST_RUN} characters.")

    @property
    def token_settings(self) -> tuple[bool, ...]:
        """Tokenisers that agree in these find the same tokens."""
        return self.punctuation, self.mask_digits, self.skip_invisible, self.apostrophes

    def count(self, texts: list[str]) -> tuple[tuple[str, ...], SparseRows]:
        """The terms that occur, and their counts in each text."""
        counted = self.count_unspelled(texts)
        return counted.spell(), counted.counts

    def count_unspelled(self, texts: list[str]) -> CountedTerms:
        """As `count`, on all cores, without making a string of every term."""
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
        cuts = (np.flatnonzero(np.diff(ends // BATCH_CHARACTERS)) + 1).tolist()
        batches = [texts[start:stop] for start, stop in pairwise([0, *cuts, len(texts)])]
        return _joined_counts(list(parallel_map(self._count_batch, batches)))

    def count_known(self, texts: list[str], vocabulary: "Vocabulary") -> SparseRows:
        """The counts of a vocabulary's terms; others are passed over."""
        terms = self.terms(self.tokens(texts))
        return self.tally(terms.starts, vocabulary.find(terms.keys))

    def cleaned(self, text: str) -> str:
        """The text as it is read: in composed form, and without the zeros that part texts."""
        if self.skip_invisible and not text.isascii():
            text = INVISIBLE.sub("", text)
        return unicodedata.normalize("NFC", text.replace("\0", " "))

    def joined(self, texts: list[str]) -> str:
        """The cleaned texts, each followed by a zero."""
        joined = "\0".join([*texts, ""])
        if len(joined) > limits.CELL_CHARACTERS:
            longest = max(map(len, texts))
            what = "Characters in one text"
            limits.enforce(longest, limits.CELL_CHARACTERS, what, "Split it up.")
        if not joined.isascii() or joined.count("\0") != len(texts):
            joined = "\0".join([*map(self.cleaned, texts), ""])
        return joined

    def tokens(self, texts: list[str], *, with_origins: bool = False) -> Tokens:
        points = _code_points(joined := self.joined(texts))
        table = character_table(self.punctuation, self.mask_digits, self.apostrophes)
        entries = table.entries if joined.isascii() else table.covering(points)
        stream = np.empty(2 * len(points), np.uint32)
        bounds = np.empty((len(points), 2), np.uint32)
        starts = np.zeros(len(texts) + 1, np.int64)
        origins = np.empty(len(points) if with_origins else 0, np.uint32)
        count = kernels.split_tokens(points, entries, stream, bounds, starts[1:], origins)
        used = int(bounds[count - 1, 1]) + 1 if count else 0
        return Tokens(stream[:used], bounds[:count], starts, origins[:count], joined.isascii())

    def terms(self, tokens: Tokens) -> Terms:
        bounds, row_ends, starts = tokens.bounds, tokens.starts[1:], tokens.starts.copy()
        spans: Integers
        if self.fragment_size:
            most = 1 if self.stems else len(tokens.stream)
            spans = np.empty((len(tokens.stream), 2), np.uint32)
            count = kernels.list_fragments(
                bounds, row_ends, self.fragment_size, most, spans, starts
            )
        elif self.ngrams == 1 and tokens.is_ascii:
            spans, count = bounds, len(bounds)
        else:
            spans = np.empty((len(bounds) * max(2, self.ngrams), 2), np.uint32)
            count = kernels.list_terms(bounds, row_ends, self.ngrams, spans, starts)
        return Terms(spans[:count], _hashes(tokens.stream, spans[:count]), starts)

    def tally(self, starts: Integers, numbers: Integers) -> SparseRows:
        """Count the terms' `numbers`, which are overwritten, text by text. -1 is passed over."""
        longest = len(numbers) if len(starts) <= 2 else int(np.diff(starts).max())
        places = np.zeros(8 << longest.bit_length(), np.int64)
        starts, counts = starts.copy(), np.empty(len(numbers))
        kernels.tally_terms(starts, numbers, places, self.presence, counts)
        return SparseRows(starts, numbers[: starts[-1]], counts[: starts[-1]])

    def _count_batch(self, texts: list[str]) -> CountedTerms:
        tokens = self.tokens(texts)
        terms = self.terms(tokens)
        firsts, numbers = number_rows(terms.keys)
        counts = self.tally(terms.starts, numbers)
        return CountedTerms(counts, tokens.stream, terms.spans[firsts], terms.keys[firsts])


class Vocabulary:
    """Terms prepared for look-up. Their hashes are never saved."""

    def __init__(self, terms: Sequence[str] | Array) -> None:
        """From the terms, or from an array of their hashes."""
        self.slots = np.zeros((2 << len(terms).bit_length(), 2), np.uint64)
        kernels.index_keys(terms if isinstance(terms, np.ndarray) else _keys_of(terms), self.slots)

    def find(self, keys: Array) -> Integers:
        numbers = np.empty(len(keys), np.int32)
        kernels.find_keys(keys, self.slots, numbers)
        return numbers

    def find_terms(self, terms: Sequence[str]) -> Integers:
        return self.find(_keys_of(terms))


def _joined_counts(batches: list[CountedTerms]) -> CountedTerms:
    """The batches' texts in order, with each distinct term numbered once."""
    if len(batches) == 1:
        return batches[0]
    keys = np.concatenate([batch.keys for batch in batches])
    firsts, numbers = number_rows(keys)
    columns, spans, n_terms, n_points = [], [], 0, 0
    for batch in batches:
        columns.append(numbers[n_terms:].take(batch.counts.columns))
        spans.append(batch.spans + np.uint32(n_points))
        n_terms += len(batch.keys)
        n_points += len(batch.stream)
    sizes = np.concatenate([[0], *(np.diff(batch.counts.starts) for batch in batches)])
    values = np.concatenate([batch.counts.values for batch in batches])
    counts = SparseRows(np.cumsum(sizes), np.concatenate(columns), values)
    stream = np.concatenate([batch.stream for batch in batches])
    return CountedTerms(counts, stream, np.concatenate(spans)[firsts], keys[firsts])


def _code_points(text: str) -> Integers:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _hashes(stream: Integers, spans: Integers) -> Array:
    keys = np.empty(len(spans), np.uint64)
    kernels.hash_spans(stream, spans, keys)
    return keys


def _keys_of(terms: Sequence[str]) -> Array:
    lengths = np.fromiter(map(len, terms), np.int64, len(terms))
    ends = np.cumsum(lengths)
    spans = np.stack([ends - lengths, ends], axis=1).astype(np.uint32)
    return _hashes(_code_points("".join(terms)).copy(), spans)
