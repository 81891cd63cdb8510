"""Every contestant on the same folds."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from priorly._runtime.arrays import TableLike
from priorly.data.schema import Name
from priorly.data.tables.kinds import report_identifiers
from priorly.errors import PriorlyError, listing, quietly
from priorly.estimators.comparison.contestants import Contestant, contestants
from priorly.estimators.comparison.leakage import find_giveaways
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.comparison.result import Comparison, Result
from priorly.estimators.comparison.scoring import Judge
from priorly.estimators.comparison.trial import run_trial
from priorly.estimators.options import (
    ColumnOrValues,
    ComparisonOptions,
    KindsLike,
    Models,
    one_group,
)
from priorly.evaluation.decision import Decision
from priorly.training.validation.scheme import unseen_classes

Progress = Callable[[str], object]


def compare(
    X: TableLike,
    y: ColumnOrValues,
    *,
    models: Models = None,
    folds: int = 5,
    group: ColumnOrValues | None = None,
    groups: ColumnOrValues | None = None,
    time: ColumnOrValues | None = None,
    detect: bool = True,
    positive: object = None,
    kinds: KindsLike = None,
    sample_weight: ArrayLike | None = None,
    time_limit: float | None = 60,
    random_state: int | None = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Rank classifiers by their log loss on held-out rows, all on the same folds.

    Scaling, vocabularies and tuning are learned inside each training fold. Rows of one entity and
    copies of a row stay in one fold, and dated rows are predicted from earlier ones. A model that
    fails is listed with the reason and does not stop the others.

    Parameters
    ----------
    X : table-like
        Any table, or a list of texts.
    y : array-like or str
        The labels, or the name of a column of `X`.
    models : list or dict, optional
        Names and estimators, in a list or in a dict by display name. The default is all of
        "naive-bayes", "lda", "qda", "rda", "auto", "knn" and "logistic".
    folds : int, default 5
        The number of folds, or of tested periods if the rows are in time order.
    group, groups : str or array-like, optional
        The column that says which rows belong together, or a value for each row. No group is
        both trained and tested on. Give either name.
    time : str, array-like or True, optional
        The column that orders the rows, a value for each row, or True for the rows' own order.
        AutoBayes is given the `group` and `time` columns as such; other models leave them out.
    detect : bool, default True
        Whether to look for groups, copies and a column of dates where none is named.
    positive : label, optional
        The class that two-class metrics are about. Of two classes it is the second.
    kinds : dict, optional
        The kinds of some columns, as for `NaiveBayes`.
    sample_weight : array-like of shape (rows,), optional
        The weight of each row, in training and in scoring.
    time_limit : float or None, default 60
        Leave out a built-in model that would take more seconds than this. The estimate comes from
        the size of the table alone, so the same models run on any machine.
    random_state : int or None, default 0
        The seed of the folds.
    progress : callable, optional
        Called with each model's name as it starts.

    Returns
    -------
    Comparison
        The results, best first. Print it, iterate over it, or index it by name or rank.

    Examples
    --------
    >>> from priorly import datasets
    >>> found = compare(datasets.smarket(), "Direction", models=["naive-bayes", "logistic"])
    >>> found.best.name, found.giveaways
    ('logistic regression', ['Today'])
    """
    options = ComparisonOptions(
        models=models,
        folds=folds,
        group=one_group(group, groups),
        time=time,
        detect=detect,
        positive=positive,
        kinds=kinds,
        time_limit=time_limit,
        random_state=random_state,
    )
    return run_comparison(Problem.of(X, y, options, sample_weight), progress)


def run_comparison(problem: Problem, progress: Progress | None) -> Comparison:
    labels, scheme = problem.examples.labels, problem.scheme
    entered = contestants(problem)
    results, skipped = _run_contestants(entered, problem, progress)
    held_out = labels.rows(scheme.tested)
    # A key cannot leak the labels once its groups are kept apart.
    keys = [] if scheme.groups is None or scheme.groups.key is None else [scheme.groups.key]
    giveaways = find_giveaways(problem.examples, problem.schema, [*problem.named_columns, *keys])
    return Comparison(
        results=results,
        skipped=skipped,
        failed=[each.name for each in entered if each.name in skipped and not each.objection],
        classes=labels.classes,
        y=problem.y[scheme.tested],
        scored_rows=problem.positions[scheme.tested],
        sample_weight=held_out.weights,
        rows=len(labels.codes),
        folds=len(scheme.splits),
        scheme=scheme.description,
        grouping=None if scheme.groups is None else scheme.groups.description,
        guessing_error=float(1 - held_out.class_weights.max() / held_out.class_weights.sum()),
        giveaways=giveaways,
        notes=[
            *_giveaway_notes(giveaways),
            *scheme.notes,
            *report_identifiers(problem.schema, problem.options.kinds),
            *_rare_class_notes(problem),
        ],
    )


def _run_contestants(
    entered: list[Contestant], problem: Problem, progress: Progress | None
) -> tuple[list[Result], dict[str, str]]:
    """The ranked results, and the reason for each contestant that has none."""
    decision = Decision(positive=problem.options.positive)
    judge = Judge(problem.examples.labels, problem.scheme, decision)
    results, skipped = [], {}
    for contestant in entered:
        if contestant.objection:
            skipped[contestant.name] = contestant.objection
            continue
        if progress:
            progress(contestant.name)
        try:
            # Every fold would repeat what the final model keeps in its `notices_`.
            with quietly():
                trial = run_trial(contestant.model, problem)
            results.append(judge.result(contestant.name, trial))
        except Exception as error:  # an estimator of the user's may raise anything
            kind = "" if isinstance(error, PriorlyError) else f"{type(error).__name__}: "
            skipped[contestant.name] = kind + " ".join(str(error).split())[:500]
    if not results:
        first_with_reason: dict[str, str] = {}
        for name, reason in skipped.items():
            first_with_reason.setdefault(reason, name)
        reasons = " ".join(f"{name}: {reason}" for reason, name in first_with_reason.items())
        raise PriorlyError(f"No model could run. {reasons}")
    return judge.ranked(results), skipped


def _giveaway_notes(giveaways: list[Name]) -> list[str]:
    note = (
        f"Almost every label can be read from one column alone: {listing(giveaways)}. If that is "
        "known only once the label is, drop it: these figures are then too good."
    )
    return [note] if giveaways else []


def _rare_class_notes(problem: Problem) -> list[str]:
    unseen, _ = unseen_classes(problem.examples.labels, problem.scheme.splits)
    note = (
        f"Some folds had no training row of {listing(unseen.tolist())}. "
        "Such test rows count as mistakes, at the greatest log loss, for every model alike."
    )
    return [note] if len(unseen) else []
