"""The scores of Gaussians, as in `priorly.model.forms.quadratic`."""

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.export.onnx.features import Features
from priorly.export.onnx.graph import DOUBLE, Value
from priorly.export.onnx.missing import marginal_corrections
from priorly.model.features.codings import Levels
from priorly.model.features.design import Design
from priorly.model.forms.full_gaussian import FullGaussian
from priorly.model.forms.quadratic import DiagonalGaussian, JointGaussian

# Rounding leaves pivots of about this size where they should be 0.
_LEAST_TOLERANCE = 1e-12


def diagonal_scores(form: DiagonalGaussian, features: Features) -> Value:
    scale, shift, log_norm = form.coefficients
    cells = features.numbers(form.names).with_axis(1)
    z = (cells - form.origin) * scale - shift
    return cells.then("IsNaN").where(0.0, z * z - log_norm).sum(2).then("Neg")


def joint_scores(form: JointGaussian, features: Features) -> Value:
    gaussian = form.gaussian
    if not len(form.kept):
        return features.zeros(len(gaussian.means))
    centred = _design_matrix(form.design, features).take(form.kept, axis=1) - gaussian.centre
    is_missing = centred.then("IsNaN")
    Z = is_missing.where(0.0, centred)
    if gaussian.is_linear:
        filled = Z @ gaussian.discriminants.slopes + gaussian.discriminants.intercepts
    else:
        distances = squared_distances(Z, gaussian.whitening, gaussian.means)
        filled = distances * -0.5 + gaussian.log_norms
    return filled + _corrections(gaussian, Z, is_missing).then("Flatten") * 0.5


def squared_distances(Z: Value, whitening: Floats, means: Floats) -> Value:
    """|A (z - mean)|² as (rows, means), for each mean and its matrix A."""
    count, width = means.shape
    shifts = np.einsum("cab,cb->ca", whitening, means)
    whitened = Z @ whitening.reshape(-1, width).T - shifts.ravel()
    return (whitened * whitened).reshape(-1, count, width).sum(2)


def _design_matrix(design: Design, features: Features) -> Value:
    parts = [features.numbers(design.numeric)] if design.numeric else []
    codings = list(map(Levels, design.categorical, design.levels))
    dummies = [(j, place) for j, own in enumerate(codings) for place in range(1, own.missing)]
    if dummies:
        sources, places = np.array(dummies).T
        positions = features.positions(codings).take(sources, axis=1)
        is_missing = positions.then("Equal", [codings[j].missing for j in sources])
        parts.append(is_missing.where(np.nan, positions.then("Equal", places).cast(DOUBLE)))
    return features.graph.join(parts, axis=1)


def _corrections(gaussian: FullGaussian, Z: Value, is_missing: Value) -> Value:
    """Twice what each class gains when missing cells are integrated out, not put at the centre."""
    precisions = gaussian.precisions
    slopes = gaussian.slopes.reshape(len(precisions), -1, len(gaussian.centre))
    if (gaussian.regular == gaussian.covariances).all():
        distances, log_determinants = marginal_corrections(Z, is_missing, precisions, slopes)
        return distances - log_determinants
    redundant, precisions, slopes = _with_redundancy(gaussian, slopes)
    distances, log_determinants = marginal_corrections(
        Z.then("Pad", [0, 0, 0, len(redundant)]),
        is_missing.take([*range(len(gaussian.centre)), *redundant], axis=1),
        precisions,
        slopes,
        max(gaussian.tolerance, _LEAST_TOLERANCE),
    )
    return (distances - log_determinants).take(np.arange(len(precisions) - 1), axis=1)


def _with_redundancy(gaussian: FullGaussian, slopes: Floats) -> tuple[list[int], Floats, Floats]:
    """The columns in exact combinations, and precisions and slopes with one more for each.

    `redundancy_fill` adds F to the covariances, and a marginal keeps only the part of F in which
    no missing column takes part: it loses F[:, M] pinv(F_MM) F[M, :]. By Woodbury's identity that
    equals integrating out also the columns M of F, under the matrix [[P, PF], [FP, FPF - F]].
    The last matrix returned is [[I, 0], [0, F]], whose pivots tell the rank of F_MM.
    """
    deviations = np.sqrt(gaussian.covariances.mean(axis=0).diagonal())
    fill = gaussian.regular[0] - gaussian.covariances[0]
    redundant = np.flatnonzero(fill.diagonal() > _LEAST_TOLERANCE * deviations**2)
    directions = fill[:, redundant] / deviations[redundant]
    projector = directions[redundant] / deviations[redundant, None]
    width = len(fill)
    basis = np.hstack([np.eye(width), directions])
    precisions = basis.T @ gaussian.precisions @ basis
    precisions[:, width:, width:] -= projector
    rank_teller = np.eye(basis.shape[1])
    rank_teller[width:, width:] = projector
    wider_slopes = np.pad(slopes @ basis, [(0, 1), (0, 0), (0, 0)])
    return redundant.tolist(), np.concatenate([precisions, [rank_teller]]), wider_slopes
