"""Learning from more rows than fit in memory: files, lazy queries, or any source of batches."""
