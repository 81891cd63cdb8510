"""Choosing the pooling and shrinkage of regularised DA from one set of statistics."""

from dataclasses import replace
from functools import reduce

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.threads import parallel_map, spans
from priorly.data.tables import Examples
from priorly.errors import quietly
from priorly.model.families.discriminant.covariance import (
    pooled_and_own,
    pooled_fractions,
)
from priorly.model.families.discriminant.family import DiscriminantFamily
from priorly.model.families.gaussian import checked_moments
from priorly.model.fitting import Plan, Summary, estimate
from priorly.model.statistics.base import ratio
from priorly.model.statistics.correlation import correlation
from priorly.model.statistics.dummy_products import DummyProducts
from priorly.model.statistics.moments import Moments
from priorly.training.validation.folds import deal_folds, fold_splits
from priorly.training.validation.k_fold import training_summaries
from priorly.training.validation.loss import bounded_sample, first_best, log_loss

# The simpler end comes first, and so wins a tie.
POOLINGS = (1.0, 0.6, 0.3, 0.1, 0.03, 0.0)
SHRINKAGES = (1.0, 0.7, 0.4, 0.2, 0.1, 0.03, 0.01, 0.001, 0.0)
_FOLDS = 5
_MOST_ROWS_SCORED = 4000


def tune_regularisation(plan: Plan, examples: Examples, *, pooling: bool, shrinkage: bool) -> Plan:
    """The plan with whichever of the two are flagged set by five-fold log-loss."""
    family = plan.families[0]
    if not isinstance(family, DiscriminantFamily):
        return plan
    poolings = POOLINGS if pooling else (family.pooling,)
    amounts = np.array(SHRINKAGES if shrinkage else (family.shrinkage,))
    examples = examples.aligned(plan.schema)
    folds = _folds_by_content(family, examples)
    by_class = replace(plan, families=(replace(family, pooling=0.0), *plan.families[1:]))

    def fold_losses(job: tuple[Integers, Summary]) -> Floats:
        held_out = bounded_sample(examples.rows(job[0]), _MOST_ROWS_SCORED)
        return _losses(by_class, job[1], held_out, poolings, amounts)

    jobs = list(zip(folds, training_summaries(by_class, examples, folds), strict=False))
    losses = sum(parallel_map(fold_losses, jobs), np.zeros((len(poolings), len(amounts))))
    row, column = divmod(first_best(losses), len(amounts))
    tuned = replace(family, pooling=poolings[row], shrinkage=float(amounts[column]))
    return replace(plan, families=(tuned, *plan.families[1:]))


def _folds_by_content(family: DiscriminantFamily, examples: Examples) -> list[Integers]:
    """Deal each class out by distance from the mean, keeping equal rows together.

    Units, row order, column order and repeats in place of weights then change nothing.
    """
    table, labels = examples.table, examples.labels
    batches = [examples.rows(rows) for rows in spans(table.n_rows, table.batch_rows())]
    parts = (
        checked_moments(b.table.numbers(family.columns), b.labels, family.columns) for b in batches
    )
    overall = reduce(Moments.merge, parts).overall
    scale = ratio(1.0 * (overall.squares > 0), np.sqrt(ratio(overall.squares, overall.weight)))

    def distances(batch: Examples) -> Floats:
        z = (batch.table.numbers(family.columns) - overall.origin - overall.offset) * scale
        return np.nansum(z * z, axis=1).astype(np.float32)

    keys = np.concatenate(list(parallel_map(distances, batches)))
    ranks = np.unique(keys, return_inverse=True)[1]
    return [split.test for split in fold_splits(deal_folds(labels.codes, ranks, _FOLDS))]


def _losses(
    plan: Plan, summary: Summary, held_out: Examples, poolings: tuple[float, ...], amounts: Floats
) -> Floats:
    """(poolings, amounts) held-out losses.

    In units of the pooled standard deviations, shrinking by a turns a covariance V diag(l) V' into
    V diag((1 - a) l + a) V'. So one eigendecomposition serves every amount.
    """
    family, statistics = plan.families[0], summary.records[0]
    assert isinstance(family, DiscriminantFamily) and isinstance(statistics, DummyProducts)
    others = (
        replace(plan, families=plan.families[1:]),
        replace(summary, records=summary.records[1:]),
    )
    with quietly():
        base = estimate(*others).log_scores(held_out.table)
    kept = np.flatnonzero(statistics.record.moments.total_variance[0] > 0)
    record = statistics.record.take_columns(kept)
    shared, own, sizes = pooled_and_own(record, family.unbiased, family.tolerance)
    deviations, means = correlation(shared)[1], record.moments.filled
    X = held_out.table.numbers(family.columns)[:, kept]
    X = np.where(np.isnan(X), means.overall.origin + means.overall.offset, X)
    losses = np.zeros((len(poolings), len(amounts)))
    for row, pooling in enumerate(poolings):
        scores = np.repeat(base[None], len(amounts), axis=0)
        singular = np.zeros(len(amounts), bool)
        for k, fraction in enumerate(pooled_fractions(pooling, sizes)):
            if k == 0 or pooling < 1:
                covariance = (1 - fraction) * own[k] + fraction * shared
                values, vectors = np.linalg.eigh(covariance / deviations / deviations[:, None])
                values = np.outer(1 - amounts, values) + amounts[:, None]
                singular |= (values < family.tolerance).any(axis=1) & (summary.weights[k] > 0)
                values = np.maximum(values, family.tolerance)
                vectors = vectors / deviations[:, None]
            z = (X - means.origin[k] - means.offset[k]) @ vectors
            distances, log_determinants = 1 / values @ (z * z).T, np.log(values).sum(axis=1)
            scores[:, :, k] -= 0.5 * (distances + log_determinants[:, None])
        losses[row] = np.where(singular, np.inf, [log_loss(s, held_out.labels) for s in scores])
    return losses
