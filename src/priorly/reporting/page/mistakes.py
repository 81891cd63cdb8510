"""The most confident mistakes, each explained by the very model that made it."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from priorly.data.schema import Name
from priorly.estimators.comparison import Result
from priorly.model.explanation import Explanation
from priorly.reporting.page.highlights import Piece, highlighted
from priorly.reporting.page.study import Study
from priorly.reporting.plots.reasons import LENGTH, term_name

_MOST_TERMS, _MOST_TEXTS = 6, 2


@dataclass(frozen=True)
class Mistake:
    """`terms` are log-odds of the predicted class over the actual one, and add up to the whole."""

    row: int
    actual: Any
    predicted: Any
    probability: float
    terms: list[tuple[str, float]]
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
                found[row] = _mistake(explanation, place, row, study.problem.y[row])
    return [found[row] for row in rows.tolist()]


def _mistake(explanation: Explanation, place: int, row: int, label: Any) -> Mistake:
    wrong, right = explanation.contest(place)[0], explanation.classes.tolist().index(label)
    # With every other class ruled out, the runner-up is the actual one.
    in_pair = np.isin(np.arange(len(explanation.classes)), [wrong, right])
    pair = replace(explanation, base=np.where(in_pair, explanation.base, -np.inf))
    evidence = [term for term in pair.evidence(place) if abs(term[2]) > 1e-9]
    terms = [(term_name(pair, name, value), odds) for name, value, odds in evidence[:_MOST_TERMS]]
    if rest := evidence[_MOST_TERMS:]:
        terms.append((f"{len(rest):,} more", sum(odds for *_, odds in rest)))
    terms.append(("how common the classes are", float(pair.base[wrong] - pair.base[right])))
    texts = _texts(pair, place, wrong, right)
    chance = float(explanation.probabilities[place, wrong])
    return Mistake(row, label, explanation.classes[wrong], chance, terms, texts)


def _texts(explanation: Explanation, place: int, wrong: int, right: int) -> dict[Name, list[Piece]]:
    cells, found = explanation.table.rows(slice(place, place + 1)), {}
    for name, words in islice(explanation.words(place).items(), _MOST_TEXTS):
        odds = {word: part[wrong] - part[right] for word, part in words.items() if word != LENGTH}
        if text := cells.texts(name)[0]:
            found[name] = highlighted(text, odds)
    return found
