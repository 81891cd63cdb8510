"""Naive Bayes on mixed tables, and the blocks that other mixed models share with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from priorly.data.schema import Kind, Name, Schema, match_columns
from priorly.data.tables import Examples, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.data.tables.text import Tokeniser
from priorly.model.families.base import Family
from priorly.model.families.bernoulli import BernoulliFamily
from priorly.model.families.binned import BinnedFamily
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.families.gaussian import GaussianFamily
from priorly.model.families.kernel import KernelFamily
from priorly.model.families.multinomial import MultinomialFamily
from priorly.model.families.poisson import PoissonFamily
from priorly.model.families.text import TextFamily
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes.checks import number
from priorly.training.validation.tune_alpha import tune_alpha

Kinds = Mapping[Name, Kind] | None


@dataclass(frozen=True)
class NaiveBayesRecipe(Recipe, tag="naive-bayes-recipe"):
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
        tokeniser = Tokeniser(self.ngrams, bool(self.presence), skip_invisible=True)
        families: list[Family[Any]] = [
            GaussianFamily(schema.of_kind("gaussian"), bool(self.unbiased)),
            CategoricalFamily(schema.of_kind("categorical"), alpha),
            *bit_families(schema, self.kinds, alpha),
            *other_families(
                schema, examples, alpha, tokeniser, number("min_count", self.min_count)
            ),
        ]
        plan = mixed_plan(schema, families, self.priors, self.kinds)
        return tune_alpha(plan, examples) if self.alpha == "auto" else plan


def bit_families(schema: Schema, kinds: Kinds, alpha: float) -> list[Family[Any]]:
    """Declared bits must be 0 or 1. An inferred one may be a count that has yet to reach 2."""
    declared = {schema.names[place] for place in match_columns(kinds or (), schema.names)}
    bits = schema.of_kind("bernoulli")
    if not declared:
        return [BernoulliFamily(bits, alpha, threshold=0.5)]
    return [
        BernoulliFamily(tuple(name for name in bits if name in declared), alpha),
        BernoulliFamily(tuple(name for name in bits if name not in declared), alpha, threshold=0.5),
    ]


def other_families(
    schema: Schema, examples: Examples, alpha: float, tokeniser: Tokeniser, min_count: float
) -> list[Family[Any]]:
    return [
        PoissonFamily(schema.of_kind("poisson"), alpha),
        MultinomialFamily(schema.of_kind("multinomial"), alpha),
        BinnedFamily.choose(schema.of_kind("binned"), alpha, examples),
        *(KernelFamily.choose(name, examples) for name in schema.of_kind("kernel")),
        *(TextFamily((name,), alpha, tokeniser, min_count) for name in schema.of_kind("text")),
    ]


def mixed_plan(schema: Schema, families: list[Family[Any]], priors: Priors, kinds: Kinds) -> Plan:
    used = tuple(family for family in families if family.columns)
    return Plan(schema, used, priors, report_identifiers(schema, kinds))


def has_chosen_grids(kinds: Kinds) -> bool:
    return isinstance(kinds, Mapping) and any(
        kind in ("binned", "kernel") for kind in kinds.values()
    )
