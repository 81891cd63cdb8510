"""Each row's few main reasons, in words."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.threads import spans
from priorly.data.schema import Name, Names, match_names
from priorly.errors import PriorlyError, listing, quietly
from priorly.model.explanation import (
    Explanation,
    by_source,
    contributions_apart,
    evidence_by_row,
    explain,
    log_odds_between,
)
from priorly.model.model import Model
from priorly.model.wording import GROUP, described_cells, is_remark, value_text

# Less than this changes the odds by under a thousandth, and is no reason.
_LEAST_LOG_ODDS = 1e-3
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
    scores = explanation.base + explanation.contributions.sum(axis=2)
    scores = np.nan_to_num(scores)  # a class that is ruled out can still be the only rival
    scores[np.arange(len(scores)), chosen] = -np.inf
    rivals = scores.argmax(axis=1)
    names, parts = contributions_apart(explanation)
    sources = by_source(explanation.roles, names, log_odds_between(parts, chosen, rivals))

    # The candidates are the groups of columns, and then each row's strongest words.
    texts = explanation.model.schema.of_kind("text")
    groups = [group for group in sources if group[0] not in texts]
    odds = [sources[group] for group in groups]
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


def _sentences(explanation: Explanation, group: Names, rows: Integers) -> list[str]:
    roles = explanation.roles
    if group == (roles.key,):
        return [f"earlier rows with the same {_subject(group[0])}"] * len(rows)
    if group[0] == GROUP:
        return ["earlier rows that are copies or near copies of this one"] * len(rows)
    cells = explanation.table.rows(rows)
    clauses = [
        [f"{_subject(name)} is {value_text(cell)}" for cell in described_cells(roles, cells, name)]
        for name in group
    ]
    return [" and ".join(own) for own in zip(*clauses, strict=True)]


def _word_reasons(explanation: Explanation, n: int, chosen: Integers, rivals: Integers) -> Reasons:
    texts = explanation.model.schema.of_kind("text")
    by_row = [
        [piece for piece in pieces if piece[0] in texts and piece[2] > 0][:n]
        for pieces in (evidence_by_row(explanation, chosen, rivals, True) if texts else ())
    ]
    shape = len(explanation), max(map(len, by_row), default=0)
    columns, sentences = np.full((2, *shape), None, object)
    log_odds = np.zeros(shape)
    for row, own in enumerate(by_row):
        for rank, (name, word, odds) in enumerate(own):
            columns[row, rank], log_odds[row, rank] = str(name), odds
            sentences[row, rank] = _word_sentence(explanation, name, word)
    return Reasons(rivals, columns, sentences, log_odds)


def _word_sentence(explanation: Explanation, name: Name, word: str | None) -> str:
    subject = "the text" if explanation.model.schema.container == "strings" else _subject(name)
    if word is None:
        return f"{subject} is missing"
    if is_remark(word):
        return f"{subject} {word}"
    return f'{subject} contains "{value_text(word)}"'


def _subject(name: Name) -> str:
    return f"column {name}" if isinstance(name, int) else name
