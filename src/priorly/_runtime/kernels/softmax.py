"""From log scores to probabilities and choices, while a batch is in cache."""

from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import Constant, constant, inlined, kernel

# A loop over fewer classes than a vector holds is fast only if it is compiled for their number.
_LANES = 8
_ALL_BUT_SIGN = 2**63 - 1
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
    cells, classes = scores.reshape(-1, copy=False), len(offsets)
    few = constant(classes, len(scores), _LANES - 1)
    is_bounded = _subtract_tops(cells, offsets, few)
    if as_log:
        _exponentiate(powers := cells.copy())
        _subtract_log_totals(cells, powers, classes)
    else:
        _exponentiate(cells)
        _divide_by_totals(cells, classes, few)
    return is_bounded


@inlined
def _in_order(bits: Any) -> Any:
    """Between a double's bits and an integer that sorts as it does. Integer maxima vectorise."""
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)


@kernel(cost=3, reorder=False)
def _subtract_tops(cells: Floats, offsets: Floats, few: Constant) -> bool:
    classes, unbounded = len(few) or len(offsets), 0
    for i in range(len(cells) // classes):
        highest = ~_ALL_BUT_SIGN
        for k in range(classes):
            score = np.float64(cells[np.uint64(i * classes + k)] + offsets[k])
            rank = _in_order(score.view(np.int64))
            highest = rank if rank > highest else highest
            unbounded += score != score
        top = np.int64(_in_order(highest)).view(np.float64)
        unbounded += not abs(top) < np.inf
        for k in range(classes):
            cell = np.uint64(i * classes + k)
            cells[cell] = (cells[cell] + offsets[k]) - top
    return unbounded == 0


@kernel(cost=4, reorder=False)
def _exponentiate(cells: Floats) -> None:
    for cell in range(len(cells)):
        cells[cell] = _exp(cells[cell])


@kernel()
def _divide_by_totals(powers: Floats, classes: int, few: Constant) -> None:
    classes = len(few) or classes
    for i in range(len(powers) // classes):
        total = 0.0
        for k in range(classes):
            total += powers[np.uint64(i * classes + k)]
        factor = 1 / total
        for k in range(classes):
            powers[np.uint64(i * classes + k)] *= factor


@kernel()
def _subtract_log_totals(logs: Floats, powers: Floats, classes: int) -> None:
    """Summing the top classes apart from the rest keeps log probabilities near 0 exact."""
    for i in range(len(logs) // classes):
        rest, tops = 0.0, 0
        for k in range(classes):
            cell = np.uint64(i * classes + k)
            rest += powers[cell] if logs[cell] < 0 else 0.0
            tops += not logs[cell] < 0
        log_total = np.log1p(rest + (tops - 1))
        for k in range(classes):
            logs[np.uint64(i * classes + k)] -= log_total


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
