"""Values to level codes, and counting and scoring by code. Code -1 is a missing cell."""

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.compiling import kernel

_FIRST_FACTOR, _SECOND_FACTOR = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


@kernel()
def small_codes(values: Array, limit: int, codes: Integers) -> int:
    """Use whole numbers below `limit` as their own codes; return how many codes, or -1."""
    top = np.int32(-1)
    misfit = False
    for i in range(len(values)):
        value = values[i]
        inside = (value >= 0) & (value < limit)
        code = np.int32(value) if inside else np.int32(-1)
        misfit |= (value == value) & ((not inside) | (code != value))
        codes[i] = code
        top = max(top, code)
    return -1 if misfit else int(top) + 1


@kernel(cost=0.6)
def number_rows(words: Integers, slots: Integers, codes: Integers, firsts: Integers) -> int:
    """Number distinct rows in order of appearance; return how many, or -1 if `firsts` fills up.

    `slots` is a hash table of -1s whose size is a power of two, larger than `firsts`.
    """
    mask = len(slots) - 1
    count = 0
    for i in range(len(words)):
        mixed = np.uint64(0)
        for j in range(words.shape[1]):
            # Each word is scrambled on its own, so that none waits for the one before.
            word = (np.uint64(words[i, j]) + np.uint64(j) * _FIRST_FACTOR) * _SECOND_FACTOR
            word = (word ^ word >> np.uint64(32)) * _FIRST_FACTOR
            mixed += word ^ word >> np.uint64(32)
        slot = np.int64((mixed * _SECOND_FACTOR) >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            first = firsts[slots[slot]]
            differs = False
            for j in range(words.shape[1]):
                differs |= words[i, j] != words[first, j]
            if not differs:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            if count == len(firsts):
                return -1
            slots[slot] = count
            firsts[count] = i
            count += 1
        codes[i] = slots[slot]
    return count


@kernel(cost=0.15)
def mark_codes(codes: Integers, seen: Array) -> None:
    """Flag each code that occurs; a missing cell flags the last place."""
    for i in range(len(codes)):
        seen[codes[i]] = True


@kernel(cost=0.3)
def weigh_codes(codes: Integers, weights: Floats, totals: Floats) -> None:
    """Add each row's weight, or 1 if there are none, to its code's total."""
    for i in range(len(codes)):
        totals[np.uint32(codes[i])] += weights[i] if len(weights) else 1.0


@kernel(cost=0.25)
def order_by_code(codes: Integers, starts: Integers, order: Integers) -> None:
    """A stable counting sort; `starts` holds each code's first place and ends at its last."""
    for i in range(len(codes)):
        order[starts[codes[i]]] = i
        starts[codes[i]] += 1


@kernel()
def count_levels(
    codes: Integers, starts: Integers, labels: Integers, weights: Floats, counts: Floats
) -> None:
    """Add weights to `counts` (levels, classes); column j's levels begin at `starts[j]`."""
    for i in range(len(codes)):
        label = np.uint32(labels[i])
        weight = weights[i] if len(weights) else 1.0
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                counts[np.uint64(starts[j] + codes[i, j]), label] += weight


@kernel(cost=lambda codes, starts, lookup, table, *_: codes.size * (2 + table.shape[1] / 2))
def score_levels(
    codes: Integers,
    starts: Integers,
    lookup: Integers,
    table: Floats,
    unseen: Integers,
    scores: Floats,
    found: Integers,
) -> bool:
    """Add the table row of each cell's level; True if `lookup` gave -1, for an unseen level.

    `found` is unsigned scratch, with a place for each column.
    """
    any_unseen = False
    last = scores.shape[1] - 1
    for i in range(len(codes)):
        count = 0
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                row = lookup[np.uint64(starts[j] + codes[i, j])]
                if row < 0:
                    unseen[j] += 1
                    any_unseen = True
                else:
                    found[np.uint64(count)] = row
                    count += 1
        # Four classes at a time keep their sums in registers.
        for k in range(0, last - 2, 4):
            a = b = c = d = 0.0
            for j in range(count):
                line = table[found[j]]
                a += line[np.uint64(k)]
                b += line[np.uint64(k + 1)]
                c += line[np.uint64(k + 2)]
                d += line[np.uint64(k + 3)]
            scores[i, k] += a
            scores[i, k + 1] += b
            scores[i, k + 2] += c
            scores[i, k + 3] += d
        for k in range((last + 1) // 4 * 4, last + 1):
            a = 0.0
            for j in range(count):
                a += table[found[j], np.uint64(k)]
            scores[i, k] += a
    return any_unseen
