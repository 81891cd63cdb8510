"""Each family's scores for a row that is taken back out of its statistics.

A scorer gives NaN for a row whose subtraction would lose digits or change the model's structure.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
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

# A subtraction that leaves less than this share is not trusted.
LEAST_SHARE_LEFT = 1e-5


@singledispatch
def scorer_for(family: Family[Any], statistics: Any, classes: Classes, trials: Trials) -> Scorer:
    """A family with no closed form has every row refitted."""
    return no_closed_form


def own_weights(labels: Labels) -> Floats:
    """(rows, classes): each row's weight under its own class, else 0."""
    return (labels.codes[:, None] == np.arange(len(labels.classes))) * labels.row_weights[:, None]


@scorer_for.register
def _gaussian(family: GaussianFamily, moments: Moments, classes: Classes, trials: Trials) -> Scorer:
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
        drained = (squares < LEAST_SHARE_LEFT * moments.squares) | (
            weight < LEAST_SHARE_LEFT * moments.weight
        )
        return unless(drained.any(axis=(1, 2)), -0.5 * terms.sum(axis=2))

    return score


@scorer_for.register
def _discriminant(
    family: DiscriminantFamily, record: DummyProducts, classes: Classes, trials: Trials
) -> Scorer:
    """Sherman and Morrison's rank-one change of the inverse, in whitened coordinates."""
    likelihood = family.estimate(record, classes)
    gaussian, width = likelihood.gaussian, len(likelihood.kept)
    own_freedom = np.maximum(classes.weights - family.unbiased, 0)
    cramped = gaussian.total is not None and (
        not gaussian.is_linear or own_freedom.sum() <= width + len(classes.labels) + 1
    )
    if not likelihood.is_textbook or cramped:
        return no_closed_form

    def score(batch: Table, labels: Labels) -> Floats:
        X = likelihood.form.matrix(batch) - gaussian.centre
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
        drained = ~(kept > LEAST_SHARE_LEFT) | (size - weight <= family.unbiased)
        return unless(drained, gaussian.log_norms - 0.5 * distances)

    return score


def unless(untrusted: Any, scores: Floats) -> Floats:
    return np.where(untrusted[:, None], np.nan, scores)


def no_closed_form(batch: Table, labels: Labels) -> Floats:
    return np.full((batch.n_rows, 1), np.nan)
