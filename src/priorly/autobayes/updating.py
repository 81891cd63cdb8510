"""Updates that do not go stale: new rows are counted and, if they warrant it, planned on.

The new structure is chosen on the new rows together with rows replayed from the model. It
replaces the old one, or is averaged with it, only as far as held-out new rows favour it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.autobayes.recipe import AutoRecipe
from priorly.autobayes.replay import is_outgrown, joined, replay, sampler_of
from priorly.autobayes.sampler import SamplerFamily
from priorly.autobayes.teaching import teach
from priorly.autobayes.terms.base import Term
from priorly.autobayes.terms.sentences import SentenceTerm
from priorly.data.schema import Schema
from priorly.data.tables import Examples, Labels
from priorly.errors import quietly
from priorly.model.classifier import Classifier, Revision
from priorly.model.features.encoder import Encoder
from priorly.model.fitting import Plan, Summary, estimate, summarise
from priorly.model.statistics.base import softmax
from priorly.training.groups import find_groups

_FEWEST_ROWS = 100
# A batch is planned on if it has this fraction of the earlier rows' weight...
_FRACTION_WORTH_PLANNING = 0.1
# ... and its plan needs no test if the earlier rows have no more than this fraction of its own.
_FRACTION_OUTWEIGHED = 0.25
# Rows that cannot be replayed are let go only if they have no more than this.
_FRACTION_NEGLIGIBLE = 0.02
_HELD_OUT_FRACTION, _MOST_HELD_OUT_ROWS = 0.25, 20_000
_FRACTIONS_NEW = np.array([0, 0.25, 0.5, 0.75, 1])
# A change must gain this many nats in all, and an average this fraction of the loss, since it
# makes the model larger.
_LEAST_GAIN, _LEAST_FRACTION_GAINED = 2.0, 0.01


@dataclass(frozen=True)
class _RevisedPlan(Plan):
    """With what the earlier rows amount to under it."""

    earlier: Summary = field(kw_only=True)
    # The new rows, if they are few enough to be taught one by one.
    lessons: Examples | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class AutoRevision(AutoRecipe, Revision):
    classifier: Classifier = field(kw_only=True)

    def plan(self, examples: Examples) -> Plan:
        old = self.classifier
        schema = old.schema
        examples = examples.aligned(schema)
        random = np.random.default_rng(self.random_state)
        fraction_new, replayed = 0.0, None
        with quietly():
            if _deserves_planning(old, examples):
                groups = find_groups(examples, schema, self.group)
                units = np.arange(examples.table.n_rows) if groups is None else groups.codes
                # Drawn rows are no texts, and would hide that the real ones are near copies.
                if "text" not in schema.kinds and not (groups and groups.are_inferred):
                    replayed = replay(old, schema, random)
                key = sampler_of(old).family.key if groups is None else groups.key
                planner = _Planner(replace(self, group=self.group or key), schema, replayed)
                fraction_new = planner.fraction_new(old, examples, units, random)
            if not fraction_new:
                lessons = examples if examples.table.n_rows < _FEWEST_ROWS else None
                return _RevisedPlan(**old.plan.field_values(), earlier=old.summary, lessons=lessons)
            return planner.revised(old, examples, fraction_new)

    def find_encoder(self, schema: Schema) -> Encoder | None:
        """The very one that the model has, since its name may by now mean another."""
        terms = self.classifier.plan.families
        return next((term.encoder for term in terms if isinstance(term, SentenceTerm)), None)

    def completed(self, fitted: Classifier) -> Classifier:
        revised, old = fitted.plan, self.classifier
        assert isinstance(revised, _RevisedPlan)
        schema = replace(revised.schema, formats=old.schema.formats)
        plan = Plan(schema, revised.families, revised.priors, revised.notices)
        counted = replace(old, plan=plan, summary=revised.earlier).with_summary(fitted.summary)
        return counted if revised.lessons is None else teach(counted, revised.lessons)


@dataclass(frozen=True)
class _Planner:
    recipe: AutoRecipe
    schema: Schema
    replayed: Examples | None

    def plan(self, examples: Examples) -> tuple[Plan, Examples]:
        """The plan for these rows and the replayed ones, and all those rows."""
        if self.replayed is not None:
            examples = joined(self.replayed, examples, self.schema)
        return self.recipe.plan_columns(examples, self.schema), examples

    def fraction_new(
        self, old: Classifier, examples: Examples, units: Integers, random: np.random.Generator
    ) -> float:
        """How much of the score should come from a new structure, from 0 to 1."""
        earlier, added = old.summary.weights.sum(), examples.labels.class_weights.sum()
        outweighed = _FRACTION_OUTWEIGHED if self.replayed else _FRACTION_NEGLIGIBLE
        if earlier <= outweighed * added or (self.replayed and is_outgrown(old)):
            return 1.0
        is_held_out = _hold_out(units, random)
        if is_held_out.all() or not is_held_out.any():
            return 0.0
        train, test = (examples.rows(np.flatnonzero(f)) for f in (~is_held_out, is_held_out))
        updated = old.with_summary(summarise(old.plan, train.including(old.summary.classes)))
        if self.replayed and not _has_every_class(test.labels, old):
            # The new rows alone cannot show what would be forgotten.
            earlier_rows = replay(old, self.schema, random)
            some = earlier_rows.rows(slice(int(_HELD_OUT_FRACTION * earlier_rows.table.n_rows) + 1))
            test = joined(some, test, self.schema)
        test = test.including(updated.summary.classes)
        plan, rows = self.plan(train)
        structures = (updated.plan, updated.summary), (plan, summarise(plan, rows))
        old_scores, new_scores = (_likelihood_scores(*pair, test) for pair in structures)
        # A structure that never met the earlier rows may count for no more than its own rows do.
        most = 1 if self.replayed else max(added / (added + earlier), _FRACTIONS_NEW[1])
        fractions = _FRACTIONS_NEW[: np.searchsorted(_FRACTIONS_NEW, most, "right")]
        losses = [_loss((1 - f) * old_scores + f * new_scores, test.labels) for f in fractions]
        return _simplest_best(fractions, np.array(losses) / test.labels.row_weights.mean())

    def revised(self, old: Classifier, examples: Examples, fraction_new: float) -> _RevisedPlan:
        """The old terms, scaled down or dropped, and then the new ones."""
        plan, _ = self.plan(examples.including(old.summary.classes))
        sampler = sampler_of(old)
        no_rows = Examples(
            examples.table.rows(slice(0)), Labels(old.summary.classes, np.empty(0, np.int32))
        )
        records = summarise(plan, self.replayed or no_rows).records
        kept: list[tuple[Any, Any]] = [
            (term.scaled(1 - fraction_new), record)
            for term, record in zip(old.plan.families, old.summary.records, strict=True)
            if fraction_new < 1 and isinstance(term, Term) and term is not sampler.family
        ]
        for term, record in zip(plan.families, records, strict=True):
            assert isinstance(term, Term)
            if isinstance(term, SamplerFamily):
                planned = (sampler.family.planned_weight or 0) + examples.labels.class_weights.sum()
                term = replace(term, planned_weight=float(planned), is_revised=True)
            kept.append((term.scaled(fraction_new), term.inheriting(record, sampler.level_counts)))
        families, statistics = zip(*kept, strict=True)
        earlier = replace(old.summary, records=statistics)
        notices = tuple(dict.fromkeys([*old.plan.notices, *plan.notices]))
        return _RevisedPlan(plan.schema, families, old.plan.priors, notices, earlier=earlier)


def _deserves_planning(old: Classifier, examples: Examples) -> bool:
    """Small batches are only counted, but for one each time the rows have doubled."""
    earlier, added = old.summary.weights.sum(), examples.labels.class_weights.sum()
    has_doubled = int(np.log2(earlier + added)) > int(np.log2(earlier))
    if examples.table.n_rows < _FEWEST_ROWS:
        return has_doubled and is_outgrown(old) and "text" not in old.schema.kinds
    is_large = added >= _FRACTION_WORTH_PLANNING * earlier
    return is_large or has_doubled or _brings_something_new(old, examples)


def _brings_something_new(old: Classifier, examples: Examples) -> bool:
    """A class, or variety in a column that was constant: no term was chosen to read either."""
    labels, grid = examples.labels, sampler_of(old).grid
    known = old.summary.classes[old.summary.weights > 0]
    if not set(labels.classes[labels.class_weights > 0].tolist()) <= set(known.tolist()):
        return True
    for feature in np.setdiff1d(np.arange(grid.n_features), grid.varied).tolist():
        name = grid.features[feature]
        if name in grid.numbers or name in grid.categories:
            codes = examples.table.coded((name,)).codes  # type: ignore[arg-type]
            if np.ptp(codes):
                return True
    return False


def _hold_out(units: Integers, random: np.random.Generator) -> Flags:
    fraction = min(_HELD_OUT_FRACTION, _MOST_HELD_OUT_ROWS / len(units))
    n_units = int(units.max()) + 1
    return (random.permutation(n_units) < fraction * n_units)[units]


def _has_every_class(labels: Labels, old: Classifier) -> bool:
    """Whether no class that makes up much of the earlier rows is all but absent from these."""
    frequencies = dict(
        zip(labels.classes.tolist(), labels.class_weights / labels.class_weights.sum(), strict=True)
    )
    earlier = zip(
        old.summary.classes.tolist(), old.summary.weights / old.summary.weights.sum(), strict=True
    )
    return all(frequencies.get(label, 0) >= share / 4 for label, share in earlier if share > 0.05)


def _likelihood_scores(plan: Plan, summary: Summary, test: Examples) -> Floats:
    """(rows, the test's classes) log scores under equal priors. A class without rows gets 0."""
    summary = summary.with_classes(test.labels.classes)
    scores = np.zeros((test.table.n_rows, len(summary.classes)))
    table = test.table.aligned(plan.schema)
    for form in estimate(replace(plan, priors=None), summary).forms:
        form.add_scores(table, scores)
    return scores


def _loss(scores: Floats, labels: Labels) -> float:
    """The total log-loss, under the priors of these rows themselves."""
    probabilities = softmax(scores + np.log(labels.class_weights + 1e-300))
    own = probabilities[np.arange(len(scores)), labels.codes]
    return float(-labels.row_weights @ np.log(own + 1e-15))


def _simplest_best(fractions: Floats, losses: Floats) -> float:
    is_average = (fractions > 0) & (fractions < 1)
    costs = _LEAST_GAIN * (fractions > 0) + _LEAST_FRACTION_GAINED * losses.min() * is_average
    return float(fractions[np.argmin(losses + costs)])
