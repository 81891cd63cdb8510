"""A wide matrix as a few random projections, in which copies and near copies stay so."""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import UNNAMED, Schema
from priorly.data.tables import Examples, SparseRows, as_table, infer_schema

_MOST_COLUMNS_TO_RANK = 256
_PROJECTIONS = 16


def narrowed(examples: Examples, schema: Schema) -> tuple[Examples, Schema]:
    """The rows to search for groups. A sparse matrix would not fit in memory as ranks."""
    is_matrix = schema.container in UNNAMED and not schema.of_kind("categorical", "text")
    if not is_matrix or len(schema.used) <= _MOST_COLUMNS_TO_RANK:
        return examples, schema
    cells = examples.table.aligned(schema).counts(schema.used, summed=True)
    directions = np.random.default_rng(0).standard_normal((len(schema.used), _PROJECTIONS))
    # Single precision hides rounding that depends on a row's place in the matrix.
    with np.errstate(all="ignore"):
        points = _finite(_projected(cells, directions).astype(np.float32))
    sketch = Examples(as_table(points), examples.labels, examples.target)
    return sketch, infer_schema(sketch, None, bits=False)


def _projected(cells: Floats | SparseRows, directions: Floats) -> Floats:
    if not isinstance(cells, SparseRows):
        return _finite(cells) @ directions
    from scipy.sparse import csr_array

    rows, columns, values = cells.entries()
    shape = len(cells.starts) - 1, len(directions)
    return csr_array((_finite(values), (rows, columns)), shape=shape) @ directions


def _finite(values: Floats) -> Floats:
    is_finite = np.isfinite(values)
    return values if is_finite.all() else np.where(is_finite, values, 0)
