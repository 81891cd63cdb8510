"""Cross-validation for priorly's estimators, and for any other through scikit-learn."""

from numbers import Integral
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from priorly._runtime.arrays import Array, Floats, Integers, TableLike
from priorly.data.schema import Name, match_columns
from priorly.data.tables import Labels, as_examples, infer_schema
from priorly.data.tables.labels import encode_labels
from priorly.errors import PriorlyError, notify
from priorly.estimators.base import Estimator
from priorly.estimators.options import ColumnOrValues
from priorly.evaluation.models import split_column
from priorly.training.routes import labelled_in_memory, route_of
from priorly.training.validation.folds import assign_folds, fold_splits
from priorly.training.validation.out_of_fold import Splitting, out_of_fold
from priorly.training.validation.row_values import group_numbers
from priorly.training.validation.scheme import choose_groups, groups_note

_USUAL_FOLDS = 10


@runtime_checkable
class Splitter(Protocol):
    """Such as scikit-learn's `KFold`."""

    def get_n_splits(self) -> int: ...

    def split(self, X: Array, y: Array, *groups: Array) -> Splitting: ...


def cross_val_predict(
    model: BaseEstimator,
    X: TableLike,
    y: ColumnOrValues,
    cv: Splitting | Splitter | None = None,
    *,
    groups: ColumnOrValues | None = None,
    sample_weight: ArrayLike | None = None,
    log: bool = False,
) -> Floats:
    """Predict each row's probabilities with a model that was fitted without it.

    The result equals refitting in each fold, but each row is summarised only once, and
    leave-one-out has a closed form unless a covariance is shrunk or cells are missing. A model
    that tunes itself is refitted. Column kinds are inferred once, from all rows and no labels.

    Parameters
    ----------
    model : estimator
        A priorly estimator, or any scikit-learn classifier with `predict_proba`.
    X : table-like
        Any table, or a list of texts.
    y : array-like or str
        The labels, or the name of a column of `X`.
    cv : int, "loo", a scikit-learn splitter or (train, test) pairs, optional
        A number gives stratified folds in row order, as in scikit-learn. The default is 10 folds;
        for priorly's classifiers, these keep together any groups and copies they find.
    groups : str or array-like, optional
        A column, or a value for each row. Rows of one group stay in one fold. The default is the
        model's own `group`, if it has one.
    sample_weight : array-like of shape (rows,), optional
        The weight of each row in training.
    log : bool, default False
        Whether to give log probabilities, which do not round to 0.

    Returns
    -------
    ndarray of shape (rows, classes)
        The classes are in sorted order. For Dask input the array is lazy.

    Examples
    --------
    >>> from priorly import BernoulliNB
    >>> cross_val_predict(BernoulliNB(), [[0], [0], [1], [1]], [0, 0, 1, 1], cv="loo")[0].round(3)
    array([0.571, 0.429])
    """
    _check_cv(cv, groups)
    if groups is None and isinstance(cv, Integral | str | None):
        groups = getattr(model, "group", None)
    if route_of(X) == "dask" and isinstance(model, Estimator):
        from priorly.training.dask.validation import out_of_fold_dask

        if sample_weight is not None:
            raise PriorlyError("On Dask, cross_val_predict takes no weights.")
        folds = _USUAL_FOLDS if cv is None else cv
        recipe, detect = model.recipe(), cv is None
        return out_of_fold_dask(recipe, X, y, folds, groups=groups, detect=detect, log=log)

    X, y, sample_weight = labelled_in_memory(X, y, sample_weight)
    if isinstance(groups, str) and not _is_own_group(model, groups):
        X, groups = split_column(X, groups)
    if isinstance(model, Estimator):
        return _with_our_folds(model, X, y, cv, groups, sample_weight, log)
    return _with_scikit_learn(model, X, y, cv, groups, sample_weight, log)


def _check_cv(cv: object, groups: object) -> None:
    if isinstance(cv, Integral | Splitter | None) or (isinstance(cv, str) and cv == "loo"):
        return
    if isinstance(cv, str) or not np.iterable(cv):
        raise PriorlyError(f"cv is {cv!r}. Give a number of folds, 'loo' or a splitter.")
    if groups is not None:
        raise PriorlyError("The splits are given, so groups would have no effect. Drop one.")


def _is_own_group(model: BaseEstimator, name: Name) -> bool:
    own = getattr(model, "group", None)
    return own is not None and match_columns([name], [own]) == [0]


def _with_our_folds(
    model: Estimator,
    X: TableLike,
    y: ColumnOrValues,
    cv: Splitting | Splitter | None,
    groups: ColumnOrValues | None,
    sample_weight: ArrayLike | None,
    log: bool,
) -> Floats:
    examples = as_examples(X, y, sample_weight)
    labels = examples.labels
    numbers: Integers | None = None
    if isinstance(groups, Name) or (groups is None and cv is None):
        schema = infer_schema(examples, getattr(model, "kinds", None), bits=False)
        found = choose_groups(examples, schema, groups)
        if found is not None:
            numbers = found.codes
            if groups is None:
                notify(groups_note(found))
    elif groups is not None:
        numbers = group_numbers(groups, len(labels.codes))

    if type(cv).__name__ == "LeaveOneOut":
        return out_of_fold(model.recipe(), examples, "loo", log=log)
    if isinstance(cv, Splitter):
        values = numbers if isinstance(groups, Name) else groups
        given = [] if values is None else [np.asarray(values)]
        cv = cv.split(labels.codes[:, None], labels.codes, *given)
    cv = _USUAL_FOLDS if cv is None else cv
    return out_of_fold(model.recipe(), examples, cv, groups=numbers, log=log)


def _with_scikit_learn(
    model: BaseEstimator,
    X: TableLike,
    y: ColumnOrValues,
    cv: Splitting | Splitter | None,
    groups: ColumnOrValues | None,
    sample_weight: ArrayLike | None,
    log: bool,
) -> Floats:
    from sklearn import model_selection

    if isinstance(y, str):
        X, y = split_column(X, y)
    cv = _USUAL_FOLDS if cv is None else cv
    if groups is not None and isinstance(cv, int | np.integer | str):
        labels = Labels(*encode_labels(y))
        numbers = group_numbers(groups, len(labels.codes))
        folds = numbers if isinstance(cv, str) else assign_folds(labels, int(cv), numbers)
        cv, groups = [(split.train, split.test) for split in fold_splits(folds)], None
    probabilities = model_selection.cross_val_predict(
        model,
        X,
        np.asarray(y),
        groups=groups,
        cv=model_selection.LeaveOneOut() if isinstance(cv, str) else cv,
        params=None if sample_weight is None else {"sample_weight": sample_weight},
        method="predict_proba",
    )
    with np.errstate(divide="ignore"):
        return np.log(probabilities) if log else probabilities
