"""What one column says about the class, value by value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from priorly._runtime.arrays import Array, Floats
from priorly.data.schema import Name
from priorly.errors import PriorlyError
from priorly.evaluation.metrics import log_odds
from priorly.evaluation.metrics.inputs import find_class
from priorly.model.model import Model
from priorly.reporting.plots import marginals, style

_STEPS, _MOST_LEVELS, _MOST_MARKED = 200, 20, 25
# Odds of 3,000 to 1. Gaussian tails go far beyond, and would flatten the part that decides.
_WIDEST_VIEW = 8


def evidence_curve(
    model: Any,
    column: Name | None = None,
    *,
    values: Sequence[Any] | Array | None = None,
    classes: Sequence[Any] | None = None,
    probability: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The log-odds that a column, with all others missing, adds for a class against the rest.

    Numbers give curves, and levels a row of marks each. The view ends at log-odds of 8.

    Parameters
    ----------
    values
        The numbers or levels to draw. By default the column's usual range, or its 20 most
        common levels.
    classes
        The classes to draw: by default the second of two, or else all.
    probability
        Draw the probability of the class, given the value, instead.

    Examples
    --------
    >>> from priorly import NaiveBayes, datasets
    >>> ax = evidence_curve(NaiveBayes().fit(datasets.penguins(), "species"), "island")
    """
    model = marginals.core(model)
    name = marginals.find_column(model, column)
    places = _places(model, classes)
    if marginals.has_levels(model, name):
        cells = np.array(_common_levels(model, name) if values is None else values, object)
    else:
        marginals.require_numbers(model, name)
        cells = _usual_values(model, name) if values is None else np.array(values, float)
    heights = _heights(model, name, cells, probability)
    measure: Any = "probability" if probability else "log-odds"
    return ColumnView(model, name, cells, heights, places, measure).draw(ax)


@dataclass(frozen=True)
class ColumnView:
    """Heights, as (values, classes), of which the classes at `places` are drawn."""

    model: Model
    name: Name
    values: Array
    heights: Floats
    places: list[int]
    measure: Literal["log-odds", "probability", "share"]

    def draw(self, ax: Axes | None) -> Axes:
        names = [style.class_title(self.model.classes[k]) for k in self.places]
        measure = f"{self.measure} of {names[0]}" if len(names) == 1 else self.measure
        measure = f"added {measure}" if self.measure == "log-odds" else measure
        width, column = style.width_for(len(names)), marginals.axis_title(self.model, self.name)
        if marginals.has_levels(self.model, self.name):
            ax = style.axes(ax, 1.3 * style.rows_height(len(self.values)), width)
            drawn = self._levels(ax)
            style.label_axes(ax, measure, column)
        else:
            drawn = self._curves(ax := style.axes(ax, width=width))
            style.label_axes(ax, column, measure)
        style.legend(ax, zip(drawn, names, strict=True) if len(names) > 1 else (), "above")
        return ax

    def _curves(self, ax: Axes) -> list[Any]:
        x, drawn = marginals.on_axis(self.model, self.name, self.values), []
        for k in self.places:
            marks: Any = style.point(k) | {"markersize": 5} if len(x) <= _MOST_MARKED else {}
            drawn += ax.plot(x, self.heights[:, k], **marks | style.line(k))
        ax.grid(axis="y", color=style.FAINT)
        style.tidy_ticks(ax, x)
        if self.measure == "log-odds":
            ax.axhline(0, **style.GUIDE)
            ax.set_ylim(*np.clip(ax.get_ylim(), -_WIDEST_VIEW, _WIDEST_VIEW))
        else:
            ax.set_ylim(bottom=-0.03 * self.heights[:, self.places].max())
            ax.yaxis.set_major_formatter(_percent)
        return drawn

    def _levels(self, ax: Axes) -> list[Any]:
        rows, heights = np.arange(len(self.values)), self.heights.clip(-_WIDEST_VIEW, _WIDEST_VIEW)
        style.label_rows(ax, [style.shown(level, 24) for level in self.values])
        if self.measure == "log-odds":
            ax.axvline(0, **style.GUIDE)
        else:
            ax.xaxis.set_major_formatter(_percent)
        if len(self.places) == 1:
            [k] = self.places
            return [ax.barh(rows, heights[:, k], 0.6, color=style.colour(k))]
        ax.grid(axis="y", color=style.FAINT)
        # Marks of equal value would hide each other on one line.
        offsets = np.linspace(-0.15, 0.15, len(self.places))
        return [
            ax.plot(heights[:, k], rows + offset, **style.point(k), markersize=7)[0]
            for k, offset in zip(self.places, offsets, strict=True)
        ]


def _percent(share: float, _: float) -> str:
    return f"{100 * share:.3g}%"


def _places(model: Model, classes: Sequence[Any] | None) -> list[int]:
    if np.count_nonzero(model.priors) < 2:
        raise PriorlyError("Evidence is between classes, and the model has only one.")
    if classes is not None:
        return [find_class(label, model.classes.tolist(), "The class") for label in classes]
    return [1] if len(model.classes) == 2 else np.flatnonzero(model.priors).tolist()


def _usual_values(model: Model, name: Name) -> Floats:
    limits = marginals.extent(marginals.draws(model).numbers((name,)), 0, 0.005)
    return marginals.steps(model, name, limits, _STEPS)


def _common_levels(model: Model, name: Name) -> list[Any]:
    if marginals.kind_of(model, name) == "bernoulli":
        is_flag = model.schema.types[model.schema.positions[name]] == "boolean"
        return [False, True] if is_flag else [0, 1]
    coded = marginals.draws(model).coded((name,))
    counts = np.bincount(coded.codes[coded.codes >= 0])
    common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
    return sorted(coded.levels[0][code] for code in common)


def _heights(model: Model, name: Name, cells: Array, probability: bool) -> Floats:
    """A last, empty row cancels whatever the other columns' gaps say."""
    logs = model.predict_log_proba(marginals.with_gaps(model, {name: np.append(cells, np.nan)}))
    live, heights = model.priors > 0, np.zeros((len(cells), len(model.classes)))
    scores = logs[:-1, live] - logs[-1, live] + model.log_priors[live]
    scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
    added = (log_odds(scores) - log_odds(model.log_priors[None, live])).clip(-1e3, 1e3)
    heights[:, live] = np.exp(scores) if probability else added
    return heights
