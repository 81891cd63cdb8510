"""Sending each kind of input down its path: rows in memory, a Polars lazy query, or Dask."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.exceptions import DataConversionWarning

from priorly._runtime.arrays import Array
from priorly.data.tables import as_examples
from priorly.model.classifier import Classifier, fit
from priorly.model.fitting import Plan, Recipe, Summary, summarise
from priorly.model.model import Model


def route_of(X: Any) -> str:
    """One of "dask", "lazy", or "" for rows in memory."""
    if hasattr(type(X), "__dask_graph__"):
        return "dask"
    return "lazy" if type(X).__name__ == "LazyFrame" else ""


def fit_any(recipe: Recipe, X: Any, y: Any, weights: Any, classes: Array | None) -> Classifier:
    if not (route := route_of(X)):
        return fit(recipe, as_examples(X, _flat(y), weights), classes)
    if route == "dask":
        from priorly.training.dask import fit_dask

        fitted = fit_dask(recipe, X, y, weights)
    else:
        from priorly.training.streaming import fit_lazy

        fitted = fit_lazy(recipe, X, y, weights)
    return fitted if classes is None else fitted.declaring(classes)


def summarise_any(
    plan: Plan, X: Any, y: Any, weights: Any, classes: Array | None = None
) -> Summary:
    """Knowing the `classes` so far saves widening the records afterwards."""
    if not (route := route_of(X)):
        examples = as_examples(X, _flat(y), weights)
        return summarise(plan, examples if classes is None else examples.including(classes))
    if route == "dask":
        from priorly.training.dask import count_dask

        return count_dask(plan, X, y, weights)
    from priorly.training.streaming import count_lazy

    return count_lazy(plan, X, y, weights)


def predict_any(method: Callable[[Model, Any], Array], model: Model, X: Any) -> Any:
    """A method of `Model` on any input; on Dask the result is lazy."""
    if not (route := route_of(X)):
        return method(model, X)
    if route == "dask":
        from priorly.training.dask import predict_dask

        return predict_dask(model, X, method.__name__)
    from priorly.training.streaming import map_lazy

    return map_lazy(lambda frame: method(model, frame), X)


def _flat(y: Any) -> Any:
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return y
