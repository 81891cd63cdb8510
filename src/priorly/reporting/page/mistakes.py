"""The most confident mistakes, each explained by the very model that made it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.data.schema import Name
from priorly.estimators.comparison import Result
from priorly.model.explanation import Contest, Explanation
from priorly.model.wording import EARLIER_ROWS, is_remark
from priorly.reporting.page.highlights import Piece, highlighted
from priorly.reporting.page.study import Study
from priorly.reporting.style import column_title, piece_title

_MOST_TERMS, _MOST_TEXTS = 6, 2
_LONGEST_NAME = 40
# The lines of a name, one for each near copy, and the log-odds.
Term = tuple[list[str], float]


@dataclass(frozen=True)
class Mistake:
    """`terms` are log-odds of the predicted class over the actual one, and add up to the whole."""

    row: int
    actual: Any
    predicted: Any
    probability: float
    terms: list[Term]
    texts: dict[Name, list[Piece]]

    @property
    def scale(self) -> float:
        return max((abs(odds) for _, odds in self.terms if np.isfinite(odds)), default=0) or 1


def confident_mistakes(study: Study, result: Result, count: int) -> list[Mistake]:
    """Those with the greatest odds on the wrong class against the right one."""
    logs, codes = result.log_probabilities, study.codes
    margins = logs.max(axis=1) - logs[np.arange(len(codes)), codes]
    # A class that its fold never trained on has no evidence to show.
    wrong = np.flatnonzero((margins > 0) & np.isfinite(margins))
    rows = study.comparison.scored_rows[wrong[np.argsort(-margins[wrong], kind="stable")[:count]]]
    found: dict[int, Mistake] = {}
    for fold, split in enumerate(study.splits):
        if len(own := np.intersect1d(rows, split.test)):
            explanation = study.explain(fold, own)
            for place, row in enumerate(own.tolist()):
                found[row] = _mistake(study, explanation, place, row)
    return [found[row] for row in rows.tolist()]


def _mistake(study: Study, explanation: Explanation, place: int, row: int) -> Mistake:
    label = study.problem.y[row]
    wrong, right = explanation.contest(place)[0], explanation.classes.tolist().index(label)
    terms = _terms(study, explanation, place, (wrong, right))
    if terms[_MOST_TERMS:]:
        rest = sum(odds for _, odds in terms[_MOST_TERMS:])
        terms[_MOST_TERMS:] = [([f"{len(terms) - _MOST_TERMS:,} more together"], rest)]
    prior = float(explanation.base[wrong] - explanation.base[right])
    terms.append((["how common the classes are"], prior))
    texts = _texts(study, explanation, place, wrong, right)
    probability = float(explanation.probabilities[place, wrong])
    return Mistake(row, label, explanation.classes[wrong], probability, terms, texts)


def _terms(study: Study, explanation: Explanation, place: int, contest: Contest) -> list[Term]:
    """Named log-odds, largest first. Near copies make one term."""
    twins_of = {name: group for group in explanation.twins for name in group}
    names: dict[object, list[str]] = defaultdict(list)
    totals: dict[object, float] = defaultdict(float)
    pieces = explanation.evidence(place, contest, described=True)
    for position, (column, value, odds) in enumerate(pieces):
        is_secret = study.identifies(column) and value not in (None, EARLIER_ROWS)
        if is_secret:
            name = f"{column_title(column, _LONGEST_NAME)} (held back)"
        else:
            name = piece_title(explanation.model.schema, column, value, _LONGEST_NAME)
        term = twins_of.get(column, name if is_secret else position)
        names[term].append(name)
        totals[term] += odds
    terms = [(list(dict.fromkeys(names[term])), odds) for term, odds in totals.items()]
    return sorted((term for term in terms if abs(term[1]) > 1e-9), key=lambda term: -abs(term[1]))


def _texts(
    study: Study, explanation: Explanation, place: int, wrong: int, right: int
) -> dict[Name, list[Piece]]:
    cells, found = explanation.table.rows(slice(place, place + 1)), {}
    by_text = explanation.words(place)
    shown = [name for name in by_text if not study.identifies(name)]
    for name in sorted(shown, key=lambda name: -len(by_text[name]))[:_MOST_TEXTS]:
        words = by_text[name]
        odds = {word: part[wrong] - part[right] for word, part in words.items()}
        [text] = cells.texts(name)
        if text:
            found[name] = highlighted(text, {w: odds[w] for w in odds if not is_remark(w)})
    return found
