"""What each classifier's settings mean: from settings and rows to a plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from priorly import limits
from priorly.errors import PriorlyError, notify
from priorly.families.base import Family
from priorly.families.bernoulli import BernoulliFamily
from priorly.families.binned import BinnedFamily
from priorly.families.categorical import CategoricalFamily
from priorly.families.counts import Alpha
from priorly.families.covariance import Shrinkage
from priorly.families.discriminant import DiscriminantFamily
from priorly.families.gaussian import GaussianFamily
from priorly.families.kernel import KernelFamily
from priorly.families.multinomial import ComplementFamily, MultinomialFamily
from priorly.families.poisson import PoissonFamily
from priorly.families.text import TextFamily
from priorly.fitting import Plan, Recipe
from priorly.priors import Priors
from priorly.schema import Kind, Name, Names, Schema
from priorly.tables import Examples, infer_schema, uniform_schema
from priorly.tables.kinds import report_identifiers
from priorly.tables.text import Tokeniser
from priorly.tuning.alpha import tune_alpha
from priorly.tuning.blend import tune_blend

Kinds = Mapping[Name, Kind] | None
_LEAST_ALPHA = 1e-10


@dataclass(frozen=True)
class NaiveBayesRecipe(Recipe):
    kinds: Kinds = None
    alpha: float | Literal["auto"] = 1.0
    priors: Priors = None
    unbiased: bool = False
    ngrams: int = 1
    presence: bool = False
    min_count: float = 0

    estimator = "NaiveBayes"

    @property
    def is_tuned(self) -> bool:
        return self.alpha == "auto" or _has_chosen_grids(self.kinds)

    def plan(self, examples: Examples) -> Plan:
        schema = infer_schema(examples, self.kinds)
        alpha = 1.0 if self.alpha == "auto" else _number("alpha", self.alpha)
        tokeniser = Tokeniser(self.ngrams, bool(self.presence))
        families: list[Family] = [
            GaussianFamily(schema.of_kind("gaussian"), bool(self.unbiased)),
            CategoricalFamily(schema.of_kind("categorical"), alpha),
            *_other_families(
                schema, examples, alpha, tokeniser, _number("min_count", self.min_count)
            ),
        ]
        plan = _mixed_plan(schema, families, self.priors, self.kinds)
        return tune_alpha(plan, examples) if self.alpha == "auto" else plan


@dataclass(frozen=True)
class GaussianRecipe(Recipe):
    priors: Priors = None
    var_smoothing: float = 0.0
    unbiased: bool = False

    estimator = "GaussianNB"

    def plan(self, examples: Examples) -> Plan:
        schema = uniform_schema(examples, "gaussian")
        smoothing = _number("var_smoothing", self.var_smoothing)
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

    def family(self, schema: Schema, alpha: Alpha) -> Family:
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
            alphas = np.array(1.0 if self.alpha == "auto" else _number("alpha", self.alpha))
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
class BernoulliRecipe(_DiscreteRecipe):
    binarize: float | None = 0.0

    estimator, kind = "BernoulliNB", "bernoulli"

    def family(self, schema: Schema, alpha: Alpha) -> Family:
        threshold = None if self.binarize is None else _number("binarize", self.binarize, -np.inf)
        return BernoulliFamily(schema.of_kind(self.kind), alpha, threshold)


@dataclass(frozen=True)
class CategoricalRecipe(_DiscreteRecipe):
    min_categories: int | tuple[int, ...] | None = None

    estimator, kind = "CategoricalNB", "categorical"

    def family(self, schema: Schema, alpha: Alpha) -> Family:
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
class MultinomialRecipe(_DiscreteRecipe):
    estimator = "MultinomialNB"

    def family(self, schema: Schema, alpha: Alpha) -> Family:
        return MultinomialFamily(schema.of_kind(self.kind), alpha)


@dataclass(frozen=True)
class ComplementRecipe(_DiscreteRecipe):
    norm: bool = False

    estimator = "ComplementNB"

    def family(self, schema: Schema, alpha: Alpha) -> Family:
        return ComplementFamily(schema.of_kind(self.kind), alpha, bool(self.norm))

    def default_priors(self) -> Priors:
        return "none"


@dataclass(frozen=True)
class _DiscriminantRecipe(Recipe):
    shrinkage: Shrinkage | None = None
    priors: Priors = None
    unbiased: bool = False
    kinds: Kinds = None

    @property
    def is_tuned(self) -> bool:
        return _has_chosen_grids(self.kinds)

    def blend_plan(
        self, examples: Examples, pooling: float, shrinkage: Any, *, dummies: bool
    ) -> Plan:
        """Numbers share a covariance block; levels join it as `dummies`, or get their own."""
        schema = infer_schema(examples, self.kinds, bits=False)
        shrinkage = shrinkage if shrinkage == "auto" else _number("shrinkage", shrinkage or 0, 0, 1)
        numbers, levels = schema.of_kind("gaussian"), schema.of_kind("categorical")
        coded: Names = levels if dummies else ()
        block = (*numbers, *coded) if coded else numbers
        families: list[Family] = [
            DiscriminantFamily(block, pooling, shrinkage, bool(self.unbiased), len(coded)),
            CategoricalFamily(() if dummies else levels),
            *_other_families(schema, examples, 1.0, Tokeniser(), 0),
        ]
        return _mixed_plan(schema, families, self.priors, self.kinds)


@dataclass(frozen=True)
class LinearRecipe(_DiscriminantRecipe):
    solver: str = "svd"
    n_components: int | None = None
    store_covariance: bool = False
    tol: float = 1e-4

    estimator = "LinearDiscriminantAnalysis"

    def plan(self, examples: Examples) -> Plan:
        _choice("solver", self.solver, "svd", "lsqr", "eigen")
        plan = self.blend_plan(examples, 1.0, self.shrinkage, dummies=True)
        if not isinstance(self.n_components, int | None):
            raise PriorlyError(f"n_components is {self.n_components!r}, not a whole number.")
        width = np.inf if "categorical" in plan.schema.kinds else len(plan.schema.used)
        most = min(width, len(examples.labels.classes) - 1)
        if self.n_components is not None and _number("n_components", self.n_components, 1) > most:
            raise PriorlyError(
                f"n_components cannot be larger than min(n_features, n_classes - 1) = {most}: "
                f"there are {len(examples.labels.classes)} class(es)."
            )
        return plan


@dataclass(frozen=True)
class QuadraticRecipe(_DiscriminantRecipe):
    solver: str = "svd"
    reg_param: float = 0.0
    store_covariance: bool = False
    tol: float = 1e-4

    estimator = "QuadraticDiscriminantAnalysis"

    def plan(self, examples: Examples) -> Plan:
        _choice("solver", self.solver, "svd", "eigen")
        if _number("reg_param", self.reg_param, 0, 1) and self.shrinkage:
            raise PriorlyError("reg_param is another name for shrinkage. Give only one of them.")
        return self.blend_plan(examples, 0.0, self.shrinkage or self.reg_param, dummies=False)


@dataclass(frozen=True)
class RegularizedRecipe(_DiscriminantRecipe):
    pooling: float | Literal["auto"] = "auto"
    shrinkage: Shrinkage | None = "auto"

    estimator = "RegularizedDiscriminantAnalysis"

    @property
    def is_tuned(self) -> bool:
        return "auto" in (self.pooling, self.shrinkage) or super().is_tuned

    def plan(self, examples: Examples) -> Plan:
        tune_pooling, tune_shrinkage = self.pooling == "auto", self.shrinkage == "auto"
        pooling = 0.0 if tune_pooling else _number("pooling", self.pooling, 0, 1)
        shrinkage = 0.0 if tune_shrinkage else self.shrinkage
        plan = self.blend_plan(examples, pooling, shrinkage, dummies=False)
        if tune_pooling or tune_shrinkage:
            return tune_blend(plan, examples, pooling=tune_pooling, shrinkage=tune_shrinkage)
        return plan


def _other_families(
    schema: Schema, examples: Examples, alpha: float, tokeniser: Tokeniser, min_count: float
) -> list[Family]:
    return [
        BernoulliFamily(schema.of_kind("bernoulli"), alpha),
        PoissonFamily(schema.of_kind("poisson"), alpha),
        MultinomialFamily(schema.of_kind("multinomial"), alpha),
        BinnedFamily.choose(schema.of_kind("binned"), alpha, examples),
        *(KernelFamily.choose(name, examples) for name in schema.of_kind("kernel")),
        *(TextFamily((name,), alpha, tokeniser, min_count) for name in schema.of_kind("text")),
    ]


def _mixed_plan(schema: Schema, families: list[Family], priors: Priors, kinds: Kinds) -> Plan:
    used = tuple(family for family in families if family.columns)
    return Plan(schema, used, priors, report_identifiers(schema, kinds))


def _has_chosen_grids(kinds: Kinds) -> bool:
    return isinstance(kinds, Mapping) and any(
        kind in ("binned", "kernel") for kind in kinds.values()
    )


def _in_block_order(values: Any, schema: Schema, kind: Kind) -> tuple[Any, ...]:
    return tuple(values[[schema.positions[name] for name in schema.of_kind(kind)]].tolist())


def _number(name: str, value: Any, least: float = 0, most: float = np.inf) -> float:
    if not (
        isinstance(value, Real) and np.isfinite(float(value)) and least <= float(value) <= most
    ):
        limit = f"from {least:g} to {most:g}" if most < np.inf else f"of at least {least:g}"
        raise PriorlyError(f"{name} is {value!r}, but must be a number {limit}.")
    return float(value)


def _choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise PriorlyError(f"{name} is {value!r}, but must be one of {', '.join(choices)}.")
