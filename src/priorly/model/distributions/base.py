"""What every distribution offers, and the handling of points that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.stored import Stored, same
from priorly._runtime.threads import parallel_each, spans
from priorly.errors import PriorlyError

# Batches of this many numbers stay in cache from one step to the next.
BATCH_CELLS = 1 << 16


class Distribution(Stored, ABC):
    """An immutable distribution. A scalar one has `shape` (), and a multivariate one (d,)."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dimensions(self) -> int:
        return self.shape[0] if self.shape else 1

    def logpdf(self, x: Any) -> Any:
        """The log density (or log probability) at each point, and NaN at a missing one.

        A scalar distribution takes any shape; a multivariate one takes (..., d), such as a grid.
        """
        return self._at_points(x, self._log_density)

    def pdf(self, x: Any) -> Any:
        """The density (or probability) at each point. See `logpdf`."""
        return self._at_points(x, lambda points: np.exp(self._log_density(points)))

    def sample(self, n: int = 1, random_state: Any = None) -> Array:
        """Draw `n` points, as an array of shape (n,) or (n, d). A seed gives the same draws."""
        if not isinstance(n, Integral) or n < 0:
            raise PriorlyError(f"The number of draws is {n!r}. Give a whole number, 0 or more.")
        generator = np.random.default_rng(random_state)
        batches = spans(n, 2 * BATCH_CELLS // self.dimensions)
        draws = np.empty((n, self.dimensions), self._dtype)
        if len(batches) == 1:
            self._draw(generator, draws)
        else:
            # Each batch has its own stream, so the thread count does not change the draws.
            seeds = np.random.SeedSequence(generator.integers(1 << 63, size=2)).spawn(len(batches))
            streams = (np.random.Generator(np.random.SFC64(seed)) for seed in seeds)
            jobs = list(zip(streams, batches, strict=True))
            parallel_each(lambda job: self._draw(job[0], draws[job[1]]), jobs)
        return draws.reshape(n, *self.shape)

    @abstractmethod
    def marginal(self, dimensions: Any) -> "Distribution":
        """The distribution of some dimensions, in the order given; scalar for a single index."""

    @abstractmethod
    def _log_density(self, points: Array) -> Floats:
        """One value for each row of a (rows, d) array."""

    @abstractmethod
    def _draw(self, generator: np.random.Generator, out: Array) -> None:
        """Fill a (rows, d) array."""

    @property
    def _dtype(self) -> Any:
        return np.float64

    def __eq__(self, other: object) -> bool:
        return same(self, other)

    def __hash__(self) -> int:
        return hash((type(self), self.shape))

    def _at_points(self, x: Any, function: Callable[[Array], Floats]) -> Any:
        points, width = as_numbers(x, "The points", copy=False), self.dimensions
        has_axis = bool(self.shape) and points.shape[-1:] == self.shape
        if width > 1 and not has_axis:
            raise PriorlyError(
                f"The points have shape {points.shape}, but the last axis must hold {width} values."
            )
        out = _in_batches(function, points.reshape(-1, width))
        out = out.reshape(points.shape[:-1] if has_axis else points.shape)
        return out if out.ndim else float(out)

    def _positions(self, dimensions: Any) -> Integers:
        chosen, count = np.atleast_1d(dimensions), self.dimensions
        valid = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if valid and (-count <= chosen).all() and (chosen < count).all():
            chosen = chosen % count
            if len(set(chosen.tolist())) == len(chosen):
                return chosen
        raise PriorlyError(
            f"The dimensions are {dimensions!r}. Give distinct positions from 0 to {count - 1}."
        )

    def _split(self, observed: Mapping[int, Any]) -> tuple[Integers, Floats, Any]:
        """The observed dimensions, their values, and the others: one index if only one is left."""
        if not isinstance(observed, Mapping):
            raise PriorlyError("Give the observed values by dimension, as in {0: 1.5}.")
        known = self._positions(list(observed))
        values = as_finite(list(observed.values()), "The observed values")
        others = np.delete(np.arange(self.dimensions), known)
        if not len(others) or values.ndim != 1:
            raise PriorlyError("Give one value for each of some dimensions, and leave one free.")
        return known, values, others[0] if len(others) == 1 else others


def _in_batches(function: Callable[[Array], Floats], rows: Array) -> Floats:
    step = max(256, BATCH_CELLS // rows.shape[1])
    if len(rows) <= step:
        return function(rows)
    out = np.empty(len(rows))
    parallel_each(
        lambda batch: np.copyto(out[batch], function(rows[batch])), spans(len(rows), step)
    )
    return out


def as_numbers(values: Any, what: str, copy: bool = True) -> Array:
    """An array of reals. Without `copy`, numbers keep their own type and memory."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype}")
        return array.astype(np.float64) if copy or array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise PriorlyError(f"{what} must be real numbers: {error}.") from None


def as_finite(values: Any, what: str) -> Floats:
    """A private copy of finite numbers."""
    array = as_numbers(values, what)
    if not np.isfinite(array).all():
        raise PriorlyError(f"{what} must be finite, not {array[~np.isfinite(array)][0]}.")
    return array


def as_observations(data: Any) -> Array:
    points = as_numbers(data, "The data", copy=False)
    if points.ndim not in (1, 2) or not points.size:
        raise PriorlyError(f"The data have shape {points.shape}. Give values, or rows of values.")
    return points


def require_smoothing(alpha: float) -> None:
    if not 0 <= alpha < np.inf:
        raise PriorlyError(f"alpha is {alpha}. Give a finite number, 0 or more.")


def freeze(distribution: Distribution, **parameters: Array) -> None:
    """Set a frozen dataclass's fields to floats and read-only arrays."""
    for name, array in parameters.items():
        array.flags.writeable = False
        object.__setattr__(distribution, name, array if array.ndim else float(array))
