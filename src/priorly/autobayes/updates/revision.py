"""Updates that do not go stale: new rows are counted and, if they warrant it, planned on.

This file decides when, and on which rows. `reweighing.py` puts the old and the new terms together.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from priorly._runtime.threads import single_threaded_blas
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.recipe import AutoRecipe
from priorly.autobayes.terms.base import CountedTerm
from priorly.autobayes.terms.sentences import SentenceTerm
from priorly.autobayes.updates.replay import evened, is_outgrown, joined, replay, sampler_of
from priorly.autobayes.updates.reweighing import revised_terms
from priorly.autobayes.updates.teaching import teach
from priorly.autobayes.updates.texts import carry_on
from priorly.data.schema import Schema
from priorly.data.tables import Examples, Labels
from priorly.data.tables.kinds import with_filled_columns
from priorly.errors import quietly
from priorly.model.classifier import Classifier, Revision
from priorly.model.features.encoder import Encoder
from priorly.model.fitting import Plan, Summary

_FEWEST_ROWS, _FEWEST_ROWS_EVER = 100, 32
# A batch is planned on if it has this fraction of the earlier rows' weight.
_FRACTION_WORTH_PLANNING = 0.1
# Smaller ones are planned on once in each stretch in which the rows grow by this factor.
_GROWTH = 1.5
# Word slopes learn from every batch of the fewest rows, and from one of this many once the rows
# have outgrown those that they learned from by that factor.
_FEWEST_TEXTS = 20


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
        schema = with_filled_columns(old.schema, examples.table)
        examples = examples.aligned(schema).including(old.summary.classes)
        plan = _RevisedPlan(**old.plan.field_values(), earlier=old.summary)
        if _deserves_planning(old, examples, schema):
            with quietly(), single_threaded_blas:
                plan = self._revised(examples, schema) or plan
        return replace(plan, lessons=examples) if examples.table.n_rows < _FEWEST_ROWS else plan

    def find_encoder(self, schema: Schema) -> Encoder | None:
        """The very one that the model has, since its name may by now mean another."""
        terms = self.classifier.plan.families
        return next((term.encoder for term in terms if isinstance(term, SentenceTerm)), None)

    def completed(self, fitted: Classifier) -> Classifier:
        revised, old = fitted.plan, self.classifier
        assert isinstance(revised, _RevisedPlan)
        schema = replace(revised.schema, formats={**fitted.schema.formats, **old.schema.formats})
        plan = Plan(schema, revised.families, revised.priors, revised.notices)
        counted = replace(old, plan=plan, summary=revised.earlier).with_summary(fitted.summary)
        return counted if revised.lessons is None else teach(counted, revised.lessons)

    def _revised(self, examples: Examples, schema: Schema) -> _RevisedPlan | None:
        summary = self.classifier.summary.with_classes(examples.labels.classes)
        old = replace(self.classifier, summary=summary)
        key = sampler_of(old).family.key if self.group is None else self.group
        schema, sample = replace(self, group=key).draw(examples, schema)
        notices, labels = self.notices(schema, sample), examples.labels
        counted: list[CountedTerm] | None
        if sample.texts:
            counted = _with_texts(old, schema, sample, labels)
        elif sample.grouping.key is None and sample.grouping.description:
            # Drawn rows would hide that the real ones are near copies.
            if not _can_speak_for_all(labels, summary):
                return None
            counted = revised_terms(old, sample, None, labels.class_weights.sum())
        else:
            replayed = replay(old, schema, np.random.default_rng(self.random_state))
            rows = joined([replayed, *evened(examples, sample, summary.weights, schema)], schema)
            schema, sample = replace(self, group=sample.grouping.key).draw(rows, schema)
            counted = revised_terms(old, sample, replayed, labels.class_weights.sum())
        if counted is None:
            return None
        (*terms, sampler), records = zip(*counted, strict=True)
        planned_weight = float((sampler.planned_weight or 0) + labels.class_weights.sum())
        terms.append(replace(sampler, planned_weight=planned_weight, is_revised=True))
        earlier = replace(summary, records=records)
        return _RevisedPlan(schema, tuple(terms), old.plan.priors, notices, earlier=earlier)


def _with_texts(
    old: Classifier, schema: Schema, sample: PlanningSample, labels: Labels
) -> list[CountedTerm]:
    """Texts cannot be replayed. Word terms are carried on, and then the others are revised."""
    summary, sampler, added = old.summary, sampler_of(old), labels.class_weights.sum()
    carried = carry_on(old, sample, added, _has_every_class(labels, summary))
    counted = [*carried.terms, CountedTerm(sampler.family, sampler.statistics)]
    # Between texts, the other terms read little but lengths, which are soon known.
    is_worth_revising = len(sample.texts) < len(sample.columns) or added > summary.weights.sum()
    if not (is_worth_revising and _can_speak_for_all(labels, summary)):
        return counted
    terms, records = zip(*counted, strict=True)
    plan = replace(old.plan, schema=schema, families=terms)
    model = replace(old, plan=plan, summary=replace(summary, records=records))
    return revised_terms(model, sample, None, added, carried.word_scores) or counted


def _deserves_planning(old: Classifier, examples: Examples, schema: Schema) -> bool:
    earlier, added = old.summary.weights.sum(), examples.labels.class_weights.sum()
    if "text" in schema.kinds:
        planned = sampler_of(old).family.planned_weight or earlier
        is_stale = earlier + added > _GROWTH * planned
        return examples.table.n_rows >= (_FEWEST_TEXTS if is_stale else _FEWEST_ROWS)
    stretch_before, stretch_after = np.log([earlier, earlier + added]) // np.log(_GROWTH)
    has_grown = stretch_after > stretch_before
    is_large = added >= _FRACTION_WORTH_PLANNING * earlier
    if examples.table.n_rows < _FEWEST_ROWS:
        is_large &= examples.table.n_rows >= _FEWEST_ROWS_EVER
        return is_large or (has_grown and is_outgrown(old))
    has_new_column = schema.used != old.schema.used
    return is_large or has_grown or has_new_column or _brings_something_new(old, examples)


def _brings_something_new(old: Classifier, examples: Examples) -> bool:
    """A class, or variety in a column that was constant: no term was chosen to read either."""
    labels, grid = examples.labels, sampler_of(old).grid
    known = old.summary.classes[old.summary.weights > 0]
    if not set(labels.classes[labels.class_weights > 0].tolist()) <= set(known.tolist()):
        return True
    constant = {grid.features[j] for j in np.setdiff1d(np.arange(grid.n_features), grid.varied)}
    names = [name for name in (*grid.numbers, *grid.categories) if name in constant]
    return any(np.ptp(examples.table.coded((name,)).codes) for name in names)


def _can_speak_for_all(labels: Labels, earlier: Summary) -> bool:
    """Whether new rows suffice to weigh the terms afresh."""
    is_large = labels.class_weights.sum() >= _FRACTION_WORTH_PLANNING * earlier.weights.sum()
    return is_large and len(labels.codes) >= _FEWEST_ROWS and _has_every_class(labels, earlier)


def _has_every_class(labels: Labels, earlier: Summary) -> bool:
    """Whether no common class is all but absent from the new rows."""
    added, before = labels.class_weights, earlier.weights
    overall = (added + before) / (added + before).sum()
    return bool((added / added.sum() >= overall / 4)[overall > 0.05].all())
