"""Left-out scores for the families that smooth counts, under several pseudo-counts at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.data.tables import Labels, SparseRows, Table
from priorly.data.tables.levels import LevelLookup
from priorly.data.tables.text import Vocabulary
from priorly.model.families.base import Classes
from priorly.model.families.bernoulli import BernoulliFamily
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.counts import TotalsFamily
from priorly.model.families.multinomial import ComplementFamily, MultinomialFamily, column_sums
from priorly.model.families.poisson import PoissonFamily
from priorly.model.families.text import TextFamily
from priorly.model.statistics.class_tables import class_sums
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.totals import Totals
from priorly.training.validation.left_out import (
    LEAST_FRACTION_LEFT,
    Scorer,
    Trials,
    no_closed_form,
    own_weights,
    scorer_for,
    unless,
)


@scorer_for.register
def _categorical(
    family: CategoricalFamily, record: LevelCounts, classes: Classes, trials: Trials
) -> Scorer:
    record = family.completed(record)
    lookup, sizes = LevelLookup(record.levels), np.diff(record.starts)
    alphas = _alphas(family, trials)[:, None]
    totals = record.by_column() + alphas * sizes[:, None]
    if not len(record.counts):
        return lambda batch, labels: np.zeros((len(alphas), batch.n_rows, len(classes.labels)))
    # In these columns, a level that vanishes may still be read as another spelling of itself.
    has_twins = [len(index.loose) < len(index.exact) for index in lookup.indexes]
    always = np.zeros(len(record.counts), bool)
    for start, count in zip(record.starts, family.least_levels, strict=False):
        always[start : start + count] = True

    def score(batch: Table, labels: Labels) -> Floats:
        coded = family.coded(batch)
        found, taken = lookup.rows(coded), own_weights(labels)[:, None, :]
        counts = record.counts[found] * (found >= 0)[:, :, None] - taken
        # A level that only this row has is unseen without it.
        known = (found >= 0) & (counts.any(axis=2) | always[found] | coded.declared)
        logs = _over_columns(np.log((counts + alphas) / (totals - taken)), known[:, :, None])
        return unless(((found >= 0) & ~known & has_twins).any(axis=1), logs)

    return score


@scorer_for.register
def _bernoulli(family: BernoulliFamily, totals: Totals, classes: Classes, trials: Trials) -> Scorer:
    """The score of a row of zeros, changed entry by entry, so that sparse rows stay sparse."""
    ones, zeros = totals.sums, totals.zeros(classes.weights)
    alphas = np.broadcast_to(_alphas(family, trials), (len(trials) or 1, len(ones), 1))

    def log_probabilities(
        counts: Floats, columns: Integers | slice, taken: Floats | float
    ) -> Floats:
        present = np.maximum(ones[columns] + zeros[columns] - taken, 0) + 2 * alphas[:, columns]
        return np.log((np.maximum(counts[columns] - taken, 0) + alphas[:, columns]) / present)

    @lru_cache
    def blank_row(taken: float) -> Floats:
        return log_probabilities(zeros, slice(None), taken).sum(axis=1)

    def score(batch: Table, labels: Labels) -> Floats:
        taken, pivot = own_weights(labels), family.reader.pivot
        rows, columns, values = _entries(family.reader.cells(batch), lambda x: ~(x <= pivot))
        change = np.where(values > pivot, log_probabilities(ones, columns, taken[rows]), 0)
        change -= log_probabilities(zeros, columns, taken[rows])
        weights, codes = np.unique(taken, return_inverse=True)
        blanks = np.stack([blank_row(weight) for weight in weights], axis=1)
        return blanks[:, codes, np.arange(taken.shape[1])] + _by_row(rows, change, batch.n_rows)

    return score


@scorer_for.register
def _poisson(family: PoissonFamily, totals: Totals, classes: Classes, trials: Trials) -> Scorer:
    alphas = _alphas(family, trials)[:, None]

    def score(batch: Table, labels: Labels) -> Floats:
        counts, taken = family.reader.dense(batch)[:, :, None], own_weights(labels)[:, None, :]
        sums = totals.sums - taken * counts + alphas
        present = totals.present(classes.weights) - taken
        rates = sums / np.where(present > 1e-9 * taken, present, np.nan)
        terms = np.where(counts > 0, counts * np.log(rates), 0) - rates
        drained = (sums < LEAST_FRACTION_LEFT * totals.sums).any(axis=(0, 2, 3))
        return unless(drained, _over_columns(terms, counts >= 0))

    return score


@scorer_for.register(MultinomialFamily)
@scorer_for.register(ComplementFamily)
def _multinomial(
    family: MultinomialFamily | ComplementFamily, totals: Totals, classes: Classes, trials: Trials
) -> Scorer:
    complement = isinstance(family, ComplementFamily)
    if isinstance(family, ComplementFamily) and family.normalise:
        return no_closed_form
    sums = totals.sums.sum(axis=1, keepdims=True) - totals.sums if complement else totals.sums
    alphas = _alphas(family, trials)
    every_alpha = np.broadcast_to(alphas, (len(alphas), len(sums), 1))
    lengths = column_sums(sums) + every_alpha.sum(axis=1, keepdims=True)

    def score(batch: Table, labels: Labels) -> Floats:
        rows, columns, counts = _entries(batch.counts(family.columns, summed=True))
        taken = own_weights(labels)
        taken = labels.row_weights[:, None] - taken if complement else taken
        left = np.maximum(sums[columns] - taken[rows] * counts, 0)
        smoothed = left + (alphas if alphas.shape[1] == 1 else alphas[:, columns])
        scores = _multinomial_scores(
            rows, counts, smoothed, lengths - taken * _by_row(rows, counts, batch.n_rows)
        )
        return -scores if complement else scores

    return score


@scorer_for.register
def _text(family: TextFamily, record: LevelCounts, classes: Classes, trials: Trials) -> Scorer:
    terms, sums = family.frequent(record)
    vocabulary, totals, alphas = Vocabulary(terms), class_sums(sums), _alphas(family, trials)

    def score(batch: Table, labels: Labels) -> Floats:
        found = family.tokeniser.count_known(batch.texts(family.columns[0]), vocabulary)
        rows, columns, counts = _entries(found)
        left = sums[columns] - own_weights(labels)[rows] * counts
        overall = left.sum(axis=1, keepdims=True)
        stays = (overall > 0) & (overall >= family.min_count)
        # A word that leaves the vocabulary takes all its counts and its alpha with it.
        lost = _by_row(rows, sums[columns] - left * stays, batch.n_rows)
        lengths = totals - lost + alphas * (len(terms) - _by_row(rows, 1.0 - stays, batch.n_rows))
        return _multinomial_scores(rows, counts * stays, np.where(stays, left, 1) + alphas, lengths)

    return score


def _alphas(family: TotalsFamily | CategoricalFamily | TextFamily, trials: Trials) -> Floats:
    """As (trials, columns or 1, 1)."""
    return np.reshape(trials, (-1, 1, 1)) if trials else np.reshape(family.alpha, (1, -1, 1))


def _over_columns(terms: Floats, present: Flags) -> Floats:
    return np.einsum("trck->trk", np.where(present, terms, 0))


def _multinomial_scores(
    rows: Integers, counts: Floats, smoothed: Floats, lengths: Floats
) -> Floats:
    """For each row, the sum over its entries of count * ln(smoothed / length)."""
    total = _by_row(rows, counts, lengths.shape[-2])
    scores = _by_row(rows, counts * np.log(smoothed), lengths.shape[-2])
    return scores - np.where(total > 0, total * np.log(lengths), 0)


def _entries(
    cells: Floats | SparseRows, wanted: Callable[[Floats], Flags] = lambda values: values > 0
) -> tuple[Integers, Integers, Floats]:
    """The row, column and (entries, 1) value of each wanted cell."""
    if isinstance(cells, SparseRows):
        rows, columns, values = cells.entries()
        chosen = wanted(values)
        return rows[chosen], columns[chosen], values[chosen, None].astype(float)
    rows, columns = np.nonzero(wanted(cells))
    return rows, columns, cells[rows, columns, None].astype(float)


def _by_row(rows: Integers, values: Floats, n_rows: int) -> Floats:
    """Sum (..., entries, classes) over each row's entries, which lie together."""
    sums = np.zeros((*values.shape[:-2], n_rows, values.shape[-1]))
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    sums[..., rows[firsts], :] = np.add.reduceat(values, firsts, axis=-2)
    return sums
