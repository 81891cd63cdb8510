"""Cross-validation for priorly's estimators, and for any other through scikit-learn."""

from numbers import Integral
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.tables import as_examples
from priorly.errors import PriorlyError
from priorly.estimators.base import Estimator
from priorly.evaluation.models import split_column
from priorly.training.routes import labelled_in_memory, route_of
from priorly.training.validation.out_of_fold import out_of_fold


def cross_val_predict(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    log: bool = False,
) -> Floats:
    """Out-of-fold probabilities as (rows, sorted classes), equal to refitting in each fold.

    Each row is summarised once for all folds, and leave-one-out has a closed form unless a
    covariance is shrunk or has gaps. A model that tunes itself is refitted.
    Column kinds are inferred once, from all rows and no labels.

    Parameters
    ----------
    cv : int, "loo", a scikit-learn splitter, or (train, test) pairs
        A number means stratified folds in row order, as in scikit-learn.
    groups : array or the name of a column, optional
        Rows of one group stay in one fold.
    log : bool
        Give log probabilities, which do not round to 0.

    Examples
    --------
    >>> from priorly import BernoulliNB
    >>> cross_val_predict(BernoulliNB(), [[0], [0], [1], [1]], [0, 0, 1, 1], cv="loo")[0].round(3)
    array([0.571, 0.429])
    """
    if not (isinstance(cv, Integral) or hasattr(cv, "get_n_splits") or np.iterable(cv)) or (
        isinstance(cv, str) and cv != "loo"
    ):
        raise PriorlyError(f"cv is {cv!r}. Give a number of folds, 'loo' or a splitter.")
    if route_of(X) != "dask" or not isinstance(model, Estimator):
        X, y, sample_weight = labelled_in_memory(X, y, sample_weight)
    if isinstance(groups, str):
        X, groups = split_column(X, groups)
    if groups is not None and not hasattr(cv, "get_n_splits"):
        from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

        if not isinstance(cv, Integral | str):
            raise PriorlyError("The splits are given, so groups would have no effect. Drop one.")
        cv = LeaveOneGroupOut() if cv == "loo" else StratifiedGroupKFold(cv)
    if not isinstance(model, Estimator):
        return _with_scikit_learn(model, X, y, cv, groups, sample_weight, log)
    if route_of(X) == "dask":
        from priorly.training.dask import out_of_fold_dask

        if groups is not None or sample_weight is not None:
            raise PriorlyError("On Dask, cross_val_predict takes neither groups nor weights.")
        return out_of_fold_dask(model.recipe(), X, y, cv, log=log)
    examples = as_examples(X, y, sample_weight)
    if type(cv).__name__ == "LeaveOneOut":
        cv = "loo"
    elif hasattr(cv, "get_n_splits"):
        codes = examples.labels.codes
        cv = cv.split(codes[:, None], codes, *([] if groups is None else [np.asarray(groups)]))
    return out_of_fold(model.recipe(), examples, cv, log=log)


def _with_scikit_learn(
    model: Any, X: Any, y: Any, cv: Any, groups: Any, sample_weight: Any, log: bool
) -> Floats:
    from sklearn import model_selection

    if isinstance(y, str):
        X, y = split_column(X, y)
    probabilities = model_selection.cross_val_predict(
        model,
        X,
        np.asarray(y),
        groups=groups,
        cv=model_selection.LeaveOneOut() if cv == "loo" else cv,
        params=None if sample_weight is None else {"sample_weight": sample_weight},
        method="predict_proba",
    )
    with np.errstate(divide="ignore"):
        return np.log(probabilities) if log else probabilities
