"""Additive forms as lines that a person can add up. A line counts if its conditions hold."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, product
from typing import Any, NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.display import Section
from priorly._runtime.kernels.linear import ABOVE, BIT
from priorly.data.schema import Level, Name, NameIndex, Schema
from priorly.model.features.codings import Bins, Combinations, Levels
from priorly.model.features.derived import Derived
from priorly.model.features.keys import NearestIndex
from priorly.model.forms.base import Form
from priorly.model.forms.linear import Linear
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.score_tables import Axis, ScoreTable, score_tables
from priorly.model.model import Model

# Enough for all the bins of a number.
_LINES_SHOWN = 70


class Condition(NamedTuple):
    """`level` is the user's own text, and `bin` never is."""

    column: str = ""
    bin: str = ""
    level: str = ""


class Line(NamedTuple):
    conditions: tuple[Condition, ...]
    scores: Floats


def has_lines(form: Form) -> bool:
    if isinstance(form, Lookup):
        return not isinstance(form.index, NearestIndex)
    return isinstance(form, Linear)


def tables_of_lines(model: Model) -> Iterator[Iterator[Line]]:
    """The lines of each column, and then of each pair, for the forms that have lines."""
    forms = [form for form in model.forms if has_lines(form)]
    by_features: dict[tuple[Name | Derived, ...], list[ScoreTable]] = {}
    combinations = []
    for table in score_tables(form for form in forms if isinstance(form, Lookup)):
        codings: list[Any] = [axis.coding for axis in table.axes]
        if isinstance(codings[0], Combinations):
            combinations.append(_combination_lines(codings[0], table.scores, model.schema))
        else:
            by_features.setdefault(tuple(each.feature for each in codings), []).append(table)
    for features in sorted(by_features, key=len):
        yield _table_lines(_sum(by_features[features]), model.schema)
    yield from combinations
    yield from (_linear_lines(form) for form in forms if isinstance(form, Linear))


def scorecard_sections(model: Model) -> Iterator[Section]:
    first, *others = model.classes.tolist()
    how = "A row's log-odds are those of the priors, plus its line in each of these tables."
    yield Section("Scorecard", remarks=[how, "The tables include all weights and offsets."])
    for lines in tables_of_lines(model):
        shown = list(islice(lines, _LINES_SHOWN))
        columns = [condition.column for condition in shown[0].conditions]
        rows = [
            [*(each.level or each.bin for each in conditions), *(scores[1:] - scores[0]).tolist()]
            for conditions, scores in shown
        ]
        remarks = ["... and more. Export to a .csv file for every line."] if any(lines) else []
        title = f"{' with '.join(columns)}: added to the log-odds against {first}"
        yield Section(title, [*columns, *others], rows, remarks)


def _table_lines(table: ScoreTable, schema: Schema) -> Iterator[Line]:
    for choices in product(*(_choices(axis, schema) for axis in table.axes)):
        conditions, lines = zip(*choices, strict=True)
        yield Line(conditions, table.scores[lines])


def _combination_lines(coding: Combinations, scores: Floats, schema: Schema) -> Iterator[Line]:
    """An unknown combination scores 0, and so needs no line."""
    choices = []
    for part in coding.parts:
        column = str(part.feature)
        texts = [_written(level, part.feature, schema) for level in part.levels]
        known = [Condition(column, "combined level", text) for text in texts]
        choices.append([*known, Condition(column, "missing")])
    for key, own in zip(coding.keys.tolist(), scores[:-1], strict=True):
        yield Line(tuple(each[place] for each, place in zip(choices, key, strict=True)), own)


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


def _choices(axis: Axis, schema: Schema) -> Iterator[tuple[Condition, int]]:
    """The condition for each line of a table. Neighbouring bins of one line are joined."""
    coding, (*lines, last_line) = axis.coding, axis.lines.tolist()
    assert isinstance(coding, Bins | Levels)
    column = str(coding.feature)
    if isinstance(coding, Bins):
        edges = ["-inf", *(_written(edge, coding.feature, schema) for edge in coding.edges), "inf"]
        for line, run in groupby(range(len(lines)), lines.__getitem__):
            bins = list(run)
            yield Condition(column, f"({edges[bins[0]]}, {edges[bins[-1] + 1]}]"), line
        yield Condition(column, "missing"), last_line
    else:
        for level, line in zip(coding.levels, lines, strict=True):
            yield Condition(column, "level", _written(level, coding.feature, schema)), line
        yield Condition(column, "missing or other"), last_line


def _written(value: Level, feature: Name | Derived, schema: Schema) -> str:
    """Numbers keep every digit. Moments are in UTC, to the microsecond."""
    cell_type = None if isinstance(feature, Derived) else schema.types[schema.positions[feature]]
    if cell_type not in ("date", "datetime") or isinstance(value, str):
        return str(value)
    # Rounded down, since no moment lies between that and the edge.
    microseconds = math.ceil(value * 1e6)
    microseconds -= microseconds / 1e6 > value
    return str(np.datetime_as_string(np.datetime64(microseconds, "us"), unit="auto"))


def _linear_lines(form: Linear) -> Iterator[Line]:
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
            yield Line((Condition(str(name), rule, level),), scores)
