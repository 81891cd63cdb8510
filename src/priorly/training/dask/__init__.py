"""Dask arrays and frames: partitions are summarised where they lie, and predicted lazily."""

from importlib.util import find_spec

from priorly.errors import PriorlyError

if not (find_spec("dask") and find_spec("distributed")):
    raise PriorlyError("This needs Dask. Install priorly with the extra [dask].")

from priorly.training.dask.partitions import count_dask, fit_dask, map_dask, map_dask_batches
from priorly.training.dask.validation import out_of_fold_dask

__all__ = ["count_dask", "fit_dask", "map_dask", "map_dask_batches", "out_of_fold_dask"]
