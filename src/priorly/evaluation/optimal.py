"""The best possible classifier for known distributions: its boundaries and its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress
from numbers import Integral
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers, Seed
from priorly._runtime.threads import spans
from priorly.errors import PriorlyError
from priorly.evaluation.metrics.measure import Measure
from priorly.model.distributions import Bernoulli, Categorical, Distribution, Gaussian
from priorly.model.distributions.frozen import Frozen
from priorly.model.families.known import is_discrete, level_probabilities, log_densities

_MOST_CELLS_LISTED = 1 << 22
_TAILS = np.logspace(-14, -4, 100)
_QUANTILES = np.concatenate([_TAILS, np.linspace(0, 1, 2001)[1:-1], 1 - _TAILS])


@dataclass(frozen=True)
class Population:
    """A distribution and a positive prior for each class."""

    distributions: Sequence[Any]
    priors: Floats

    @classmethod
    def of(cls, distributions: Sequence[Distribution], priors: Floats) -> "Population":
        return cls(list(compress(distributions, priors)), priors[priors > 0])

    def boundaries(self) -> Floats:
        """Where the best class changes, upwards."""
        if not self._is_on_a_line:
            raise PriorlyError("Boundaries need continuous distributions in one dimension.")
        return self._regions[0]

    def error(self, draws: int, random_state: Seed) -> Measure:
        """1 - E[max posterior]: exact where a formula or a finite sum gives it, else simulated."""
        if not isinstance(draws, Integral) or draws < 2:
            raise PriorlyError(f"The number of draws is {draws!r}. Give a whole number above 1.")
        if len(self.priors) == 1:
            exact = 0.0
        elif self._is_on_a_line:
            exact = self._error_on_a_line()
        elif self._is_linear_pair:
            exact = self._error_of_linear_pair()
        elif (joint := self._every_outcome()) is not None:
            exact = float(np.sort(joint, axis=1)[:, :-1].sum())
        else:
            return self._simulated_error(draws, np.random.default_rng(random_state))
        return Measure(exact, standard_error=0.0)

    def _all_are(self, kind: type) -> bool:
        return all(isinstance(each, kind) for each in self.distributions)

    def _joint(self, points: Array) -> Floats:
        return log_densities(self.distributions, points) + np.log(self.priors)

    def _winners(self, points: Floats) -> Integers:
        joint = self._joint(points)
        return np.where(np.isneginf(joint).all(axis=1), -1, joint.argmax(axis=1))

    @property
    def _is_on_a_line(self) -> bool:
        return all(
            each.dimensions == 1 and not is_discrete(each) and hasattr(_in_scipy(each), "ppf")
            for each in self.distributions
        )

    @cached_property
    def _regions(self) -> tuple[Floats, Integers]:
        """The boundaries, and the best class before, between and after them."""
        cuts, winners = self._crossings() if self._all_are(Gaussian) else self._searched_cuts()
        changes = winners[1:] != winners[:-1]
        return cuts[changes], winners[np.append(True, changes)]

    def _crossings(self) -> tuple[Floats, Integers]:
        lines = [each.marginal(0) for each in self.distributions]
        pairs = combinations(zip(lines, self.priors, strict=True), 2)
        cuts = np.unique([root for first, second in pairs for root in _roots(*first, *second)])
        if not len(cuts):
            return cuts, self._winners(np.array([lines[0].mean]))
        margin = np.ptp(cuts) + math.sqrt(max(line.covariance for line in lines))
        inside = [cuts[0] - margin, *(cuts[1:] + cuts[:-1]) / 2, cuts[-1] + margin]
        return cuts, self._winners(np.array(inside))

    def _searched_cuts(self) -> tuple[Floats, Integers]:
        """Bisect between those neighbours among every class's quantiles whose winners differ."""
        grid = np.unique([_in_scipy(each).ppf(_QUANTILES) for each in self.distributions])
        grid = grid[np.isfinite(grid)]
        winners = self._winners(grid)
        grid, winners = grid[winners >= 0], winners[winners >= 0]
        changes = np.flatnonzero(winners[1:] != winners[:-1])
        low, high = grid[changes], grid[changes + 1]
        for _ in range(60 if len(changes) else 0):
            middle = (low + high) / 2
            same = self._winners(middle) == winners[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        return high, winners[np.append(0, changes + 1)]

    def _error_on_a_line(self) -> float:
        cuts, winners = self._regions
        edges, error = np.concatenate([[-np.inf], cuts, [np.inf]]), 0.0
        for k, line in enumerate(map(_in_scipy, self.distributions)):
            below = line.cdf(edges)
            # Each tail is measured from its own end, where the digits are.
            masses = np.where(below[:-1] < 0.5, np.diff(below), -np.diff(line.sf(edges)))
            error += self.priors[k] * masses[winners != k].sum()
        return error

    @property
    def _is_linear_pair(self) -> bool:
        if len(self.priors) != 2 or not self._all_are(Gaussian):
            return False
        return np.array_equal(*(each.covariance for each in self.distributions))

    def _error_of_linear_pair(self) -> float:
        """Only the line through the means matters, measured in standard deviations."""
        first, second = self.distributions
        lines = [Gaussian(0, 1), Gaussian(first.mahalanobis(second.mean), 1)]
        return Population(lines, self.priors)._error_on_a_line()

    def _every_outcome(self) -> Floats | None:
        """(outcomes, classes) joint probabilities, if the outcomes are few enough to list."""
        if self._all_are(Categorical):
            return level_probabilities(self.distributions)[1] * self.priors
        most, width = _MOST_CELLS_LISTED // len(self.priors), self.distributions[0].dimensions
        if self._all_are(Bernoulli) and 2**width <= most:
            joint = self.priors[None, :]
            for ones in np.column_stack([each.p for each in self.distributions]):
                joint = np.vstack([joint * (1 - ones), joint * ones])
            return joint
        if self._all_are(Frozen) and all(
            hasattr(e.source, "pmf") and not e.shape for e in self.distributions
        ):
            ends = [each.source.ppf([1e-15, 1 - 1e-15]) for each in self.distributions]
            if all(np.ptp(end) < most // len(ends) for end in ends):
                values = np.concatenate([np.arange(low, high + 1) for low, high in ends])
                joint = np.exp(self._joint(np.unique(values)))
                # Outcomes that are not whole steps apart would have been passed over.
                return joint if joint.sum() > 1 - 1e-9 else None
        return None

    def _simulated_error(self, draws: int, random: np.random.Generator) -> Measure:
        """Averaging the posterior of being wrong is steadier than counting mistakes."""
        error = variance = 0.0
        for distribution, prior in zip(self.distributions, self.priors, strict=True):
            # Even a rare class gets draws enough to say how much it varies.
            count = max(round(draws * prior), draws // (10 * len(self.priors)), 2)
            batches = spans(count, 2**20 // (distribution.dimensions + len(self.priors)))
            error_probabilities = np.concatenate(
                [
                    self._error_probabilities(distribution.sample(b.stop - b.start, random))
                    for b in batches
                ]
            )
            error += prior * error_probabilities.mean()
            variance += prior**2 * error_probabilities.var(ddof=1) / count
        return Measure(error, standard_error=math.sqrt(variance))

    def _error_probabilities(self, points: Array) -> Floats:
        joint = self._joint(points)
        rest = np.exp(joint - joint.max(axis=1, keepdims=True)).sum(axis=1) - 1
        return rest / (1 + rest)


def _in_scipy(distribution: Any) -> Any:
    if not isinstance(distribution, Gaussian):
        return distribution.source
    from scipy.stats import norm

    line = distribution.marginal(0)
    return norm(line.mean, math.sqrt(line.covariance))


def _roots(first: Gaussian, prior: float, second: Gaussian, other_prior: float) -> list[float]:
    """Where two weighted densities are equal: a z^2 - 2 b z + c = 0, in the first one's units."""
    deviation, ratio = math.sqrt(first.covariance), first.covariance / second.covariance
    distance = (second.mean - first.mean) / deviation
    a, b = ratio - 1, ratio * distance
    offset = 2 * math.log(prior / other_prior) - math.log(ratio)
    c, discriminant = b * distance + offset, b * distance - a * offset
    if abs(a) < 1e-12:
        roots = [c / (2 * b)] if b else []
    elif discriminant > 0:
        far = b + math.copysign(math.sqrt(discriminant), b)  # the sum that does not cancel
        roots = [far / a, c / far]
    else:
        roots = []
    return [first.mean + deviation * z for z in roots]
