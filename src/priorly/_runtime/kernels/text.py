"""Splitting code points into terms, and finding terms by a 64-bit hash of their spelling."""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.compiling import inlined, kernel

# A character's entry holds its role in the low three bits and its folded code point above them.
BLANK, LETTER, ALONE, UNSPACED, MARK, END, APOSTROPHE = range(7)
ROLE_BITS = 3
SPACE = 32


@kernel(cost=0.5)
def split_tokens(
    points: Integers,
    entries: Integers,
    stream: Integers,
    bounds: Integers,
    row_ends: Integers,
    origins: Integers,
) -> int:
    """Write folded tokens to `stream`, spaced as a person would; return how many there are.

    `bounds` gets each token's start and end, and `row_ends` the count at each END character.
    `origins`, unless it is empty, gets each token's place in `points`, which finish with an END.
    """
    top = np.uint32(len(entries) - 1)
    length = tokens = rows = np.uint64(0)
    one = np.uint64(1)
    previous = BLANK
    for i in range(len(points)):
        entry = entries[min(points[i], top)]
        role = entry & 7
        if role == APOSTROPHE:
            is_inside = previous == LETTER and entries[min(points[i + 1], top)] & 7 == LETTER
            role = LETTER if is_inside else ALONE
        continues = (role == LETTER and previous == LETTER) or (role == MARK and previous != BLANK)
        if not continues:
            if previous != BLANK:
                bounds[tokens, 1] = length
                tokens += one
            if role in (BLANK, MARK, END):
                previous = BLANK
                if role == END:
                    row_ends[rows] = tokens
                    rows += one
                continue
            if role != UNSPACED or previous != UNSPACED:
                stream[length] = SPACE
                length += one
            bounds[tokens, 0] = length
            if len(origins):
                origins[tokens] = i
            previous = role
        stream[length] = entry >> ROLE_BITS
        length += one
    if tokens:
        stream[length] = SPACE
    return int(tokens)


@kernel(cost=0.5)
def list_terms(
    bounds: Integers, row_ends: Integers, longest: int, spans: Integers, starts: Integers
) -> int:
    """List the spans of runs of up to `longest` tokens, and of pairs not parted by a space."""
    count = first = 0
    starts[0] = 0
    for row in range(len(row_ends)):
        end = row_ends[row]
        for token in range(first, end):
            touches_next = token + 1 < end and bounds[token, 1] == bounds[token + 1, 0]
            for last in range(token, min(end, token + max(longest, 1 + int(touches_next)))):
                spans[count, 0] = bounds[token, 0]
                spans[count, 1] = bounds[last, 1]
                count += 1
        starts[row + 1] = count
        first = end
    return count


@kernel(cost=0.5)
def list_fragments(
    bounds: Integers, row_ends: Integers, size: int, most: int, spans: Integers, starts: Integers
) -> int:
    """List the first `most` runs of `size` characters in each token and the spaces around it."""
    count = first = 0
    starts[0] = 0
    for row in range(len(row_ends)):
        for token in range(first, row_ends[row]):
            begin, end = np.int64(bounds[token, 0]) - 1, np.int64(bounds[token, 1]) + 1
            for place in range(begin, min(end - size + 1, begin + most)):
                spans[count, 0] = place
                spans[count, 1] = place + size
                count += 1
        starts[row + 1] = count
        first = row_ends[row]
    return count


@kernel()
def hash_spans(stream: Integers, spans: Integers, keys: Array) -> None:
    for i in range(len(spans)):
        key = np.uint64(0xCBF29CE484222325)
        for place in range(np.uint64(spans[i, 0]), np.uint64(spans[i, 1])):
            key = (key ^ np.uint64(stream[place])) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        keys[i] = key


@kernel()
def spell_spans(stream: Integers, spans: Integers, spelled: Integers) -> None:
    """Copy the spans into `spelled`, which is zeroed, leaving a zero after each."""
    length = 0
    for i in range(len(spans)):
        for place in range(spans[i, 0], spans[i, 1]):
            spelled[length] = stream[place]
            length += 1
        length += 1


@inlined
def _slot_of(key: Any, slots: Array) -> Any:
    """Where `key` is, or belongs, in an open-addressed table of (key, number + 1) rows."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot, 1] != 0 and slots[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel(cost=0.5)
def index_keys(keys: Array, slots: Array) -> None:
    for number in range(len(keys)):
        slot = _slot_of(keys[number], slots)
        slots[slot, 0] = keys[number]
        slots[slot, 1] = number + 1


@kernel(cost=0.5)
def find_keys(keys: Array, slots: Array, numbers: Integers) -> None:
    """Look each key up; an absent one gets -1."""
    for i in range(len(keys)):
        numbers[i] = np.int64(slots[_slot_of(keys[i], slots), 1]) - 1


@kernel(cost=0.5)
def tally_terms(
    starts: Integers, numbers: Integers, places: Integers, presence: bool, counts: Floats
) -> None:
    """Compact rows in place to one entry for each known term, with its count or 1.

    `places` is a zeroed hash table whose size is a power of two, above any row's distinct terms.
    """
    mask = len(places) - 1
    kept = begin = 0
    for row in range(len(starts) - 1):
        first = kept
        for i in range(begin, starts[row + 1]):
            number = numbers[i]
            if number < 0:
                continue
            slot = (np.int64(number) * 40503) & mask
            # Places from earlier rows count as empty, so the table is never cleared.
            while places[slot] > first and numbers[places[slot] - 1] != number:
                slot = (slot + 1) & mask
            if places[slot] <= first:
                numbers[kept] = number
                counts[kept] = 1.0
                kept += 1
                places[slot] = kept
            elif not presence:
                counts[places[slot] - 1] += 1.0
        begin = starts[row + 1]
        starts[row + 1] = kept
