"""Covariances from cross-products, with the policy for singular ones (docs/mathematics.md)."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly.model.statistics.base import ratio
from priorly.model.statistics.correlation import correlation, redundancy_fill
from priorly.model.statistics.cross_products import CrossProducts

Shrinkage: TypeAlias = float | Literal["auto"]


@dataclass(frozen=True)
class Covariances:
    """One matrix, or one for each class, and what it took to make them regular."""

    matrices: Floats
    # Given only if some columns are exact combinations of others; the matrices are then singular.
    total: Floats | None
    shrinkage: float
    forced_shrinkage: bool
    borrowing: Flags


def estimate_covariances(
    record: CrossProducts, pooling: float, shrinkage: Shrinkage, unbiased: bool, tolerance: float
) -> Covariances:
    """Friedman's (1989) weighted mean of class and pooled covariances.

    No column may be constant. An eigenvalue below `tolerance` on the correlation scale is zero.
    """
    pooled = _pooled(record, tolerance, unbiased=False)
    rows = record.moments.overall.weight.max(initial=0)
    amount = float(oas_shrinkage(pooled, rows) if shrinkage == "auto" else shrinkage)
    # A singular pooled covariance either has redundant columns, or is shrunk by force.
    total, forced = None, 0.0
    if amount < 1e-6 and not is_regular(pooled, tolerance):
        total = _redundant_total(record, pooled, tolerance)
        forced = float(oas_shrinkage(pooled, rows)) if total is None else 0.0
    borrowing = np.zeros(len(record.moments.weight), bool)
    if record.pooled:
        shared = shrunk(
            _pooled(record, tolerance, unbiased) if unbiased else pooled, forced or amount
        )
        return Covariances(shared[None], total, forced or amount, bool(forced), borrowing)
    shared, own, sizes = pooled_and_own(record, unbiased, tolerance)
    fractions = pooled_fractions(pooling, sizes)[:, None, None]
    matrices = (1 - fractions) * own + fractions * shrunk(shared, forced) if pooling else own.copy()
    if shrinkage == "auto":
        matrices = shrunk(matrices, oas_shrinkage(matrices, sizes)[:, None, None])
    elif amount:
        matrices = (1 - amount) * matrices + amount * np.diag(shared.diagonal())
    fill = 0 if total is None else redundancy_fill(total, pooled, tolerance)
    pooled = shrunk(pooled, forced or amount)
    # A class whose covariance is singular takes (S_k + pooled) / n_k.
    for k, count in enumerate(record.moments.weight.max(axis=1, initial=0)):
        if not (matrices[k].diagonal().all() and is_regular(matrices[k] + fill, tolerance)):
            matrices[k] = (own[k] * sizes[k] + pooled) / max(count, 1)
            borrowing[k] = count > 0
    return Covariances(matrices, total, forced or amount, bool(forced), borrowing)


def pooled_and_own(
    record: CrossProducts, unbiased: bool, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    """The pooled covariance, each class's own (perhaps singular), and their degrees of freedom."""
    scatter, weight = record.scatter()
    degrees = np.maximum(weight - unbiased, 0)
    own = ratio(scatter, degrees) * (degrees > 0)
    if record.pairs:
        moments = record.moments
        for k, matrix in enumerate(own):
            variances = np.where(moments.squares[k] > 0, matrix.diagonal(), 0)
            np.fill_diagonal(matrix, np.where(moments.weight[k], variances, moments.total_variance))
            own[k] = _repaired(matrix, weight[k], tolerance)
    return _pooled(record, tolerance, unbiased), own, degrees.max(axis=(1, 2), initial=0)


def pooled_fractions(pooling: float, sizes: Floats) -> Floats:
    """The pooled covariance's weight in each class's: λ n / ((1 - λ) n_k + λ n), for pooling λ."""
    return ratio(pooling * sizes.sum(), (1 - pooling) * sizes + pooling * sizes.sum())


def is_regular(covariance: Floats, least: float) -> bool:
    """Whether every eigenvalue on the correlation scale is above `least`."""
    try:
        np.linalg.cholesky(correlation(covariance)[0] - least * np.eye(len(covariance)))
    except np.linalg.LinAlgError:
        return False
    return True


def shrunk(covariances: Floats, amount: float | Floats) -> Floats:
    """Towards the diagonal; a multiple of the identity would add metres to grams."""
    return covariances * (1 - amount * (1 - np.eye(covariances.shape[-1])))


def oas_shrinkage(covariances: Floats, rows: float | Floats) -> Floats:
    """Chen and others' (2010) oracle approximating amount, on the correlation scale.

    For p columns with correlations R, it is (tr R² + p²) / ((n + 1) (tr R² - p)), at most 1.
    """
    width = covariances.shape[-1]
    squares = (correlation(covariances)[0] ** 2).sum(axis=(-2, -1))
    numerator = squares + width**2
    denominator = (np.maximum(rows, 1) + 1) * (squares - width)
    return np.clip(ratio(numerator, np.maximum(denominator, numerator)), 1e-6, 1)


def _redundant_total(record: CrossProducts, pooled: Floats, tolerance: float) -> Floats | None:
    """The total covariance, if redundant columns alone make the pooled one singular."""
    moments = record.moments.filled
    weights = moments.weight.max(axis=1)
    if 0 < weights.sum() - np.count_nonzero(weights) < len(pooled):
        return None
    means = moments.distance_from(moments.overall) * np.sqrt(weights / weights.sum())[:, None]
    total = pooled + means.T @ means
    filled = pooled + redundancy_fill(total, pooled, tolerance)
    return total if is_regular(filled, tolerance) else None


def _pooled(record: CrossProducts, tolerance: float, unbiased: bool) -> Floats:
    """The covariance inside classes, with a positive diagonal."""
    scatter, weight = record.scatter()
    rows = weight.sum(axis=0)
    pooled = ratio(scatter.sum(axis=0), rows)
    np.fill_diagonal(pooled, record.moments.pooled_variance)
    if unbiased:
        degrees = np.maximum(weight - 1, 0).sum(axis=0)
        pooled *= np.where(degrees > 0, ratio(rows, degrees), 1)
    return _repaired(pooled, rows, tolerance) if record.pairs else pooled


def _repaired(covariance: Floats, rows: Floats, tolerance: float) -> Floats:
    """A positive definite matrix from pairwise-complete covariances, each over its own `rows`.

    Entries that come from different rows disagree by chance, with a variance of about
    1 / n_ij - 1 / max(n_i, n_j) on the correlation scale. Each eigenvalue is raised to the size of
    that noise along its axis, and to the size of the most negative eigenvalue.
    """
    inverse = 1 / np.maximum(rows, 1)
    disagreement = inverse - np.minimum.outer(inverse.diagonal(), inverse.diagonal())
    if is_regular(covariance, np.sqrt(2 * disagreement.max(initial=0)) - tolerance):
        return covariance
    values, vectors = np.linalg.eigh(correlation(covariance)[0])
    noise = np.sqrt(2 * np.abs((disagreement @ vectors**2 * vectors**2).sum(axis=0)))
    floors = np.maximum(noise, -values[0])
    if (values > floors - tolerance).all():
        return covariance
    lifted = correlation((vectors * np.maximum(values, floors)) @ vectors.T)[0]
    deviations = np.sqrt(covariance.diagonal())
    return lifted * deviations[:, None] * deviations
