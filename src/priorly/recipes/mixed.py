"""Naive Bayes on mixed tables, and the blocks that other mixed models share with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from priorly.families.base import Family
from priorly.families.bernoulli import BernoulliFamily
from priorly.families.binned import BinnedFamily
from priorly.families.categorical import CategoricalFamily
from priorly.families.gaussian import GaussianFamily
from priorly.families.kernel import KernelFamily
from priorly.families.multinomial import MultinomialFamily
from priorly.families.poisson import PoissonFamily
from priorly.families.text import TextFamily
from priorly.fitting import Plan, Recipe
from priorly.priors import Priors
from priorly.recipes.checks import number
from priorly.schema import Kind, Name, Schema
from priorly.tables import Examples, infer_schema
from priorly.tables.kinds import report_identifiers
from priorly.tables.text import Tokeniser
from priorly.tuning.alpha import tune_alpha

Kinds = Mapping[Name, Kind] | None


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
        return self.alpha == "auto" or has_chosen_grids(self.kinds)

    def plan(self, examples: Examples) -> Plan:
        schema = infer_schema(examples, self.kinds)
        alpha = 1.0 if self.alpha == "auto" else number("alpha", self.alpha)
        tokeniser = Tokeniser(self.ngrams, bool(self.presence))
        families: list[Family] = [
            GaussianFamily(schema.of_kind("gaussian"), bool(self.unbiased)),
            CategoricalFamily(schema.of_kind("categorical"), alpha),
            *other_families(
                schema, examples, alpha, tokeniser, number("min_count", self.min_count)
            ),
        ]
        plan = mixed_plan(schema, families, self.priors, self.kinds)
        return tune_alpha(plan, examples) if self.alpha == "auto" else plan


def other_families(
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


def mixed_plan(schema: Schema, families: list[Family], priors: Priors, kinds: Kinds) -> Plan:
    used = tuple(family for family in families if family.columns)
    return Plan(schema, used, priors, report_identifiers(schema, kinds))


def has_chosen_grids(kinds: Kinds) -> bool:
    return isinstance(kinds, Mapping) and any(
        kind in ("binned", "kernel") for kind in kinds.values()
    )
