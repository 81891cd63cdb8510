"""Scores for rows from statistics that leave out the rows' whole fold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.planning import Fold, PlanningSample
from priorly.autobayes.terms.base import Candidates
from priorly.autobayes.weights import log_priors
from priorly.data.tables.levels import number_rows
from priorly.model.families.base import Classes, Family
from priorly.model.features.indexes import tally
from priorly.model.statistics.totals import remainders


def whole_model(term: Any, sample: PlanningSample, scores: Floats | None = None) -> Candidates:
    """The one candidate of a term with a field `weight`, which is 1 until it has been judged."""

    def weighted(weights: Floats) -> Any:
        return replace(term, weight=float(weights[0])) if weights[0] else None

    scores = held_out_scores(term, sample) if scores is None else scores
    return Candidates(scores[None], weighted, [True])


def held_out_scores(term: Family[Any], sample: PlanningSample) -> Floats:
    """Any term's scores for the held-out rows, as (classes, rows). Each row is counted once."""
    folds = sample.splits
    scores = np.zeros((sample.n_classes, len(sample.held_out.rows)))
    records = [term.summarise(fold.table, fold.labels) for fold in folds]
    for fold, others in zip(folds, _all_but_each(records), strict=True):
        weights = remainders(sample.classes.weights[None], fold.labels.class_weights[None])[0]
        form = term.estimate(others, Classes(sample.labels.classes, weights)).form
        part = np.zeros((len(fold.places), sample.n_classes))
        if len(part):
            form.add_scores(fold.held_out_table, part)
        scores[:, fold.places] = part.T
    return scores


def fitted_scores(terms: Iterable[Family[Any]], sample: PlanningSample) -> Floats:
    """The (classes, rows) log scores of all the sample's rows, with none of them held out."""
    scores = np.zeros((sample.table.n_rows, sample.n_classes))
    for term in terms:
        likelihood = term.estimate(term.summarise(sample.table, sample.labels), sample.classes)
        if not likelihood.form.is_empty:
            likelihood.form.add_scores(sample.table, scores)
    return scores.T + log_priors(sample.labels)


def counts_without_each_fold(
    cells: Integers, n_cells: int, sample: PlanningSample
) -> Iterator[tuple[Fold, Floats, Integers]]:
    """For terms that count rows in `cells` (tables, rows): counts subtract exactly.

    Yields each fold, the other folds' (cells, classes) counts, and its held-out rows' cells.
    """
    total = tally(cells, sample.labels, n_cells)
    for fold in sample.splits:
        own = tally(cells.take(fold.rows, axis=1), fold.labels, n_cells)
        yield fold, remainders(total, own), cells.take(sample.held_out.rows[fold.places], axis=1)


def cell_counts(cells: Integers, sample: PlanningSample) -> Floats:
    """For each held-out row, the weight of each class in its cell. Other cells are not tallied."""
    firsts, numbers = number_rows(cells)
    judged = numbers[sample.held_out.rows]
    is_wanted = np.bincount(judged, minlength=len(firsts)) > 0
    place_of = (np.cumsum(is_wanted) * is_wanted).astype(np.int32)
    return tally(place_of[numbers][None], sample.labels, place_of.max() + 1)[place_of[judged]]


def entries_by_class(table: Floats, cells: Integers) -> Floats:
    """The entries of `table` (cells, classes) at `cells`, as (tables, classes, rows)."""
    return np.ascontiguousarray(table.T).take(cells, axis=1).swapaxes(0, 1)


def _all_but_each(records: list[Any]) -> list[Any]:
    """For each record, the merge of all the others: those before it with those after it."""
    if not records:
        return []
    before = list(accumulate(records[:-1], lambda total, more: total.merge(more)))
    after = list(accumulate(records[:0:-1], lambda total, more: more.merge(total)))[::-1]
    middle = [first.merge(second) for first, second in zip(before, after[1:], strict=False)]
    return [after[0], *middle, before[-1]]
