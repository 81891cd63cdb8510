"""Each row's few main reasons, in words."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.threads import spans
from priorly.data.schema import Name, Names, match_names
from priorly.data.tables.values import cell_values
from priorly.errors import PriorlyError, listing, quietly
from priorly.model.attribution import column_places
from priorly.model.explanation import Explanation, explain
from priorly.model.model import Model

# Less than this changes the odds by under a thousandth, and is no reason.
_LEAST_LOG_ODDS = 1e-3
_LONGEST_VALUE = 80
_BATCH_CELLS = 2**22


class Reasons(NamedTuple):
    """The reasons for one class over each row's `rivals`, as (rows, ranks), strongest first.

    Where a row has no more reasons, the column and the sentence are None and the log-odds NaN.
    """

    rivals: Integers
    columns: Array
    sentences: Array
    log_odds: Floats


def main_reasons(explanation: Explanation, n: int, chosen: Integers) -> Reasons:
    """Up to `n` reasons for the class at each row's position in `chosen`."""
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise PriorlyError(f"The number of reasons is {n!r}. Give a whole number, 1 or more.")
    rows, parts = np.arange(len(explanation)), explanation.contributions
    scores = explanation.base + parts.sum(axis=2)
    scores = np.nan_to_num(scores)  # a class that is ruled out can still be the only rival
    scores[rows, chosen] = -np.inf
    rivals = scores.argmax(axis=1)
    with np.errstate(invalid="ignore"):
        by_column = parts[rows, chosen] - parts[rows, rivals]

    # The candidates are the groups of columns, and then each row's strongest words.
    groups = _groups(explanation)
    odds = [by_column[:, column_places(group, explanation.columns)].sum(axis=1) for group in groups]
    words = _word_reasons(explanation, n, chosen, rivals)
    candidates = np.column_stack([*odds, words.log_odds])
    best = np.argsort(-candidates, axis=1, kind="stable")[:, :n]
    log_odds = np.take_along_axis(candidates, best, axis=1)
    is_reason = log_odds > _LEAST_LOG_ODDS

    columns, sentences = np.full((2, *best.shape), None, object)
    for candidate in np.unique(best[is_reason]).tolist():
        own = np.nonzero(is_reason & (best == candidate))
        if candidate < len(groups):
            columns[own] = ", ".join(map(str, groups[candidate]))
            sentences[own] = _sentences(explanation, groups[candidate], own[0])
        else:
            columns[own] = words.columns[own[0], candidate - len(groups)]
            sentences[own] = words.sentences[own[0], candidate - len(groups)]
    return Reasons(rivals, columns, sentences, np.where(is_reason, log_odds, np.nan))


def reasons_table(explanation: Explanation, n: int, label: Any) -> Any:
    """See `Explanation.reasons`."""
    classes = explanation.classes
    chosen = explanation.probabilities.argmax(axis=1)
    if label is not None:
        [position] = match_names([label], classes.tolist())
        if position < 0:
            raise PriorlyError(f"No class is named {label!r}: {listing(classes.tolist())}.")
        chosen[:] = position
    found = main_reasons(explanation, n, chosen)
    rows, ranks = np.nonzero(~np.isnan(found.log_odds))
    labels = pl.Series(classes.tolist())
    table = pl.DataFrame(
        {
            "row": rows,
            "for": labels.gather(chosen[rows]),
            "over": labels.gather(found.rivals[rows]),
            "rank": ranks + 1,
            "column": pl.Series(found.columns[rows, ranks].tolist(), dtype=pl.String),
            "reason": pl.Series(found.sentences[rows, ranks].tolist(), dtype=pl.String),
            "log_odds": found.log_odds[rows, ranks],
        }
    )
    if explanation.table.container != "pandas":
        return table
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in table})


def reason_columns(model: Model, X: Any, chosen: Integers, n: int) -> dict[str, pl.Series]:
    """`reason_1`, `log_odds_1` and so on, with a cell for each row of `X`.

    They speak for the classes at the positions `chosen`. A position below 0 gets no reasons.
    """
    sentences, log_odds = np.full((len(chosen), n), None, object), np.full((len(chosen), n), np.nan)
    decided = np.flatnonzero(chosen >= 0)
    if len(decided):
        table = model.table(X)
        step = _BATCH_CELLS // (len(model.classes) * len(model.schema.used))
        for span in spans(len(decided), step):
            rows = decided[span]
            with quietly():  # predicting these rows has given the notices
                found = main_reasons(explain(model, table.rows(rows)), n, chosen[rows])
            ranks = slice(found.log_odds.shape[1])
            sentences[rows, ranks], log_odds[rows, ranks] = found.sentences, found.log_odds
    columns = {}
    for rank in range(n):
        columns[f"reason_{rank + 1}"] = pl.Series(sentences[:, rank].tolist(), dtype=pl.String)
        columns[f"log_odds_{rank + 1}"] = pl.Series(log_odds[:, rank]).fill_nan(None)
    return columns


def is_remark(word: str) -> bool:
    """Whether a text's term is a remark on it, such as its length, and not a quotation."""
    return word.startswith("(") and word.endswith(")") and word[1:2].isalpha()


def value_text(value: Any) -> str:
    """A cell as it would be written in a letter."""
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value:.2f}".removesuffix(".00") if 1e5 <= abs(value) < 1e15 else f"{value:.7g}"
    text = str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _groups(explanation: Explanation) -> list[Names]:
    """Every column but the texts, alone or with its twins."""
    twins_of = {name: group for group in explanation.twins for name in group}
    texts = explanation.model.schema.of_kind("text")
    groups = [twins_of.get(name, (name,)) for name in explanation.columns if name not in texts]
    return list(dict.fromkeys(groups))


def _sentences(explanation: Explanation, group: Names, rows: Integers) -> list[str]:
    cells, schema = explanation.table.rows(rows), explanation.model.schema
    clauses = [
        [f"{_subject(name)} is {value_text(value)}" for value in cell_values(cells, name, schema)]
        for name in group
    ]
    return [" and ".join(own) for own in zip(*clauses, strict=True)]


def _word_reasons(explanation: Explanation, n: int, chosen: Integers, rivals: Integers) -> Reasons:
    texts = explanation.model.schema.of_kind("text")
    by_row: list[Sequence[tuple[Name, Any, float]]] = []
    for row in range(len(explanation) if texts else 0):
        terms = explanation.evidence(row, (chosen[row], rivals[row]))
        by_row.append([term for term in terms if term[0] in texts and term[2] > 0][:n])
    shape = len(explanation), max(map(len, by_row), default=0)
    columns, sentences = np.full((2, *shape), None, object)
    log_odds = np.zeros(shape)
    for row, own in enumerate(by_row):
        for rank, (name, word, odds) in enumerate(own):
            columns[row, rank], log_odds[row, rank] = str(name), odds
            sentences[row, rank] = _word_sentence(explanation, row, name, word)
    return Reasons(rivals, columns, sentences, log_odds)


def _word_sentence(explanation: Explanation, row: int, name: Name, word: str | None) -> str:
    subject = "the text" if explanation.model.schema.container == "strings" else _subject(name)
    if word is None:
        return f"{subject} is missing"
    if is_remark(word):
        return f"{subject} {explanation.spelled_out(row, name, word)}"
    return f'{subject} contains "{value_text(word)}"'


def _subject(name: Name) -> str:
    return f"column {name}" if isinstance(name, int) else name
