"""How well a fitted model does on labelled rows."""

from priorly.evaluation.evaluator import Evaluator
from priorly.evaluation.models import evaluate, log_probabilities_of
from priorly.evaluation.result import Evaluation

__all__ = ["Evaluation", "Evaluator", "evaluate", "log_probabilities_of"]
