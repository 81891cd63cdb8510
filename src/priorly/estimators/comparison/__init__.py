"""Our models beside the baselines, on the same folds."""

from priorly.estimators.comparison.contest import compare
from priorly.estimators.comparison.result import Comparison, Result

__all__ = ["Comparison", "Result", "compare"]
