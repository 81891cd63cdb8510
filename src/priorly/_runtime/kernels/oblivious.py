"""Scoring and explaining oblivious trees, many rows at a time.

A tree's nodes are numbered from 0 at the root; node n leads to 2n + 1 or 2n + 2. `ranks` are
(orderings, rows), and `questions` are (trees, depth, ordering and threshold).
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import inlined, kernel

# The rank of an unknown cell. A row that is asked for one goes no further down the tree.
NO_RANK = 255
BLOCK = 4


@inlined
def _descend(ranks: Integers, threshold: int, depth: int, nodes: Integers) -> None:
    """Move on the rows that have reached this depth. It is all bytes, and so is vectorised."""
    limit, first = np.uint8(threshold), np.uint8((1 << depth) - 1)
    for i in range(len(nodes)):
        node, rank = nodes[i], ranks[i]
        child = np.uint8(node + node + np.uint8(1) + np.uint8(rank > limit))
        nodes[i] = child if (node >= first) & (rank != np.uint8(NO_RANK)) else node


@kernel()
def rank_codes(codes: Integers, features: Integers, orderings: Integers, ranks: Integers) -> None:
    """Give each row the rank of its code in each ordering."""
    for o in range(len(features)):
        own_codes, ordering, own_ranks = codes[features[o]], orderings[o], ranks[o]
        for i in range(len(own_ranks)):
            own_ranks[i] = ordering[own_codes[i]]


@kernel(cost=lambda ranks, questions, *_: questions.size * (2 + ranks.shape[1]))
def add_values(
    ranks: Integers, questions: Integers, values: Floats, nodes: Integers, scores: Floats
) -> None:
    """Add `values` (trees, outputs, nodes) at each row's ends to `scores` (outputs, rows).

    `nodes` is room for (BLOCK, rows) bytes. Summing a block of trees first spares the scores most
    of their loads and stores.
    """
    for t in range(len(questions)):
        ends = nodes[t % BLOCK]
        for i in range(len(ends)):
            ends[i] = 0
        for depth in range(questions.shape[1]):
            _descend(ranks[questions[t, depth, 0]], questions[t, depth, 1], depth, ends)
        for k in range(len(scores)):
            own, d = scores[k], values[t, k]
            if t % BLOCK == BLOCK - 1:
                a, b, c = values[t - 3, k], values[t - 2, k], values[t - 1, k]
                for i in range(len(own)):
                    own[i] += a[nodes[0, i]] + b[nodes[1, i]] + c[nodes[2, i]] + d[ends[i]]
            elif t >= len(questions) - len(questions) % BLOCK:  # too few are left for a block
                for i in range(len(own)):
                    own[i] += d[ends[i]]


@kernel(cost=200)
def add_steps(
    ranks: Integers,
    features: Integers,
    questions: Integers,
    steps: Floats,
    nodes: Integers,
    parts: Floats,
) -> None:
    """Add the step into each node that a row reaches to the feature that was asked about.

    `steps` is (trees, outputs, nodes), 0 at the roots. `parts` is (features, outputs, rows).
    """
    for t in range(len(questions)):
        for i in range(len(nodes)):
            nodes[i] = 0
        for depth in range(questions.shape[1]):
            ordering, first = questions[t, depth, 0], np.uint8((2 << depth) - 1)
            _descend(ranks[ordering], questions[t, depth, 1], depth, nodes)
            for i in range(len(nodes)):  # a row that has stopped waits at the root
                nodes[i] = nodes[i] if nodes[i] >= first else np.uint8(0)
            for k in range(parts.shape[1]):
                own_steps, own_parts = steps[t, k], parts[features[ordering], k]
                for i in range(len(nodes)):
                    own_parts[i] += own_steps[nodes[i]]
