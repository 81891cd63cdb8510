"""Exact, additive evidence for single predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers, TableLike
from priorly._runtime.display import Displayable, Section
from priorly._runtime.kernels.softmax import normalise
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.data.tables.values import cell_values
from priorly.errors import listing
from priorly.model.attribution import Attribution
from priorly.model.model import Model
from priorly.model.roles import Roles
from priorly.model.wording import EARLIER_ROWS, GROUP, LENGTH, described_cells, length_remark

if TYPE_CHECKING:
    from priorly.model.ranking import Ranking

_ROWS_SHOWN, _TERMS_SHOWN = 5, 12
# The positions of two classes. Evidence is for the first and against the second.
Contest = tuple[int, int]
# A column, its value or one of its words, and their log-odds.
Piece = tuple[Name, Any, float]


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
    table: Table
    _attribution: Attribution

    def __len__(self) -> int:
        return len(self.contributions)

    @property
    def model(self) -> Model:
        return self._attribution.model

    @property
    def probabilities(self) -> Floats:
        """The model's probabilities, as (rows, classes), worked out from the contributions."""
        scores = self.contributions.sum(axis=2)
        normalise(scores, self.base, False)
        return scores

    @property
    def twins(self) -> list[Names]:
        """The groups of columns that are near copies, and so share their evidence equally."""
        return self.roles.twins

    @property
    def roles(self) -> Roles:
        return self._attribution.roles

    def drivers(self, n: int | None = 20) -> "Ranking":
        """The columns that move these rows' predictions most. Near copies count as one.

        A column's size is the mean absolute log-odds that it adds between a row's two likeliest
        classes, after taking away what it adds to the average row. Explain held-out rows, so that
        a column gets no credit for what it memorised.

        Parameters
        ----------
        n : int or None, default 20
            How many to list. None lists all.

        Returns
        -------
        Ranking
            Pairs of a column and its size, largest first. Near copies are a tuple of names.

        Examples
        --------
        >>> from priorly import NaiveBayes, datasets
        >>> rows = datasets.penguins()
        >>> NaiveBayes().fit(rows[::2], "species").explain(rows[1::2]).drivers(1).names
        ['bill_length_mm']
        """
        from priorly.model.ranking import drivers

        return drivers(self, n)

    def reasons(self, n: int = 3, *, label: object = None) -> Any:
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
        return next(self._attribution.by_word(self._row(row), self.contributions[row][None]))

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
        self, row: int = 0, contest: Contest | None = None, *, described: bool = False
    ) -> list[Piece]:
        """The evidence for one row's prediction over its runner-up, largest first.

        Parameters
        ----------
        row : int, default 0
            The row's position.
        contest : tuple of int, optional
            The positions of two other classes to compare.
        described : bool, default False
            Whether to word values for a reader: a date with what the model makes of it, and a
            text's length as a number of characters.

        Returns
        -------
        list of tuple
            (column, value or word, log-odds). With the difference in `base`, the log-odds add up
            to those of the one class over the other. A missing value is None. What AutoBayes
            remembers of a group has the value "(earlier rows of the group)".
        """
        first, second = np.array([contest or self.contest(row)]).T
        return next(evidence_by_row(self._subset(row), first, second, described))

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
        terms = self.evidence(row, described=True)
        lines = [(column, _shown(value), odds) for column, value, odds in terms[:most]]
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

    def _row(self, row: int) -> Table:
        position = range(len(self))[row]
        return self.table.rows(slice(position, position + 1))

    def _subset(self, row: int) -> "Explanation":
        return replace(self, contributions=self.contributions[row][None], table=self._row(row))


def explain(model: Model, X: TableLike) -> Explanation:
    table = model.table(X)
    attribution = Attribution(model)
    columns, contributions = list(model.schema.used), attribution.of(table)
    return Explanation(columns, model.classes, model.log_priors, contributions, table, attribution)


def contests(explanation: Explanation) -> tuple[Integers, Integers]:
    """The positions of every row's likeliest class and of its runner-up."""
    scores = explanation.base + explanation.contributions.sum(axis=2)
    order = np.argsort(-scores, axis=1, kind="stable")
    return order[:, 0], order[:, min(1, order.shape[1] - 1)]


def contributions_apart(explanation: Explanation) -> tuple[list[Name], Floats]:
    """The columns and their contributions, with groups that have no key as one more column.

    What the model remembers of such a group is no property of the cells that it is known by.
    """
    columns, parts = list(explanation.columns), explanation.contributions
    memory = explanation._attribution.keyless_memory(explanation.table)
    if memory is None:
        return columns, parts
    return [*columns, GROUP], np.dstack([parts - memory, memory.sum(axis=2)])


def log_odds_between(parts: Floats, first: Integers, second: Integers) -> Floats:
    """(rows, columns): what the `parts` add for each row's first class over its second."""
    rows = np.arange(len(parts))
    with np.errstate(invalid="ignore"):  # one column may rule both out
        return parts[rows, first] - parts[rows, second]


def by_source(roles: Roles, columns: list[Name], odds: Floats) -> dict[Names, Floats]:
    """The (rows, columns) `odds` of each column, with those of near copies added together."""
    place_of = {name: place for place, name in enumerate(columns)}
    return {
        names: odds[:, [place_of[name] for name in names if name in place_of]].sum(axis=1)
        for names in [*roles.sources, (GROUP,)]
        if any(name in place_of for name in names)
    }


def evidence_by_row(
    explanation: Explanation, first: Integers, second: Integers, described: bool = False
) -> Iterator[list[Piece]]:
    """`Explanation.evidence` for every row, each between its own two classes."""
    columns, parts = contributions_apart(explanation)
    cells = [_values(explanation, name, described) for name in columns]
    texts = explanation.model.schema.of_kind("text")
    by_word = explanation._attribution.by_word(explanation.table, explanation.contributions)
    for row, by_column in enumerate(log_odds_between(parts, first, second).tolist()):
        words = next(by_word) if texts else {}
        pieces: list[Piece] = []
        for name, own_cells, odds in zip(columns, cells, by_column, strict=True):
            if words.get(name) and np.isfinite(odds):
                scores = np.array(list(words[name].values()))
                by_word_odds = (scores[:, first[row]] - scores[:, second[row]]).tolist()
                for word, own in zip(words[name], by_word_odds, strict=True):
                    value = length_remark(own_cells[row]) if described and word == LENGTH else word
                    pieces.append((name, value, own))
            elif odds or (len(columns) <= _TERMS_SHOWN and own_cells[row] != EARLIER_ROWS):
                pieces.append((name, own_cells[row], odds))
        yield sorted(pieces, key=lambda piece: -abs(piece[2]))


def _values(explanation: Explanation, name: Name, described: bool) -> list[Any]:
    roles, table = explanation.roles, explanation.table
    if name == roles.key or name == GROUP:
        return [EARLIER_ROWS] * table.n_rows
    if described:
        return described_cells(roles, table, name)
    return cell_values(table, name, roles.model.schema)


def _shown(value: Any) -> Any:
    if value is None:
        return "(missing)"
    if type(value) is int:
        return str(value)  # it may be a year or a code, which takes no separator
    return value[:77] + "..." if isinstance(value, str) and len(value) > 80 else value
