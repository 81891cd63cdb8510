"""From settings and rows to a model, in memory, in batches or on Dask."""
