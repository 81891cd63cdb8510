"""From rows to a plan: draw a sample, let each kind of term propose, and weigh them all."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from priorly import limits
from priorly._runtime.compiling import prolong_interpreting
from priorly._runtime.kernels.cells import CODES
from priorly._runtime.threads import single_threaded_blas
from priorly.autobayes.offsets import OffsetTerm
from priorly.autobayes.planning import PlanningSample, draw_sample
from priorly.autobayes.sampler import plan_sampler
from priorly.autobayes.terms import discriminant, histograms, levels, mixtures, pairs, trees, words
from priorly.autobayes.terms.base import Term
from priorly.autobayes.weights import fit_weights
from priorly.data.tables import Examples, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.data.tables.labels import enforce_class_limit
from priorly.errors import PriorlyError
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes import Kinds

# Every kind of term that is tried.
_PROPOSERS = (
    histograms.propose,
    discriminant.propose,
    mixtures.propose,
    pairs.propose,
    trees.propose,
    words.propose,
    levels.propose,
)
# Rows times columns and classes that Python gets through long before Numba has compiled.
_SMALL_TABLE = 4000


@dataclass(frozen=True)
class AutoRecipe(Recipe, tag="auto-recipe"):
    kinds: Kinds = None
    priors: Priors = None
    random_state: int | None = 0

    estimator = "AutoBayes"

    @property
    def is_tuned(self) -> bool:
        return True

    def plan(self, examples: Examples) -> Plan:
        seed = self.random_state
        if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
            raise PriorlyError(f"random_state is {seed!r}, but must be a whole number, 0 or more.")
        _size_up(examples)
        schema, random = infer_schema(examples, self.kinds), np.random.default_rng(seed)
        with single_threaded_blas:  # its threads would only spin between many small products
            terms = _choose_terms(draw_sample(examples, schema, random))
        return Plan(schema, terms, self.priors, report_identifiers(schema, self.kinds))


def _size_up(examples: Examples) -> None:
    width, n_classes = len(examples.table.names), len(examples.labels.classes)
    remedy = "Give it raw text rather than word counts, select columns, or use MultinomialNB."
    limits.enforce(width, limits.AUTOBAYES_COLUMNS, "Columns for AutoBayes", remedy)
    enforce_class_limit(n_classes)
    limits.enforce_record(width * CODES * n_classes)
    if examples.table.n_rows * (width + n_classes) <= _SMALL_TABLE:
        prolong_interpreting()


def _choose_terms(sample: PlanningSample) -> tuple[Term[Any], ...]:
    labels, grid = sample.held_out.labels, sample.grid
    proposals = [candidates for propose in _PROPOSERS for candidates in propose(sample)]
    weights, offsets = fit_weights(proposals, labels, sample.row_weight)
    terms = [candidates.weighted(own) for candidates, own in zip(proposals, weights, strict=True)]
    offset_term = OffsetTerm(
        grid.columns,
        row_weight=sample.row_weight,
        grid=grid,
        classes=labels.classes,
        offsets=offsets,
    )
    return (*filter(None, terms), offset_term, plan_sampler(sample))
