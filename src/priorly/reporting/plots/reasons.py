"""Ranked bars: the terms of one prediction, and a model's most telling columns and words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from priorly._runtime.arrays import Floats
from priorly.errors import PriorlyError
from priorly.model import ranking
from priorly.model.explanation import Explanation
from priorly.reporting import style
from priorly.reporting.plots import marginals

_BITS = "information (bits)"
_BITS_ALONE = "information in the column alone (bits)"


def waterfall(
    explanation: Explanation, row: int = 0, *, most: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw the steps from the prior to one row's log-odds over the next most probable class.

    Each bar is the evidence of one column or word.

    Parameters
    ----------
    explanation : Explanation
        What `explain` returned.
    row : int, default 0
        The position of the row in it.
    most : int, default 10
        How many of the largest terms get a bar. The others share one.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import NaiveBayes, datasets
    >>> rows = datasets.penguins()
    >>> ax = waterfall(NaiveBayes().fit(rows, "species").explain(rows), row=0)
    """
    if not isinstance(explanation, Explanation):
        raise PriorlyError("A waterfall needs an explanation: pass model.explain(X).")
    if not -len(explanation) <= row < len(explanation):
        raise PriorlyError(f"row is {row}, but {len(explanation):,} rows were explained.")
    best, rival = explanation.contest(row)
    names, terms = _terms(explanation, row, most)
    # A class that is ruled out loses by infinitely much, which gets the longest bar.
    longest = 1.5 * np.abs(terms[np.isfinite(terms)]).max(initial=1)
    lengths = np.nan_to_num(terms, posinf=longest, neginf=-longest)
    ends, ax = lengths.cumsum(), style.axes(ax, style.rows_height(len(names) + 3))
    # Beyond the palette, the two classes might have one colour.
    sides = (best, rival) if len(explanation.classes) <= len(style.COLOURS) else (0, 1)
    colours = [style.colour(sides[0] if term >= 0 else sides[1]) for term in terms]
    starts, rows = np.append(ends - lengths, 0), np.arange(len(names) + 1)
    ax.barh(rows, np.append(lengths, ends[-1]), 0.65, starts, color=[*colours, style.INK])
    ax.vlines(ends, rows[:-1] - 0.33, rows[1:] + 0.33, color=style.GREY, linewidth=0.7)
    rights = np.maximum(starts, np.append(ends, ends[-1]))
    for place, right, term in zip(rows.tolist(), rights, [*terms, terms.sum()], strict=True):
        ax.text(right, place, f" {term:+.2f}".replace("inf", "∞"), va="center", size="small")
    low, high = min(0, ends.min()), max(0, ends.max())
    ax.set_xlim(low - 0.02 * (high - low or 1), high + 0.2 * (high - low or 1))
    style.label_rows(ax, [*names, "total"])
    winner, loser = (style.shown(explanation.classes[k], 24) for k in (best, rival))
    style.label_axes(ax, f"log-odds of {winner} over {loser}")
    return ax


def top_columns(model: Any, n: int = 15, *, ax: Axes | None = None) -> Axes:
    """The columns that, each alone, tell a model most; or those that drive explained rows.

    Parameters
    ----------
    model : estimator or Explanation
        A fitted priorly classifier, for its `top_columns`; or an explanation, for its `drivers`.
    n : int, default 15
        How many to draw.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import NaiveBayes, datasets
    >>> ax = top_columns(NaiveBayes().fit(datasets.penguins(), "species"))
    """
    if isinstance(model, Explanation):
        ranked, measure = model.drivers(n), "mean evidence beside the other columns (log-odds)"
    else:
        ranked, measure = ranking.top_columns(marginals.core(model), n), _BITS_ALONE
    ax = style.axes(ax, style.rows_height(len(ranked)))
    ax.barh(range(len(ranked)), [size for _, size in ranked], 0.65, color=style.GREY)
    style.label_rows(ax, [style.column_title(name) for name in ranked.names])
    style.label_axes(ax, measure)
    return ax


def top_words(model: Any, n: int = 20, *, ax: Axes | None = None) -> Axes:
    """The words that tell a model most, each in the colour of the class that it favours.

    Parameters
    ----------
    model : estimator
        A fitted priorly classifier.
    n : int, default 20
        How many to draw.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from priorly import NaiveBayes
    >>> ax = top_words(NaiveBayes().fit(["win cash now", "see you at lunch"], ["spam", "ham"]))
    """
    model = marginals.core(model)
    if not (words := ranking.top_words(model, n).rows):
        raise PriorlyError("The model knows no words. Fit it on a column of text.")
    return _word_bars(words, model.classes.tolist(), ax)


def _word_bars(
    ranked: Sequence[tuple[Any, ...]], classes: list[Any], ax: Axes | None = None
) -> Axes:
    """Rows of `top_words`. Where colours repeat, the class is written beside each word."""
    words, bits, favoured, _ = zip(*ranked, strict=True)
    places, names = list(map(classes.index, favoured)), [style.shown(w, 24) for w in words]
    ax = style.axes(ax, style.rows_height(len(ranked)))
    ax.barh(range(len(words)), bits, 0.65, color=list(map(style.colour, places)))
    if len(classes) > len(style.COLOURS):
        names = [f"{n} → {style.shown(k, 16)}" for n, k in zip(names, favoured, strict=True)]
    else:
        keys = [(Patch(color=style.colour(k)), style.shown(classes[k])) for k in sorted({*places})]
        style.legend(ax, keys, "lower right")
    style.label_rows(ax, names)
    style.label_axes(ax, _BITS)
    return ax


def _terms(explanation: Explanation, row: int, most: int) -> tuple[list[str], Floats]:
    (best, rival), evidence = explanation.contest(row), explanation.evidence(row, described=True)
    terms = [("prior", float(explanation.base[best] - explanation.base[rival]))]
    for name, value, odds in evidence[:most]:
        terms.append((style.piece_title(explanation.model.schema, name, value), odds))
    if evidence[most:]:
        rest = sum(odds for *_, odds in evidence[most:])
        terms.append((f"{len(evidence) - most:,} more", rest))
    return [name for name, _ in terms], np.array([odds for _, odds in terms])
