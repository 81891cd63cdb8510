"""Out-of-fold probabilities for any recipe and any way of splitting."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.softmax import normalise
from priorly.data.tables import Examples
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError, quietly
from priorly.model.classifier import fit
from priorly.model.fitting import Recipe
from priorly.model.model import Model
from priorly.training.validation.folds import Split, assign_folds, fold_splits, given_splits
from priorly.training.validation.k_fold import predict_by_merging
from priorly.training.validation.leave_one_out import leave_one_out

Splitting = int | Literal["loo"] | Iterable[tuple[Array, Array]]


def out_of_fold(
    recipe: Recipe,
    examples: Examples,
    cv: Splitting,
    *,
    groups: Integers | None = None,
    log: bool = False,
) -> Floats:
    """Each row's probabilities, or their logs, from a model that never saw it or its group."""
    n_rows = examples.table.n_rows
    if n_rows < 2:
        raise PriorlyError(f"Validation needs at least 2 rows, but there are {n_rows}.")
    refuse_measurements(examples.labels)
    if isinstance(cv, int | np.integer):
        splits = fold_splits(assign_folds(examples.labels, int(cv), groups))
    elif not isinstance(cv, str):
        splits = given_splits(cv, n_rows)
    elif groups is not None:
        splits = fold_splits(groups)
    elif recipe.is_tuned:
        splits = fold_splits(np.arange(n_rows))
    else:
        return _leave_one_out(recipe, examples, log)
    weights = examples.labels.row_weights
    _require_two_folds(sum(bool(weights[split.test].any()) for split in splits))
    return predict_splits(recipe, examples, splits, log=log)


def predict_splits(
    recipe: Recipe,
    examples: Examples,
    splits: Sequence[Split],
    *,
    log: bool = False,
    refitted: list[Model] | None = None,
) -> Floats:
    """(rows, classes), each row from its split's model. A row that no split tests holds NaN.

    A recipe that tunes itself is fitted anew for each split, and so is any where a split does not
    train on all other rows. Those models are added to `refitted`, if it is given.
    """
    method = Model.predict_log_proba if log else Model.predict_proba
    shape = examples.table.n_rows, len(examples.labels.classes)
    if recipe.is_tuned or any(split.own_train is not None for split in splits):
        out = np.full(shape, np.nan)
        for split in splits:
            with quietly():
                model = fit(recipe, examples.rows(split.train), examples.labels.classes).model
                out[split.test] = method(model, examples.table.rows(split.test))
            if refitted is not None:
                refitted.append(model)
        return out
    if len(splits) == examples.table.n_rows:
        return _leave_one_out(recipe, examples, log)
    plan, out = recipe.plan(examples.counted()), np.empty(shape)
    folds = [split.test for split in splits]
    predict_by_merging(plan, examples.aligned(plan.schema), folds, method, out)
    return out


def _leave_one_out(recipe: Recipe, examples: Examples, log: bool) -> Floats:
    _require_two_folds(int(np.count_nonzero(examples.labels.row_weights)))
    plan = recipe.plan(examples.counted())
    scores = leave_one_out(plan, examples.aligned(plan.schema))
    normalise(scores, np.zeros(scores.shape[1]), log)
    return scores


def _require_two_folds(n_folds: int) -> None:
    if n_folds < 2:
        raise PriorlyError("Validation needs rows of positive weight in at least two folds.")
