"""Our models beside the baselines, on the same folds."""

from priorly.comparison.contest import compare
from priorly.comparison.result import Comparison, Result

__all__ = ["Comparison", "Result", "compare"]
