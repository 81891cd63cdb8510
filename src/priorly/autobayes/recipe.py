"""From rows to a plan: survey them, let every kind of term make an offer, weigh the offers."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from priorly import limits
from priorly._runtime.compiling import prolong_interpreting
from priorly._runtime.kernels.cells import CODES
from priorly._runtime.threads import single_threaded_blas
from priorly.autobayes.blend import BlendFamily
from priorly.autobayes.block import choose_block
from priorly.autobayes.histograms import choose_smoothing, column_counts, offer_histograms
from priorly.autobayes.levels import offer_levels
from priorly.autobayes.mixtures import offer_mixture, plan_mixtures
from priorly.autobayes.pairs import offer_pairs
from priorly.autobayes.planning import Survey, Trial, take_survey
from priorly.autobayes.shared import offer_shared
from priorly.autobayes.terms import Offer
from priorly.autobayes.trees import offer_trees
from priorly.autobayes.weights import fit_weights
from priorly.autobayes.words import offer_phrases
from priorly.data.tables import Examples, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.data.tables.labels import enforce_class_limit
from priorly.errors import PriorlyError
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes import Kinds

_MOST_TRIAL_ROWS = 20_000
# Held-out scores kept at once, as candidates times classes times rows.
_MOST_SCORES = 12_000_000
# Rows times columns and classes that Python gets through long before Numba has compiled.
_SMALL_TABLE = 4000


@dataclass(frozen=True)
class AutoRecipe(Recipe):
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
            family = _choose_family(take_survey(examples, schema, random), random)
        return Plan(schema, (family,), self.priors, report_identifiers(schema, self.kinds))


def _size_up(examples: Examples) -> None:
    width, n_classes = len(examples.table.names), len(examples.labels.classes)
    remedy = "Give it raw text rather than word counts, select columns, or use MultinomialNB."
    limits.enforce(width, limits.AUTOBAYES_COLUMNS, "Columns for AutoBayes", remedy)
    enforce_class_limit(n_classes)
    limits.enforce_record(width * CODES * n_classes)
    if examples.table.n_rows * (width + n_classes) <= _SMALL_TABLE:
        prolong_interpreting()


def _choose_family(survey: Survey, random: np.random.Generator) -> BlendFamily:
    grid, n_classes = survey.grid, survey.n_classes
    # With many classes, rows are worth more than a weight for each column.
    singles = int(np.clip(2000 // n_classes, 4, 96))
    candidates = 8 + 4 * len(grid.texts) + 3 * min(singles, len(grid.varied)) // 2
    trial = survey.trial(min(_MOST_TRIAL_ROWS, _MOST_SCORES // (candidates * n_classes)), random)
    offers = _offers(survey, trial, singles, random)
    weights, offsets = fit_weights(offers, trial.labels, survey.unit)
    terms = [offer.accept(own) for offer, own in zip(offers, weights, strict=True)]
    kept = tuple(term for term in terms if term)
    return BlendFamily(grid.columns, grid, kept, survey.labels.classes, offsets, survey.unit)


def _offers(survey: Survey, trial: Trial, singles: int, random: np.random.Generator) -> list[Offer]:
    grid, counts = survey.grid, column_counts(survey)
    smoothing, gains = choose_smoothing(survey, counts)
    offers = [offer_histograms(survey, trial, counts, smoothing, gains, singles)]
    block = choose_block(survey, counts, random)
    if block.n_numbers or block.width > 1:
        offers.append(offer_shared(survey, trial, block))
    mixtures = plan_mixtures(survey, block) if block.n_numbers else []
    for position, mixture in enumerate(mixtures):
        keep = position == min(1, len(mixtures) - 1)
        offers.append(offer_mixture(survey, trial, mixture, keep=keep))
    roots = block.sources[: block.n_numbers if mixtures else 0]
    if len(grid.varied) > 1:
        most = min(singles // 3, 2 * len(grid.varied))
        offers.append(offer_pairs(survey, trial, counts, gains, roots, most))
        offers.append(offer_trees(survey, trial, random))
    offers += [offer_phrases(survey, trial, position) for position in range(len(grid.texts))]
    if grid.categories:
        offers.append(offer_levels(survey, trial, singles))
    return offers
