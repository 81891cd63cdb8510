"""Covariances on the correlation scale, where no column's units matter."""

import numpy as np

from priorly._runtime.arrays import Floats


def correlation(covariances: Floats) -> tuple[Floats, Floats]:
    """Correlations and standard deviations; a constant column is given 1."""
    deviations = np.sqrt(covariances.diagonal(axis1=-2, axis2=-1))
    deviations = np.where(deviations > 0, deviations, 1)
    return covariances / deviations[..., :, None] / deviations[..., None, :], deviations


def redundancy_fill(total: Floats, within: Floats, tolerance: float) -> Floats:
    """A covariance of unit variance along each direction in which the rows never vary.

    Added to every class alike, it makes their matrices regular and changes no posterior, and
    unlike dropping a column it does not depend on column order.
    """
    correlations, deviations = correlation(total)
    values, vectors = np.linalg.eigh(correlations)
    scale = np.sqrt(within.diagonal())[:, None]
    directions = (
        np.linalg.qr(vectors[:, values < tolerance] / deviations[:, None] * scale).Q * scale
    )
    return directions @ directions.T
