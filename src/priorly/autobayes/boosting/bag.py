"""A bag of boosted models. Each member leaves out some folds, and all stop together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.boosting import Scratch, grow_trees
from priorly._runtime.threads import parallel_map
from priorly.autobayes.boosting.orderings import Orderings, choose_orderings
from priorly.autobayes.boosting.rows import BoostingRows, Subsample
from priorly.model.features.oblivious import ranks_of
from priorly.model.statistics.base import softmax

# From the orderings, how often each has been asked about and a number of new trees, to the
# orderings that those may ask about, as (trees, depth, choices).
ColumnSampler: TypeAlias = Callable[[Orderings, Integers, int, np.random.Generator], Integers]

_LEAST_PATIENCE = 2
# A round must lower the held-out loss by this fraction, and by so many nats a row.
_LEAST_RELATIVE_GAIN, _LEAST_GAIN = 3e-4, 5e-5
_RIDGE = 1.0
_FRACTION_DRAWN, _MOST_DRAWN = 0.5, 50_000


class Schedule(NamedTuple):
    """The learning rate moves evenly from the first round to the last that may be run."""

    first_rate: float
    last_rate: float
    most_rounds: int
    trees_a_round: int
    # Averaging cancels the members' noise, so the bag goes on gaining after each has stopped.
    further_rounds: int = 0


class GrownTrees(NamedTuple):
    """As in `ObliviousForest` and `ObliviousTrees`. The values of all the trees add up."""

    orderings: Orderings
    questions: Integers
    values: Floats


class Boosted(NamedTuple):
    """The mean of the members, and each held-out row's (classes, rows) scores from its own."""

    trees: GrownTrees
    scores: Floats
    held_out_probabilities: Floats
    # Each member's (classes, rows) probabilities, from which boosting can go on.
    probabilities: list[Floats]


@dataclass
class _Member:
    """Its rows are those that it learns from, then the held-out ones at `places`."""

    orderings: Orderings
    ranks: Integers
    targets: Floats
    weights: Floats
    places: Integers
    probabilities: Floats
    times_asked: Integers
    lots: Floats
    random: np.random.Generator

    def grow(
        self, draw_columns: ColumnSampler, n_trees: int, rate: float
    ) -> tuple[Integers, Floats, Floats]:
        """The new trees' questions, and their leaves' values and hessians."""
        n_classes, n_rows = self.targets.shape
        candidates = np.ascontiguousarray(
            draw_columns(self.orderings, self.times_asked, n_trees, self.random)
        )
        depth, sizes = candidates.shape[1], self.orderings.ranks.max(axis=1).astype(np.int64) + 1
        shares = np.sqrt(self.targets @ self.weights, dtype=float)
        classes = self.random.choice(n_classes, n_trees, p=shares / shares.sum())
        draws = candidates, classes, self.lots, self.random.integers(n_rows, size=n_trees)
        values, hessians = np.zeros((2, n_trees, n_classes, 1 << depth))
        trees = np.zeros((n_trees, depth, 2), np.int64), values, hessians
        settings = rate, _RIDGE, float(min(_FRACTION_DRAWN * n_rows, _MOST_DRAWN))
        scratch = Scratch.of(self.ranks.shape[1], 1 << depth)
        self.probabilities = self.probabilities.copy()
        rows = self.ranks, sizes, self.targets, self.weights
        grow_trees(*rows, settings, draws, scratch, self.probabilities, trees)
        self.times_asked += np.bincount(trees[0][:, :, 0].ravel(), minlength=len(sizes))
        return trees


def random_columns(depth: int, breadth: float) -> ColumnSampler:
    """Each question is chosen among `breadth` times the square root of the number of orderings.

    They are drawn anew each time, and those that were often asked about are drawn more often.
    """

    def draw(_: Orderings, asked: Integers, n_trees: int, random: np.random.Generator) -> Integers:
        wanted = min(len(asked), int(np.ceil(breadth * np.sqrt(len(asked)))))
        lots = random.exponential(size=(n_trees, depth, len(asked))) / (asked + asked.mean() + 1)
        return np.sort(lots.argpartition(wanted - 1)[:, :, :wanted])

    return draw


def boost(
    rows: BoostingRows,
    draw_columns: ColumnSampler,
    schedule: Schedule,
    random: np.random.Generator,
    *,
    after: Boosted | None = None,
    groups: Integers | None = None,
) -> Boosted:
    """Boost from the class frequencies, or from an earlier result, while held-out loss falls."""
    starts = list(zip(rows.subsamples, random.spawn(len(rows.subsamples)), strict=True))
    members = list(parallel_map(lambda start: _member(rows, groups, *start), starts))
    for member, start in zip(members, after.probabilities if after else (), strict=False):
        member.probabilities = start
    labels, start = rows.labels.rows(rows.held_out), _held_out_logs(members)
    rounds, best_loss, n_best, n_kept = [], np.inf, 0, 0
    for rate in np.linspace(schedule.first_rate, schedule.last_rate, schedule.most_rounds).tolist():
        grow = partial(
            _Member.grow, draw_columns=draw_columns, n_trees=schedule.trees_a_round, rate=rate
        )
        rounds.append(list(parallel_map(grow, members)))
        logs = _held_out_logs(members)
        losses = -logs[labels.codes, np.arange(len(labels.codes))]
        loss = float(np.average(losses, weights=labels.row_weights))
        if loss < best_loss * (1 - _LEAST_RELATIVE_GAIN) - _LEAST_GAIN:
            best_loss, n_best = loss, len(rounds)
        if len(rounds) <= n_best + schedule.further_rounds:
            n_kept, kept_logs = len(rounds), logs
            probabilities = [member.probabilities for member in members]
        if len(rounds) >= n_best + max(_LEAST_PATIENCE, schedule.further_rounds):
            break
    trees, constants = _mean_of(members, rounds[:n_kept])
    scores = kept_logs - start - np.append(0, constants)[:, None]
    return Boosted(trees, scores, softmax(kept_logs.T).T, probabilities)


def _member(
    rows: BoostingRows, groups: Integers | None, subsample: Subsample, random: np.random.Generator
) -> _Member:
    learnt, places = subsample
    labels = rows.labels.rows(learnt)
    codes = rows.codes.take(np.concatenate([learnt, rows.held_out[places]]), axis=1)
    orderings = choose_orderings(rows.grid, codes, labels, groups)
    priors = (labels.class_weights + 1e-3) / (labels.class_weights + 1e-3).sum()
    return _Member(
        orderings,
        ranks=ranks_of(codes, *orderings),
        targets=(labels.codes == np.arange(len(priors))[:, None]).astype(np.float32),
        weights=labels.row_weights.astype(np.float32),
        places=places,
        probabilities=priors.astype(np.float32)[:, None].repeat(codes.shape[1], axis=1),
        times_asked=np.zeros(len(orderings.features), np.int64),
        lots=random.random(2 * len(learnt), np.float32),
        random=random,
    )


def _held_out_logs(members: list[_Member]) -> Floats:
    """The mean over the members that score each row, as (classes, rows)."""
    counts = np.bincount(np.concatenate([member.places for member in members]))
    logs = np.zeros((len(members[0].targets), len(counts)))
    for member in members:
        logs[:, member.places] += np.log(member.probabilities[:, len(member.weights) :])
    return logs / counts


def _mean_of(
    members: list[_Member], rounds: list[list[tuple[Integers, Floats, Floats]]]
) -> tuple[GrownTrees, Floats]:
    """All the trees as one sum with roots of 0, and the constants that this takes from it."""
    starts = np.cumsum([0, *(len(member.orderings.features) for member in members)])
    for grown in rounds:
        for start, (own_questions, _, _) in zip(starts, grown, strict=False):
            own_questions[:, :, 0] += start
    questions, leaves, hessians = map(np.concatenate, zip(*chain(*rounds), strict=True))
    values = _with_inner_nodes(leaves[:, 1:] - leaves[:, :1], hessians.sum(axis=1))
    values /= len(members)

    # Members share most orderings, and some are never asked about.
    every = np.vstack([np.column_stack(member.orderings) for member in members])
    asked, positions = np.unique(questions[:, :, 0], return_inverse=True)
    distinct, numbers = np.unique(every[asked], axis=0, return_inverse=True)
    questions[:, :, 0] = numbers.ravel()[positions].reshape(questions.shape[:2])
    orderings = Orderings(distinct[:, 0].copy(), distinct[:, 1:].astype(np.uint8, order="C"))
    roots = values[:, :, :1]
    return GrownTrees(orderings, questions, values - roots), roots.sum(axis=(0, 2))


def _with_inner_nodes(leaves: Floats, hessians: Floats) -> Floats:
    """An inner node holds the mean of its leaves, weighted by their hessians."""
    sums, masses = [leaves * (hessians[:, None] + 1e-12)], [hessians + 1e-12]
    while masses[0].shape[1] > 1:
        sums.insert(0, sums[0][:, :, ::2] + sums[0][:, :, 1::2])
        masses.insert(0, masses[0][:, ::2] + masses[0][:, 1::2])
    return np.concatenate(sums, axis=2) / np.hstack(masses)[:, None]
