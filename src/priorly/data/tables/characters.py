"""What each character means to the tokeniser."""

import re
import unicodedata
from functools import cache

import numpy as np

from priorly._runtime.arrays import Integers
from priorly._runtime.kernels import text as kernels

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no spaces between words.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
# Unicode's Default_Ignorable_Code_Point: soft hyphens, zero-width spaces, direction marks...
INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
APOSTROPHES = "'\u2019"
# Code points from this one on are unassigned, private or invisible, and all share its entry.
_LAST_POINT = 0x40000


class CharacterTable:
    """The role and folded form of each code point, as `split_tokens` reads them.

    Describing every character would take a while, so those beyond ASCII are added when first met.
    """

    def __init__(self, *settings: bool) -> None:
        self.settings = settings
        self.entries = np.zeros(_LAST_POINT + 1, np.uint32)
        self.is_known = np.zeros(_LAST_POINT + 1, bool)
        self.covering(np.arange(0x80))

    def covering(self, points: Integers) -> Integers:
        new = points[~self.is_known.take(points, mode="clip")]
        for point in set(np.minimum(new, _LAST_POINT).tolist()):
            self.entries[point] = _entry(chr(point), *self.settings)
            self.is_known[point] = True
        return self.entries


character_table = cache(CharacterTable)


def _entry(character: str, punctuation: bool, mask_digits: bool, apostrophes: bool) -> int:
    category = unicodedata.category(character)
    if character == "\0":
        return kernels.END
    if category[0] in "CZ" or "\ufe00" <= character <= "\ufe0f":
        return kernels.BLANK
    if apostrophes and character in APOSTROPHES:
        return ord("'") << kernels.ROLE_BITS | kernels.APOSTROPHE
    if category[0] == "M":
        role = kernels.MARK
    elif category[0] in "LN" or character == "_":
        role = kernels.UNSPACED if UNSPACED.match(character) else kernels.LETTER
    else:
        role = kernels.ALONE if punctuation or category == "So" else kernels.BLANK
    plain = unicodedata.normalize("NFKC", character)
    folded = (plain if len(plain) == 1 else character).lower()[0].replace("ς", "σ")
    return ord("0" if mask_digits and category == "Nd" else folded) << kernels.ROLE_BITS | role
