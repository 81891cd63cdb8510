"""The terms that each form adds to each class's score. To export a new form, register it here.

A term that all classes share changes nothing, so most scores are measured from the first class.
"""

import math
from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import TypeAlias

import numpy as np
from sqlglot import exp

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.linear import ABOVE, BIT
from priorly.data.schema import Name
from priorly.export.refusals import refuse_in_sql
from priorly.export.sql.features import NEGLIGIBLE, Features
from priorly.export.sql.syntax import Sql, binary, call, case, is_null, quotient, total, value
from priorly.model.features.codings import Bins, Levels
from priorly.model.forms.base import Form
from priorly.model.forms.linear import Linear
from priorly.model.forms.lookup import Curve, Lookup
from priorly.model.forms.quadratic import DiagonalGaussian, JointGaussian
from priorly.model.forms.score_tables import ScoreTable, score_tables

# Pairs of a class's position and something to add to its score.
Terms: TypeAlias = Iterator[tuple[int, Sql]]
# In standard deviations.
_FAR_ORIGINS = 1e4


def class_terms(forms: Sequence[Form], features: Features, n_classes: int) -> list[list[Sql]]:
    """For each class, the terms of all the forms."""
    parts = [_terms(form, features) for form in forms if not isinstance(form, Lookup)]
    tables = score_tables(form for form in forms if isinstance(form, Lookup))
    terms: list[list[Sql]] = [[] for _ in range(n_classes)]
    for part in [*parts, *(_table_terms(table, features) for table in tables)]:
        for k, term in part:
            terms[k].append(term)
    return terms


@singledispatch
def _terms(form: Form, features: Features) -> Terms:
    refuse_in_sql(form)


def _table_terms(table: ScoreTable, features: Features) -> Terms:
    *lengths, n_classes = table.scores.shape
    if len(table.axes) == 1:
        cell, scores = features.position(table.axes[0].coding), table.scores[table.axes[0].lines]
    else:
        offsets = [
            features.dialect.element(lines * math.prod(lengths[j + 1 :]), features.position(coding))
            for j, (coding, lines) in enumerate(table.axes)
        ]
        cell, scores = features.define(total(offsets)), table.scores.reshape(-1, n_classes)
    for k, own in _differences(scores):
        yield k, features.dialect.element(own, cell.copy())


def _differences(scores: Floats) -> Iterator[tuple[int, Floats]]:
    """Each class's column less the first one's, unless that leaves nothing."""
    differences = _flushed(scores - scores[:, :1])
    return ((k, own) for k, own in enumerate(differences.T) if own.any())


def _flushed(coefficients: Floats) -> Floats:
    return np.where(np.abs(coefficients) < NEGLIGIBLE, 0, coefficients)


def _affine(variable: Sql, slope: float, intercept: float) -> Sql:
    product = binary(exp.Mul, variable.copy(), slope)
    return binary(exp.Add, product, intercept) if intercept else product


@_terms.register
def _curve_terms(form: Curve, features: Features) -> Terms:
    knots, number, element = form.knots, features.number(form.column), features.dialect.element
    left = features.position(Bins(form.column, tuple(np.nextafter(knots[1:-1], -np.inf).tolist())))
    # The last line of each table serves a missing cell.
    start, end = (element(np.append(each, 0), left.copy()) for each in (knots[:-1], knots[1:]))
    start, end = features.define(start), features.define(end)
    passed, length = binary(exp.Sub, number.copy(), start.copy()), binary(exp.Sub, end, start)
    branches = [
        (binary(exp.LTE, passed.copy(), binary(exp.Mul, length.copy(), NEGLIGIBLE)), 0.0),
        (binary(exp.GTE, passed.copy(), length.copy()), 1.0),
    ]
    fraction = features.define(call("COALESCE", case(branches, quotient(passed, length)), 0.0))
    for k, own in _differences(form.table):
        rise = element(np.append(_flushed(np.diff(own)), 0), left.copy())
        yield k, element(np.append(own[:-1], 0), left.copy())
        yield k, binary(exp.Mul, rise, fraction.copy())


@_terms.register
def _linear_terms(form: Linear, features: Features) -> Terms:
    bases = np.zeros_like(form.slopes) if form.bases is None else form.bases
    for column, slopes, intercepts in zip(form.columns, form.slopes, bases, strict=True):
        reading = _reading(form, column, features)
        for k, (slope, intercept) in _differences(np.array([slopes, intercepts])):
            yield k, call("COALESCE", _affine(reading, slope, intercept), 0.0)


def _reading(form: Linear, column: Name, features: Features) -> Sql:
    number, reader = features.number(column), form.reader
    if reader.rule == ABOVE:
        is_above = binary(exp.GT, number.copy(), float(reader.pivot))
        return features.define(case([(is_null(number), None), (is_above, 1)], 0))
    if reader.rule == BIT:
        features.refusals.append(exp.not_(number.isin(0, 1)))
    else:
        features.refusals.append(binary(exp.LT, number, 0))
    return features.scaled(column, 0.0, 1.0)


@_terms.register
def _diagonal_terms(form: DiagonalGaussian, features: Features) -> Terms:
    """log_norm - z², where z = (x - origin) * scale - shift for each class."""
    origins, scales, shifts, log_norms = np.broadcast_arrays(form.origin, *form.coefficients)
    for j, column in enumerate(form.names):
        features.number(column)  # a constant column scores nothing, but infinity is refused
        if not (greatest := float(scales[:, j].max())):
            continue
        # Classes whose origins are far apart keep their own, or rounding would cost digits.
        is_shared = np.ptp(origins[:, j]) * greatest < _FAR_ORIGINS
        for k in range(len(scales)):
            if k == 0 or not is_shared:
                origin = float(origins[k, j])
                variable = features.scaled(column, origin, greatest)
            shift = shifts[k, j] + (origins[k, j] - origin) * scales[k, j]
            z = _affine(variable, *_flushed(np.array([scales[k, j] / greatest, -shift])))
            square = binary(exp.Mul, z, z.copy())
            yield k, call("COALESCE", binary(exp.Sub, log_norms[k, j], square), 0.0)


@_terms.register
def _joint_terms(form: JointGaussian, features: Features) -> Terms:
    """Linear discriminants, or log_norm - |A (x - mean)|² / 2 with A triangular."""
    gaussian = form.gaussian
    if not len(form.kept):
        return
    deviations = np.sqrt(gaussian.regular.diagonal(axis1=1, axis2=2).min(axis=0))
    variables = _design_variables(form, deviations, features)
    if gaussian.is_linear:
        for k, slopes in _differences(gaussian.discriminants.slopes * deviations[:, None]):
            yield k, features.dialect.dot(variables, slopes)
        yield from enumerate(map(value, gaussian.discriminants.intercepts.tolist()))
        return
    for k, (whitening, mean) in enumerate(zip(gaussian.whitening, gaussian.means, strict=True)):
        axes, shifts = _flushed(whitening * deviations), _flushed(whitening @ mean)
        yield k, value(gaussian.log_norms[k])
        yield k, binary(exp.Mul, features.dialect.squared_length(variables, axes, shifts), -0.5)


def _design_variables(form: JointGaussian, deviations: Floats, features: Features) -> list[Sql]:
    """The kept columns of the design, centred and in standard deviations. None may be missing."""
    design = form.design
    codings = map(Levels, design.categorical, design.levels)
    dummies = [(coding, place) for coding in codings for place in range(1, coding.missing)]
    variables, missing = [], {}
    for j, centre, deviation in zip(form.kept, form.gaussian.centre, deviations, strict=True):
        if j < len(design.numeric):
            variable = features.scaled(design.numeric[j], float(centre), float(1 / deviation))
            missing[design.numeric[j]] = is_null(variable.copy())
        else:
            coding, place = dummies[j - len(design.numeric)]
            position = features.position(coding)
            missing[coding.feature] = binary(exp.EQ, position.copy(), coding.missing)
            variable = case([(place, (1 - centre) / deviation)], -centre / deviation, of=position)
        variables.append(variable)
    features.refusals += missing.values()
    return variables
