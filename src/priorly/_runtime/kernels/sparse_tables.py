"""Scoring by a table of which few cells are not zero."""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import kernel


@kernel(cost=2)
def add_sparse_product(
    starts: Integers,
    columns: Integers,
    values: Floats,
    table_starts: Integers,
    table_classes: Integers,
    table_values: Floats,
    scores: Floats,
) -> None:
    """Add the product of two matrices in compressed rows to `scores` (rows, classes)."""
    for i in range(len(scores)):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            line, value = np.int64(columns[entry]), values[entry]
            for cell in range(np.uint64(table_starts[line]), np.uint64(table_starts[line + 1])):
                scores[i, np.uint64(table_classes[cell])] += value * table_values[cell]
