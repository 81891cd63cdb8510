"""Learning from each kind of input: rows in memory, a Polars lazy query, or Dask."""

import warnings
from typing import Any

from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning

from priorly._runtime.arrays import Array, TableLike
from priorly.data.tables import as_examples
from priorly.model.classifier import Classifier, fit
from priorly.model.fitting import Plan, Recipe, Summary, summarise
from priorly.training.routes import lazy_rows, route_of


def fit_any(
    recipe: Recipe, X: TableLike, y: Any, weights: ArrayLike | None, classes: Array | None
) -> Classifier:
    if route_of(X) == "memory":
        return fit(recipe, as_examples(X, _flat(y), weights), classes)
    fitted = lazy_rows(X, y, weights).fit(recipe)
    return fitted if classes is None else fitted.declaring(classes)


def summarise_any(
    plan: Plan, X: TableLike, y: Any, weights: ArrayLike | None, classes: Array | None = None
) -> Summary:
    """Knowing the `classes` so far saves widening the records afterwards."""
    if route_of(X) != "memory":
        return lazy_rows(X, y, weights).count(plan)
    examples = as_examples(X, _flat(y), weights)
    return summarise(plan, examples if classes is None else examples.including(classes))


def _flat(y: Any) -> Any:
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return y
