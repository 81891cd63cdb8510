"""A model's old terms and newly proposed ones, weighed together on rows that neither has counted.

Old terms keep their exact statistics. New ones start from the replayed rows, if there are any.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.autobayes.offsets import OffsetTerm
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.recipe import add_terms, weigh_terms
from priorly.autobayes.sampler import Sampler, SamplerFamily, plan_sampler
from priorly.autobayes.terms.base import CountedTerm, Settled, Term
from priorly.autobayes.terms.dates import DateTerm
from priorly.autobayes.terms.known_groups import GroupTerm, KeyTerm
from priorly.autobayes.updates.groups import reweighed
from priorly.autobayes.updates.replay import sampler_of
from priorly.autobayes.weights import fit_factors, log_priors
from priorly.data.tables import Examples
from priorly.model.classifier import Classifier
from priorly.model.families.base import Classes
from priorly.model.statistics.base import centred


def revised_terms(
    old: Classifier,
    sample: PlanningSample,
    replayed: Examples | None,
    added_weight: float,
    word_scores: Floats | None = None,
) -> list[CountedTerm] | None:
    """The model's terms after planning on the sample, or None if it calls for no new one.

    Word terms have been carried on already, and stay as they are. `word_scores` are theirs.
    """
    rows, labels = sample.held_out
    if np.count_nonzero(labels.class_weights) < 2:
        return None
    table, classes = sample.table.rows(rows), Classes(old.summary.classes, old.summary.weights)
    share = added_weight / (added_weight + classes.weights.sum())
    general, memories = counted_terms(old)
    if replayed:
        # These rows show the old periods' effects. What carries over to later dates can be told
        # only from the whole series, so one new term takes the place of the old.
        general = [each for each in general if not isinstance(each.term, DateTerm)]
    if word_scores is None:
        word_scores = np.zeros((sample.n_classes, len(rows)))
    of_words = [each for each in general if each.term.reads_words]
    general = [each for each in general if not each.term.reads_words]

    # The new terms were weighed among themselves, so they get one factor.
    proposed = weigh_terms(sample, with_words=False)
    *new_terms, offset_term = proposed.terms
    assert isinstance(offset_term, OffsetTerm)
    new_scores = centred((proposed.scores - log_priors(labels)).T - offset_term.offsets).T
    scores = np.array([*(each.scores(table, classes) for each in general), new_scores])
    expected = np.append(np.full(len(general), 1 - share), share)

    # The old terms have met the rows of a known group before, so these cannot judge them.
    remembered = [each.scores(table, classes) for each in memories]
    judges = np.flatnonzero(~np.any(remembered, axis=(0, 1))) if memories else slice(None)
    factors, offsets = fit_factors(
        scores[:, :, judges],
        expected,
        labels.rows(judges),
        sample.row_weight,
        word_scores[:, judges],
    )
    *old_factors, new_factor = factors.tolist()
    kept = of_words + [
        CountedTerm(each.term.scaled(factor), each.statistics)
        for each, factor in zip(general, old_factors, strict=True)
        if factor
    ]
    new_terms = [term.scaled(new_factor) for term in new_terms if new_factor]
    new_terms.append(replace(offset_term, offsets=offsets))

    settled = Settled(
        (*(each.term for each in kept), *new_terms),
        log_priors(labels) + offsets[:, None] + word_scores + np.tensordot(factors, scores, 1),
    )
    for each, own in zip(memories, remembered, strict=True):
        if not isinstance(each.term, KeyTerm):  # a new signature term adds to this one
            settled = Settled((*settled.terms, each.term), settled.scores + own)
    corrections = list(add_terms(sample, settled).terms[len(settled.terms) :])
    memories, corrections = _with_one_key_term(memories, corrections, prefers_new=share > 0.5)
    sampler = sampler_of(old)
    key, level_counts = sample.grouping.key, sampler.level_counts
    if key is not None and key in level_counts:
        terms = (*(each.term for each in memories), *corrections)
        current = next((term for term in terms if isinstance(term, KeyTerm)), None)
        if better := reweighed(key, current, level_counts[key], classes, sample, settled.scores):
            memories = [each for each in memories if each.term is not current]
            corrections = [*(term for term in corrections if term is not current), better]
    if not new_factor and not corrections:
        return None

    earlier = replayed or Examples(sample.table, sample.labels).rows(slice(0))
    started = [_started(term, earlier, sampler) for term in (*new_terms, *corrections)]
    family, statistics = sampler.family, sampler.statistics
    if replayed or share > 0.5:
        family = replace(plan_sampler(sample), planned_weight=family.planned_weight)
        statistics = family.inheriting(
            family.summarise(earlier.table, earlier.labels), sampler.level_counts
        )
    return [*kept, *memories, *started, CountedTerm(family, statistics)]


def counted_terms(classifier: Classifier) -> tuple[list[CountedTerm], list[CountedTerm]]:
    """Its general terms, and those that remember groups. The offsets and the sampler are left."""
    general, memories = [], []
    for term, statistics in zip(classifier.plan.families, classifier.summary.records, strict=True):
        assert isinstance(term, Term)
        if isinstance(term, GroupTerm):
            memories.append(CountedTerm(term, statistics))
        elif not isinstance(term, OffsetTerm | SamplerFamily):
            general.append(CountedTerm(term, statistics))
    return general, memories


def _with_one_key_term(
    old: list[CountedTerm], new: list[Term[Any]], prefers_new: bool
) -> tuple[list[CountedTerm], list[Term[Any]]]:
    """A key term counts all groups, earlier and later, so a second would count them twice."""
    if prefers_new and any(isinstance(term, KeyTerm) for term in new):
        return [each for each in old if not isinstance(each.term, KeyTerm)], new
    if any(isinstance(each.term, KeyTerm) for each in old):
        return old, [term for term in new if not isinstance(term, KeyTerm)]
    return old, new


def _started(term: Term[Any], earlier: Examples, sampler: Sampler) -> CountedTerm:
    statistics = term.summarise(earlier.table, earlier.labels)
    return CountedTerm(term, term.inheriting(statistics, sampler.level_counts))
