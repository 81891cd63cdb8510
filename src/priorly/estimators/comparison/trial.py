"""Running one contestant on every fold, and then on all the rows."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator

from priorly._runtime.arrays import Floats, Integers
from priorly.estimators.base import Estimator
from priorly.estimators.comparison.problem import Problem
from priorly.model.model import Model
from priorly.training.validation.out_of_fold import predict_splits

_MOST_MODELS_KEPT = 10


@dataclass(frozen=True)
class Trial:
    """Out-of-fold predictions of the tested rows, and a fit on all rows."""

    log_probabilities: Floats
    seconds: float
    model: BaseEstimator
    training_choices: Integers
    fold_models: list[Model]


def run_trial(model: BaseEstimator, problem: Problem) -> Trial:
    # This fit comes first so that imports and compilation are not in the model's time.
    every_row = np.arange(len(problem.y))
    whole = problem.fitted(model, every_row)
    choices = problem.log_probabilities(whole, every_row).argmax(axis=1)
    start = perf_counter()
    logs, fold_models = _out_of_fold(model, problem)
    return Trial(logs[problem.scheme.tested], perf_counter() - start, whole, choices, fold_models)


def _out_of_fold(model: BaseEstimator, problem: Problem) -> tuple[Floats, list[Model]]:
    splits = problem.scheme.splits
    if isinstance(model, Estimator):
        refitted: list[Model] = []
        keep = refitted if len(splits) <= _MOST_MODELS_KEPT else None
        examples = problem.examples_for(model)
        return predict_splits(model.recipe(), examples, splits, log=True, refitted=keep), refitted
    logs = np.empty((len(problem.y), len(problem.examples.labels.classes)))
    for split in splits:
        logs[split.test] = problem.log_probabilities(problem.fitted(model, split.train), split.test)
    return logs, []
