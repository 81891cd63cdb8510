"""What all figures share: axes, the look of each class, and text that stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import printable
from priorly.data.schema import Name, Schema
from priorly.model.wording import EARLIER_ROWS, GROUP, is_remark, value_text

# The page uses the colours and the names, and needs no matplotlib.
if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# Okabe and Ito's colours, less the yellow that vanishes on white. Later classes repeat them with
# another line and marker.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#333333")
_LINES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
_MARKERS = "o^sDvPX*<>"
INK, GREY, FAINT = "#222222", "#777777", "#E6E6E6"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": ":"}
OPTIMUM: dict[str, Any] = {"color": INK, "linewidth": 1.4, "linestyle": "--"}
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 30
_MOST_ENTRIES_INSIDE, _MOST_ENTRIES = 7, 42


def axes(ax: Axes | None, height: float = 4, width: float = 6, **options: Any) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot(**options)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def width_for(classes: int, width: float = 6) -> float:
    """With room for a legend beside the axes, if it will be there."""
    return width if classes < _MOST_ENTRIES_INSIDE else width + 2.5


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def line(position: int) -> dict[str, Any]:
    dashes = _LINES[position // len(COLOURS) % len(_LINES)]
    return {"color": colour(position), "linestyle": dashes, "linewidth": 1.8}


def point(position: int) -> dict[str, Any]:
    marker = _MARKERS[position % len(_MARKERS)]
    return {"color": colour(position), "marker": marker, "linestyle": "", "markeredgewidth": 0}


def shown(name: object, most: int = _LONGEST_NAME) -> str:
    """A name on one line. A long one loses its middle, as names often differ only at the end."""
    text = printable(str(name))
    if any(east_asian_width(character) == "W" for character in text[:most]):
        most = most * 3 // 5
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def class_title(label: object) -> str:
    """A bare number, beside the other numbers of a figure, would not read as a class."""
    return f"class {label}" if isinstance(label, Number) else shown(label, 24)


def column_title(name: object, most: int = _LONGEST_NAME) -> str:
    """A column, or a tuple of near copies."""
    if isinstance(name, tuple):
        return column_title(name[0], most) + (f" (+{len(name) - 1})" if name[1:] else "")
    return f"column {name}" if isinstance(name, int) else shown(name, most)


def piece_title(schema: Schema, column: Name, value: Any, most: int = _LONGEST_NAME) -> str:
    """One piece of `Explanation.evidence`: a column with its value, or a word."""
    title = column_title(column, most)
    if value is None:
        return f"{title} missing"
    if value == EARLIER_ROWS:
        return "earlier rows like it" if column == GROUP else f"earlier rows of this {title}"
    if column not in schema.of_kind("text"):
        return f"{title} = {shown(value_text(value), 2 * most)}"
    word = value[1:-1] if is_remark(value) else f"“{shown(value, 24)}”"
    return word if len(schema.used) == 1 else f"{word} in {title}"


def label_axes(ax: Axes, x: str = "", y: str = "") -> None:
    ax.set_xlabel(x, **AS_TYPED)
    ax.set_ylabel(y, **AS_TYPED)


def label_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), names, **AS_TYPED)
    ax.set_ylim(max(1, len(names)) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="x", color=FAINT)
    ax.set_axisbelow(True)


def tidy_ticks(ax: Axes, x: Array) -> None:
    """Few enough to fit a small panel, and whole for whole numbers."""
    if x.dtype.kind == "M":
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(days := AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(days))
    else:
        ax.locator_params(axis="x", nbins=6, integer=bool((x % 1 == 0).all()))


def thinned(x: Floats, y: Floats, steps: int = 1000) -> tuple[Floats, Floats]:
    """The points at which a curve in the unit square enters or leaves a cell of a fine grid.

    Finer steps cannot be seen, and a million of them fill megabytes.
    """
    moves = (np.diff(np.floor([x * steps, y * steps])) != 0).any(axis=0)
    kept = np.r_[True, moves] | np.r_[moves, True]
    return x[kept], y[kept]


def rows_height(rows: int) -> float:
    return 1 + 0.26 * max(rows, 4)


def legend(ax: Axes, entries: Iterable[tuple[Artist, str]], where: str = "best") -> None:
    """Add to the legend, keeping what earlier calls put there. A long one goes beside the axes."""
    known = ax.get_legend()
    names = [text.get_text() for text in known.get_texts()] if known else []
    earlier = zip(known.legend_handles if known else [], names, strict=True)
    handles: Any = [*earlier, *entries]
    if not 0 < len(handles) <= _MOST_ENTRIES:
        return
    options: dict[str, Any] = {"loc": where, "fontsize": "small", "framealpha": 0.85}
    if len(handles) > _MOST_ENTRIES_INSIDE:
        options = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "fontsize": "x-small"}
        options |= {"ncols": -(-len(handles) // 15), "columnspacing": 1, "handlelength": 2.6}
    elif where == "upper center":
        options |= {"ncols": 2, "columnspacing": 1, "borderaxespad": 0}
    elif where == "above":
        across = max(1, 50 // (5 + max(len(name) for _, name in handles)))
        options |= {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": across}
        options |= {"borderaxespad": 0, "columnspacing": 1, "handletextpad": 0.4}
    artists, labels = zip(*handles, strict=True)
    for text in ax.legend(artists, labels, edgecolor="none", **options).get_texts():
        text.update(AS_TYPED)
