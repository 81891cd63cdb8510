"""The nodes that score each form. To export a new form, register one function here."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from priorly._runtime.kernels.linear import ABOVE, BIT
from priorly.export.onnx import gaussians, mixtures, trees
from priorly.export.onnx.features import Features, count_below
from priorly.export.onnx.graph import DOUBLE, Value
from priorly.export.refusals import refuse_unknown
from priorly.model.forms.base import Form
from priorly.model.forms.linear import Linear
from priorly.model.forms.lookup import Curve, Lookup
from priorly.model.forms.score_tables import ScoreTable, score_tables
from priorly.model.statistics.base import ratio


def total_scores(forms: Sequence[Form], features: Features, n_classes: int) -> Value:
    """The sum of the forms' scores, as (rows, classes)."""
    tables = score_tables(form for form in forms if isinstance(form, Lookup))
    total = features.zeros(n_classes)
    for n_axes in sorted({len(table.axes) for table in tables}):
        total += _table_scores([table for table in tables if len(table.axes) == n_axes], features)
    for form in forms:
        if not isinstance(form, Lookup):
            total += _scores(form, features)
    return total


def _table_scores(tables: Sequence[ScoreTable], features: Features) -> Value:
    """For tables with equally many axes, which are flattened and stacked."""
    flat = [table.scores.reshape(-1, table.scores.shape[-1]) for table in tables]
    cells = features.lines([table.axes[0] for table in tables])
    for axis in range(1, len(tables[0].axes)):
        lengths = [table.scores.shape[axis] for table in tables]
        cells = cells * lengths + features.lines([table.axes[axis] for table in tables])
    starts = np.cumsum([0, *map(len, flat[:-1])])
    return features.graph.look_up(np.concatenate(flat), cells + starts).sum(1)


@singledispatch
def _scores(form: Form, features: Features) -> Value:
    refuse_unknown(form)


_scores.register(gaussians.diagonal_scores)
_scores.register(gaussians.joint_scores)
_scores.register(mixtures.discriminant_scores)
_scores.register(mixtures.mixture_scores)
_scores.register(trees.tree_scores)
_scores.register(trees.oblivious_scores)


@_scores.register
def _linear_scores(form: Linear, features: Features) -> Value:
    cells, rule = features.numbers(form.columns), form.reader.rule
    is_missing = cells.then("IsNaN")
    if rule == ABOVE:
        readings = (cells > float(form.reader.pivot)).cast(DOUBLE)
    else:
        readings = is_missing.where(0.0, cells)
        is_bad = ~readings.then("Equal", readings * readings) if rule == BIT else readings < 0.0
        features.refuse(is_bad)
    scores = readings @ form.slopes
    return scores if form.bases is None else scores + (~is_missing).cast(DOUBLE) @ form.bases


@_scores.register
def _curve_scores(form: Curve, features: Features) -> Value:
    graph, knots = features.graph, form.knots
    cells = features.numbers(form.columns)
    inside = cells.then("Clip", knots[0], knots[-1])
    left = count_below(cells, [np.nextafter(knots[1:-1], -np.inf)]).reshape(-1)
    slopes = ratio(np.diff(form.table, axis=0), np.diff(knots)[:, None])
    rise = (inside - graph.look_up(knots[:, None], left)) * graph.look_up(slopes, left)
    return cells.then("IsNaN").where(0.0, graph.look_up(form.table, left) + rise)
