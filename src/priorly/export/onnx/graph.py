"""Writing an ONNX graph as arithmetic on values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from priorly._runtime.arrays import Array

DOUBLE, FLOAT, INTEGER = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64
FLAG, STRING = TensorProto.BOOL, TensorProto.STRING
# Anything but a Value becomes a constant. ONNX never converts: write 1.0 beside doubles.
Operand: TypeAlias = "Value | Array | Sequence[Any] | float | str"
_MOST_WIDE_INTEGERS = 1000
_TILE_CELLS = 2**15


@dataclass(frozen=True)
class Value:
    """A tensor that the graph computes. Its operators broadcast as NumPy's do."""

    graph: "Graph"
    name: str

    def then(self, operator: str, *others: Operand, **attributes: Any) -> "Value":
        """The result of an operator whose first input is this."""
        return self.graph.node(operator, self, *others, **attributes)

    def __add__(self, other: Operand) -> "Value":
        return self.then("Add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.then("Sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self.then("Mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.then("Div", other)

    def __matmul__(self, other: Operand) -> "Value":
        return self.then("MatMul", other)

    def __gt__(self, other: Operand) -> "Value":
        return self.then("Greater", other)

    def __lt__(self, other: Operand) -> "Value":
        return self.then("Less", other)

    def __and__(self, other: Operand) -> "Value":
        return self.then("And", other)

    def __invert__(self) -> "Value":
        return self.then("Not")

    def where(self, if_true: Operand, if_false: Operand) -> "Value":
        return self.then("Where", if_true, if_false)

    def cast(self, element_type: int) -> "Value":
        return self.then("Cast", to=element_type)

    def take(self, places: Operand, axis: int = 0) -> "Value":
        return self.then("Gather", places, axis=axis)

    def pick(self, places: Operand, axis: int = 0) -> "Value":
        """As NumPy's `take_along_axis`."""
        return self.then("GatherElements", places, axis=axis)

    def sum(self, axis: int, *, keep: bool = False) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=int(keep))

    def max(self, axis: int) -> "Value":
        """The axis stays, with length 1."""
        return self.then("ReduceMax", [axis])

    def reshape(self, *shape: int) -> "Value":
        return self.then("Reshape", shape)

    def with_axis(self, axis: int) -> "Value":
        return self.then("Unsqueeze", [axis])

    def true_places(self) -> "Value":
        """Where a vector of flags is true."""
        return self.then("NonZero").reshape(-1)

    def count(self) -> "Value":
        return self.then("Size")


class Graph:
    """Collects nodes and constants. The names that it makes all start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._main = self.nodes
        self.constants: list[TensorProto] = []
        self._names = (f"{prefix}{number}" for number in count())
        self._known: dict[bytes, Value] = {}

    def constant(self, values: Operand) -> Value:
        if isinstance(values, Value):
            return values
        array = np.asarray(values)
        is_whole = array.dtype.kind == "i"
        content = numpy_helper.from_array(array.astype(np.int64) if is_whole else array)
        key = content.SerializeToString()
        if key not in self._known:
            is_packed = is_whole and array.size > _MOST_WIDE_INTEGERS
            self._known[key] = self._packed(array) if is_packed else self._stored(content)
        return self._known[key]

    def node(self, operator: str, *inputs: Operand, **attributes: Any) -> Value:
        return self._node(operator, [self.constant(each).name for each in inputs], attributes)

    def look_up(self, table: Operand, places: Value) -> Value:
        """`table[places]`."""
        return self.node("Gather", table, places)

    def join(self, parts: Sequence[Operand], axis: int) -> Value:
        if len(parts) == 1:
            return self.constant(parts[0])
        return self.node("Concat", *parts, axis=axis)

    def name_output(self, value: Value, name: str) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))

    def n_bytes(self) -> int:
        in_nodes = sum(node.ByteSize() for node in self.nodes)
        return in_nodes + sum(constant.ByteSize() for constant in self.constants)

    def choose(self, condition: Value, if_true: Callable[[], Value], if_false: Operand) -> Value:
        """The nodes that `if_true` makes run only if the condition holds."""
        then_branch = self._subgraph([], lambda: [if_true()])
        else_branch = self._subgraph([], lambda: [self.constant(if_false)])
        return condition.then("If", then_branch=then_branch, else_branch=else_branch)

    def repeat(self, times: Value, state: Value, step: Callable[[Value, Value], Value]) -> Value:
        """The doubles `state` after `state = step(number, state)` for each number below `times`."""
        body = self._subgraph(
            [INTEGER, FLAG, DOUBLE], lambda number, going, old: [going, step(number, old)]
        )
        return self._node("Loop", [times.name, "", state.name], {"body": body})

    def stack(self, times: Value, item: Callable[[Value], Value]) -> Value:
        """`item(number)` for each number below `times`, along a new first axis."""
        body = self._subgraph([INTEGER, FLAG], lambda number, going: [going, item(number)])
        return self._node("Loop", [times.name, ""], {"body": body})

    def _stored(self, content: TensorProto) -> Value:
        content.name = next(self._names)
        self.constants.append(content)
        return Value(self, content.name)

    def _packed(self, integers: Array) -> Value:
        """Stored in few bytes each. A runtime widens them once, as it loads the file."""
        narrowest = np.min_scalar_type(-1 - int(np.abs(integers).max()))
        stored = self._stored(numpy_helper.from_array(integers.astype(narrowest)))
        name = next(self._names)
        self._main.insert(0, helper.make_node("Cast", [stored.name], [name], to=INTEGER))
        return Value(self, name)

    def _node(self, operator: str, inputs: list[str], attributes: dict[str, Any]) -> Value:
        name = next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return Value(self, name)

    def _subgraph(self, types: list[int], build: Callable[..., list[Value]]) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        inputs = [Value(self, next(self._names)) for _ in types]
        # A subgraph cannot return a value of the graph around it, but it can return a copy.
        outputs = [value.then("Identity") for value in build(*inputs)]
        nodes, self.nodes = self.nodes, outer
        declared = [
            helper.make_tensor_value_info(value.name, kind, None if kind == DOUBLE else [])
            for value, kind in zip(inputs, types, strict=True)
        ]
        results = [helper.make_empty_tensor_value_info(value.name) for value in outputs]
        return helper.make_graph(nodes, next(self._names), declared, results)


def in_tiles(function: Callable[[Value], Value], matrix: Value, cells: int, width: int) -> Value:
    """`function(matrix)`, a few rows at a time, so that memory stays small.

    For each row it works on so many `cells`, and gives `width` results.
    """
    graph, most = matrix.graph, max(1, _TILE_CELLS // cells)
    n_rows = matrix.then("Shape", end=1).then("Squeeze")
    last, offsets = n_rows - 1, graph.node("Range", 0, n_rows.then("Min", most), 1)

    def tile(number: Value) -> Value:
        rows = (offsets + number * most).then("Min", last)  # the last tile is filled up
        return function(matrix.take(rows))

    tiles = graph.stack(last.then("Max", 0) / most + 1, tile)
    return tiles.reshape(-1, width).then("Slice", [0], n_rows.with_axis(0))


def strings(texts: Sequence[str]) -> Array:
    """NumPy's own string type would drop trailing null characters."""
    return np.array(texts, object)
