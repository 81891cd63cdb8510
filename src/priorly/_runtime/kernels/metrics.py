"""Loops over predictions. Weights of None mean that every row counts once."""

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.compiling import kernel

# Probabilities that were rounded for printing still pass; scores of another kind do not.
ROW_SUM_SLACK = 0.05


@kernel()
def count_pairs(
    actual: Integers, predicted: Integers, weights: Floats | None, counts: Array
) -> bool:
    """Add each row's weight to `counts[actual, predicted]`; stop with False at one outside it."""
    for row in range(len(actual)):
        down, across = np.int64(actual[row]), np.int64(predicted[row])
        if not (0 <= down < counts.shape[0] and 0 <= across < counts.shape[1]):
            return False
        if weights is None:
            counts[down, across] += 1
        else:
            counts[down, across] += weights[row]
    return True


@kernel()
def judge_rows(probabilities: Floats, codes: Integers, squared: bool, out: Floats) -> int:
    """Write each row's probability of its true class, or its sum of squared errors.

    A code past the last column has probability 0. Returns the first invalid row, or -1.
    """
    rows, classes = probabilities.shape
    for row in range(rows):
        total, squares, valid = 0.0, 0.0, True
        for column in range(classes):
            value = np.float64(probabilities[row, column])
            total += value
            squares += value * value
            valid &= bool((value >= 0) & (value <= 1 + 1e-6))
        if not (valid and abs(total - 1) <= ROW_SUM_SLACK):
            return row
        hit = np.float64(probabilities[row, np.uintp(codes[row])]) if codes[row] < classes else 0.0
        out[row] = max(squares - hit * hit, 0.0) + (1 - hit) ** 2 if squared else min(hit, 1.0)
    return -1


@kernel()
def split_scores(scores: Floats, codes: Integers, positive: int, out: Floats) -> int:
    """Fill `out` with the negatives' scores, then the positives'. Returns the negatives' count."""
    front, back = 0, len(scores) - 1
    for row in range(len(scores)):
        # Writing to both ends spares a branch that cannot be predicted.
        out[np.uintp(front)] = scores[row]
        out[np.uintp(back)] = scores[row]
        hit = int(codes[row] == positive)
        front += 1 - hit
        back -= hit
    return front


@kernel()
def place_among(own: Floats, other: Floats, weights: Floats | None, out: Floats) -> None:
    """For each of `own`, the weight of `other` below it plus half that tied. Both are sorted."""
    passed, below, tied = 0, 0.0, 0.0
    for row in range(len(own)):
        score = own[row]
        if row == 0 or score != own[row - 1]:
            below, tied = below + tied, 0.0
            while passed < len(other) and other[np.uintp(passed)] < score:
                below += 1.0 if weights is None else weights[passed]
                passed += 1
            while passed < len(other) and other[np.uintp(passed)] == score:
                tied += 1.0 if weights is None else weights[passed]
                passed += 1
        out[row] = below + tied / 2


@kernel()
def sweep_down(
    negatives: Floats,
    positives: Floats,
    negative_weights: Floats | None,
    positive_weights: Floats | None,
    out: Floats,
) -> int:
    """From column 1 on, write each distinct score and the two sides' weights at or above it.

    The scores come sorted upwards and are written downwards. Returns the columns filled.
    """
    negative, positive = len(negatives) - 1, len(positives) - 1
    false, true, step = 0.0, 0.0, 0
    while negative >= 0 or positive >= 0:
        if positive < 0 or (negative >= 0 and negatives[negative] > positives[positive]):
            score = negatives[negative]
            false += 1.0 if negative_weights is None else negative_weights[negative]
            negative -= 1
        else:
            score = positives[positive]
            true += 1.0 if positive_weights is None else positive_weights[positive]
            positive -= 1
        if step == 0 or score != out[0, step]:
            step += 1
        out[0, step], out[1, step], out[2, step] = score, false, true
    return step + 1


@kernel(cost=5)
def sum_bins(
    probabilities: Floats, hits: Flags, weights: Floats | None, edges: Floats, sums: Floats
) -> None:
    """Add weight, probability and hits to each row's bin. A bin includes its upper edge."""
    for row in range(len(probabilities)):
        value = probabilities[row]
        first, width = 0, len(sums)
        while width > 1:
            half = width // 2
            first += half * int(edges[first + half] < value)
            width -= half
        weight = 1.0 if weights is None else weights[row]
        sums[first, 0] += weight
        sums[first, 1] += weight * np.float64(value)
        sums[first, 2] += weight * hits[row]
