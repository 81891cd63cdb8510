"""Covariances on the correlation scale, where no column's units matter."""

import numpy as np

from priorly._runtime.arrays import Floats

_NARROW = 32


def correlation(covariances: Floats) -> tuple[Floats, Floats]:
    """Correlations and standard deviations; a constant column is given 1."""
    deviations = np.sqrt(covariances.diagonal(axis1=-2, axis2=-1))
    deviations = np.where(deviations > 0, deviations, 1)
    return covariances / deviations[..., :, None] / deviations[..., None, :], deviations


def whitening(covariances: Floats) -> Floats:
    """Lower triangular matrices A, with A @ covariance @ A.T the identity.

    With covariance = D L L' D, for standard deviations D and the Cholesky factor L of the
    correlations, A = L⁻¹ D⁻¹. A matrix that is not positive definite raises `LinAlgError`.
    """
    correlations, deviations = correlation(covariances)
    return _triangular_inverse(np.linalg.cholesky(correlations)) / deviations[..., None, :]


def _triangular_inverse(lower: Floats) -> Floats:
    """Of [[A, 0], [B, C]] it is [[A⁻¹, 0], [-C⁻¹ B A⁻¹, C⁻¹]]. NumPy has only a general one."""
    half = lower.shape[-1] // 2
    if half < _NARROW:
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros(lower.shape)
    first = inverse[..., :half, :half] = _triangular_inverse(lower[..., :half, :half])
    second = inverse[..., half:, half:] = _triangular_inverse(lower[..., half:, half:])
    inverse[..., half:, :half] = -second @ (lower[..., half:, :half] @ first)
    return inverse


def log_normaliser(whitenings: Floats) -> Floats:
    """-ln det(2π covariance) / 2: a Gaussian's log density at its mean."""
    logs = np.log(whitenings.diagonal(axis1=-2, axis2=-1))
    return (logs - 0.5 * np.log(2 * np.pi)).sum(axis=-1)


def square_root(covariances: Floats) -> Floats:
    """Matrices R with R @ R.T the covariance, which may be singular."""
    correlations, deviations = correlation(covariances)
    values, vectors = np.linalg.eigh(correlations)
    lengths = np.sqrt(np.where(values > 1e-12, values, 0))
    return vectors * lengths[..., None, :] * deviations[..., :, None]


def redundancy_fill(total: Floats, within: Floats, tolerance: float) -> Floats:
    """A covariance of unit variance along each direction in which the rows never vary.

    Added to every class alike, it makes their matrices regular and changes no posterior, and
    unlike dropping a column it does not depend on column order.
    """
    correlations, deviations = correlation(total)
    values, vectors = np.linalg.eigh(correlations)
    scale = np.sqrt(within.diagonal())[:, None]
    constant_directions = vectors[:, values < tolerance] / deviations[:, None]
    directions = np.linalg.qr(constant_directions * scale).Q * scale
    return directions @ directions.T
