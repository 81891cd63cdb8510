"""Loops for discrete distributions."""

import numpy as np

from priorly._arrays import Floats, Integers
from priorly._kernels import kernel


@kernel()
def score_bits(bits: Floats, logs: Floats, out: Floats) -> None:
    """Sum `logs[column, bit]` over each row. Other values give minus infinity, and NaN stays."""
    for row in range(len(bits)):
        total = 0.0
        for column in range(bits.shape[1]):
            bit = bits[row, column]
            log = logs[column, np.uintp(bit == 1)]
            total += log if (bit == 0) | (bit == 1) else (-np.inf if bit == bit else np.nan)
        out[row] = total


@kernel(cost=3)
def pick_levels(uniforms: Floats, bounds: Floats, out: Integers) -> None:
    """For each uniform draw, the last level whose lower bound it reaches."""
    for row in range(len(uniforms)):
        first, width = 0, len(bounds)
        while width > 1:
            half = width // 2
            first += half * int(bounds[np.uintp(first + half)] <= uniforms[row])
            width -= half
        out[row] = first
