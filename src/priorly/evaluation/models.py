"""Evaluating a fitted classifier: ours, or any with scikit-learn's methods."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Floats, TableLike
from priorly.data.schema import Name
from priorly.data.tables import as_examples
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Costs, Decision
from priorly.evaluation.evaluator import Evaluator
from priorly.evaluation.metrics.inputs import as_truth
from priorly.evaluation.metrics.measure import Measure
from priorly.evaluation.result import Evaluation
from priorly.training.routes import in_memory, labelled_in_memory, map_labelled, route_of


def evaluate(
    model: Any,
    X: TableLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    positive: object = None,
    threshold: float | None = None,
    costs: Costs | None = None,
    abstain: float | None = None,
) -> Evaluation:
    """Measure a fitted model on labelled rows, from its log probabilities.

    A label that the model never saw gets a row in the confusion matrix and counts as an error.
    A model without probabilities is ranked by its margins and has no cross entropy.

    Parameters
    ----------
    model : estimator
        A fitted priorly estimator, or any scikit-learn classifier or pipeline.
    X : table-like
        Rows that the model was not fitted on.
    y : array-like or str
        The labels, or the name of a column of `X`.
    sample_weight : array-like of shape (rows,), optional
        How many times each row counts.
    positive, threshold, costs, abstain
        How a class is chosen, as for `Decision`. By default it is the model's own
        prediction.

    Returns
    -------
    Evaluation
        The confusion matrix, accuracy, cross entropy, Brier score, ROC AUC and rates.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> result = evaluate(model, [[0], [3], [6]], ["a", "a", "b"])
    >>> result.confusion.tolist(), float(result.roc_auc)
    ([[1, 1], [0, 1]], 1.0)
    """
    if not hasattr(model, "classes_"):
        raise PriorlyError(f"{type(model).__name__} is not a fitted classifier. Call fit first.")
    decision = Decision(threshold, positive, costs, abstain)
    has_probabilities = hasattr(model, "predict_proba")
    if not (has_probabilities or decision.is_default):
        raise PriorlyError(f"{type(model).__name__} gives no probabilities to decide from.")
    evaluator = Evaluator(model.classes_, decision)
    # A Bayes classifier predicts its most probable class; others may have rules of their own.
    has_own_rule = decision.is_default and not hasattr(model, "predict_joint_log_proba")
    if route_of(X) != "memory" and not has_own_rule:
        evaluator.add(*map_labelled(partial(log_probabilities_of, model), X, y, sample_weight))
    else:
        X, y, sample_weight = labelled_in_memory(X, y, sample_weight)
        if isinstance(y, str | Integral):
            X, y = split_column(X, y)
        predicted = model.predict(X) if has_own_rule else None
        evaluator.add(log_probabilities_of(model, X), y, sample_weight, predicted)
    result = evaluator.result()
    if has_probabilities:
        return result
    reason = "Cross entropy and the Brier score are undefined: the model gives no probabilities."
    return replace(result, cross_entropy=Measure(math.nan, reason=reason), brier_score=math.nan)


def log_probabilities_of(model: Any, X: TableLike) -> Floats:
    """Rows by `model.classes_`, as exactly as the model can give them.

    For a model without probabilities they are a stand-in that only ranks the rows.
    """
    if hasattr(model, "predict_joint_log_proba"):
        return model.predict_log_proba(X)
    margins = hasattr(model, "decision_function")
    if not hasattr(model, "predict_proba"):
        if margins:
            return _from_margins(model.decision_function(X))
        codes = as_truth(model.predict(X), classes=model.classes_).codes
        return np.where(codes[:, None] == np.arange(len(model.classes_)), 0.0, -np.inf)
    with np.errstate(divide="ignore"):
        has_logs = hasattr(model, "predict_log_proba")
        logs = np.asarray(
            model.predict_log_proba(X) if has_logs else np.log(model.predict_proba(X))
        )
    if margins and logs.min() < -20:
        # Probabilities this extreme have lost digits, which the margins hold if they are log-odds.
        exact = _from_margins(model.decision_function(X))
        if exact.shape == logs.shape and np.allclose(np.exp(exact), np.exp(logs), 0, 1e-7):
            return exact
    return logs


def _from_margins(margins: ArrayLike) -> Floats:
    scores = np.asarray(margins, np.float64)
    scores = np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def without_columns(X: TableLike, names: list[Name]) -> Any:
    """`X` less some columns, still in its own container for a foreign model's sake."""
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.drop(list[Any](names)).to_native()
    if isinstance(X, Mapping):
        return {name: column for name, column in X.items() if name not in names}
    return np.delete(X, list[Any](names), axis=1) if names and isinstance(X, np.ndarray) else X


def split_column(X: TableLike, name: Any) -> tuple[Any, Any]:
    """`X` without a column of labels, and those labels."""
    X = in_memory(X)
    examples = as_examples(X, name)
    assert examples.target is not None
    return without_columns(X, [examples.target]), examples.labels.classes[examples.labels.codes]
