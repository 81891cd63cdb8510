"""Leave-one-out in closed form, refitting just the rows for which that would not be exact."""

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly._runtime.threads import parallel_each, spans
from priorly.data.tables import Examples
from priorly.model.families.base import Classes
from priorly.model.fitting import Plan, Summary, summarise
from priorly.model.model import Model
from priorly.model.priors import resolve_priors
from priorly.training.validation import left_out_counts  # noqa: F401  registers its scorers
from priorly.training.validation.k_fold import predict_by_merging
from priorly.training.validation.left_out import (
    LEAST_FRACTION_LEFT,
    Trials,
    own_weights,
    scorer_for,
)


def left_out_scores(
    plan: Plan, summary: Summary, examples: Examples, trials: Trials = ()
) -> tuple[Floats, Flags]:
    """Log scores (trials, rows, classes) for rows of `summary`, each as if it alone were left
    out, and for which rows they are exact."""
    classes = Classes(summary.classes, summary.weights)
    table, labels = examples.table, examples.labels
    pairs = zip(plan.families, summary.records, strict=True)
    scorers = [scorer_for(family, record, classes, trials) for family, record in pairs]
    remaining = classes.weights - own_weights(labels)
    with np.errstate(divide="ignore"):
        priors = remaining if plan.priors is None else resolve_priors(plan.priors, classes)
        scores = np.log(np.maximum(priors, 0)) + np.zeros((len(trials) or 1, *remaining.shape))

    def add(rows: slice) -> None:
        with np.errstate(all="ignore"):
            for scorer in scorers:
                scores[:, rows] += scorer(table.rows(rows), labels.rows(rows))

    usual = min(family.batch_rows(table) for family in plan.families)
    # Each cell read becomes a number for every class and trial.
    parallel_each(add, spans(table.n_rows, usual // (2 * len(scores) * len(classes.labels))))
    class_survives = (remaining >= LEAST_FRACTION_LEFT * classes.weights).all(axis=1)
    return scores, class_survives & np.isfinite(scores.max(axis=2)).all(axis=0)


def leave_one_out(plan: Plan, examples: Examples) -> Floats:
    """Each row's log scores under the model of all the other rows."""
    [scores], exact = left_out_scores(plan, summarise(plan, examples), examples)
    if not exact.all():
        rest = summarise(plan, examples.rows(np.flatnonzero(exact))) if exact.any() else None
        alone = list(np.flatnonzero(~exact)[:, None])
        predict_by_merging(plan, examples, alone, Model.log_scores, scores, rest)
    return scores
