"""From rows to a plan: draw a sample, let each kind of term propose, and weigh them all."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.cells import CODES
from priorly._runtime.threads import single_threaded_blas
from priorly.autobayes.offsets import OffsetTerm
from priorly.autobayes.planning import Interactions, PlanningSample, draw_sample
from priorly.autobayes.sampler import plan_sampler
from priorly.autobayes.terms import (
    boosted_tables,
    boosted_trees,
    dates,
    discriminant,
    histograms,
    known_groups,
    level_pairs,
    levels,
    mixtures,
    pairs,
    sentences,
    trees,
    word_weights,
    words,
)
from priorly.autobayes.terms.base import Settled
from priorly.autobayes.weights import fit_added_weights, fit_weights, log_priors
from priorly.data.schema import Name, Schema
from priorly.data.tables import Examples, infer_schema
from priorly.data.tables.kinds import report_identifiers
from priorly.data.tables.labels import enforce_class_limit
from priorly.errors import PriorlyError
from priorly.model.classifier import Classifier, Revision
from priorly.model.features.encoder import Encoder
from priorly.model.fitting import Plan, Recipe
from priorly.model.priors import Priors
from priorly.training.recipes import Kinds
from priorly.training.settings import column_named, with_kind
from priorly.training.times import find_time

_INTERACTIONS = ("none", "pairs", "all")
# Every kind of term that is tried, with the least setting of `interactions` that allows it.
_PROPOSERS = {
    histograms.propose: "none",
    discriminant.propose: "all",
    mixtures.propose: "all",
    pairs.propose: "pairs",
    level_pairs.propose: "pairs",
    trees.propose: "all",
    boosted_trees.propose: "all",
    boosted_tables.propose: "none",
    words.propose: "none",
    word_weights.propose: "none",
    levels.propose: "none",
    sentences.propose: "none",
}
# These come one after another, each on top of the held-out scores of all before it.
_ADDED_PROPOSERS = (dates.propose, known_groups.propose)


@dataclass(frozen=True)
class AutoRecipe(Recipe, tag="auto-recipe"):
    kinds: Kinds = None
    priors: Priors = None
    random_state: int | None = 0
    group: Name | None = None
    time: Name | None = None
    interactions: Interactions = "all"
    encoder: str | None = None

    estimator = "AutoBayes"
    planning_rows = 1_000_000
    planning_bytes = 160_000_000

    @property
    def is_glass_box(self) -> bool:
        return self.interactions != "all"

    @property
    def is_tuned(self) -> bool:
        return True

    def plan(self, examples: Examples) -> Plan:
        seed = self.random_state
        if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
            raise PriorlyError(f"random_state is {seed!r}, but must be a whole number, 0 or more.")
        if self.interactions not in _INTERACTIONS:
            raise PriorlyError(
                f"interactions is {self.interactions!r:.60}, but must be 'all', 'pairs' or 'none'."
            )
        if self.encoder is not None and self.is_glass_box:
            raise PriorlyError("An encoder is no look-up table, so it needs interactions='all'.")
        _size_up(examples)
        schema = infer_schema(examples, self.kinds, ignore_empty=True)
        with single_threaded_blas:  # its threads would only spin between many small products
            schema, sample = self.draw(examples, schema)
            terms = (*add_terms(sample, weigh_terms(sample)).terms, plan_sampler(sample))
        return Plan(schema, terms, self.priors, self.notices(schema, sample))

    def revision(self, classifier: Classifier) -> Revision:
        from priorly.autobayes.updates.revision import AutoRevision

        return AutoRevision(**self.field_values(), classifier=classifier)

    def draw(self, examples: Examples, schema: Schema) -> tuple[Schema, PlanningSample]:
        """The planning sample, and the schema with the kinds that a key and a time must have."""
        seed = self.random_state
        key = None if self.group is None else column_named(schema, self.group, "group")
        time = find_time(examples, schema, self.time)
        schema = with_kind(schema, key, "categorical")
        if self.time is not None:
            schema = with_kind(schema, time, "gaussian")
        encoder = self.find_encoder(schema)
        sample = draw_sample(examples, schema, np.random.default_rng(seed), key, time)
        if key is None and sample.grouping.key is not None:
            key = sample.grouping.key
            schema = with_kind(schema, key, "categorical")
            sample = draw_sample(examples, schema, np.random.default_rng(seed), key, time)
        return schema, replace(sample, interactions=self.interactions, encoder=encoder)

    def notices(self, schema: Schema, sample: PlanningSample) -> tuple[str, ...]:
        notices = report_identifiers(schema, self.kinds)
        if self.group is None and sample.grouping.description:
            notices += (
                f"Treated as groups: {sample.grouping.description}. The model remembers known "
                "groups and is calibrated for new ones.",
            )
        return notices

    def find_encoder(self, schema: Schema) -> Encoder | None:
        return None if self.encoder is None else sentences.named_encoder(self.encoder, schema)


def _size_up(examples: Examples) -> None:
    width, n_classes = len(examples.table.names), len(examples.labels.classes)
    remedy = "Give it raw text rather than word counts, select columns, or use MultinomialNB."
    limits.enforce(width, limits.AUTOBAYES_COLUMNS, "Columns for AutoBayes", remedy)
    enforce_class_limit(n_classes)
    limits.enforce_record(width * CODES * n_classes)


def weigh_terms(sample: PlanningSample, *, with_words: bool = True) -> Settled:
    """The terms that are weighed together, and last the offsets."""
    labels, grid = sample.held_out.labels, sample.grid
    # Between texts, joint terms would see nothing but their lengths.
    interactions = "none" if len(sample.texts) == len(sample.columns) else sample.interactions
    allowed = _INTERACTIONS[: _INTERACTIONS.index(interactions) + 1]
    proposers = [propose for propose, needed in _PROPOSERS.items() if needed in allowed]
    if not with_words:
        proposers = [
            each for each in proposers if each not in (words.propose, word_weights.propose)
        ]
    if grid.columns:
        proposals = [candidates for propose in proposers for candidates in propose(sample)]
        weights, offsets = fit_weights(proposals, labels, sample.row_weight)
    else:  # the table has only a key or a date
        proposals, weights, offsets = [], [], np.zeros(sample.n_classes)
    terms = [candidates.weighted(own) for candidates, own in zip(proposals, weights, strict=True)]
    offset_term = OffsetTerm(
        grid.columns,
        row_weight=sample.row_weight,
        grid=grid,
        classes=labels.classes,
        offsets=offsets,
    )
    scores: Floats = log_priors(labels) + offsets[:, None] + np.zeros(len(labels.codes))
    for candidates, own in zip(proposals, weights, strict=True):
        scores += np.tensordot(own, candidates.scores, 1)
    return Settled((*filter(None, terms), offset_term), scores)


def add_terms(sample: PlanningSample, settled: Settled) -> Settled:
    """With the terms that correct what is settled."""
    labels = sample.held_out.labels
    for propose_more in _ADDED_PROPOSERS if len(labels.codes) else ():
        if not (proposals := list(propose_more(sample, settled))):
            continue
        weights = fit_added_weights(proposals, settled.scores, labels, sample.row_weight)
        for candidates, own in zip(proposals, weights, strict=True):
            if term := candidates.weighted(own):
                scores = settled.scores + np.tensordot(own, candidates.scores, 1)
                settled = Settled((*settled.terms, term), scores)
    return settled
