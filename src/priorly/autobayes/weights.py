"""Non-negative weights for terms, and an offset for each class, by penalised log-loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly.autobayes.terms.base import Candidates
from priorly.data.tables import Labels

_RIDGE_TRUSTED, _RIDGE_PICKED, _RIDGE_ADDED = 5.0, 8.0, 1.0
_ROWS_FOR_HALF_TRUST = 4
_MOST_CLASSES_WITH_OFFSETS = 256
# In nats over all the rows: what is not worth another step, and not worth a term.
_SMALL_STEP, _SMALL_GAIN = 0.05, 0.5
_GAIN_TO_BE_ADDED = 2.0
_FRACTION_WORTH_A_TERM = 0.001
_TILE_CELLS = 2**16


@dataclass(frozen=True)
class _Problem:
    """Minimise log-loss + ridge (x - centre)² / 2 + lasso x. The offsets follow the terms in x."""

    scores: Floats
    labels: Labels
    centre: Floats
    ridge: Floats
    lasso: Floats
    # Log scores that are already settled, as (classes, rows or 1).
    base: Floats

    @property
    def n_terms(self) -> int:
        return len(self.scores)

    def loss(self, x: Floats) -> tuple[float, Floats]:
        """The penalised loss, and the probabilities as (classes, rows)."""
        logs = np.tensordot(x[: self.n_terms], self.scores, 1)
        logs += self.base
        if len(x) > self.n_terms:
            logs += x[self.n_terms :, None]
        logs -= logs.max(axis=0)
        probabilities = np.exp(logs)
        totals = probabilities.sum(axis=0)
        losses = np.log(totals) - logs[self.labels.codes, np.arange(len(totals))]
        penalty = self.ridge @ (x - self.centre) ** 2 / 2 + self.lasso @ x
        return self.labels.row_weights @ losses + penalty, probabilities / totals

    def gradient(self, x: Floats, probabilities: Floats) -> Floats:
        errors = probabilities * self.labels.row_weights
        errors[self.labels.codes, np.arange(errors.shape[1])] -= self.labels.row_weights
        slopes = np.concatenate([np.tensordot(self.scores, errors, 2), errors.sum(axis=1)])
        return slopes[: len(x)] + self.ridge * (x - self.centre) + self.lasso

    def hessian(self, probabilities: Floats, free: Flags) -> Floats:
        """Among the free variables: the covariance of their scores under the probabilities."""
        terms, weights = np.flatnonzero(free[: self.n_terms]), self.labels.row_weights
        count, n_classes = len(terms), len(probabilities)
        hessian = np.diag(self.ridge[free])
        step = max(32, _TILE_CELLS // (n_classes * count + 1))
        for start in range(0, len(weights), step):
            rows = slice(start, start + step)
            tile, roots = (
                self.scores[terms, :, rows],
                np.sqrt(probabilities[:, rows] * weights[rows]),
            )
            tile -= np.einsum("tki,ki->ti", tile, probabilities[:, rows])[:, None]
            tile *= roots
            flat = tile.reshape(count, roots.size)
            hessian[:count, :count] += flat @ flat.T
            if len(hessian) > count:
                hessian[:count, count:] += np.einsum("tki,ki->tk", tile, roots)
        if len(hessian) > count:
            weighted = probabilities * weights
            hessian[count:, :count] = hessian[:count, count:].T
            hessian[count:, count:] += np.diag(weighted.sum(axis=1)) - weighted @ probabilities.T
        return hessian

    def solve(self, x: Floats, allowed: Flags) -> tuple[Floats, Floats]:
        """Newton's method from x. Also gives what each variable gains, by Wald's statistic."""
        bounded = np.arange(len(x)) < self.n_terms
        loss, probabilities = self.loss(x)
        for _ in range(30):
            gradient = self.gradient(x, probabilities)
            free = allowed & (~bounded | (x > 0) | (gradient < 0))
            hessian, step = self.hessian(probabilities, free), np.zeros(len(x))
            step[free] = _least_quadratic(hessian, gradient[free], x[free], bounded[free]) - x[free]
            for _ in range(12):
                new_loss, probabilities = self.loss(x + step)
                if new_loss <= loss + 1e-9:
                    break
                step /= 2
            x, gain, loss = x + step, loss - new_loss, new_loss
            if gain < _SMALL_STEP:
                break
        inside, gains = x[free] != 0, np.zeros(len(x))
        variances = np.linalg.inv(hessian[np.ix_(inside, inside)]).diagonal()
        gains[np.flatnonzero(free)[inside]] = x[free][inside] ** 2 / variances / 2
        return x, gains


def _least_quadratic(hessian: Floats, gradient: Floats, start: Floats, bounded: Flags) -> Floats:
    """Minimise a quadratic about `start` with the bounded variables not negative: active sets."""
    right_side, x, free = hessian @ start - gradient, start.copy(), np.ones(len(start), bool)
    for _ in range(3 * len(x)):
        target = np.zeros(len(x))
        target[free] = np.linalg.solve(hessian[free][:, free], right_side[free])
        blocked = np.flatnonzero(bounded & (target < 0))
        if len(blocked):
            reach = x[blocked] / (x[blocked] - target[blocked])
            x += reach.min() * (target - x)
            stopped = blocked[reach <= reach.min() + 1e-12]
            x[stopped], free[stopped] = 0, False
            continue
        x, released = target, ~free & (hessian @ target - right_side < -1e-6)
        if not released.any():
            break
        free |= released
    return np.where(bounded, np.maximum(x, 0), x)


def fit_weights(
    proposals: Sequence[Candidates], labels: Labels, row_weight: float
) -> tuple[list[Floats], Floats]:
    """Each proposal's weights, and the class offsets. With no rows to judge by, trust is shared."""
    n_classes = len(labels.classes)
    trusted = np.array([flag for proposal in proposals for flag in proposal.trusted], bool)
    sizes = [len(proposal.scores) for proposal in proposals]
    rows = labels.class_weights.sum() / row_weight + 2
    x = trusted / max(1, trusted.sum()) * rows / (rows + _ROWS_FOR_HALF_TRUST)
    if np.count_nonzero(labels.class_weights) > 1:
        lasso = np.log([proposal.rivals + 1.0 for proposal in proposals]).repeat(sizes) * ~trusted
        ridge = np.where(trusted, _RIDGE_TRUSTED, _RIDGE_PICKED)
        none = np.zeros(_count_offsets(n_classes))
        problem = _Problem(
            np.concatenate([proposal.scores for proposal in proposals]),
            _in_independent_rows(labels, row_weight),
            np.concatenate([x, none]),
            np.concatenate([ridge, none + max(0.5, n_classes / 10)]),
            np.concatenate([lasso, none]),
            log_priors(labels),
        )
        x = _pruned(problem)
    offsets = x[len(trusted) :] if len(x) > len(trusted) else np.zeros(n_classes)
    return np.split(x[: len(trusted)], np.cumsum(sizes)[:-1]), offsets


def fit_added_weights(
    proposals: Sequence[Candidates], base: Floats, labels: Labels, row_weight: float
) -> list[Floats]:
    """The weights of proposals that come on top of settled (classes, rows) log scores.

    They are judged on the same kind of row, so the first speaks for all on a row's weight.
    """
    sizes = [len(proposal.scores) for proposal in proposals]
    none: Floats = np.zeros(sum(sizes))
    weights = none
    if np.count_nonzero(labels.class_weights) > 1:
        problem = _Problem(
            np.concatenate([proposal.scores for proposal in proposals]),
            _in_independent_rows(labels, proposals[0].row_weight or row_weight),
            centre=none,
            ridge=none + _RIDGE_ADDED,
            lasso=np.log([proposal.rivals + 1.0 for proposal in proposals]).repeat(sizes),
            base=base,
        )
        best, _ = problem.solve(none, np.ones(len(none), bool))
        if problem.loss(none)[0] - problem.loss(best)[0] > _GAIN_TO_BE_ADDED:
            weights = best
    return np.split(weights, np.cumsum(sizes)[:-1])


def fit_factors(
    scores: Floats, expected: Floats, labels: Labels, row_weight: float, settled: Floats
) -> tuple[Floats, Floats]:
    """Factors for terms that already have weights, drawn towards the `expected` ones; and offsets.

    Terms are dropped one by one while the others can stand in for them, which slows a model's
    growth from update to update. They come on top of the `settled` (classes, rows) scores.
    """
    n_terms, n_classes = scores.shape[:2]
    none = np.zeros(_count_offsets(n_classes))
    x = np.concatenate([expected, none])
    problem = _Problem(
        scores,
        _in_independent_rows(labels, row_weight),
        centre=x,
        ridge=np.concatenate([np.full(n_terms, _RIDGE_ADDED), none + max(0.5, n_classes / 10)]),
        lasso=np.zeros(len(x)),
        base=log_priors(labels) + settled,
    )
    allowed = np.ones(len(x), bool)
    while True:
        x, gains = problem.solve(x * allowed, allowed)
        weakest = int(np.argmin(np.where(x > 0, gains, np.inf)[:n_terms]))
        least_gain = max(_SMALL_GAIN, _FRACTION_WORTH_A_TERM * problem.loss(x)[0])
        if np.count_nonzero(x[:n_terms]) < 2 or gains[weakest] >= least_gain:
            return x[:n_terms], x[n_terms:] if len(none) else np.zeros(n_classes)
        allowed[weakest] = False


def fit_weights_near(
    scores: Floats, weights: Floats, offsets: Floats, labels: Labels, row_weight: float
) -> tuple[Floats, Floats]:
    """Weights and offsets that are drawn towards those given. No term is dropped."""
    n_terms, n_classes = scores.shape[:2]
    free_offsets = offsets[: _count_offsets(n_classes)]
    x = np.concatenate([weights, free_offsets])
    problem = _Problem(
        scores,
        _in_independent_rows(labels, row_weight),
        centre=x,
        ridge=np.where(np.arange(len(x)) < n_terms, _RIDGE_TRUSTED, max(2, n_classes / 10)),
        lasso=np.zeros(len(x)),
        base=log_priors(labels),
    )
    x, _ = problem.solve(x, np.ones(len(x), bool))
    return x[:n_terms], x[n_terms:] if len(free_offsets) else offsets


def log_priors(labels: Labels) -> Floats:
    """Up to a constant, as (classes, 1)."""
    return np.log(labels.class_weights + 1e-300)[:, None]


def gain_alone(proposal: Candidates, labels: Labels, row_weight: float) -> float:
    """How far one proposal, at its best weights, lowers the prior's log-loss, in nats a row."""
    if not len(labels.codes):
        return 0.0
    [weights], none = fit_weights([proposal], labels, row_weight)[0], np.zeros(len(proposal.scores))
    unpenalised = _Problem(proposal.scores, labels, none, none, none, log_priors(labels))
    gain = unpenalised.loss(none)[0] - unpenalised.loss(weights)[0]
    return float(gain / labels.class_weights.sum())


def _in_independent_rows(labels: Labels, row_weight: float) -> Labels:
    """With weights in the unit of the penalties."""
    return Labels(labels.classes, labels.codes, labels.row_weights / row_weight)


def _count_offsets(n_classes: int) -> int:
    return n_classes if n_classes <= _MOST_CLASSES_WITH_OFFSETS else 0


def _pruned(problem: _Problem) -> Floats:
    """Solve, then drop the terms that have little weight and gain little, and solve again."""
    x, gains = problem.solve(problem.centre / 2, np.ones(len(problem.centre), bool))
    idle = (np.arange(len(x)) < problem.n_terms) & (gains < _SMALL_GAIN) & (x < problem.centre / 2)
    if not x[idle].any():
        return x
    return problem.solve(np.where(idle, 0, x), ~idle)[0]
