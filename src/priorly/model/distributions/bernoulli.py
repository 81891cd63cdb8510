"""Independent bits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.kernels.distributions import score_bits
from priorly.errors import PriorlyError
from priorly.model.distributions.base import (
    Dimensions,
    Distribution,
    as_finite,
    as_observations,
    freeze,
    require_smoothing,
)


@dataclass(frozen=True, eq=False)
class Bernoulli(Distribution, tag="bernoulli-distribution"):
    """One bit, or several independent ones.

    p(x) is the product over the bits of p^x (1 - p)^(1 - x). Any value but 0 and 1 has
    probability 0.

    Parameters
    ----------
    p : float or array-like of shape (d,)
        The probability of a 1, for each bit. It may be exactly 0 or 1.

    Examples
    --------
    >>> Bernoulli([1.0, 0.25]).pdf([[1, 0], [0, 0]]).tolist()
    [0.75, 0.0]
    """

    p: Any

    def __post_init__(self) -> None:
        p = as_finite(self.p, "p")
        if p.ndim > 1 or not p.size or p.min() < 0 or p.max() > 1:
            raise PriorlyError(f"p is {p}. Give a probability from 0 to 1, or a vector of them.")
        freeze(self, p=p)

    @classmethod
    def fit(cls, data: ArrayLike, alpha: float = 0) -> "Bernoulli":
        """Estimate each bit's probability as (ones + alpha) / (rows + 2 alpha).

        Parameters
        ----------
        data : array-like of shape (rows,) or (rows, d)
            Zeros and ones.
        alpha : float, default 0
            The pseudo-count of each outcome.

        Returns
        -------
        Bernoulli
            The estimate.

        Examples
        --------
        >>> Bernoulli.fit([1, 1, 1, 0]), Bernoulli.fit([1, 1], alpha=1)
        (Bernoulli(p=0.75), Bernoulli(p=0.75))
        """
        require_smoothing(alpha)
        bits = as_observations(data)
        ones = bits == 1
        if np.count_nonzero(ones) != np.count_nonzero(bits):
            raise PriorlyError(f"The data hold {bits[~ones & (bits != 0)][0]}, not just 0 and 1.")
        count = np.count_nonzero(ones, axis=0 if bits.ndim == 2 else None)
        return cls((count + alpha) / (len(bits) + 2 * alpha))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if isinstance(self.p, float) else self.p.shape

    def marginal(self, dimensions: Dimensions) -> "Bernoulli":
        chosen = np.atleast_1d(self.p)[self._positions(dimensions)]
        return Bernoulli(chosen.reshape(np.shape(dimensions)))

    def condition(self, observed: Mapping[int, int]) -> "Bernoulli":
        """Give the distribution of the other bits. Being independent, they are unchanged.

        Parameters
        ----------
        observed : dict
            Possible values by the positions of their bits, as in {0: 1}.

        Returns
        -------
        Bernoulli
            It is scalar if one bit is left.
        """
        known, values, others = self._split(observed)
        if self.marginal(known).logpdf(values) == -np.inf:
            raise PriorlyError(f"The observed values {dict(observed)} have probability 0.")
        return self.marginal(others)

    @cached_property
    def _logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.column_stack([np.log1p(-self.p), np.log(self.p)])

    def _log_density(self, points: Array) -> Floats:
        out = np.empty(len(points))
        score_bits(np.ascontiguousarray(points, np.float64), self._logs, out)
        return out

    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        return (generator.random((n, self.dimensions)) < self.p).astype(np.int64)
