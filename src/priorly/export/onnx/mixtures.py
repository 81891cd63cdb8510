"""The capped densities of `priorly.model.forms.mixture`."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.kernels.cells import CODES, UNKNOWN
from priorly.export.onnx.features import Features
from priorly.export.onnx.gaussians import squared_distances
from priorly.export.onnx.graph import DOUBLE, Value
from priorly.export.onnx.missing import marginal_corrections
from priorly.export.refusals import refuse_unknown
from priorly.model.features.standardiser import Standardiser
from priorly.model.forms.mixture import CappedDensities, LinearDiscriminants, StudentMixture


class _Points(NamedTuple):
    """(rows, coordinates) and (rows, variables)."""

    coordinates: Value
    is_missing: Value


def discriminant_scores(form: LinearDiscriminants, features: Features) -> Value:
    points = _points(form.standardiser, features)
    logs = points.coordinates @ form.slopes.T + form.intercepts
    if form.standardiser.axes is None:
        distances, _ = marginal_corrections(*points, form.precision[None], form.slopes[None])
        logs += distances.then("Flatten") * 0.5
    return _capped(form, logs.then("Softmax"), points)


def mixture_scores(form: StudentMixture, features: Features) -> Value:
    points, graph = _points(form.standardiser, features), features.graph
    width = form.means.shape[1]
    Z = points.coordinates.take(np.arange(width), axis=1)
    distances = squared_distances(Z, np.linalg.cholesky(form.precisions).swapaxes(1, 2), form.means)
    log_norms = graph.constant(form.log_norms)
    power = graph.constant(-0.5 * (form.degrees_of_freedom + width))
    if form.standardiser.axes is None:
        is_missing = points.is_missing.take(np.arange(width), axis=1)
        excess, log_determinants = marginal_corrections(
            Z, is_missing, form.precisions, form.slopes[:, None]
        )
        distances -= excess.then("Flatten")
        log_norms -= log_determinants.then("Flatten") * 0.5
        power += is_missing.cast(DOUBLE).sum(1, keep=True) * 0.5
    logs = (distances + float(form.degrees_of_freedom)).then("Log") * power + log_norms
    ownership = np.equal.outer(form.owners, np.arange(len(form.class_weights))).astype(float)
    return _capped(form, logs.then("Softmax") @ ownership, points)


def _capped(form: CappedDensities, densities: Value, points: _Points) -> Value:
    overall = densities @ (form.class_weights / form.class_weights.sum())[:, None]
    scores = (densities / overall + float(form.floor)).then("Log") * float(form.weight)
    if form.standardiser.axes is None:
        return scores
    return scores * (~points.is_missing).cast(DOUBLE).then("ReduceMean", [1])


def _points(standardiser: Standardiser, features: Features) -> _Points:
    """A missing number is 0, not imputed: it is integrated out, whatever its value.

    Two forms may ask for the same points; a runtime computes equal nodes once.
    """
    grid, sources, graph = standardiser.grid, standardiser.sources, features.graph
    codes = features.codes(grid).take(sources, axis=1)
    tables = standardiser.tables.copy()
    tables[standardiser.n_numbers :, UNKNOWN] = np.nan
    variables = graph.look_up(tables.ravel(), codes + np.arange(len(sources)) * CODES)
    is_missing = variables.then("IsNaN")
    origins, scales = standardiser.lines.T
    if scales.any():
        cells = features.numbers(grid.numbers).take(np.where(scales > 0, sources, 0), axis=1)
        variables += graph.node("Where", scales > 0, (cells - origins) * scales, 0.0)
    limit = float(standardiser.limit)
    variables = is_missing.where(0.0, variables).then("Clip", -limit, limit)
    if standardiser.axes is None:
        return _Points(variables, is_missing)
    if standardiser.precision is not None:
        refuse_unknown(standardiser)
    projection = standardiser.lifted(np.eye(standardiser.n_coordinates)).T
    return _Points(variables @ projection, is_missing)
