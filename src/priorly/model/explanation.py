"""Exact, additive evidence: for single predictions, and for a model as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.kernels.softmax import normalise
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.values import cell_value
from priorly.model.attribution import Attribution
from priorly.model.model import Model

_ROWS_SHOWN, _TERMS_SHOWN = 5, 12


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Displayable):
    """Why a model gave each row its probabilities.

    The softmax of `base + contributions.sum(axis=2)` is `predict_proba`. Only differences between
    classes mean anything: each is the log-odds that a column adds for one class over another.

    Attributes
    ----------
    columns : the columns that the model reads, in the training table's order
    classes : array of (classes,)
    base : array of (classes,), the log priors
    contributions : array of (rows, classes, columns)
    """

    columns: Sequence[Name]
    classes: Array
    base: Floats
    contributions: Floats
    model: Model
    table: Table

    def __len__(self) -> int:
        return len(self.contributions)

    @property
    def probabilities(self) -> Floats:
        scores = self.contributions.sum(axis=2)
        normalise(scores, self.base, False)
        return scores

    def words(self, row: int = 0) -> dict[Name, dict[str, Floats]]:
        """Each text column's contribution in one row, by word, as an array of (classes,)."""
        position = range(len(self))[row]
        found: dict[Name, dict[str, Floats]] = {}
        cells = self._row(position)
        for form in self.model.forms:
            for name, words in form.word_contributions(cells).items():
                known = found.setdefault(name, {})
                known.update({word: known.get(word, 0) + part for word, part in words.items()})
        for name, known in found.items():
            if any(
                name in form.columns and not form.word_contributions(cells)
                for form in self.model.forms
            ):
                total = self.contributions[position, :, self.columns.index(name)]
                if (rest := total - sum(known.values())).any():
                    known["(length)"] = rest
        return found

    def contest(self, row: int = 0) -> tuple[int, int]:
        """The positions of the predicted class and of the runner-up."""
        order = np.argsort(-(self.base + self.contributions[row].sum(axis=1)), kind="stable")
        return int(order[0]), int(order[min(1, len(order) - 1)])

    def evidence(self, row: int = 0) -> list[tuple[Name, Any, float]]:
        """(column, value or word, log-odds of the prediction over the runner-up), largest first.

        With the difference in `base`, the terms add up to the log-odds.
        """
        best, rival = self.contest(row)
        words, cells = self.words(row), self._row(range(len(self))[row])
        terms: list[tuple[Name, Any, float]] = []
        for name, part in zip(self.columns, self.contributions[row].T, strict=True):
            odds = float(part[best] - part[rival])
            if words.get(name) and np.isfinite(odds):
                terms += [
                    (name, word, float(p[best] - p[rival])) for word, p in words[name].items()
                ]
            elif odds or len(self.columns) <= _TERMS_SHOWN:
                terms.append((name, None, odds))
        terms.sort(key=lambda term: -abs(term[2]))
        schema = self.model.schema
        return [
            (name, cell_value(cells, name, schema) if word is None else word, odds)
            for name, word, odds in terms
        ]

    def section(self, row: int, most: int = _TERMS_SHOWN, name: str | None = None) -> Section:
        """One row's ranked evidence; `name` says which row it is."""
        best, rival = self.contest(row)
        winner, loser = self.classes[[best, rival]].tolist()
        terms = self.evidence(row)
        lines = [(column, _shown(value), odds) for column, value, odds in terms[:most]]
        if rest := terms[most:]:
            lines.append((f"({len(rest):,} more)", "", sum(odds for *_, odds in rest)))
        lines.append(("(prior)", "", float(self.base[best] - self.base[rival])))
        lines.append(("(total)", "", sum(odds for *_, odds in lines)))
        scores = self.base + self.contributions[row].sum(axis=1)
        probability = 1 / np.exp(scores - scores[best]).sum()
        return Section(
            f"{name or f'Row {row}'}: {winner} with probability {probability:.4g}, over {loser}",
            ["column", "value", "log-odds", "favours"],
            [[*line, winner if line[2] > 0 else loser if line[2] < 0 else ""] for line in lines],
        )

    def sections(self) -> Sequence[Section]:
        sections = [self.section(row) for row in range(min(len(self), _ROWS_SHOWN))]
        if len(self) > _ROWS_SHOWN:
            sections.append(Section(remarks=[f"... and {len(self) - _ROWS_SHOWN:,} more rows"]))
        return sections

    def _row(self, position: int) -> Table:
        return self.table.rows(slice(position, position + 1))


def explain(model: Model, X: Any) -> Explanation:
    table = model.table(X)
    model.predict(table)  # refuses bad cells and reports unseen levels
    contributions = Attribution(model).of(table)
    columns = list(model.schema.used)
    return Explanation(columns, model.classes, model.log_priors, contributions, model, table)


def _shown(value: Any) -> Any:
    if value is None:
        return "(missing)"
    if type(value) is int:
        return str(value)  # it may be a year or a code, which takes no separator
    return value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value
