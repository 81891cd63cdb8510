"""What every distribution offers, and the handling of points that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats, Integers, Seed
from priorly._runtime.stored import Stored, same
from priorly._runtime.threads import parallel_each, spans
from priorly.errors import PriorlyError

# Batches of this many numbers stay in cache from one step to the next.
_BATCH_CELLS = 1 << 16

Dimensions: TypeAlias = int | Sequence[int] | Integers


class Distribution(Stored, ABC):
    """An immutable distribution. A scalar one has `shape` (), and a multivariate one (d,)."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dimensions(self) -> int:
        return self.shape[0] if self.shape else 1

    def logpdf(self, x: ArrayLike) -> Any:
        """Give the log density, or the log probability, at each point.

        Parameters
        ----------
        x : array-like
            Points in any shape. With d dimensions the last axis holds d values, as in a grid.

        Returns
        -------
        float or ndarray
            A value for each point, which is NaN for a missing one.
        """
        return self._at_points(x, self._log_density)

    def pdf(self, x: ArrayLike) -> Any:
        """Give the density, or the probability, at each point.

        Parameters
        ----------
        x : array-like
            Points, as for `logpdf`.

        Returns
        -------
        float or ndarray
            A value for each point, which is NaN for a missing one.
        """
        return self._at_points(x, lambda points: np.exp(self._log_density(points)))

    def sample(self, n: int = 1, random_state: Seed = None) -> Array:
        """Draw random points.

        Parameters
        ----------
        n : int, default 1
            The number of points.
        random_state : int or numpy.random.Generator, optional
            The same seed gives the same points.

        Returns
        -------
        ndarray of shape (n,) or (n, d)
            The points.
        """
        if not isinstance(n, Integral) or n < 0:
            raise PriorlyError(f"The number of draws is {n!r}. Give a whole number, 0 or more.")
        return self._draw(n, np.random.default_rng(random_state)).reshape(n, *self.shape)

    @abstractmethod
    def marginal(self, dimensions: Dimensions) -> "Distribution":
        """Give the distribution of some of the dimensions.

        Parameters
        ----------
        dimensions : int or list of int
            Their positions, in the order wanted.

        Returns
        -------
        Distribution
            One of the same kind, which is scalar for a single position.
        """

    @abstractmethod
    def _log_density(self, points: Array) -> Floats:
        """One value for each row of a (rows, d) array."""

    @abstractmethod
    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        """`n` points, one after another."""

    def __eq__(self, other: object) -> bool:
        return same(self, other)

    def __hash__(self) -> int:
        return hash((type(self), self.shape))

    def _at_points(self, x: ArrayLike, function: Callable[[Array], Floats]) -> Any:
        points, width = as_numbers(x, "The points", copy=False), self.dimensions
        has_axis = bool(self.shape) and points.shape[-1:] == self.shape
        if width > 1 and not has_axis:
            raise PriorlyError(
                f"The points have shape {points.shape}, but the last axis must hold {width} values."
            )
        out = _in_batches(function, points.reshape(-1, width))
        out = out.reshape(points.shape[:-1] if has_axis else points.shape)
        return out if out.ndim else float(out)

    def _positions(self, dimensions: Dimensions) -> Integers:
        chosen, count = np.atleast_1d(dimensions), self.dimensions
        valid = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if valid and (-count <= chosen).all() and (chosen < count).all():
            chosen = chosen % count
            if len(set(chosen.tolist())) == len(chosen):
                return chosen
        raise PriorlyError(
            f"The dimensions are {dimensions!r}. Give distinct positions from 0 to {count - 1}."
        )

    def _split(self, observed: Mapping[int, float]) -> tuple[Integers, Floats, Dimensions]:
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
    step = max(256, _BATCH_CELLS // rows.shape[1])
    if len(rows) <= step:
        return function(rows)
    out = np.empty(len(rows))
    parallel_each(
        lambda batch: np.copyto(out[batch], function(rows[batch])), spans(len(rows), step)
    )
    return out


def as_numbers(values: object, what: str, copy: bool = True) -> Array:
    """An array of reals. Without `copy`, numbers keep their own type and memory."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype}")
        return array.astype(np.float64) if copy or array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise PriorlyError(f"{what} must be real numbers: {error}.") from None


def as_finite(values: object, what: str) -> Floats:
    """A private copy of finite numbers."""
    array = as_numbers(values, what)
    if not np.isfinite(array).all():
        raise PriorlyError(f"{what} must be finite, not {array[~np.isfinite(array)][0]}.")
    return array


def as_observations(data: ArrayLike) -> Array:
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
