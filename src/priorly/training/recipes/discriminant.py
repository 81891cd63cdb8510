"""Linear, quadratic and regularised discriminant analysis."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from priorly.data.schema import Names
from priorly.data.tables import Examples, infer_schema
from priorly.data.tables.text import Tokeniser
from priorly.errors import PriorlyError
from priorly.model.families.base import Family
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.discriminant.covariance import Shrinkage
from priorly.model.families.discriminant.family import DiscriminantFamily
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes.checks import choice, number
from priorly.training.recipes.mixed import (
    Kinds,
    bit_families,
    has_chosen_grids,
    mixed_plan,
    other_families,
)
from priorly.training.validation.tune_regularisation import tune_regularisation


@dataclass(frozen=True)
class _DiscriminantRecipe(Recipe):
    shrinkage: Shrinkage | None = None
    priors: Priors = None
    unbiased: bool = False
    kinds: Kinds = None

    @property
    def is_tuned(self) -> bool:
        return has_chosen_grids(self.kinds)

    def discriminant_plan(
        self, examples: Examples, pooling: float, shrinkage: Any, *, dummies: bool
    ) -> Plan:
        """Numbers share a covariance block; levels join it as `dummies`, or get their own."""
        schema = infer_schema(examples, self.kinds, bits=False)
        shrinkage = shrinkage if shrinkage == "auto" else number("shrinkage", shrinkage or 0, 0, 1)
        numbers, levels = schema.of_kind("gaussian"), schema.of_kind("categorical")
        coded: Names = levels if dummies else ()
        block = (*numbers, *coded) if coded else numbers
        families: list[Family[Any]] = [
            DiscriminantFamily(block, pooling, shrinkage, bool(self.unbiased), len(coded)),
            CategoricalFamily(() if dummies else levels),
            *bit_families(schema, self.kinds, 1.0),
            *other_families(schema, examples, 1.0, Tokeniser(skip_invisible=True), 0),
        ]
        return mixed_plan(schema, families, self.priors, self.kinds)


@dataclass(frozen=True)
class LinearRecipe(_DiscriminantRecipe, tag="lda-recipe"):
    solver: str = "svd"
    n_components: int | None = None
    store_covariance: bool = False
    tol: float = 1e-4

    estimator = "LinearDiscriminantAnalysis"

    def plan(self, examples: Examples) -> Plan:
        choice("solver", self.solver, "svd", "lsqr", "eigen")
        plan = self.discriminant_plan(examples, 1.0, self.shrinkage, dummies=True)
        if not isinstance(self.n_components, int | None):
            raise PriorlyError(f"n_components is {self.n_components!r}, not a whole number.")
        width = np.inf if "categorical" in plan.schema.kinds else len(plan.schema.used)
        most = min(width, len(examples.labels.classes) - 1)
        if self.n_components is not None and number("n_components", self.n_components, 1) > most:
            raise PriorlyError(
                f"n_components cannot be larger than min(n_features, n_classes - 1) = {most}: "
                f"there are {len(examples.labels.classes)} class(es)."
            )
        return plan


@dataclass(frozen=True)
class QuadraticRecipe(_DiscriminantRecipe, tag="qda-recipe"):
    solver: str = "svd"
    reg_param: float = 0.0
    store_covariance: bool = False
    tol: float = 1e-4

    estimator = "QuadraticDiscriminantAnalysis"

    def plan(self, examples: Examples) -> Plan:
        choice("solver", self.solver, "svd", "eigen")
        if number("reg_param", self.reg_param, 0, 1) and self.shrinkage:
            raise PriorlyError("reg_param is another name for shrinkage. Give only one of them.")
        return self.discriminant_plan(
            examples, 0.0, self.shrinkage or self.reg_param, dummies=False
        )


@dataclass(frozen=True)
class RegularizedRecipe(_DiscriminantRecipe, tag="rda-recipe"):
    pooling: float | Literal["auto"] = "auto"
    shrinkage: Shrinkage | None = "auto"

    estimator = "RegularizedDiscriminantAnalysis"

    @property
    def is_tuned(self) -> bool:
        return "auto" in (self.pooling, self.shrinkage) or super().is_tuned

    def plan(self, examples: Examples) -> Plan:
        tune_pooling, tune_shrinkage = self.pooling == "auto", self.shrinkage == "auto"
        pooling = 0.0 if tune_pooling else number("pooling", self.pooling, 0, 1)
        shrinkage = 0.0 if tune_shrinkage else self.shrinkage
        plan = self.discriminant_plan(examples, pooling, shrinkage, dummies=False)
        if tune_pooling or tune_shrinkage:
            return tune_regularisation(
                plan, examples, pooling=tune_pooling, shrinkage=tune_shrinkage
            )
        return plan
