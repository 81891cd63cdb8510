"""From counts to log proportions. An operand with one row or column stands for them all."""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.compiling import inlined, kernel

_MANTISSA = (1 << 52) - 1
# The bits of sqrt(1/2), of 1 and of 2**52.
_ROOT_HALF, _ONE, _TWO_TO_52 = 0x3FE6A09E667F3BCD, 0x3FF0000000000000, 0x4330000000000000


@inlined
def _log(x: float) -> float:
    """log(x) for positive x below 1e280, to an ulp or two. Unlike libm's, it vectorises."""
    # x = m * 2**n with m near 1; scaling first makes subnormal numbers normal.
    bits = np.float64(x * 2.0**64).view(np.int64) + (_ONE - _ROOT_HALF)
    n = np.int64((bits >> 52) | _TWO_TO_52).view(np.float64) - (2.0**52 + 1023 + 64)
    m = np.int64((bits & _MANTISSA) + _ROOT_HALF).view(np.float64)
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    high = (1 / 11 + s2 * (1 / 13)) + s4 * (1 / 15 + s2 * (1 / 17) + s4 * (1 / 19))
    series = (1 / 3 + s2 * (1 / 5)) + s4 * ((1 / 7 + s2 * (1 / 9)) + s4 * high)
    return n * 0.6931471803691238 + (2 * (s + s * s2 * series) + n * 1.9082149292705877e-10)


@kernel(cost=2, reorder=False)
def fill_log_proportions(
    counts: Floats, alphas: Floats, totals: Floats, start: int, proportions: Floats
) -> None:
    """log((counts + alphas) / totals) from row `start` on, taking a numerator of 0 as 1."""
    for row in range(len(proportions)):
        j = np.uint64(start + row)
        alpha = alphas[j if len(alphas) > 1 else np.uint64(0), 0]
        line = j if len(totals) > 1 else np.uint64(0)
        for k in range(proportions.shape[1]):
            smoothed = counts[j, k] + alpha
            proportions[row, k] = (smoothed if smoothed else 1.0) / totals[line, k]
    flat = proportions.reshape(-1)
    for cell in range(len(flat)):
        flat[cell] = _log(flat[cell])


@kernel(cost=0.25, reorder=False)
def fill_remainders(totals: Floats, parts: Floats, remainders: Floats) -> None:
    """totals - parts, or 0 where that is only rounding error."""
    for j in range(len(parts)):
        line = j if len(totals) > 1 else 0
        for k in range(parts.shape[1]):
            total = totals[line, k if totals.shape[1] > 1 else 0]
            left = total - parts[j, k]
            remainders[j, k] = left if left > 1e-12 * total else 0.0
