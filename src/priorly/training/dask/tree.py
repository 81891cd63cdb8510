"""The fitting passes as task graphs. Only plans and summaries travel back to the caller."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

from dask import delayed

from priorly._runtime.threads import thread_limit
from priorly.model.classifier import Classifier
from priorly.model.fitting import Plan, Recipe, Summary, merge_summaries
from priorly.training.streaming.fitting import with_rows
from priorly.training.streaming.passes import Batches, FirstPass, counting_pass, first_pass

# Work on the batches of one piece of the input, given a plan and the piece's number.
Work: TypeAlias = Callable[[Any, Batches, int, int], Any]
# Does work on every piece, hands the lazy results to a function, and computes what that returns.
Runner: TypeAlias = Callable[[Work, Any, Callable[[list[Any]], Any]], Any]

_BRANCHES = 8
# A piece may hold this many times its even fraction of the sample before the sample shrinks.
_UNEVENNESS = 4


def fit_pieces(recipe: Recipe, guess: Any, run: Runner) -> Classifier:
    def outcome(passes: list[Any]) -> Any:
        return task(_outcome, tree(_merge_passes, passes), delayed(recipe, traverse=False))

    plan, summary = run(partial(_sample, recipe), guess, outcome)
    return Classifier(recipe, plan, summary or count_pieces(plan, run))


def count_pieces(plan: Plan, run: Runner) -> Summary:
    shared = delayed(plan, traverse=False)
    return with_rows(run(_count, shared, lambda batches: tree(merge_counts, batches, shared)))


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A lazy call that leaves the other cores to Dask's other tasks."""
    return delayed(_on_one_thread, name=function.__name__.strip("_"), pure=False)(
        function, *arguments
    )


def tree(merge: Callable[..., Any], items: Sequence[Any], *shared: Any) -> Any:
    """Merge neighbours level by level, so that the order of rows is kept."""
    while len(items) > 1:
        starts = range(0, len(items), _BRANCHES)
        items = [task(merge, *shared, *items[start : start + _BRANCHES]) for start in starts]
    return items[0]


def merge_counts(plan: Plan, *summaries: Summary | None) -> Summary | None:
    found = list(filter(None, summaries))
    return merge_summaries(plan, found) if found else None


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    with thread_limit(1):
        return function(*arguments)


def _sample(recipe: Recipe, guess: Plan | None, batches: Batches, number: int, count: int) -> Any:
    return first_pass(recipe, guess, batches, number, _UNEVENNESS / count)


def _count(plan: Plan, batches: Batches, number: int, count: int) -> Summary | None:
    return counting_pass(plan, batches)


def _merge_passes(*passes: FirstPass | None) -> FirstPass | None:
    found = list(filter(None, passes))
    return reduce(FirstPass.merge, found) if found else None


def _outcome(total: FirstPass | None, recipe: Recipe) -> tuple[Plan, Summary | None]:
    return with_rows(total).outcome(recipe)
