"""What one column says about the class, value by value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from priorly._runtime.arrays import Array, Floats
from priorly._runtime.display import cell_text
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.data.tables.levels import sort_key
from priorly.errors import PriorlyError
from priorly.evaluation.metrics import log_odds
from priorly.evaluation.metrics.inputs import find_class
from priorly.model.model import Model
from priorly.reporting import style
from priorly.reporting.plots import marginals
from priorly.reporting.plots.effects import FEW_VALUES, Effects

_STEPS, _MOST_LEVELS = 200, 20
# Odds of 3,000 to 1. Gaussian tails go far beyond, and would flatten the part that decides.
_WIDEST_VIEW = 8


def evidence_curve(
    model: Any,
    column: Name | None = None,
    *,
    X: Any = None,
    values: Sequence[Any] | Array | None = None,
    classes: Sequence[Any] | None = None,
    probability: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The log-odds that `explain` gives each value of a column, for a class against the rest.

    Where that depends on the other columns too, the curve is its mean over rows with about that
    value. Numbers give curves, and levels a row of marks each. The view ends at log-odds of 8.

    Parameters
    ----------
    model : estimator
        A fitted priorly model.
    column : str or int, optional
        It need not be named if the model has only one.
    X : table, optional
        The rows to average over. By default they are drawn from the model.
    values : sequence, optional
        The numbers or levels to draw. By default the column's usual range, or its 20 most
        common levels.
    classes : sequence, optional
        The classes to draw: by default the second of two, or else all.
    probability : bool, default False
        Draw the probability of the class when only this column is known. For AutoBayes that is
        the rate observed in training.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from priorly import NaiveBayes, datasets
    >>> ax = evidence_curve(NaiveBayes().fit(datasets.penguins(), "species"), "island")
    """
    model = marginals.core(model)
    name, places = marginals.find_column(model, column), _places(model, classes)
    effects = Effects(model, None if X is None else model.table(X))
    cells = _values(model, name, values, effects.given)
    if probability:
        heights = effects.probabilities(name, cells)
        return ColumnView(model, name, cells, heights, places, "probability").draw(ax)
    heights = _against_the_rest(model, effects.contributions(name, cells))
    return ColumnView(model, name, cells, heights, places, "log-odds").draw(ax)


def pair_evidence(
    model: Any, first: Name, second: Name, *, label: Any = None, ax: Axes | None = None
) -> Axes:
    """The log-odds that two columns add together, beyond what each adds on average.

    For a model of pairs, this is the pair's table. For any other it is a mean over drawn rows.

    Parameters
    ----------
    model : estimator
        A fitted priorly model.
    first, second : str or int
        The columns down and across.
    label : optional
        The class that the log-odds are for. By default the last.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from priorly import AutoBayes, datasets
    >>> ax = pair_evidence(AutoBayes().fit(datasets.penguins(), "species"), "sex", "body_mass_g")
    """
    model = marginals.core(model)
    place = _places(model, None if label is None else [label])[-1]
    names = [marginals.find_column(model, column) for column in (first, second)]
    if names[0] == names[1]:
        raise PriorlyError(f"Give two different columns, not {names[0]!r} twice.")
    effects = Effects(model)
    columns = {name: _typical_values(model, name, effects.rows) for name in names}
    square = effects.interaction(columns)
    heights = _against_the_rest(model, square.reshape(-1, square.shape[2]))[:, place]
    ax, limit = style.axes(ax, 4.6), max(0.1, np.abs(heights).max())
    picture = ax.imshow(
        heights.reshape(square.shape[:2]), cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto"
    )
    down, across = (_value_names(model, name, values) for name, values in columns.items())
    ax.set_yticks(range(len(down)), down, size="small", **style.AS_TYPED)
    ax.set_xticks(range(len(across)), across, size="small", rotation=90, **style.AS_TYPED)
    style.label_axes(ax, *(marginals.axis_title(model, name) for name in reversed(names)))
    title = f"added log-odds of {style.class_title(model.classes[place])}"
    ax.figure.colorbar(picture, ax=ax).set_label(title, **style.AS_TYPED)
    return ax


@dataclass(frozen=True)
class ColumnView:
    """Heights, as (values, classes), of which the classes at `places` are drawn."""

    model: Model
    name: Name
    values: Array
    heights: Floats
    places: list[int]
    measure: Literal["log-odds", "probability"]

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
            marks: Any = style.point(k) | {"markersize": 5} if len(x) <= FEW_VALUES else {}
            drawn += ax.plot(x, self.heights[:, k], **marks | style.line(k))
        ax.grid(axis="y", color=style.FAINT)
        style.tidy_ticks(ax, x)
        if self.measure == "log-odds":
            ax.axhline(0, **style.GUIDE)
            ax.set_ylim(*np.clip(ax.get_ylim(), -_WIDEST_VIEW, _WIDEST_VIEW))
        else:
            ax.set_ylim(bottom=-0.03 * float(np.nanmax(self.heights[:, self.places], initial=0)))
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


def _percent(fraction: float, _: float) -> str:
    return f"{100 * fraction:.3g}%"


def _places(model: Model, classes: Sequence[Any] | None) -> list[int]:
    if np.count_nonzero(model.priors) < 2:
        raise PriorlyError("Evidence is between classes, and the model has only one.")
    if classes is not None:
        return [find_class(label, model.classes.tolist(), "The class") for label in classes]
    return [1] if len(model.classes) == 2 else np.flatnonzero(model.priors).tolist()


def _values(model: Model, name: Name, chosen: Any, rows: Table | None) -> Array:
    """Those chosen, or else the ones that are usual among the rows."""
    if marginals.has_levels(model, name):
        return np.array(_common_levels(model, name, rows) if chosen is None else chosen, object)
    marginals.require_numbers(model, name)
    if chosen is not None:
        return np.array(chosen, float)
    numbers = (rows or marginals.draws(model)).numbers((name,))
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if 1 < len(distinct) <= FEW_VALUES:
        return distinct.astype(float)
    return marginals.steps(model, name, marginals.extent(numbers, 0, 0.005), _STEPS)


def _typical_values(model: Model, name: Name, rows: Table) -> Array:
    """The common levels, or evenly spaced quantiles."""
    if marginals.has_levels(model, name):
        return np.array(_common_levels(model, name, rows), object)
    marginals.require_numbers(model, name)
    middles = (np.arange(_MOST_LEVELS) + 0.5) / _MOST_LEVELS
    return np.unique(np.nanquantile(rows.numbers((name,)), middles, method="nearest"))


def _value_names(model: Model, name: Name, values: Array) -> list[str]:
    if marginals.has_levels(model, name):
        return [style.shown(level, 24) for level in values]
    on_axis = marginals.on_axis(model, name, values)
    if on_axis.dtype.kind == "M":
        return np.datetime_as_string(on_axis, "D").tolist()
    return [cell_text(value) for value in values.tolist()]


def _common_levels(model: Model, name: Name, rows: Table | None) -> list[Any]:
    if marginals.kind_of(model, name) == "bernoulli":
        is_flag = model.schema.types[model.schema.positions[name]] == "boolean"
        return [False, True] if is_flag else [0, 1]
    coded = (rows or marginals.draws(model)).coded((name,))
    counts = np.bincount(coded.codes[coded.codes >= 0])
    common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
    return sorted((coded.levels[0][code] for code in common), key=sort_key)


def _against_the_rest(model: Model, contributions: Floats) -> Floats:
    """How far contributions (values, classes) move each class's log-odds from its prior's."""
    live, known = model.priors > 0, ~np.isnan(contributions).any(axis=1)
    scores = contributions[np.ix_(known, live)] + model.log_priors[live]
    scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
    heights = np.full(contributions.shape, np.nan)
    heights[np.ix_(known, live)] = log_odds(scores) - log_odds(model.log_priors[None, live])
    return heights
