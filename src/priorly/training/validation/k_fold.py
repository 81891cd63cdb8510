"""Models for all folds from one summary of each."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.threads import parallel_each, parallel_map
from priorly.data.tables import Examples, Table
from priorly.errors import quietly
from priorly.model.fitting import Plan, Summary, estimate, merge_summaries, summarise
from priorly.model.model import Model

Method = Callable[[Model, Table], Floats]

# Beyond these, folds' summaries are made again when needed rather than all kept.
_MOST_KEPT_SUMMARIES, _MOST_KEPT_CELLS = 100, 2**26


def training_summaries(
    plan: Plan, examples: Examples, folds: Sequence[Integers], rest: Summary | None = None
) -> Iterator[Summary]:
    """For each fold in turn, the merge of all the others and of `rest`."""

    def read(some: Sequence[Integers]) -> Summary:
        return summarise(plan, examples.rows(np.concatenate(some)))

    keep = _fit_in_memory(plan, examples, folds)
    kept = list(parallel_map(read, [[fold] for fold in folds])) if keep else []

    def joined(outside: Summary | None, start: int, stop: int) -> Summary:
        parts = kept[start:stop] or [read(folds[start:stop])]
        return merge_summaries(plan, [outside, *parts] if outside else parts)

    # Each half of the folds shares the merge of the other half: k log k merges, not k squared.
    def halve(outside: Summary | None, start: int, stop: int) -> Iterator[Summary]:
        if stop - start > 1:
            middle = (start + stop) // 2
            yield from halve(joined(outside, middle, stop), start, middle)
            yield from halve(joined(outside, start, middle), middle, stop)
        elif outside:
            yield outside

    return halve(rest, 0, len(folds))


def predict_by_merging(
    plan: Plan,
    examples: Examples,
    folds: Sequence[Integers],
    method: Method,
    out: Floats,
    rest: Summary | None = None,
) -> None:
    """Fill each fold's rows of `out` from the model of all other rows."""

    def predict(job: tuple[Integers, Summary]) -> None:
        rows, summary = job
        with quietly():
            out[rows] = method(estimate(plan, summary), examples.table.rows(rows))

    jobs = zip(folds, training_summaries(plan, examples, folds, rest), strict=True)
    at_once = len(folds) if _fit_in_memory(plan, examples, folds) else 1
    while some := list(islice(jobs, at_once)):
        parallel_each(predict, some)


def _fit_in_memory(plan: Plan, examples: Examples, folds: Sequence[Integers]) -> bool:
    n_classes = len(examples.labels.classes)
    cells = sum(family.record_cells(examples.table, n_classes) for family in plan.families)
    return len(folds) <= _MOST_KEPT_SUMMARIES and len(folds) * cells <= _MOST_KEPT_CELLS
