"""The loop that scores independent bits."""

import numpy as np

from priorly._runtime.arrays import Floats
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
