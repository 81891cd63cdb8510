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
# Describing every character takes a while, so tables grow in these steps as texts need them.
_TABLE_SIZES = (0x80, 0x3000, 0x10000, 0x20000, 0x40000)


def character_table(
    highest: int, punctuation: bool, mask_digits: bool, apostrophes: bool
) -> Integers:
    """The role and folded form of each code point up to `highest`, as `split_tokens` reads them."""
    size = next((size for size in _TABLE_SIZES if highest < size), _TABLE_SIZES[-1] + 1)
    return _table(size, punctuation, mask_digits, apostrophes)


@cache
def _table(size: int, *settings: bool) -> Integers:
    start = max((smaller for smaller in _TABLE_SIZES if smaller < size), default=0)
    entries = [_entry(chr(point), *settings) for point in range(start, size)]
    earlier = _table(start, *settings) if start else np.empty(0)
    return np.concatenate([earlier, entries]).astype(np.uint32)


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
