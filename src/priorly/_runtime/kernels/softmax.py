"""From log scores to probabilities and choices, while a batch is in cache."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import inlined, kernel

_STRIP_CELLS = 512
# Adding this rounds a double to a whole number, which is then the low bits of its mantissa.
_ROUNDER = 1.5 * 2.0**52


@inlined
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to an ulp or two. Unlike libm's, it vectorises."""
    x = x if x > -750.0 else -750.0
    rounded = x * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = (x - n * 0.6931471803691238) - n * 1.9082149292705877e-10
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    # 2**n is built 2**100 too large, so that subnormal results round properly.
    power = np.int64((np.float64(rounded).view(np.int64) + (1023 + 100)) << 52).view(np.float64)
    return (series * power) * 2.0**-100


def normalise(scores: Floats, offsets: Floats, as_log: bool) -> bool:
    """Replace scores by the softmax of `scores + offsets`, or its log; False if a row has none."""
    classes = len(offsets)
    step = min(len(scores), max(64, _STRIP_CELLS // classes)) or 1
    return _normalise(scores, offsets, as_log, np.empty((2 * classes + 2, step)))


@kernel(cost=lambda scores, *_: 6 * scores.size, reorder=False)
def _normalise(scores: Floats, offsets: Floats, as_log: bool, scratch: Floats) -> bool:
    classes, step = len(offsets), scratch.shape[1]
    # A strip of rows is turned on its side, so that every loop runs along the rows.
    logs, powers, top, total = scratch[:classes], scratch[classes:-2], scratch[-2], scratch[-1]
    unbounded = 0
    for start in range(0, len(scores), step):
        strip = scores[start : start + step]
        rows = len(strip)
        for i in range(rows):
            top[i], total[i] = -np.inf, 0.0
        for k in range(classes):
            for i in range(rows):
                logs[k, i] = strip[i, k] + offsets[k]
            for i in range(rows):
                top[i] = top[i] if top[i] > logs[k, i] else logs[k, i]
        for i in range(rows):
            unbounded += not abs(top[i]) < np.inf
        for k in range(classes):
            for i in range(rows):
                logs[k, i] -= top[i]
            for i in range(rows):
                powers[k, i] = _exp(logs[k, i])
        if as_log:
            # Summing the top classes apart from the rest keeps log probabilities near 0 exact.
            for i in range(rows):
                top[i] = -1.0
            for k in range(classes):
                for i in range(rows):
                    total[i] += powers[k, i] if logs[k, i] < 0 else 0.0
                    top[i] += 0.0 if logs[k, i] < 0 else 1.0
            for i in range(rows):
                total[i] = np.log1p(total[i] + top[i])
            for k in range(classes):
                for i in range(rows):
                    strip[i, k] = logs[k, i] - total[i]
        else:
            for k in range(classes):
                for i in range(rows):
                    total[i] += powers[k, i]
            for i in range(rows):
                total[i] = 1 / total[i]
            for k in range(classes):
                for i in range(rows):
                    strip[i, k] = powers[k, i] * total[i]
    return unbounded == 0


@kernel(reorder=False)
def choose_best(scores: Floats, offsets: Floats, best: Integers) -> bool:
    """The first class of highest `scores + offsets` in each row; False if a row has none."""
    is_finite = True
    for i in range(len(scores)):
        top, choice = -np.inf, 0
        for k in range(len(offsets)):
            value = scores[i, k] + offsets[k]
            choice = k if value > top else choice
            top = value if value > top else top
        is_finite &= abs(top) < np.inf
        best[i] = choice
    return is_finite


@kernel()
def add_offsets(scores: Floats, offsets: Floats) -> None:
    """NumPy broadcasts slowly along a short axis."""
    for i in range(len(scores)):
        for k in range(len(offsets)):
            scores[i, k] += offsets[k]
