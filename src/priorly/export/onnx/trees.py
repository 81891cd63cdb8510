"""Walking down all the trees at once, a level at a time.

ONNX's own tree operators cannot stop at an inner node, nor give a leaf several classes' scores.
"""

import numpy as np

from priorly._runtime.kernels.cells import CODES, UNKNOWN
from priorly.export.onnx.features import Features
from priorly.export.onnx.graph import Value
from priorly.model.features.forest import Forest
from priorly.model.forms.oblivious import ObliviousTrees
from priorly.model.forms.trees import Trees


def tree_scores(form: Trees, features: Features) -> Value:
    return features.graph.look_up(form.table, _ends(form.forest, features)).sum(1)


def oblivious_scores(form: ObliviousTrees, features: Features) -> Value:
    return tree_scores(form.expanded(), features)


def _ends(forest: Forest, features: Features) -> Value:
    """(rows, trees)."""
    graph, codes = features.graph, features.codes(forest.grid)
    asked, masks, children = forest.nodes.T
    # Nodes of one mask share a row of `answers`: 0 to stay, 1 for the first child, 2 for the other.
    distinct, mask_numbers = np.unique(masks, return_inverse=True)
    answers = 1 + (distinct[:, None] >> np.arange(CODES) & 1)
    answers[:, UNKNOWN] = 0
    moves = np.column_stack([np.arange(len(children)), children, children + 1])
    # Everything is flat, for which GatherElements is several times as fast as Gather.
    tables = asked, mask_numbers * CODES, answers.ravel(), moves.ravel()
    feature_of, answers_of, answer_table, next_node = map(graph.constant, tables)
    n_features, n_trees = forest.grid.n_features, len(forest.roots)
    starts = graph.node("Range", 0, codes.count(), n_features).with_axis(1)
    row_starts = starts.then("Expand", [1, n_trees]).reshape(-1)
    nodes = graph.node("Tile", forest.roots, features.n_rows())
    codes = codes.reshape(-1)
    for _ in range(_depth(forest)):
        code = codes.pick(row_starts + feature_of.pick(nodes))
        answer = answer_table.pick(answers_of.pick(nodes) + code)
        nodes = next_node.pick(nodes * 3 + answer)
    return nodes.reshape(-1, n_trees)


def _depth(forest: Forest) -> int:
    depth, ancestors = 0, forest.parents[forest.parents >= 0]
    while len(ancestors):
        ancestors = forest.parents[ancestors]
        depth, ancestors = depth + 1, ancestors[ancestors >= 0]
    return depth
