from .evaluator import Evaluator as Evaluator
from .models import evaluate as evaluate
from .result import Evaluation as Evaluation
