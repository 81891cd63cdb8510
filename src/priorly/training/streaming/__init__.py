"""Learning from more rows than fit in memory: files, lazy queries, or any source of batches."""

from priorly.training.streaming.batches import Part, count_parts, fit_parts
from priorly.training.streaming.lazy import count_lazy, fit_lazy, map_lazy

__all__ = ["Part", "count_lazy", "count_parts", "fit_lazy", "fit_parts", "map_lazy"]
