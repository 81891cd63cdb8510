"""Measures of any classifier's output, for two or many classes, with weights.

Labels may be of any type and in any container. A result that depends on a positive class
carries it as `.positive` and shows it.
"""

from priorly.evaluation.metrics import *  # noqa: F403
from priorly.evaluation.metrics import __all__ as __all__
