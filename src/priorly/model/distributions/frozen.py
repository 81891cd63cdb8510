"""SciPy's frozen distributions, behind our interface."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly.errors import PriorlyError
from priorly.model.distributions.base import Dimensions, Distribution
from priorly.model.distributions.bernoulli import Bernoulli
from priorly.model.distributions.gaussian import Gaussian


@dataclass(frozen=True, eq=False, repr=False)
class Frozen(Distribution):
    """Anything with `rvs`, and `logpdf` or `logpmf`."""

    source: Any

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.source.rvs(size=2, random_state=0))[1:]

    @property
    def is_discrete(self) -> bool:
        return hasattr(self.source, "logpmf")

    def marginal(self, dimensions: Dimensions) -> Distribution:
        raise PriorlyError("A SciPy distribution has no marginals.")

    def _log_density(self, points: Array) -> Floats:
        density = self.source.logpmf if self.is_discrete else self.source.logpdf
        return np.reshape(density(points if self.shape else points[:, 0]), len(points))

    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        draws = self.source.rvs(size=n, random_state=generator) if n else []
        return np.asarray(draws, np.float64)

    def __repr__(self) -> str:
        source = self.source
        if not hasattr(source, "dist"):
            return type(source).__name__.removesuffix("_frozen")
        settings = [*map(str, source.args), *(f"{k}={v}" for k, v in source.kwds.items())]
        return f"{source.dist.name}({', '.join(settings)})"


def as_distribution(given: Any) -> Distribution:
    """Ours as it is; SciPy's as ours where we have the same one, which can do more."""
    if isinstance(given, Distribution):
        return given
    if not hasattr(given, "rvs") or not (hasattr(given, "logpdf") or hasattr(given, "logpmf")):
        raise PriorlyError(
            f"A {type(given).__name__} is no distribution. Give a Gaussian, Bernoulli or "
            "Categorical, or a frozen one from scipy.stats such as gamma(2)."
        )
    name = getattr(getattr(given, "dist", None), "name", type(given).__name__)
    if name == "norm":
        return Gaussian(given.mean(), given.var())
    if name == "multivariate_normal_frozen":
        return Gaussian(given.mean, given.cov)
    if name == "bernoulli" and np.all(given.support()[0] == 0):
        return Bernoulli(given.mean())
    return _checked(Frozen(given))


def _checked(frozen: Frozen) -> Frozen:
    try:
        if len(frozen.shape) <= 1 and not np.isnan(frozen.logpdf(frozen.sample(7, 0))).any():
            return frozen
    except (TypeError, ValueError):
        pass
    raise PriorlyError(
        f"{frozen!r} does not give densities for its own draws. It must be frozen with valid "
        "parameters, as in gamma(2), and describe a number or a vector."
    )
