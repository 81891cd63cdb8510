"""Random trees over coded columns.

A node sends a row to `children[node]`, or to the next node if the row's code in
`columns[node]` is a bit of `masks[node]`. A leaf is its own child, and children follow parents.
"""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import inlined, kernel

_MISSING, _UNKNOWN = 62, 63
# This many rows tell a good split from a poor one.
_ROWS_TO_JUDGE = 400


class Scratch(NamedTuple):
    """Room for growing one tree."""

    # Each node's first row, end and depth.
    spans: Integers
    # For each row.
    spare: Integers
    # For each class: the weight at a node, and the part of it that a split sends on.
    totals: Floats
    sent: Floats

    @classmethod
    def of(cls, n_nodes: int, n_rows: int, n_classes: int) -> "Scratch":
        spans, spare = np.empty((n_nodes, 3), np.int64), np.empty(n_rows, np.uint32)
        return cls(spans, spare, np.empty(n_classes), np.empty(n_classes))


@inlined
def _below(limit: int, state: Integers) -> int:
    """A number from Park and Miller's generator, the same compiled or interpreted."""
    state[0] = state[0] * 48271 % 2147483647
    return int(state[0]) * limit >> 31


@inlined
def _random_mask(column: Integers, rows: Integers, ordered: bool, state: Integers) -> int:
    """A set of codes that parts two of the rows, or 0 if they all agree."""
    one = int(column[rows[_below(len(rows), state)]])
    other = int(column[rows[_below(len(rows), state)]])
    for row in rows:
        if one != other:
            break
        other = int(column[row])
    low, high = min(one, other), max(one, other)
    if low == high or high == _UNKNOWN:
        return 0
    if not ordered:
        chosen = _below(1 << 31, state) << 31 | _below(1 << 31, state)
        return (chosen | 1 << high) & ~(1 << low)
    if high == _MISSING:
        return 1 << _MISSING
    above = (1 << _MISSING) - (2 << low + _below(high - low, state))
    return above | _below(2, state) << _MISSING


@inlined
def _is_mixed(labels: Integers, weights: Floats, rows: Integers, totals: Floats) -> bool:
    """Total the rows by class, and say whether there is more than one."""
    totals[:] = 0.0
    mixed = False
    for row in rows:
        totals[np.uint32(labels[row])] += weights[row]
        mixed |= labels[row] != labels[rows[0]]
    return mixed


@inlined
def _total_sent(
    column: Integers, mask: int, labels: Integers, weights: Floats, rows: Integers, sent: Floats
) -> None:
    """Total by class the rows whose codes are in the mask."""
    if len(sent) == 2:  # sums in registers need not wait for memory
        both = second = 0.0
        for row in rows:
            weight = weights[row] * (mask >> int(column[row]) & 1)
            both += weight
            second += weight * labels[row]
        sent[0], sent[1] = both - second, second
    else:
        sent[:] = 0.0
        for row in rows:
            sent[np.uint32(labels[row])] += weights[row] * (mask >> int(column[row]) & 1)


@inlined
def _purity(totals: Floats, sent: Floats) -> float:
    """The weight of both sides, less their Gini impurity."""
    right = left = right_squares = left_squares = 0.0
    for k in range(len(totals)):
        right += sent[k]
        left += totals[k] - sent[k]
        right_squares += sent[k] * sent[k]
        left_squares += (totals[k] - sent[k]) * (totals[k] - sent[k])
    return right_squares / right + left_squares / max(left, 1e-9 * right)


@inlined
def _partition(column: Integers, mask: int, rows: Integers, spare: Integers) -> int:
    """Move the rows whose codes are in the mask to the end, in order; count the others."""
    kept = moved = 0
    for row in rows:
        bit = mask >> int(column[row]) & 1
        rows[kept] = spare[moved] = row
        kept += 1 - bit
        moved += bit
    for place in range(moved):
        rows[kept + place] = spare[place]
    return kept


@kernel(cost=1, reorder=False)
def grow_tree(
    codes: Integers,
    n_ordered: int,
    labels: Integers,
    settings: tuple[int, int, int],
    weights: Floats,
    rows: Integers,
    state: Integers,
    nodes: Integers,
    scratch: Scratch,
) -> int:
    """Fill the zeroed `nodes` (column, mask, child) breadth first; return how many there are.

    Each node takes the purest of some random splits. `rows` come shuffled. `settings` are the
    splits to try, the fewest rows to split, and the greatest depth.
    """
    tries, fewest, deepest = settings
    spans, spare, totals, sent = scratch
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    count = 1
    for node in range(len(nodes)):
        if node == count:
            break
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        nodes[node, 2] = node
        if stop - start < fewest or depth == deepest or count + 2 > len(nodes):
            continue
        judges = rows[start : min(stop, start + max(_ROWS_TO_JUDGE, (stop - start) // 8))]
        if not _is_mixed(labels, weights, judges, totals):
            judges = rows[start:stop]  # the others may hold a rare class
            if len(judges) <= _ROWS_TO_JUDGE or not _is_mixed(labels, weights, judges, totals):
                continue
        best, tried = 0.0, 0
        for _ in range(4 * tries):
            j = _below(len(codes), state)
            mask = _random_mask(codes[j], judges, j < n_ordered, state)
            if mask != 0:
                _total_sent(codes[j], mask, labels, weights, judges, sent)
                purity, tried = _purity(totals, sent), tried + 1
                if purity > best * (1 + 1e-9):  # ties survive rounding
                    best, nodes[node, 0], nodes[node, 1] = purity, j, mask
                if tried == tries:
                    break
        if best > 0:
            kept = _partition(codes[nodes[node, 0]], int(nodes[node, 1]), rows[start:stop], spare)
            spans[count, 0], spans[count, 1] = start, start + kept
            spans[count + 1, 0], spans[count + 1, 1] = start + kept, stop
            spans[count, 2] = spans[count + 1, 2] = depth + 1
            nodes[node, 2], count = count, count + 2
    return count


@kernel(cost=5)
def descend(
    codes: Integers, roots: Integers, nodes: Integers, ends: Integers, moving: Integers
) -> None:
    """The node where each row ends in each tree: a leaf, or one that asks for an unknown cell.

    Rows advance a level at a time, so that no step waits for another or for a branch.
    `moving` is unsigned scratch for the rows that advance together.
    """
    for t in range(len(roots)):
        at = ends[t]
        at[:] = roots[t]
        for start in range(0, len(at), len(moving)):
            count = min(len(moving), len(at) - start)
            for place in range(count):
                moving[place] = start + place
            while count:
                kept = np.uint64(0)
                for place in range(count):
                    row = moving[place]
                    node = np.uint32(at[row])
                    code = int(codes[np.uint64(nodes[node, 0]), row])
                    child = nodes[node, 2] + (nodes[node, 1] >> code & 1)
                    child = child if code != _UNKNOWN else np.int64(node)
                    at[row] = child
                    moving[kept] = row
                    kept += np.uint64(child != node)
                count = int(kept)


@kernel(cost=0.4)
def shrink_to_parents(parents: Integers, counts: Floats, pseudo: float, out: Floats) -> None:
    """Total `counts` up the trees in place; give each node's class probabilities."""
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            for k in range(counts.shape[1]):
                counts[parents[node], k] += counts[node, k]
    for node in range(len(parents)):
        parent, weight = parents[node], 0.0
        for k in range(counts.shape[1]):
            weight += counts[node, k]
        for k in range(counts.shape[1]):
            if parent < 0:
                out[node, k] = counts[node, k] / weight
            else:
                out[node, k] = (counts[node, k] + pseudo * out[parent, k]) / (weight + pseudo)


@kernel(cost=lambda ends, links, steps, *_: 10 * ends.size * steps.shape[1])
def credit_steps(
    ends: Integers, links: Integers, steps: Floats, parts: Floats, moving: Integers
) -> None:
    """Add the step into each node above a row's end to the feature that was asked about.

    `links` are each node's parent (-1 for a root) and the parent's feature. `parts` is (rows,
    features, classes). Rows climb together, as in `descend`: `moving` is room for (row, node).
    """
    one, last = np.uint64(1), np.uint64(steps.shape[1] - 1)
    for start in range(0, ends.shape[1], len(moving)):
        for t in range(len(ends)):
            count = min(len(moving), ends.shape[1] - start)
            for place in range(count):
                moving[place, 0], moving[place, 1] = start + place, ends[t, start + place]
            while count:
                kept = np.uint64(0)
                for place in range(count):
                    row, node = moving[place, 0], moving[place, 1]
                    parent, feature = links[node, 0], np.uint32(links[node, 1])
                    # Two classes at a time. A `for` would be vectorised, and slower.
                    k = np.uint64(0)
                    while k < last:
                        first, second = steps[node, k], steps[node, k + one]
                        parts[row, feature, k] += first
                        parts[row, feature, k + one] += second
                        k += one + one
                    if k == last:
                        parts[row, feature, k] += steps[node, k]
                    moving[kept, 0], moving[kept, 1] = row, np.uint32(parent)
                    kept += np.uint64(parent >= 0)
                count = int(kept)
