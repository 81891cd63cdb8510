"""A text cut into pieces, each with the evidence that it carried."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from priorly.data.tables.characters import INVISIBLE, UNSPACED
from priorly.data.tables.phrases import JOINT
from priorly.data.tables.text import Tokeniser

_LONGEST_TEXT, _MOST_MARKS = 1200, 60
# Words weaker than this share of the strongest are left plain.
_FAINTEST = 0.12


class Piece(NamedTuple):
    text: str
    # From -1 to 1, as a share of the strongest piece.
    strength: float


def highlighted(text: str, evidence: Mapping[str, float]) -> list[Piece]:
    """The evidence of a phrase is shared among its words, and a word's among its occurrences.

    >>> highlighted("Win, WIN lunch", {"win": 4, "lunch": -1})[::2]
    [Piece(text='Win', strength=1.0), Piece(text='WIN', strength=1.0), Piece(text='lunch', ...-0.5)]
    """
    pieces, weights = _cut(text[:_LONGEST_TEXT]), _by_token(evidence)
    tokens = _tokens(pieces)
    times = Counter(tokens)
    shares = [weights[token] / times[token] if token else 0.0 for token in tokens]
    sizes = sorted(map(abs, shares), reverse=True)[:_MOST_MARKS]
    least = max(_FAINTEST * sizes[0], sizes[-1]) if sizes else 0
    strengths = [share / sizes[0] if share and abs(share) >= least else 0.0 for share in shares]
    # Neighbours of one strength are joined, so that plain stretches need no markup.
    runs = groupby(zip(pieces, strengths, strict=True), key=lambda pair: pair[1])
    found = [Piece("".join(piece for piece, _ in run), float(strength)) for strength, run in runs]
    return [*found, Piece(" …", 0.0)] if len(text) > _LONGEST_TEXT else found


def _by_token(evidence: Mapping[str, float]) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for term, odds in evidence.items():
        tokens = [token for token in _tokens(_cut(term)) if token]
        for token in tokens:
            weights[token] += odds / len(tokens)
    return weights


def _cut(text: str) -> list[str]:
    """Whole words, such as we'll and 3.50, and every other character by itself."""
    joints = {joint.start() for joint in JOINT.finditer(text)}
    pieces: list[str] = []
    for place, character in enumerate(text):
        goes_on = (
            pieces and _is_in_word(pieces[-1][0]) and (_is_in_word(character) or place in joints)
        )
        is_attached = unicodedata.category(character)[0] == "M" or INVISIBLE.match(character)
        if goes_on or (pieces and is_attached):
            pieces[-1] += character
        else:
            pieces.append(character)
    return pieces


def _is_in_word(character: str) -> bool:
    return (character.isalnum() or character == "_") and not UNSPACED.match(character)


def _tokens(pieces: list[str]) -> list[str]:
    """Each piece as an explanation quotes it, or "" for a space."""
    cleaned = Tokeniser(skip_invisible=True).cleaned
    return [cleaned(piece).lower().strip() for piece in pieces]
