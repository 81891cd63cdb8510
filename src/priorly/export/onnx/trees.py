"""Walking down all the trees at once, a level at a time.

ONNX's own tree operators cannot stop at an inner node, nor give a leaf several classes' scores.
"""

from itertools import product

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES, UNKNOWN
from priorly.export.onnx.features import Features
from priorly.export.onnx.graph import FLOAT, INTEGER, Value, in_tiles
from priorly.model.features.forest import Forest
from priorly.model.features.oblivious import ObliviousForest
from priorly.model.forms.oblivious import ObliviousTrees
from priorly.model.forms.trees import Trees

# The answers to a question are no, yes, and that the cell is unknown.
_ANSWERS, _STOP = 3, 2


def tree_scores(form: Trees, features: Features) -> Value:
    def scores(codes: Value) -> Value:
        return _sums(form.table.T, _ends(form.forest, codes))

    codes = features.codes(form.forest.grid)
    return in_tiles(scores, codes, len(form.forest.roots), form.table.shape[1])


def oblivious_scores(form: ObliviousTrees, features: Features) -> Value:
    n_trees, n_outputs, _ = form.values.shape

    def scores(codes: Value) -> Value:
        table = form.values.swapaxes(0, 1).reshape(n_outputs, -1)
        return _sums(table, _oblivious_ends(form.forest, codes))

    later_classes = in_tiles(scores, features.codes(form.forest.grid), n_trees, n_outputs)
    return later_classes.then("Pad", [0, 1, 0, 0])


def _sums(table: Floats, ends: Value) -> Value:
    """(rows, classes), from a table of (classes, nodes) and each row's node in each tree."""
    places = ends.reshape(1, -1).then("Expand", [len(table), 1])
    shape = ends.graph.join([[len(table)], ends.then("Shape")], axis=0)
    entries = ends.graph.constant(table).pick(places, axis=1).then("Reshape", shape, allowzero=1)
    return entries.sum(2).then("Transpose")


def _ends(forest: Forest, codes: Value) -> Value:
    """(rows, trees)."""
    asked, masks, children = forest.nodes.T
    # Nodes of one mask share a row of `answers`.
    distinct, mask_numbers = np.unique(masks, return_inverse=True)
    answers = distinct[:, None] >> np.arange(CODES) & 1
    answers[:, UNKNOWN] = _STOP
    moves = np.column_stack([children, children + 1, np.arange(len(children))])
    nodes = _for_each_row(forest.roots, codes)
    for _ in range(_depth(forest)):
        code = codes.pick(_entries(asked, nodes), axis=1)
        answer = _entries(answers, _entries(mask_numbers * CODES, nodes) + code)
        nodes = _entries(moves, nodes * _ANSWERS + answer)
    return nodes


def _depth(forest: Forest) -> int:
    depth, ancestors = 0, forest.parents[forest.parents >= 0]
    while len(ancestors):
        ancestors = forest.parents[ancestors]
        depth, ancestors = depth + 1, ancestors[ancestors >= 0]
    return depth


def _oblivious_ends(forest: ObliviousForest, codes: Value) -> Value:
    """(rows, trees). A tree's answers, read as the digits of a number, tell where a row ends."""
    n_trees, depth, _ = forest.questions.shape
    orderings = forest.orderings.copy()
    orderings[:, UNKNOWN] = CODES
    starts = CODES * np.arange(len(orderings))
    ranks = _entries(orderings, _columns(codes, forest.features) + starts)
    distinct, numbers = np.unique(forest.questions.reshape(-1, 2), axis=0, return_inverse=True)
    asked = _columns(ranks, distinct[:, 0])
    answers = (asked > distinct[:, 1]).cast(FLOAT) + (asked > CODES - 1).cast(FLOAT)
    digits = _columns(answers, numbers.reshape(n_trees, depth).T.ravel())
    worths = (_ANSWERS ** np.arange(depth)[::-1]).astype(np.float32)  # exact, and the fastest
    paths = codes.graph.constant(worths) @ digits.reshape(-1, depth, n_trees)
    ends = np.array([_end_of(path) for path in product(range(_ANSWERS), repeat=depth)])
    return _entries(ends, paths.cast(INTEGER)) + forest.n_nodes * np.arange(n_trees)


def _end_of(answers: tuple[int, ...]) -> int:
    node = 0
    for answer in answers:
        if answer == _STOP:
            break
        node = 2 * node + 1 + answer
    return node


def _entries(table: Integers, places: Value) -> Value:
    """`table.ravel()[places]`. For single numbers, GatherElements is far faster than Gather."""
    flat = places.graph.constant(table.ravel()).pick(places.reshape(-1))
    return flat.then("Reshape", places.then("Shape"), allowzero=1)


def _columns(matrix: Value, places: Integers) -> Value:
    return matrix.pick(_for_each_row(places, matrix), axis=1)


def _for_each_row(places: Integers, matrix: Value) -> Value:
    shape = matrix.graph.join([matrix.then("Shape", end=1), [1]], axis=0)
    return matrix.graph.node("Expand", places, shape)
