"""Distributions with known parameters: densities, samples, marginals and conditionals."""

from priorly.distributions.base import Distribution
from priorly.distributions.bernoulli import Bernoulli
from priorly.distributions.categorical import Categorical
from priorly.distributions.gaussian import Gaussian

__all__ = ["Bernoulli", "Categorical", "Distribution", "Gaussian"]
