"""Naive Bayes with every column of one kind."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from priorly import limits
from priorly.data.schema import Kind, Schema
from priorly.data.tables import Examples, uniform_schema
from priorly.errors import PriorlyError, notify
from priorly.model.families.base import Family
from priorly.model.families.bernoulli import BernoulliFamily
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.counts import Alpha
from priorly.model.families.gaussian import GaussianFamily
from priorly.model.families.multinomial import ComplementFamily, MultinomialFamily
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes.checks import number
from priorly.training.validation.tune_alpha import tune_alpha

_LEAST_ALPHA = 1e-10


@dataclass(frozen=True)
class GaussianRecipe(Recipe, tag="gaussian-recipe"):
    priors: Priors = None
    var_smoothing: float = 0.0
    unbiased: bool = False

    estimator = "GaussianNB"

    def plan(self, examples: Examples) -> Plan:
        schema = uniform_schema(examples, "gaussian")
        smoothing = number("var_smoothing", self.var_smoothing)
        family = GaussianFamily(schema.of_kind("gaussian"), bool(self.unbiased), smoothing)
        return Plan(schema, (family,), self.priors)


@dataclass(frozen=True)
class _DiscreteRecipe(Recipe):
    alpha: Alpha | Literal["auto"] = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Priors = None

    kind: ClassVar[Kind] = "multinomial"

    @property
    def is_tuned(self) -> bool:
        return self.alpha == "auto"

    def family(self, schema: Schema, alpha: Alpha) -> Family[Any]:
        raise NotImplementedError

    def default_priors(self) -> Priors:
        return None if self.fit_prior else "uniform"

    def plan(self, examples: Examples) -> Plan:
        schema = uniform_schema(examples, self.kind)
        family = self.family(schema, self._alpha(schema))
        priors = self.default_priors() if self.class_prior is None else self.class_prior
        plan = Plan(schema, (family,), priors)
        return tune_alpha(plan, examples) if self.is_tuned else plan

    def _alpha(self, schema: Schema) -> Alpha:
        if not isinstance(self.alpha, tuple):
            alphas = np.array(1.0 if self.alpha == "auto" else number("alpha", self.alpha))
        elif len(self.alpha) != len(schema.names):
            raise PriorlyError(
                "When alpha is an array, it should contains `n_features` values: "
                f"{len(self.alpha)} given for {len(schema.names)} columns."
            )
        elif not (np.isfinite(alphas := np.array(self.alpha, float)) & (alphas >= 0)).all():
            raise PriorlyError("All values in alpha must be greater than 0. Exactly 0 is allowed.")
        if not self.force_alpha and alphas.min() < _LEAST_ALPHA:
            notify(
                f"alpha too small will result in numeric errors, setting alpha = {_LEAST_ALPHA:.1e}"
            )
            alphas = np.maximum(alphas, _LEAST_ALPHA)
        return _in_block_order(alphas, schema, self.kind) if alphas.ndim else float(alphas)


@dataclass(frozen=True)
class BernoulliRecipe(_DiscreteRecipe, tag="bernoulli-recipe"):
    binarize: float | None = 0.0

    estimator, kind = "BernoulliNB", "bernoulli"

    def family(self, schema: Schema, alpha: Alpha) -> Family[Any]:
        threshold = None if self.binarize is None else number("binarize", self.binarize, -np.inf)
        return BernoulliFamily(schema.of_kind(self.kind), alpha, threshold)


@dataclass(frozen=True)
class CategoricalRecipe(_DiscreteRecipe, tag="categorical-recipe"):
    min_categories: int | tuple[int, ...] | None = None

    estimator, kind = "CategoricalNB", "categorical"

    def family(self, schema: Schema, alpha: Alpha) -> Family[Any]:
        if self.min_categories is None:
            return CategoricalFamily(schema.of_kind(self.kind), alpha)
        least = np.array(self.min_categories)
        if (
            least.shape not in ((), (len(schema.names),))
            or least.dtype.kind != "i"
            or least.min() < 0
        ):
            raise PriorlyError(
                f"'min_categories' should have shape ({len(schema.names)},) or be one number, "
                f"and hold whole numbers, but is {self.min_categories!r}."
            )
        limits.enforce_levels("min_categories", least.max())
        by_column = _in_block_order(np.broadcast_to(least, len(schema.names)), schema, self.kind)
        return CategoricalFamily(schema.of_kind(self.kind), alpha, by_column)


@dataclass(frozen=True)
class MultinomialRecipe(_DiscreteRecipe, tag="multinomial-recipe"):
    estimator = "MultinomialNB"

    def family(self, schema: Schema, alpha: Alpha) -> Family[Any]:
        return MultinomialFamily(schema.of_kind(self.kind), alpha)


@dataclass(frozen=True)
class ComplementRecipe(_DiscreteRecipe, tag="complement-recipe"):
    norm: bool = False

    estimator = "ComplementNB"

    def family(self, schema: Schema, alpha: Alpha) -> Family[Any]:
        return ComplementFamily(schema.of_kind(self.kind), alpha, bool(self.norm))

    def default_priors(self) -> Priors:
        return "none"


def _in_block_order(values: Any, schema: Schema, kind: Kind) -> tuple[Any, ...]:
    return tuple(values[[schema.positions[name] for name in schema.of_kind(kind)]].tolist())
