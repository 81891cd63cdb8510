"""The compare command."""

import sys

from priorly.cli.options import ALL_COLUMNS, AS_FOUND, Columns, Files, Json
from priorly.cli.terminal import print_result, say


def compare(
    data: list[str],
    /,
    *,
    target: str,
    folds: int = 5,
    model: list[str] | None = None,
    group: str | None = None,
    time: str | None = None,
    positive: str | None = None,
    time_limit: float = 60,
    seed: int = 0,
    as_json: Json = False,
    columns: Columns = ALL_COLUMNS,
    files: Files = AS_FOUND,
) -> None:
    """Rank the classifiers, k-NN and logistic regression on the same folds. Holds all the rows.

    Parameters
    ----------
    data
        Files or patterns. "-" is standard input.
    target
        The column of classes.
    folds
        How many folds; 5 unless given.
    model
        A contestant to run, in place of all. Repeatable.
    group
        A column whose equal values must stay in one fold.
    time
        A column that orders the rows. Each fold is then predicted from earlier rows alone.
    positive
        The class that two-class metrics are about; of two, the second.
    time_limit
        Leave out a contestant expected to take more seconds than this; 60 unless given.
    seed
        The seed of the folds.
    as_json
        Print JSON in place of tables.
    """
    from priorly.estimators import comparison

    table, target, kinds = columns.table(data, target, files)
    result = comparison.compare(
        table,
        target,
        models=model,
        folds=folds,
        groups=group,
        time=time,
        positive=positive,
        kinds=kinds or None,
        time_limit=time_limit,
        random_state=seed,
        progress=(lambda name: say(f"Running {name}")) if sys.stderr.isatty() else None,
    )
    print_result(result, as_json=as_json)
