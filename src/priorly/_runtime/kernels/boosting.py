"""Gradient boosting of oblivious trees, which ask one question at each depth.

`ranks` are bytes below 64, as (orderings, rows). A question is whether a row's rank in some
ordering exceeds a threshold. The answers, first question highest, are the bits of the row's leaf.
"""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import inlined, kernel

# Sums of gradients and of hessians share one integer, 32 bits each, so one addition counts both.
_FIXED_POINT_RANGE = 2.0**28
_ONE, _LEAST_PROBABILITY = np.float32(1), np.float32(1e-15)


class Scratch(NamedTuple):
    """Room for one tree. Allocating it inside the kernel would lengthen compiling."""

    # For each row.
    leaves: Integers
    totals: Floats
    # For each row that is drawn.
    drawn: Integers
    drawn_leaves: Integers
    packed: Integers
    # For each rank and leaf of two orderings, and for each leaf.
    histograms: Integers
    factors: Floats

    @classmethod
    def of(cls, n_rows: int, n_leaves: int) -> "Scratch":
        return cls(
            leaves=np.empty(n_rows, np.uint8),
            totals=np.empty(n_rows, np.float32),
            drawn=np.empty(n_rows, np.uint32),
            drawn_leaves=np.empty(n_rows, np.uint8),
            packed=np.empty(n_rows, np.int64),
            histograms=np.empty((2, 64 * n_leaves), np.int64),
            factors=np.empty(n_leaves, np.float32),
        )


@inlined
def _draw_rows(
    probabilities: Floats,
    targets: Floats,
    weights: Floats,
    wanted: float,
    lots: Floats,
    to: Scratch,
) -> tuple[int, float]:
    """Draw at most about `wanted` rows in proportion to their errors, and weight them back.

    This is minimal variance sampling (Ibragimov and Gusev, 2019). Returns how many rows there
    are, and the fixed-point value of 1.
    """
    sizes, drawn, packed = to.totals, to.drawn, to.packed
    total = np.float32(1e-9)
    for i in range(len(weights)):
        p = probabilities[i]
        sizes[i] = weights[i] * (abs(targets[i] - p) + p * (_ONE - p))
        total += sizes[i]
    unit, rate, count = _FIXED_POINT_RANGE / total, np.float32(wanted / total), 0
    for i in range(len(weights)):
        drawn[np.uint32(count)] = i
        count += lots[i] < sizes[i] * rate
    for j in range(count):
        row = drawn[j]
        p, chance = probabilities[row], sizes[row] * rate
        scale = unit * weights[row] / (chance if chance < _ONE else _ONE)
        packed[j] = (np.int64(scale * (targets[row] - p)) << 32) + np.int64(scale * p * (_ONE - p))
    return count, float(unit)


@inlined
def _best_threshold(
    histogram: Integers, size: int, n_leaves: int, ridge: float
) -> tuple[int, float]:
    """The threshold with the largest sum of G² / (H + ridge) over both sides of every leaf."""
    for cell in range(n_leaves, size * n_leaves):
        histogram[np.uint64(cell)] += histogram[np.uint64(cell - n_leaves)]
    best, best_gain, penalty = 0, np.float32(-1), np.float32(ridge)
    for threshold in range(size - 1):
        gain = np.float32(0)
        for leaf in range(n_leaves):
            left = histogram[np.uint64(threshold * n_leaves + leaf)]
            right = histogram[np.uint64((size - 1) * n_leaves + leaf)] - left
            g, h = np.float32(np.int32(left >> 32)), np.float32(np.int32(left))
            other_g, other_h = np.float32(np.int32(right >> 32)), np.float32(np.int32(right))
            gain += g * g / (h + penalty) + other_g * other_g / (other_h + penalty)
        if gain > best_gain:
            best, best_gain = threshold, gain
    return best, float(best_gain)


@inlined
def _choose_questions(
    ranks: Integers,
    sizes: Integers,
    candidates: Integers,
    probabilities: Floats,
    targets: Floats,
    weights: Floats,
    lots: Floats,
    wanted: float,
    ridge: float,
    scratch: Scratch,
    questions: Integers,
) -> None:
    """Choose a tree's (ordering, threshold) at each depth, and put every row in its leaf.

    The tree is for one event, of which the `targets` are 0 or 1. Depth d chooses among the
    orderings `candidates[d]`. Only the first rows, which have `weights`, are learnt from. `lots`
    are uniform random numbers.
    """
    leaves, _, drawn, drawn_leaves, packed, histograms, _ = scratch
    count, unit = _draw_rows(probabilities, targets, weights, wanted, lots, scratch)
    for i in range(len(leaves)):
        leaves[i] = 0
    for depth in range(len(questions)):
        best_gain = -np.inf
        for j in range(count):
            drawn_leaves[j] = leaves[drawn[j]]
        shift = np.uint64(depth)
        for place in range(candidates.shape[1]):
            ordering, side = candidates[depth, place], place % 2
            if side == 0:  # one sweep of the rows serves this ordering and the next
                following = candidates[depth, min(place + 1, candidates.shape[1] - 1)]
                own, other = ranks[ordering], ranks[following]
                first, second = histograms[0], histograms[1]
                for cell in range(max(sizes[ordering], sizes[following]) << depth):
                    first[cell] = second[cell] = 0
                for j in range(count):
                    row, leaf, sums = drawn[j], np.uint64(drawn_leaves[j]), packed[j]
                    first[(np.uint64(own[row]) << shift) + leaf] += sums
                    second[(np.uint64(other[row]) << shift) + leaf] += sums
            threshold, gain = _best_threshold(
                histograms[side], sizes[ordering], 1 << depth, ridge * unit
            )
            if gain > best_gain:
                best_gain, questions[depth, 0], questions[depth, 1] = gain, ordering, threshold
        own, limit = ranks[questions[depth, 0]], np.uint8(questions[depth, 1])
        for i in range(len(leaves)):
            leaves[i] = leaves[i] + leaves[i] + np.uint8(own[i] > limit)


@inlined
def _take_step(
    targets: Floats,
    weights: Floats,
    rate: float,
    ridge: float,
    scratch: Scratch,
    probabilities: Floats,
    values: Floats,
    hessians: Floats,
) -> None:
    """Give each leaf a damped Newton step for each class, and move the `probabilities` by it.

    `values` and `hessians` are (classes, leaves) and come zeroed. Of two classes only the second
    moves. Multiplying probabilities by a factor for each leaf spares an exponential for each row.
    """
    leaves, totals, factors = scratch.leaves, scratch.totals, scratch.factors
    n_classes = len(probabilities)
    for k in range(1 if n_classes == 2 else 0, n_classes):
        own, own_targets, steps, curvatures = probabilities[k], targets[k], values[k], hessians[k]
        for i in range(len(weights)):
            leaf, p, weight = leaves[i], own[i], weights[i]
            steps[leaf] += weight * (own_targets[i] - p)
            curvatures[leaf] += weight * p * (_ONE - p)
        for leaf in range(len(steps)):
            step = rate * steps[leaf] / (curvatures[leaf] + ridge)
            steps[leaf] = step if abs(step) < 1 else step / abs(step)
            factors[leaf] = np.exp(steps[leaf])
        for i in range(len(leaves)):
            own[i] *= factors[leaves[i]]
    for i in range(len(leaves)):
        totals[i] = 0
    for k in range(n_classes):
        for i in range(len(leaves)):
            totals[i] += probabilities[k, i]
    for k in range(n_classes):
        for i in range(len(leaves)):
            probabilities[k, i] = probabilities[k, i] / totals[i] + _LEAST_PROBABILITY


@kernel(cost=200)
def grow_trees(
    ranks: Integers,
    sizes: Integers,
    targets: Floats,
    weights: Floats,
    settings: tuple[float, float, float],
    draws: tuple[Integers, Integers, Floats, Integers],
    scratch: Scratch,
    probabilities: Floats,
    trees: tuple[Integers, Floats, Floats],
) -> None:
    """Fill the trees' questions, values and hessians, one tree after another.

    `targets` and `probabilities` are (classes, rows). `settings` are the learning rate, the ridge
    and the rows to draw. `draws` are each tree's candidate orderings and the class for which it
    chooses its questions, then random numbers and where each tree starts among them.
    """
    rate, ridge, wanted = settings
    candidates, classes, lots, starts = draws
    questions, values, hessians = trees
    for t in range(len(questions)):
        event, own_lots = classes[t], lots[starts[t] :]
        _choose_questions(
            ranks,
            sizes,
            candidates[t],
            probabilities[event],
            targets[event],
            weights,
            own_lots,
            wanted,
            ridge,
            scratch,
            questions[t],
        )
        _take_step(targets, weights, rate, ridge, scratch, probabilities, values[t], hessians[t])


@kernel()
def total_errors(groups: Integers, gradients: Floats, hessians: Floats, totals: Floats) -> None:
    """Total (classes, rows) errors by `groups` (tables, rows) into (tables, classes, groups, 2)."""
    for t in range(len(groups)):
        for k in range(len(gradients)):
            for i in range(groups.shape[1]):
                totals[t, k, groups[t, i], 0] += gradients[k, i]
                totals[t, k, groups[t, i], 1] += hessians[k, i]
