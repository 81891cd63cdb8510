"""Fisher's projection: the directions that best separate the class means."""

from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.statistics.base import ratio


@dataclass(frozen=True)
class Projection:
    """`(x - centre) @ axes` has unit covariance inside classes."""

    centre: Floats
    axes: Floats
    # The fraction of the variance between classes that lies along each axis.
    variance_ratios: Floats


def fisher_projection(gaussian: FullGaussian, priors: Floats) -> Projection:
    """At most one axis fewer than there are classes, each with the first class below zero.

    Whitening makes the covariance within classes the identity. The axes are then the principal
    axes of the class means (Hastie, Tibshirani and Friedman, 2009, section 4.3.3).
    """
    middle = priors @ gaussian.means
    whitened = (gaussian.means - middle) @ gaussian.whitening[0].T
    _, deviations, directions = np.linalg.svd(
        whitened * np.sqrt(priors)[:, None], full_matrices=False
    )
    directions = directions[: len(priors) - 1]
    directions *= np.where(directions @ whitened[0] > 0, -1, 1)[:, None]
    ratios = ratio(deviations**2, (deviations**2).sum())[: len(directions)]
    return Projection(gaussian.centre + middle, gaussian.whitening[0].T @ directions.T, ratios)
