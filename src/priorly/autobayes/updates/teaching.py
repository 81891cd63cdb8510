"""Putting a few misfiled messages right at once.

One more count hardly moves a model of thousands of messages. So a message whose class is still in
doubt after it has been counted also corrects the slopes of its rarest terms. The correction is the
one that moves other messages least: it minimises sum(uses * correction²), where `uses` is how many
messages have the term, and so falls on each term in proportion to 1 / uses. It is a
passive-aggressive step (Crammer and others, 2006).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.terms.words import Words
from priorly.data.tables import Examples, Table
from priorly.errors import quietly
from priorly.model.classifier import Classifier
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.corrected_counts import CorrectedCounts, Corrections

# A message is brought to the log-odds of 0.95 if that is cheap, and else to those of 0.8. Beside
# each is the most that a term of its own may bear for it. A common term bears so much less, so
# that a message of ordinary words, which others share, cannot be forced.
_WANTED_LOG_ODDS, _MOST_FOR_A_UNIQUE_TERM = np.log([19, 4]), np.array([10, 30])
# A row with less than this fraction of the typical weight is only counted.
_LIGHTEST_ROW = 0.01
# Terms with more than this many times the uses of the rarest would bear too little to be kept.
_RANGE_OF_USES = 8


class _Terms(NamedTuple):
    """A message's terms in one column that may be corrected."""

    rows: Integers
    rarities: Floats
    reading: float


def teach(classifier: Classifier, examples: Examples) -> Classifier:
    """Correct a classifier that has just counted these rows. Its plan stays as it is."""
    blocks = _teachable_blocks(classifier)
    if not blocks:
        return classifier
    examples = examples.counted().aligned(classifier.schema)
    labels = np.searchsorted(classifier.summary.classes, examples.labels.classes)
    labels = labels[examples.labels.codes]
    log_odds = _own_log_odds(classifier, examples.table, labels)
    typical_weight = max(words.term.row_weight for words in blocks.values())
    # A class with a prior of 0 is out of reach.
    is_in_doubt = np.isfinite(log_odds) & (log_odds < _WANTED_LOG_ODDS.max())
    is_in_doubt &= examples.labels.row_weights >= _LIGHTEST_ROW * typical_weight
    if not is_in_doubt.any():
        return classifier

    records, lessons = list(classifier.summary.records), set()
    for row in np.flatnonzero(is_in_doubt).tolist():
        message, label = examples.table.rows(slice(row, row + 1)), int(labels[row])
        found = {place: _rarest_terms(words, message, label) for place, words in blocks.items()}
        rarity = sum(terms.rarities.sum() for terms in found.values())
        lesson = (label, *(terms.rows.tobytes() for terms in found.values()))
        if not rarity or lesson in lessons:  # a copy is put right with the first
            continue
        lessons.add(lesson)
        needed = (_WANTED_LOG_ODDS - log_odds[row]) / rarity
        step = np.minimum(needed, _MOST_FOR_A_UNIQUE_TERM).max()
        for place, terms in found.items():
            records[place] = _corrected(records[place], terms, label, step)
    return replace(classifier, summary=replace(classifier.summary, records=tuple(records)))


def _teachable_blocks(classifier: Classifier) -> dict[int, Words]:
    """By position, each text column's first word term, which has counted the most rows."""
    if not any(isinstance(record, CorrectedCounts) for record in classifier.summary.records):
        return {}
    firsts: dict[object, tuple[int, Words]] = {}
    for place, block in enumerate(classifier.model.likelihoods):
        if isinstance(block, Words) and isinstance(block.statistics, CorrectedCounts):
            firsts.setdefault(block.columns, (place, block))
    return dict(firsts.values())


def _own_log_odds(classifier: Classifier, table: Table, labels: Integers) -> Floats:
    """Each row's log-odds for its own class against all the others."""
    with quietly():
        scores, rows = classifier.model.log_scores(table), np.arange(len(labels))
    own = scores[rows, labels]
    scores[rows, labels] = -np.inf
    return own - np.logaddexp.reduce(scores, axis=1)


def _rarest_terms(words: Words, message: Table, label: int) -> _Terms:
    _, rows, readings = words.form.counter.counts(message).entries()
    if not len(rows):
        return _Terms(rows, np.empty(0), 1.0)
    counts = words.statistics.counts[rows] / words.term.row_weight
    # The message itself counts once, however often it has been given.
    uses = 1 + counts.sum(axis=1) - counts[:, label].min()
    rarest = uses <= _RANGE_OF_USES * uses.min()
    return _Terms(rows[rarest], 1 / uses[rarest], float(readings[0]))


def _corrected(record: Statistics, terms: _Terms, label: int, step: float) -> CorrectedCounts:
    assert isinstance(record, CorrectedCounts)
    names = tuple(record.words[row] for row in terms.rows.tolist())
    zeros, slopes = np.zeros(len(names), np.int64), step * terms.rarities / terms.reading
    more = Corrections(names, zeros + label, slopes, messages=zeros)
    return replace(record, corrections=record.corrections.followed_by(more))
