"""Carrying a model's word terms on through new rows, so that they need no second generation.

Counts add up, and learned slopes start from where they were. Both are judged on the new rows, with
the earlier rows and the other folds behind them, and the weights move towards what is found.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.autobayes.offsets import OffsetTerm
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.slopes.word_features import EarlierTexts
from priorly.autobayes.terms import word_weights, words
from priorly.autobayes.terms.base import Candidates, CountedTerm, Term
from priorly.autobayes.terms.word_weights import WordWeightTerm
from priorly.autobayes.terms.words import WordTerm
from priorly.autobayes.updates.reweighing import counted_terms
from priorly.autobayes.weights import fit_weights_near
from priorly.model.classifier import Classifier
from priorly.model.families.base import Classes
from priorly.model.statistics.base import NoStatistics, Statistics, sums_by
from priorly.model.statistics.level_counts import LevelCounts

# In moving the weights, an earlier row counts for this much of a new one: it judged a weaker model.
_MEMORY = 0.25
# If more of the rows than this bring no new term, they are taken for rows that were given before.
_MOST_REPEATS = 0.5


class Carried(NamedTuple):
    """All terms but the sampler, and the held-out (classes, rows) scores of the word terms."""

    terms: list[CountedTerm]
    word_scores: Floats


class _Successor(NamedTuple):
    """Candidates that stand in for a term, with its weights so far and its statistics."""

    candidates: Candidates
    weights: Floats
    statistics: Statistics
    reads_words: bool = True


def carry_on(
    old: Classifier, sample: PlanningSample, added_weight: float, is_representative: bool
) -> Carried:
    """The weights move only if the new rows are representative of all the classes."""
    classes, labels = Classes(old.summary.classes, old.summary.weights), sample.held_out.labels
    general, memories = counted_terms(old)
    successors = list(_successors(general, classes, sample))
    [offset_term] = [term for term in old.plan.families if isinstance(term, OffsetTerm)]
    offsets = offset_term.offsets_of(classes)
    weights = np.concatenate([each.weights for each in successors])
    can_judge = is_representative and np.count_nonzero(labels.class_weights) > 1
    if can_judge and _fraction_repeated(general, sample) <= _MOST_REPEATS:
        scores = np.concatenate([each.candidates.scores for each in successors])
        best, best_offsets = fit_weights_near(scores, weights, offsets, labels, sample.row_weight)
        step = added_weight / (added_weight + _MEMORY * classes.weights.sum())
        weights += step * (best - weights)
        offsets += step * (best_offsets - offsets)

    terms, word_scores = [], np.zeros((sample.n_classes, len(labels.codes)))
    edges = np.cumsum([len(each.weights) for each in successors])
    for each, own in zip(successors, np.split(weights, edges[:-1]), strict=True):
        if term := each.candidates.weighted(own):
            terms.append(CountedTerm(term, each.statistics))
        if each.reads_words:
            word_scores += np.tensordot(own, each.candidates.scores, 1)
    offset_term = replace(offset_term, classes=classes.labels, offsets=offsets)
    terms += [*memories, CountedTerm(offset_term, NoStatistics())]
    return Carried(terms, word_scores)


def _successors(
    general: list[CountedTerm], classes: Classes, sample: PlanningSample
) -> Iterator[_Successor]:
    slopes = next((term for term, _ in general if isinstance(term, WordWeightTerm)), None)
    earlier = {}
    for term, record in _word_counts(general):
        [column] = term.columns
        fragments = slopes.fragments_of(column) if slopes else None
        earlier[column] = EarlierTexts(record, classes.weights.sum(), fragments)
        yield _Successor(words.candidates(term, sample, record), term.weights.ravel(), record)
    for column in sample.texts:
        if column not in earlier:
            term = words.new_term(column, sample)
            nothing = term.summarise(sample.table.rows(slice(0)), sample.labels.rows(slice(0)))
            yield _Successor(words.candidates(term, sample), np.zeros(term.weights.size), nothing)
    if learned := word_weights.candidates(sample, earlier, slopes):
        yield _Successor(learned, np.array([slopes.weight if slopes else 0.0]), NoStatistics())
    for each in general:
        if not (isinstance(each.term, WordTerm) or (learned and each.term is slopes)):
            yield _unchanged(each, classes, sample)


def _unchanged(counted: CountedTerm, classes: Classes, sample: PlanningSample) -> _Successor:
    """A term that stays as it is, but for a factor."""

    def weighted(factors: Floats) -> Term[Any] | None:
        return counted.term.scaled(float(factors[0])) if factors[0] else None

    scores = counted.scores(sample.table.rows(sample.held_out.rows), classes)
    candidates = Candidates(scores[None], weighted, [True])
    return _Successor(candidates, np.ones(1), counted.statistics, counted.term.reads_words)


def _word_counts(general: list[CountedTerm]) -> Iterator[tuple[WordTerm, LevelCounts]]:
    for term, record in general:
        if isinstance(term, WordTerm) and isinstance(record, LevelCounts):
            yield term, record


def _fraction_repeated(general: list[CountedTerm], sample: PlanningSample) -> float:
    """Rows that the model has counted before would make it look better than it is."""
    known = list(_word_counts(general))
    if len(known) < len(sample.texts):
        return 0.0
    new_terms = np.zeros(sample.table.n_rows)
    for term, record in known:
        counted = words.counted_terms(sample, term.columns[0], term.tokeniser)
        is_new = np.ones(len(counted.keys))
        is_new[words.earlier_uses(record, counted, term.tokeniser).rows] = 0
        rows, numbers, _ = counted.counts.entries()
        new_terms += sums_by(rows, is_new[numbers], len(new_terms))
    return float(np.mean(new_terms == 0))
