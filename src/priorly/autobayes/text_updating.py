"""Carrying a model's word terms on through new rows, so that they need no second generation.

Counts add up, and learned slopes start from where they were. Each successor is judged on the new
rows with the earlier rows and the other folds behind it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms import word_weights, words
from priorly.autobayes.terms.base import Candidates, Term
from priorly.autobayes.terms.word_weights import WordWeightTerm
from priorly.autobayes.terms.words import WordTerm
from priorly.autobayes.word_features import EarlierTexts
from priorly.model.statistics.base import NoStatistics, Statistics
from priorly.model.statistics.level_counts import LevelCounts


class Successor(NamedTuple):
    """Candidates that stand in for the `old` term, if any, with its weights and statistics."""

    old: Term[Any] | None
    candidates: Candidates
    weights: Floats
    statistics: Statistics


def successors(
    counted: Sequence[tuple[Term[Any], Statistics]], earlier_weight: float, sample: PlanningSample
) -> Iterator[Successor]:
    """For the word terms among those `counted`, and for text columns that have none yet.

    The statistics are those of the earlier rows, for the sample's classes.
    """
    slopes = next((term for term, _ in counted if isinstance(term, WordWeightTerm)), None)
    earlier = {}
    for term, record in counted:
        if isinstance(term, WordTerm):
            assert isinstance(record, LevelCounts)
            [column] = term.columns
            fragments = slopes.fragments_of(column) if slopes else None
            earlier[column] = EarlierTexts(record, earlier_weight, fragments)
            proposal = words.candidates(term, sample, record)
            yield Successor(term, proposal, term.weights.ravel(), record)
    for column in sample.texts:
        if column not in earlier:
            term = words.new_term(column, sample)
            nothing = term.summarise(sample.table.rows(slice(0)), sample.labels.rows(slice(0)))
            proposal = words.candidates(term, sample)
            yield Successor(None, proposal, np.zeros(term.weights.size), nothing)
    if learned := word_weights.candidates(sample, earlier, slopes):
        weight = slopes.weight if slopes else 0.0
        yield Successor(slopes, learned, np.array([weight]), NoStatistics())
