"""One choice among named levels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import Level, NameIndex
from priorly.data.tables.columns import Column, as_array, as_column
from priorly.data.tables.levels import plain_level, sort_key
from priorly.errors import PriorlyError, listing
from priorly.model.distributions.base import (
    Dimensions,
    Distribution,
    as_finite,
    freeze,
    require_smoothing,
)


@dataclass(frozen=True, eq=False)
class Categorical(Distribution, tag="categorical-distribution"):
    """One choice among named levels.

    p(x) is the probability listed for level x, and 0 for any other value.

    Parameters
    ----------
    p : dict or array-like
        A mapping from level to probability, or a vector of probabilities. They must sum to 1.
    levels : list, optional
        The names for a vector of probabilities; 0, 1, 2, ... by default.

    Examples
    --------
    >>> weather = Categorical({"sun": 0.5, "rain": 0.25, "snow": 0.25})
    >>> weather.pdf(["rain", "hail"]).tolist()
    [0.25, 0.0]
    >>> weather.condition(["rain", "snow"]).pdf("snow")
    0.5
    """

    p: Any
    levels: Any = None

    def __post_init__(self) -> None:
        p, levels = self.p, self.levels
        if isinstance(p, Mapping) or hasattr(p, "items"):
            p, levels = list(dict(p).values()), list(dict(p))
        p = as_finite(p, "p")
        if p.ndim != 1 or not p.size or p.min() < 0 or abs(p.sum() - 1) > 1e-6:
            raise PriorlyError(f"p is {p}. Give probabilities that are not negative and sum to 1.")
        levels = tuple(range(len(p)) if levels is None else map(plain_level, levels))
        if len(set(levels) - {None}) != len(p) or len(levels) != len(p):
            raise PriorlyError(f"The levels are {listing(levels)}. Give {len(p)} distinct ones.")
        freeze(self, p=p if abs(p.sum() - 1) < 1e-12 else p / p.sum())
        object.__setattr__(self, "levels", levels)

    @classmethod
    def fit(cls, data: ArrayLike, alpha: float = 0) -> "Categorical":
        """Estimate each level's probability as (count + alpha) / (rows + alpha * levels).

        Parameters
        ----------
        data : array-like of shape (rows,)
            Values of any type. Missing ones are skipped.
        alpha : float, default 0
            The pseudo-count of each level.

        Returns
        -------
        Categorical
            The estimate, with its levels in sorted order.

        Examples
        --------
        >>> Categorical.fit(["b", "a", "b", "b"])
        Categorical(p=array([0.25, 0.75]), levels=('a', 'b'))
        """
        require_smoothing(alpha)
        column = as_column(data)
        if len(column.source.shape) != 1:
            raise PriorlyError(f"The data have shape {column.source.shape}. Give one column.")
        levels, codes = column.coded
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        if not counts.any():
            raise PriorlyError("The data hold no value.")
        kept = range(len(levels)) if column.declared else np.flatnonzero(counts).tolist()
        order = sorted(kept, key=lambda position: sort_key(levels[position]))
        smoothed = counts[order] + alpha
        return cls(smoothed / smoothed.sum(), [levels[position] for position in order])

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    def logpdf(self, x: ArrayLike) -> Any:
        with np.errstate(divide="ignore"):
            return self._look_up(x, np.log)

    def pdf(self, x: ArrayLike) -> Any:
        return self._look_up(x, np.asarray)

    def marginal(self, dimensions: Dimensions = 0) -> "Categorical":
        self._positions(dimensions)
        return self

    def condition(self, levels: Iterable[Level]) -> "Categorical":
        """Give the distribution once the value is known to be one of some levels.

        Parameters
        ----------
        levels : list
            The levels that remain possible.

        Returns
        -------
        Categorical
            Those levels, with their probabilities scaled to sum to 1.
        """
        wanted = [levels] if isinstance(levels, Level) else list(levels)
        kept = sorted(set(self._index.find(wanted)) - {-1})
        if not self.p[kept].any():
            raise PriorlyError(f"The levels {listing(wanted)} have probability 0.")
        return Categorical(self.p[kept] / self.p[kept].sum(), [self.levels[i] for i in kept])

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.levels)

    def _look_up(self, x: ArrayLike, transform: Callable[[Floats], Floats]) -> Any:
        column = as_column(x)
        shape = column.source.shape
        levels, codes = (column if len(shape) == 1 else Column(column.source.ravel())).coded
        probabilities = np.append(self.p, 0)[self._index.find(levels)]
        out = np.append(transform(probabilities), np.nan).take(codes).reshape(shape)
        return out if out.ndim else float(out)

    def _log_density(self, points: Array) -> Floats:
        return self.logpdf(points[:, 0])

    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        return generator.choice(as_array(self.levels), n, p=self.p)
