"""Each family's scores for a row that is taken back out of its statistics.

A scorer gives NaN for a row whose subtraction would lose digits or change the model's structure.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from priorly._arrays import Floats, Integers
from priorly.families.base import Classes, Family
from priorly.families.bernoulli import BernoulliFamily
from priorly.families.categorical import CategoricalFamily
from priorly.families.discriminant import DiscriminantFamily
from priorly.families.gaussian import GaussianFamily
from priorly.families.multinomial import ComplementFamily, MultinomialFamily, column_sums
from priorly.families.poisson import PoissonFamily
from priorly.families.text import TextFamily
from priorly.statistics.base import ratio
from priorly.statistics.dummy_products import DummyProducts
from priorly.statistics.level_counts import LevelCounts
from priorly.statistics.moments import Moments
from priorly.statistics.totals import Totals
from priorly.tables import Labels, SparseRows, Table
from priorly.tables.levels import LevelLookup
from priorly.tables.text import Vocabulary

Scorer = Callable[[Table, Labels], Floats]

# A subtraction that leaves less than this share is not trusted.
_LEAST_SHARE_LEFT = 1e-5


@singledispatch
def scorer_for(family: Family, statistics: Any, classes: Classes) -> Scorer:
    """A family with no closed form has every row refitted."""
    return _no_closed_form


def own_weights(labels: Labels) -> Floats:
    """(rows, classes): each row's weight under its own class, else 0."""
    return (labels.codes[:, None] == np.arange(len(labels.classes))) * labels.row_weights[:, None]


@scorer_for.register
def _gaussian(family: GaussianFamily, moments: Moments, classes: Classes) -> Scorer:
    def score(batch: Table, labels: Labels) -> Floats:
        X = batch.numbers(family.columns)[:, None, :]
        present = ~np.isnan(X)
        taken = own_weights(labels)[:, :, None] * present
        deviation = np.where(present, (X - moments.origin) - moments.offset, 0)
        weight = moments.weight - taken
        step = ratio(taken, weight) * deviation
        squares = moments.squares - step * deviation * moments.weight
        origin = np.broadcast_to(moments.origin, weight.shape)
        left = Moments(weight, origin, moments.offset - step, squares)
        variance, means = family.variances(left)[0], left.filled
        z = (X - means.origin) - means.offset
        terms = np.where(present & (variance > 0), np.log(variance) + z * z / variance, 0)
        drained = (squares < _LEAST_SHARE_LEFT * moments.squares) | (
            weight < _LEAST_SHARE_LEFT * moments.weight
        )
        return _unless(drained.any(axis=(1, 2)), -0.5 * terms.sum(axis=2))

    return score


@scorer_for.register
def _discriminant(family: DiscriminantFamily, record: DummyProducts, classes: Classes) -> Scorer:
    """Sherman and Morrison's rank-one change of the inverse, in whitened coordinates."""
    likelihood = family.estimate(record, classes)
    gaussian, width = likelihood.gaussian, len(likelihood.kept)
    own_freedom = np.maximum(classes.weights - family.unbiased, 0)
    cramped = gaussian.total is not None and (
        not gaussian.is_linear or own_freedom.sum() <= width + len(classes.labels) + 1
    )
    if not likelihood.is_textbook or cramped:
        return _no_closed_form

    def score(batch: Table, labels: Labels) -> Floats:
        X = likelihood.matrix(batch) - gaussian.centre
        apart = (X - gaussian.means[:, None, :]) @ gaussian.whitening.swapaxes(1, 2)
        distances = np.einsum("kij,kij->ik", apart, apart)
        own = np.arange(len(X)), labels.codes
        weight, size = labels.row_weights, classes.weights[labels.codes]
        stretch = size / (size - weight)
        freedom = own_freedom.sum() if gaussian.is_linear else own_freedom[labels.codes]
        pull, shrink = weight * stretch / freedom, 1 - weight / freedom
        kept = 1 - pull * distances[own]
        if gaussian.is_linear:
            overlap = np.einsum("kij,ij->ik", apart, apart[own[::-1]])
            distances = (distances + (pull / kept)[:, None] * overlap**2) * shrink[:, None]
            distances[own] *= stretch**2
        else:
            distances[own] *= stretch**2 * shrink / kept
            distances[own] += np.log(kept) - width * np.log(shrink)
        drained = ~(kept > _LEAST_SHARE_LEFT) | (size - weight <= family.unbiased)
        return _unless(drained, gaussian.log_norms - 0.5 * distances)

    return score


@scorer_for.register
def _categorical(family: CategoricalFamily, record: LevelCounts, classes: Classes) -> Scorer:
    record = family.completed(record)
    lookup, sizes = LevelLookup(record.levels), np.diff(record.starts)
    alphas = np.broadcast_to(family.alpha, sizes.shape)[:, None]
    totals = record.by_column() + alphas * sizes[:, None]
    table = np.vstack([record.counts, np.zeros(len(classes.labels))])
    always = np.zeros(len(table), bool)
    for start, count in zip(record.starts, family.least_levels, strict=False):
        always[start : start + count] = True

    def score(batch: Table, labels: Labels) -> Floats:
        coded = family.coded(batch)
        found, taken = lookup.rows(coded), own_weights(labels)[:, None, :]
        counts = table[found] - taken
        # A level that only this row has is unseen without it.
        known = (found >= 0) & (counts.any(axis=2) | always[found] | coded.declared)
        return np.log((counts + alphas) / (totals - taken)).sum(axis=1, where=known[:, :, None])

    return score


@scorer_for.register
def _bernoulli(family: BernoulliFamily, totals: Totals, classes: Classes) -> Scorer:
    ones, noughts = totals.sums, totals.present(classes.weights, less=totals.sums)

    def score(batch: Table, labels: Labels) -> Floats:
        bits, taken = family.reader.dense(batch)[:, :, None], own_weights(labels)[:, None, :]
        same = np.maximum(np.where(bits == 1, ones, noughts) - taken, 0) + family.alphas
        logs = np.log(same / (ones + noughts - taken + 2 * family.alphas))
        return logs.sum(axis=1, where=~np.isnan(bits))

    return score


@scorer_for.register
def _poisson(family: PoissonFamily, totals: Totals, classes: Classes) -> Scorer:
    def score(batch: Table, labels: Labels) -> Floats:
        counts, taken = family.reader.dense(batch)[:, :, None], own_weights(labels)[:, None, :]
        sums, present = totals.sums - taken * counts, totals.present(classes.weights) - taken
        rates = (sums + family.alphas) / np.where(present > 1e-9 * taken, present, np.nan)
        terms = np.where(counts > 0, counts * np.log(rates), 0) - rates
        drained = (sums + family.alphas < _LEAST_SHARE_LEFT * totals.sums).any(axis=(1, 2))
        return _unless(drained, terms.sum(axis=1, where=~np.isnan(counts)))

    return score


@scorer_for.register(MultinomialFamily)
@scorer_for.register(ComplementFamily)
def _multinomial(family: Any, totals: Totals, classes: Classes) -> Scorer:
    complement = isinstance(family, ComplementFamily)
    if complement and family.normalise:
        return _no_closed_form
    sums = totals.sums.sum(axis=1, keepdims=True) - totals.sums if complement else totals.sums
    alphas = np.broadcast_to(family.alphas, (len(sums), 1))
    lengths = column_sums(sums) + alphas.sum()

    def score(batch: Table, labels: Labels) -> Floats:
        rows, columns, counts = _entries(batch.counts(family.columns, summed=True))
        taken = own_weights(labels)
        taken = labels.row_weights[:, None] - taken if complement else taken
        left = np.maximum(sums[columns] - taken[rows] * counts, 0) + alphas[columns]
        length = _by_row(rows, counts, batch.n_rows)
        scores = _share_scores(rows, counts, left, lengths - taken * length)
        return -scores if complement else scores

    return score


@scorer_for.register
def _text(family: TextFamily, record: LevelCounts, classes: Classes) -> Scorer:
    terms, sums = family.frequent(record)
    vocabulary = Vocabulary(terms)
    lengths = column_sums(sums) + family.alpha * len(terms)

    def score(batch: Table, labels: Labels) -> Floats:
        found = family.tokeniser.count_known(batch.texts(family.columns[0]), vocabulary)
        rows, columns, counts = _entries(found)
        left = sums[columns] - own_weights(labels)[rows] * counts
        overall = left.sum(axis=1, keepdims=True)
        stays = (overall > 0) & (overall >= family.min_count)
        # A word that leaves the vocabulary takes all its counts and its alpha with it.
        lost = sums[columns] - np.where(stays, left, -family.alpha)
        remaining = lengths - _by_row(rows, lost, batch.n_rows)
        return _share_scores(
            rows, counts * stays, np.where(stays, left + family.alpha, 1), remaining
        )

    return score


def _share_scores(rows: Integers, counts: Floats, smoothed: Floats, lengths: Floats) -> Floats:
    total = _by_row(rows, counts, len(lengths))
    scores = _by_row(rows, counts * np.log(smoothed), len(lengths))
    return scores - np.where(total > 0, total * np.log(lengths), 0)


def _entries(cells: Floats | SparseRows) -> tuple[Integers, Integers, Floats]:
    """The row, column and (entries, 1) value of each positive cell."""
    if isinstance(cells, SparseRows):
        rows, columns, values = cells.entries()
        positive = values > 0
        return rows[positive], columns[positive], values[positive, None].astype(float)
    rows, columns = np.nonzero(cells > 0)
    return rows, columns, cells[rows, columns, None].astype(float)


def _by_row(rows: Integers, values: Floats, n_rows: int) -> Floats:
    return np.stack([np.bincount(rows, column, n_rows) for column in values.T], axis=1)


def _unless(untrusted: Any, scores: Floats) -> Floats:
    return np.where(untrusted[:, None], np.nan, scores)


def _no_closed_form(batch: Table, labels: Labels) -> Floats:
    return np.full((batch.n_rows, 1), np.nan)
