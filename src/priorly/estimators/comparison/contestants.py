"""The models of a comparison, and why one of them may not run."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sklearn.base import BaseEstimator, clone

from priorly.data.schema import Kind, Name, match_columns, match_names
from priorly.errors import PriorlyError, listing
from priorly.estimators.auto import AutoBayes
from priorly.estimators.comparison.cost import Sizes, estimated_seconds
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.names import COMPARED, NamedModel
from priorly.estimators.options import Models


@dataclass(frozen=True)
class Contestant:
    name: str
    model: BaseEstimator
    # Why it should not run at all, if so.
    objection: str = ""


def contestants(problem: Problem) -> list[Contestant]:
    sizes = Sizes.of(problem)
    found = []
    for name, model in _by_name(problem.options.models).items():
        if isinstance(model, NamedModel):
            objection = _objection(model, sizes, problem)
            model = _built_in(model, problem)
        elif not hasattr(model, "predict_proba"):
            objection = "It gives no probabilities (predict_proba)."
        else:
            objection = ""
        found.append(Contestant(name, _with_group_and_time(model, problem), objection))
    return found


def _by_name(models: Models) -> dict[str, object]:
    if models is None:
        return {model.title: model for model in COMPARED.values()}
    if isinstance(models, Mapping):
        named = {str(name): _resolved(model) for name, model in models.items()}
    else:
        if not isinstance(models, Iterable) or isinstance(models, str) or hasattr(models, "fit"):
            models = [models]
        named = {}
        for model in map(_resolved, models):
            name = model.title if isinstance(model, NamedModel) else type(model).__name__
            if name in named:
                name = f"{name} ({len(named) + 1})"
            named[name] = model
    if not named:
        raise PriorlyError("There are no models to compare. Name at least one.")
    return named


def _resolved(model: object) -> object:
    """A built-in model, from its short name, its title or its class name."""
    if not isinstance(model, str):
        return model
    for short, known in COMPARED.items():
        spellings = [short, known.title, known.estimator.rpartition(".")[2]]
        if any(match_names([model], [spelling]) == [0] for spelling in spellings):
            return known
    choices = listing(COMPARED, len(COMPARED))
    raise PriorlyError(
        f"No model is called {model!r}. Choose from {choices}, or give an estimator."
    )


def _built_in(model: NamedModel, problem: Problem) -> BaseEstimator:
    """Every fold reads strings alike, but each model has its own way with numbers."""
    schema = problem.schema
    given = set(match_columns(problem.options.kinds or (), schema.names))
    kinds: dict[Name, Kind] = {}
    for position, (name, kind) in enumerate(zip(schema.names, schema.kinds, strict=True)):
        is_fixed = position in given or kind in ("text", "categorical", "ignore")
        if is_fixed and name not in problem.named_columns:
            kinds[name] = kind
    return model.estimator_type(kinds=kinds or None)


def _with_group_and_time(model: BaseEstimator, problem: Problem) -> BaseEstimator:
    """AutoBayes is validated as `priorly fit --group --time` would fit it."""
    if not isinstance(model, AutoBayes):
        return model
    named = {"group": problem.group_column, "time": problem.time_column}
    return clone(model).set_params(**{key: name for key, name in named.items() if name is not None})


def _objection(model: NamedModel, sizes: Sizes, problem: Problem) -> str:
    if problem.options.models is None and sizes.covariance_width(model) == 0:
        return "With no columns of numbers it would be naive Bayes."
    seconds, limit = estimated_seconds(model, sizes), problem.options.time_limit
    if limit is not None and seconds > limit:
        return f"It would take about {math.ceil(seconds):,} s, past the time limit of {limit:g} s."
    return ""
