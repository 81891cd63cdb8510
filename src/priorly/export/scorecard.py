"""An additive model as a table of log-odds and points that can be added up by hand."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.linear import ABOVE, BIT
from priorly.data.files.writing import guarded
from priorly.data.schema import Level, Name, NameIndex, Schema
from priorly.errors import PriorlyError
from priorly.evaluation.decision import Decision
from priorly.evaluation.metrics.inputs import find_positive
from priorly.export.codings import Bins, Coding, Levels
from priorly.export.lookups import Axis, ScoreTable, score_tables
from priorly.model.features.derived import Derived
from priorly.model.forms.linear import Linear
from priorly.model.forms.lookup import Lookup
from priorly.model.model import Model

# As is usual in credit scoring, twenty points double the odds.
_POINTS_FOR_LOG_ODDS = 20 / math.log(2)


class _Condition(NamedTuple):
    """When a line counts. `level` is the user's own text, and `bin` never is."""

    column: str = ""
    bin: str = ""
    level: str = ""


class _Line(NamedTuple):
    conditions: tuple[_Condition, ...]
    scores: Floats


def scorecard_file(model: Model, decision: Decision) -> bytes:
    """Log-odds are against the first class, or of two classes against the one not positive."""
    _refuse_other_models(model, decision)
    labels = model.classes.tolist()
    reference = int(len(labels) == 2 and find_positive(decision.positive, labels) == 0)
    others = [k for k in range(len(labels)) if k != reference]
    lines = [_Line((_Condition(bin="base"),), model.log_priors), *_lines(model)]
    if decision.threshold is not None:
        odds = np.where(np.arange(2) == reference, 1 - decision.threshold, decision.threshold)
        with np.errstate(divide="ignore"):
            lines.append(_Line((_Condition(bin="cut-off"),), np.log(odds)))
    n_conditions = max(len(line.conditions) for line in lines)
    endings = ["", *(f"_{number}" for number in range(2, n_conditions + 1))]
    header = [field + ending for ending in endings for field in _Condition._fields]
    classes = [""] if len(labels) == 2 else [f"_{labels[k]}" for k in others]
    header += [f"{name}{label}" for label in classes for name in ("log_odds", "points")]
    padded = [(*line.conditions, *[_Condition()] * n_conditions)[:n_conditions] for line in lines]
    texts = guarded(pl.Series([text for line in padded for each in line for text in each]))
    scores = np.array([line.scores for line in lines])
    log_odds = scores[:, others] - scores[:, [reference]]
    numbers = np.stack([log_odds, log_odds * _POINTS_FOR_LOG_ODDS], axis=2).reshape(len(lines), -1)
    cells = zip(texts.to_numpy().reshape(len(lines), -1).tolist(), numbers.tolist(), strict=True)
    stream = io.StringIO()
    csv.writer(stream).writerows([header, *(text + number for text, number in cells)])
    return stream.getvalue().encode()


def _refuse_form(part: object) -> NoReturn:
    raise PriorlyError(
        f"The model scores with {type(part).__name__}, which is no table of points. Fit "
        'AutoBayes(interactions="none") (--set interactions=none), or NaiveBayes with the '
        "kind 'binned' for its numbers."
    )


def _refuse_other_models(model: Model, decision: Decision) -> None:
    for form in model.forms:
        if not isinstance(form, Lookup | Linear):
            _refuse_form(form)
    if model.zero_counters or not model.priors.all():
        raise PriorlyError(
            "The model gives some classes a probability of 0, which no points add up to. "
            "Set alpha and every prior above 0."
        )
    has_cut_off = decision.threshold is None or len(model.classes) == 2
    if decision.costs is not None or decision.abstain or not has_cut_off:
        raise PriorlyError(
            "The only rule that a scorecard holds is a threshold between two classes. "
            "Leave the rule out, or export to SQL or ONNX."
        )


def _lines(model: Model) -> Iterator[_Line]:
    by_features: dict[tuple[Name | Derived, ...], list[ScoreTable]] = {}
    for table in score_tables(form for form in model.forms if isinstance(form, Lookup)):
        features = tuple(_plain(axis.coding).feature for axis in table.axes)
        by_features.setdefault(features, []).append(table)
    for features in sorted(by_features, key=len):
        axes, scores = _sum(by_features[features])
        for choices in product(*(_choices(axis, model.schema) for axis in axes)):
            conditions, lines = zip(*choices, strict=True)
            yield _Line(conditions, scores[lines])
    for form in model.forms:
        if isinstance(form, Linear):
            yield from _linear_lines(form)


def _plain(coding: Coding) -> Bins | Levels:
    if not isinstance(coding, Bins | Levels):
        _refuse_form(coding)
    return coding


def _sum(tables: Sequence[ScoreTable]) -> ScoreTable:
    """Tables of the same columns as one, over all their edges and levels."""
    axes, old_lines = [], []
    for own_axes in zip(*(table.axes for table in tables), strict=True):
        coding = _union([axis.coding for axis in own_axes])
        lines = [axis.lines[_positions(coding, axis.coding)] for axis in own_axes]
        distinct, new_lines = np.unique(lines, axis=1, return_inverse=True)
        axes.append(Axis(coding, new_lines))
        old_lines.append(distinct)
    parts = [table.scores[np.ix_(*own)] for table, *own in zip(tables, *old_lines, strict=True)]
    return ScoreTable(tuple(axes), np.sum(parts, axis=0))


def _union(codings: Sequence[Any]) -> Bins | Levels:
    feature = codings[0].feature
    if isinstance(codings[0], Bins):
        return Bins(feature, tuple(sorted({edge for own in codings for edge in own.edges})))
    return Levels(feature, tuple(dict.fromkeys(level for own in codings for level in own.levels)))


def _positions(union: Bins | Levels, part: Any) -> list[int]:
    """The part's position for each of the union's. The last is for a missing cell."""
    if isinstance(union, Bins):
        return [*np.searchsorted(part.edges, [*union.edges, np.inf]), -1]
    return [*NameIndex(part.levels).find(union.levels), -1]


def _choices(axis: Axis, schema: Schema) -> Iterator[tuple[_Condition, int]]:
    """The condition for each line of a table. Neighbouring bins of one line are joined."""
    coding, (*lines, last_line) = _plain(axis.coding), axis.lines.tolist()
    column = str(coding.feature)
    if isinstance(coding, Bins):
        edges = ["-inf", *(_written(edge, coding.feature, schema) for edge in coding.edges), "inf"]
        for line, run in groupby(range(len(lines)), lines.__getitem__):
            bins = list(run)
            yield _Condition(column, f"({edges[bins[0]]}, {edges[bins[-1] + 1]}]"), line
        yield _Condition(column, "missing"), last_line
    else:
        for level, line in zip(coding.levels, lines, strict=True):
            yield _Condition(column, "level", _written(level, coding.feature, schema)), line
        yield _Condition(column, "missing or other"), last_line


def _written(value: Level, feature: Name | Derived, schema: Schema) -> str:
    """Numbers keep every digit. Moments are in UTC, to the microsecond."""
    cell_type = None if isinstance(feature, Derived) else schema.types[schema.positions[feature]]
    if cell_type not in ("date", "datetime") or isinstance(value, str):
        return str(value)
    # Rounded down, since no moment lies between that and the edge.
    microseconds = math.ceil(value * 1e6)
    microseconds -= microseconds / 1e6 > value
    return str(np.datetime_as_string(np.datetime64(microseconds, "us"), unit="auto"))


def _linear_lines(form: Linear) -> Iterator[_Line]:
    reader = form.reader
    bases = np.zeros_like(form.slopes) if form.bases is None else form.bases
    for name, slope, base in zip(form.columns, form.slopes, bases, strict=True):
        if reader.rule == ABOVE:
            lines = [
                (f"(-inf, {reader.pivot}]", "", base),
                (f"({reader.pivot}, inf]", "", base + slope),
            ]
        elif reader.rule == BIT:
            lines = [("level", "0", base), ("level", "1", base + slope)]
        else:
            lines = [("present", "", base), ("times the count", "", slope)]
        for rule, level, scores in [*lines, ("missing", "", 0 * base)]:
            yield _Line((_Condition(str(name), rule, level),), scores)
