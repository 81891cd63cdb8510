"""Each family's scores for a row that is taken back out of its statistics.

A scorer gives NaN for a row whose subtraction would lose digits or change the model's structure.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes, Family
from priorly.model.families.discriminant.family import DiscriminantFamily
from priorly.model.families.gaussian import GaussianFamily
from priorly.model.statistics.base import ratio
from priorly.model.statistics.dummy_products import DummyProducts
from priorly.model.statistics.moments import Moments

# Pseudo-counts to try in place of the family's own; the scores then gain a leading axis.
Trials = tuple[float, ...]
Scorer = Callable[[Table, Labels], Floats]

# A subtraction that leaves less than this fraction is not trusted.
LEAST_FRACTION_LEFT = 1e-5


@singledispatch
def scorer_for(family: Family[Any], statistics: Any, classes: Classes, trials: Trials) -> Scorer:
    """A family with no closed form has every row refitted."""
    return no_closed_form


def own_weights(labels: Labels) -> Floats:
    """(rows, classes): each row's weight under its own class, else 0."""
    return (labels.codes[:, None] == np.arange(len(labels.classes))) * labels.row_weights[:, None]


@scorer_for.register
def _gaussian(family: GaussianFamily, moments: Moments, classes: Classes, trials: Trials) -> Scorer:
    """Welford's update in reverse: a value at distance d from the mean, of weight w out of n,
    takes w d / (n - w) from the mean and n w d² / (n - w) from the squares."""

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
        drained = squares < LEAST_FRACTION_LEFT * moments.squares
        drained |= weight < LEAST_FRACTION_LEFT * moments.weight
        return unless(drained.any(axis=(1, 2)), -0.5 * terms.sum(axis=2))

    return score


@scorer_for.register
def _discriminant(
    family: DiscriminantFamily, record: DummyProducts, classes: Classes, trials: Trials
) -> Scorer:
    """A rank-one change of the inverse covariance (Sherman and Morrison, 1950).

    Take out a row of weight w, at whitened offset z from the mean of its class of weight n, from
    a covariance with v degrees of freedom. The offset becomes s z, with s = n / (n - w), and the
    whitened covariance becomes (I - c z z') / r, with c = w s / v and r = 1 - w / v. So an offset
    u has the squared distance r (u'u + c (u'z)² / (1 - c z'z)), and with p columns the log
    determinant grows by ln(1 - c z'z) - p ln r.
    """
    likelihood = family.estimate(record, classes)
    gaussian, width = likelihood.gaussian, len(likelihood.kept)
    class_degrees = np.maximum(classes.weights - family.unbiased, 0)
    # Without the row, redundant columns could be treated in another way.
    has_few_rows = class_degrees.sum() <= width + len(classes.labels) + 1
    is_fragile = gaussian.total is not None and (has_few_rows or not gaussian.is_linear)
    if not likelihood.is_textbook or is_fragile:
        return no_closed_form

    def score(batch: Table, labels: Labels) -> Floats:
        X = likelihood.form.matrix(batch) - gaussian.centre
        offsets = (X - gaussian.means[:, None, :]) @ gaussian.whitening.swapaxes(1, 2)
        distances = np.einsum("kij,kij->ik", offsets, offsets)
        rows = np.arange(len(X))
        own = rows, labels.codes
        w, n = labels.row_weights, classes.weights[labels.codes]
        v = class_degrees.sum() if gaussian.is_linear else class_degrees[labels.codes]
        s = n / (n - w)
        c, r = w * s / v, 1 - w / v
        determinant = 1 - c * distances[own]
        if gaussian.is_linear:
            # Every class has the changed covariance, so its determinant cancels.
            products = np.einsum("kij,ij->ik", offsets, offsets[labels.codes, rows])
            distances = r[:, None] * (distances + (c / determinant)[:, None] * products**2)
            distances[own] *= s**2
        else:
            distances[own] *= s**2 * r / determinant
            distances[own] += np.log(determinant) - width * np.log(r)
        drained = ~(determinant > LEAST_FRACTION_LEFT) | (n - w <= family.unbiased)
        return unless(drained, gaussian.log_norms - 0.5 * distances)

    return score


def unless(untrusted: Flags | np.bool_, scores: Floats) -> Floats:
    return np.where(np.expand_dims(untrusted, -1), np.nan, scores)


def no_closed_form(batch: Table, labels: Labels) -> Floats:
    return np.full((batch.n_rows, 1), np.nan)
