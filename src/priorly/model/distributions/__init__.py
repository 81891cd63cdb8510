"""Distributions with known parameters: densities, samples, marginals and conditionals."""

from priorly.model.distributions.base import Distribution
from priorly.model.distributions.bernoulli import Bernoulli
from priorly.model.distributions.categorical import Categorical
from priorly.model.distributions.gaussian import Gaussian

__all__ = ["Bernoulli", "Categorical", "Distribution", "Gaussian"]
