"""Dask arrays and frames: partitions are summarised where they lie, and predicted lazily."""

from importlib.util import find_spec

from priorly.errors import PriorlyError

if not (find_spec("dask") and find_spec("distributed")):
    raise PriorlyError("This needs Dask. Install priorly with the extra [dask].")
