"""Loops for discrete distributions."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel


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


@kernel()
def pick_levels(uniforms: Floats, totals: Floats, guide: Integers, out: Integers) -> None:
    """For each uniform draw, the first level whose running total is above it.

    `guide` holds that level for the start of each of its equal steps from 0 to 1.
    """
    for row in range(len(uniforms)):
        level = guide[np.uintp(uniforms[row] * len(guide))]
        while totals[np.uintp(level)] <= uniforms[row]:
            level += 1
        out[row] = level
