"""Every contestant on the same folds."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from priorly.data.schema import Name
from priorly.data.tables import Labels, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.errors import PriorlyError, listing, quietly
from priorly.estimators.comparison.contestants import Contestant, contestants
from priorly.estimators.comparison.folds import Split, split_rows
from priorly.estimators.comparison.giveaways import find_giveaways
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.comparison.result import Comparison, Result
from priorly.estimators.comparison.scoring import Judge
from priorly.estimators.comparison.trial import run_trial
from priorly.evaluation.decision import Decision
from priorly.evaluation.metrics.inputs import find_positive


def compare(
    X: Any,
    y: Any,
    *,
    models: Any = None,
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    positive: object = None,
    kinds: Any = None,
    sample_weight: Any = None,
    time_limit: float | None = 60,
    random_state: int | None = 0,
    progress: Callable[[str], object] | None = None,
) -> Comparison:
    """Rank classifiers by their log loss on rows they never saw, all on the same folds.

    Scaling, vocabularies and tuning are learned inside each training fold. A contestant that
    fails, or would take too long, is listed with the reason and does not stop the others.

    Parameters
    ----------
    X, y
        Any table or list of texts; labels, or the name of a column of `X`.
    models
        By default all of "naive-bayes", "lda", "qda", "rda", "auto", "knn" and "logistic".
        Otherwise a list of such names and of estimators, or a dict of them by display name.
    groups
        A column's name, or a value for each row. No group is ever both trained and tested on.
    time
        A column's name, a value for each row, or True for the rows' own order. Each period is
        then predicted from earlier ones only. A column of groups or times is not used as evidence.
    time_limit
        The seconds that one contestant may be expected to take, or None.
    progress
        Called with each contestant's name as it starts.

    Examples
    --------
    >>> from priorly import datasets
    >>> found = compare(datasets.smarket(), "Direction", models=["naive-bayes", "logistic"])
    >>> found.best.name, found.giveaways
    ('logistic regression', ['Today'])
    """
    if time_limit is not None and not time_limit > 0:
        raise PriorlyError(f"time_limit is {time_limit}. Give a positive number of seconds.")
    problem = Problem.of(X, y, sample_weight, groups, time)
    examples, labels = problem.examples, problem.examples.labels
    find_positive(positive, labels.classes.tolist())
    schema = infer_schema(examples, kinds, bits=False)
    field = contestants(models, examples, schema, kinds)
    splits, scheme = split_rows(labels, folds, problem.groups, problem.times, random_state)
    giveaways = find_giveaways(examples, schema)
    tested = np.concatenate([split.test for split in splits])
    judge = Judge(labels, tested, problem.groups, Decision(positive=positive))
    results, skipped = _run(field, problem, splits, judge, time_limit or math.inf, progress)
    held = labels.rows(judge.rows)
    return Comparison(
        results=judge.ranked(results),
        skipped=skipped,
        classes=labels.classes,
        y=problem.y[judge.rows],
        scored_rows=problem.positions[judge.rows],
        sample_weight=held.weights,
        rows=len(labels.codes),
        folds=len(splits),
        scheme=scheme,
        guessing_error=float(1 - held.class_weights.max() / held.class_weights.sum()),
        giveaways=giveaways,
        notes=[
            *_giveaway_notes(giveaways),
            *report_identifiers(schema, kinds),
            *_rare_class_notes(labels, splits),
        ],
    )


def _run(
    field: Sequence[Contestant],
    problem: Problem,
    splits: Sequence[Split],
    judge: Judge,
    limit: float,
    progress: Callable[[str], object] | None,
) -> tuple[list[Result], dict[str, str]]:
    results, skipped = [], {}
    for contestant in field:
        if progress:
            progress(contestant.name)
        try:
            # Every fold would repeat what the final model keeps in its `notices_`.
            with quietly():
                trial = run_trial(contestant, problem, splits, limit)
            results.append(judge.result(contestant.name, trial))
        except Exception as error:  # an estimator of the user's may raise anything
            kind = "" if isinstance(error, PriorlyError) else f"{type(error).__name__}: "
            skipped[contestant.name] = kind + " ".join(str(error).split())[:500]
    if not results:
        reasons = {reason: name for name, reason in reversed(skipped.items())}
        told = " ".join(f"{name}: {reason}" for reason, name in reversed(reasons.items()))
        raise PriorlyError(f"No model could run. {told}")
    return results, skipped


def _giveaway_notes(giveaways: list[Name]) -> list[str]:
    note = (
        f"Almost every label can be read from one column alone: {listing(giveaways)}. If that is "
        "known only once the label is, drop it: these figures are then too good."
    )
    return [note] if giveaways else []


def _rare_class_notes(labels: Labels, splits: Sequence[Split]) -> list[str]:
    unseen = np.concatenate([np.setdiff1d(labels.codes[b], labels.codes[a]) for a, b in splits])
    note = (
        f"Some folds had no training row of {listing(labels.classes[np.unique(unseen)].tolist())}. "
        "Such test rows count as mistakes, at the greatest log loss, for every model alike."
    )
    return [note] if len(unseen) else []
