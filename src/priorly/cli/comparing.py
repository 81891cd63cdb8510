"""The compare command, and the options that it shares with the report command."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from cyclopts import Parameter

from priorly._runtime.workers import compiling_ahead
from priorly.cli.options import ALL_COLUMNS, AS_FOUND, Columns, Files, Json
from priorly.cli.terminal import print_result, say
from priorly.estimators.options import ComparisonOptions, KindsLike

# The options whose flags are not their Python names.
FLAGS = {"models": "model", "random_state": "seed"}


@dataclass(frozen=True, kw_only=True)
class ComparisonFlags(ComparisonOptions):
    """The options of a comparison, narrowed to what can be typed.

    Parameters
    ----------
    models
        A model to run, in place of all. Repeatable.
    folds
        How many folds; 5 unless given.
    group
        The column that says which rows belong together. They stay in one fold.
    time
        The column that orders the rows. Each period is then predicted from earlier rows alone.
    detect
        Whether to look for groups, copies and a column of dates where none is named.
    positive
        The class that two-class metrics are about; of two, the second.
    time_limit
        Leave out a model that the table's size puts above this many seconds; 60 unless given.
    random_state
        The seed of the folds.
    """

    models: Annotated[list[str] | None, Parameter(name=f"--{FLAGS['models']}")] = None
    group: str | None = None
    time: str | None = None
    positive: str | None = None
    kinds: Annotated[KindsLike, Parameter(parse=False)] = None
    random_state: Annotated[int, Parameter(name=f"--{FLAGS['random_state']}")] = 0


Comparing = Annotated[ComparisonFlags, Parameter(name="*", group="Comparing")]
AS_USUAL = ComparisonFlags()


@compiling_ahead("compare", is_long=True)
def compare(
    data: list[str],
    /,
    *,
    target: str,
    as_json: Json = False,
    comparing: Comparing = AS_USUAL,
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
    as_json
        Print JSON in place of tables.
    """
    from priorly.estimators.comparison.contest import run_comparison
    from priorly.estimators.comparison.problem import Problem

    table, target, kinds = columns.table(data, target, files)
    problem = Problem.of(table, target, replace(comparing, kinds=kinds or None))
    print_result(run_comparison(problem, announcer()), as_json=as_json)


def announcer() -> Callable[[str], None] | None:
    """Names each model as it starts, if someone is watching."""
    return (lambda name: say(f"Running {name}")) if sys.stderr.isatty() else None
