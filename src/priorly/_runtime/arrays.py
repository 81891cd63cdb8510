"""Names for array types, and for a seed."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# An array, a sparse matrix, a pandas, Polars, Arrow or Dask table, a dict of columns or a list.
# Their libraries are optional and imported late, so no narrower type can name them all.
TableLike: TypeAlias = Any
# What `numpy.random.default_rng` takes.
Seed: TypeAlias = "int | np.random.Generator | None"
