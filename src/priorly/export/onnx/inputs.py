"""The graph's inputs, and the raw columns as matrices."""

from collections.abc import Sequence

import numpy as np
from onnx import ValueInfoProto, helper

from priorly.data.schema import UNNAMED, Name, Schema
from priorly.data.tables.table import LARGEST
from priorly.errors import notify
from priorly.export.onnx.graph import DOUBLE, STRING, Graph, Value

OUTPUTS = "label", "probabilities"


class Inputs:
    """One input for each column, or the matrix `X`. It also notes the rows that Python refuses."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.is_matrix = schema.container in UNNAMED
        self.names = {} if self.is_matrix else _input_names(schema)
        prefix = "_"
        while any(name.startswith(prefix) for name in self.names.values()):
            prefix += "_"
        self.graph = Graph(prefix)
        # Each is (rows, 1): how many of some cells cannot be scored.
        self.refusals: list[Value] = []
        self._numbers: dict[tuple[Name, ...], Value] = {}

    def declarations(self) -> list[ValueInfoProto]:
        if self.is_matrix:
            kind = STRING if "string" in self.schema.types else DOUBLE
            return [helper.make_tensor_value_info("X", kind, ["rows", len(self.schema.names)])]
        return [
            helper.make_tensor_value_info(own, STRING if self.is_string(name) else DOUBLE, ["rows"])
            for name, own in self.names.items()
        ]

    def is_string(self, column: Name) -> bool:
        return self.schema.types[self.schema.positions[column]] == "string"

    def n_rows(self) -> Value:
        """A vector of one number."""
        return Value(self.graph, next(iter(self.names.values()), "X")).then("Shape", end=1)

    def cells(self, columns: Sequence[Name]) -> Value:
        """Columns of one type as they were given, as (rows, columns)."""
        if self.is_matrix:
            places = [self.schema.positions[name] for name in columns]
            return Value(self.graph, "X").take(places, axis=1)
        joined = self.graph.join([Value(self.graph, self.names[name]) for name in columns], axis=0)
        return joined.reshape(len(columns), -1).then("Transpose")

    def numbers(self, columns: Sequence[Name]) -> Value:
        """(rows, columns), NaN if missing."""
        key = tuple(columns)
        if key not in self._numbers:
            cells = self.cells(columns)
            if self.is_matrix and "string" in self.schema.types:
                cells = cells.then("Equal", "").where("NaN", cells).cast(DOUBLE)
            self.refuse(cells.then("Abs") > LARGEST)
            self._numbers[key] = cells
        return self._numbers[key]

    def is_missing(self, column: Name) -> Value:
        """(rows, 1)."""
        if self.is_string(column):
            return self.cells([column]).then("Equal", "")
        return self.numbers([column]).then("IsNaN")

    def refuse(self, is_bad: Value) -> None:
        """Give no answer for a row with any of these (rows, columns) flags."""
        self.refusals.append(is_bad.cast(DOUBLE).sum(1, keep=True))

    def zeros(self, width: int) -> Value:
        shape = self.graph.join([self.n_rows(), [width]], axis=0)
        return self.graph.node("Expand", np.zeros(1), shape)


def _input_names(schema: Schema) -> dict[Name, str]:
    """Each column's own name, unless an output has it or it is empty, which ONNX forbids."""
    names = {name: str(name) for name in schema.used}
    for column, name in names.items():
        if name in ("", *OUTPUTS):
            while name in names.values():
                name = f"input_{name}"
            names[column] = name
            notify(f"The column {column!r} is the input {name!r}: ONNX cannot give it its name.")
    return names
