"""Exact, additive evidence for single predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import Displayable, Section
from priorly._runtime.kernels.softmax import normalise
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.data.tables.values import cell_values
from priorly.errors import listing
from priorly.model.attribution import LENGTH, Attribution
from priorly.model.model import Model

_ROWS_SHOWN, _TERMS_SHOWN = 5, 12
# The positions of two classes. Evidence is for the first and against the second.
Contest = tuple[int, int]


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Displayable):
    """Why a model gave each row its probabilities.

    The softmax of `base + contributions.sum(axis=2)` is `predict_proba`. Only differences between
    classes mean anything: each is the log-odds that a column adds for one class over another.

    Attributes
    ----------
    columns : list
        The columns that the model reads, in the training table's order.
    classes : ndarray of shape (classes,)
        The labels, sorted.
    base : ndarray of shape (classes,)
        The log priors.
    contributions : ndarray of shape (rows, classes, columns)
        What each column adds to each class's log score.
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
        """The model's probabilities, as (rows, classes), worked out from the contributions."""
        scores = self.contributions.sum(axis=2)
        normalise(scores, self.base, False)
        return scores

    @property
    def twins(self) -> list[Names]:
        """The groups of columns that are near copies, and so share their evidence equally."""
        return self._attribution.twins

    def reasons(self, n: int = 3, *, label: Any = None) -> Any:
        """Each row's main reasons, as a table for a letter or a case file.

        A reason is a column, a group of near copies or a word that favours the class. A row has
        fewer than `n` reasons if fewer favour it.

        Parameters
        ----------
        n : int, default 3
            The most reasons to give for a row.
        label : optional
            The class to give reasons for. By default it is each row's prediction.

        Returns
        -------
        DataFrame
            A pandas frame if the rows were one, and otherwise a Polars frame. It has a line for
            each reason: the `row`'s position, the class it speaks `for`, the likeliest other class
            (`over`), its `rank` from 1, its `column`, the `reason` in words and its `log_odds`.

        Examples
        --------
        >>> from priorly import NaiveBayes, datasets
        >>> rows = datasets.penguins()
        >>> NaiveBayes().fit(rows, "species").explain(rows[:1]).reasons(2)["reason"].to_list()
        ['bill_length_mm is 39.1', 'island is Torgersen']
        """
        from priorly.model.reasons import reasons_table

        return reasons_table(self, n, label)

    def words(self, row: int = 0) -> dict[Name, dict[str, Floats]]:
        """Each text column's contribution in one row, word by word.

        Parameters
        ----------
        row : int, default 0
            The row's position.

        Returns
        -------
        dict
            For each text column, a dict from words to arrays of shape (classes,). They add up to
            the column's contribution. The key "(length)" holds the evidence of the text's length.
        """
        return self._attribution.by_word(self._row(row), self.contributions[row])

    def contest(self, row: int = 0) -> Contest:
        """The two likeliest classes of one row.

        Parameters
        ----------
        row : int, default 0
            The row's position.

        Returns
        -------
        tuple of int
            The positions in `classes` of the prediction and of the runner-up.
        """
        order = np.argsort(-(self.base + self.contributions[row].sum(axis=1)), kind="stable")
        return int(order[0]), int(order[min(1, len(order) - 1)])

    def evidence(
        self, row: int = 0, contest: Contest | None = None
    ) -> list[tuple[Name, Any, float]]:
        """The evidence for one row's prediction over its runner-up, largest first.

        Parameters
        ----------
        row : int, default 0
            The row's position.
        contest : tuple of int, optional
            The positions of two other classes to compare.

        Returns
        -------
        list of tuple
            (column, value or word, log-odds). With the difference in `base`, the log-odds add up
            to those of the one class over the other. A missing value is None.
        """
        best, rival = contest or self.contest(row)
        words, cells, schema = self.words(row), self._row(row), self.model.schema
        terms: list[tuple[Name, Any, float]] = []
        for name, part in zip(self.columns, self.contributions[row].T, strict=True):
            odds = float(part[best] - part[rival])
            if words.get(name) and np.isfinite(odds):
                for word, own in words[name].items():
                    terms.append((name, word, float(own[best] - own[rival])))
            elif odds or len(self.columns) <= _TERMS_SHOWN:
                terms.append((name, cell_values(cells, name, schema)[0], odds))
        return sorted(terms, key=lambda term: -abs(term[2]))

    def spelled_out(self, row: int, column: Name, value: Any) -> Any:
        """A value of `evidence` for a reader, which changes only a text's "(length)".

        Parameters
        ----------
        row : int
            The row's position.
        column, value
            The first two members of a term of `evidence`.

        Returns
        -------
        object
            The value, or such as "(length of the text: 155 characters)".
        """
        if value != LENGTH or column not in self.model.schema.of_kind("text"):
            return value
        count = len(self._row(row).texts(column)[0])
        return f"(length of the text: {count:,} character{'' if count == 1 else 's'})"

    def section(self, row: int, most: int = _TERMS_SHOWN, name: str | None = None) -> Section:
        """One row's evidence as a table to print.

        Parameters
        ----------
        row : int
            The row's position.
        most : int, default 12
            How many terms get a line of their own.
        name : str, optional
            What the title calls the row.

        Returns
        -------
        Section
        """
        best, rival = self.contest(row)
        winner, loser = self.classes[[best, rival]].tolist()
        terms = self.evidence(row)
        lines = [
            (column, _shown(self.spelled_out(row, column, value)), odds)
            for column, value, odds in terms[:most]
        ]
        listed = {column for column, *_ in lines}
        if terms[most:]:
            rest = sum(odds for *_, odds in terms[most:])
            lines.append((f"({len(terms) - most:,} more)", "", rest))
        lines.append(("(prior)", "", float(self.base[best] - self.base[rival])))
        lines.append(("(total)", "", sum(odds for *_, odds in lines)))
        scores = self.base + self.contributions[row].sum(axis=1)
        probability = 1 / np.exp(scores - scores[best]).sum()
        favoured = {1: winner, -1: loser}
        return Section(
            f"{name or f'Row {row}'}: {winner} with probability {probability:.4g}, over {loser}",
            ["column", "value", "log-odds", "favours"],
            [[*line, favoured.get(np.sign(line[2]), "")] for line in lines],
            [
                f"Near copies, which share their evidence: {listing(group)}."
                for group in self.twins
                if listed.intersection(group)
            ],
        )

    def sections(self) -> Sequence[Section]:
        sections = [self.section(row) for row in range(min(len(self), _ROWS_SHOWN))]
        if len(self) > _ROWS_SHOWN:
            sections.append(Section(remarks=[f"... and {len(self) - _ROWS_SHOWN:,} more rows"]))
        return sections

    @cached_property
    def _attribution(self) -> Attribution:
        return Attribution(self.model)

    def _row(self, row: int) -> Table:
        position = range(len(self))[row]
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
