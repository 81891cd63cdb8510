"""The features that forms read: numbers, positions among bins and levels, and a grid's codes."""

from collections.abc import Sequence

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import Name, Schema
from priorly.export.onnx.graph import Value, in_tiles
from priorly.export.onnx.inputs import Inputs
from priorly.export.onnx.levels import encode, number_positions, string_positions
from priorly.export.refusals import refuse_unknown
from priorly.model.features.codings import CYCLES, Bins, Coding, Combinations, Levels, Nearest
from priorly.model.features.derived import Derived
from priorly.model.features.grid import Grid
from priorly.model.forms.score_tables import Axis, grid_axes


class Features(Inputs):
    """Each is computed once, and many columns at a time, because every node has a fixed cost."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        # The blocks of positions so far, and each coding's column once they are joined.
        self._blocks: list[Value] = []
        self._places: dict[Coding, int] = {}
        self._codes: dict[Grid, Value] = {}

    def positions(self, codings: Sequence[Coding]) -> Value:
        """(rows, codings)."""
        new = [coding for coding in dict.fromkeys(codings) if coding not in self._places]
        if bins := [coding for coding in new if isinstance(coding, Bins)]:
            self._keep(bins, self._bin_positions(bins))
        levels = [coding for coding in new if isinstance(coding, Levels)]
        if named := [coding for coding in levels if self.is_string(coding.feature)]:
            self._keep(named, string_positions(self, named))
        if numbered := [coding for coding in levels if not self.is_string(coding.feature)]:
            self._keep(numbered, number_positions(self, numbered))
        for coding in new:
            if isinstance(coding, Combinations):
                self._keep([coding], self._combination(coding))
            elif isinstance(coding, Nearest):
                self._keep([coding], self._nearest(coding))
        self._blocks = [self.graph.join(self._blocks, axis=1)]
        return self._blocks[0].take([self._places[coding] for coding in codings], axis=1)

    def lines(self, axes: Sequence[Axis]) -> Value:
        """(rows, axes): the line that each cell selects."""
        starts = np.cumsum([0, *(len(axis.lines) for axis in axes[:-1])])
        positions = self.positions([axis.coding for axis in axes])
        return self.graph.look_up(np.concatenate([axis.lines for axis in axes]), positions + starts)

    def codes(self, grid: Grid) -> Value:
        """(rows, features)."""
        if grid not in self._codes:
            self._codes[grid] = self.lines(grid_axes(grid))
        return self._codes[grid]

    def _keep(self, codings: Sequence[Coding], positions: Value) -> None:
        self._blocks.append(positions)
        for coding in codings:
            self._places[coding] = len(self._places)

    def _bin_positions(self, codings: Sequence[Bins]) -> Value:
        values = self._values([coding.feature for coding in codings])
        below = count_below(values, [np.array(coding.edges) for coding in codings])
        return values.then("IsNaN").where([coding.missing for coding in codings], below)

    def _values(self, features: Sequence[Name | Derived]) -> Value:
        columns = [feature for feature in features if not isinstance(feature, Derived)]
        derived = [feature for feature in features if isinstance(feature, Derived)]
        if not derived:
            return self.numbers(columns)
        blocks = [*map(self._derived, derived), *([self.numbers(columns)] if columns else [])]
        place_of = {feature: place for place, feature in enumerate([*derived, *columns])}
        return self.graph.join(blocks, axis=1).take([place_of[each] for each in features], axis=1)

    def _derived(self, number: Derived) -> Value:
        first = self.numbers(number.columns[:1])
        if number.rule == "duration":
            return self.numbers(number.columns[1:]) - first
        if number.rule == "value":
            return first
        if number.rule == "ratio":
            second = self.numbers(number.columns[1:])
            are_zero = first.then("Equal", 0.0) & second.then("Equal", 0.0)
            return are_zero.where(0.0, first / second)
        if number.rule not in CYCLES:
            refuse_unknown(number)
        unit, offset, period = CYCLES[number.rule]
        units = (first / unit).then("Floor") + offset
        return units - (units / period).then("Floor") * period

    def _combination(self, coding: Combinations) -> Value:
        """Column by column, a row gets the number of its beginning among the keys', or -1."""
        positions = self.positions(coding.parts)
        found, beginnings = self.graph.constant(0), np.zeros(len(coding.keys), np.int64)
        for j, (part, codes) in enumerate(zip(coding.parts, coding.keys.T, strict=True)):
            position = positions.take([j], axis=1)
            if (codes < 0).any():
                is_missing = self.is_missing(part.feature) & position.then("Equal", part.missing)
                position = is_missing.where(-1, position)
            size = part.missing + 2
            known, beginnings = np.unique(beginnings * size + codes, return_inverse=True)
            found = encode(found * size + position, known, list(range(len(known))), -1)
        return self.graph.look_up([*np.argsort(beginnings), coding.missing], found)

    def _nearest(self, coding: Nearest) -> Value:
        index = coding.index

        def positions(points: Value) -> Value:
            distances = points @ (-2 * index.centres.T) + (index.centres**2).sum(axis=1)
            nearest = distances.then("ArgMin", axis=1)
            least = distances.pick(nearest, axis=1) + (points * points).sum(1, keep=True)
            return least.then("LessOrEqual", float(index.radius)).where(nearest, coding.missing)

        points = (self.numbers(index.numbers) - index.origin) * index.scale
        return in_tiles(positions, points, len(index.centres), 1)


def count_below(values: Value, edges: Sequence[Floats]) -> Value:
    """How many of its column's sorted edges lie below each value, by binary search; 0 for NaN."""
    steps = max(1, *(len(own).bit_length() for own in edges))
    padded = np.full((len(edges), 2**steps), np.inf)
    for row, own in zip(padded, edges, strict=True):
        row[1 : len(own) + 1] = own
    graph, starts = values.graph, np.arange(len(edges)) * 2**steps
    table, passed = graph.constant(padded.ravel()), graph.constant(starts)
    for power in reversed(range(steps)):
        further = passed + 2**power
        passed = (values > table.take(further)).where(further, passed)
    return passed - starts
